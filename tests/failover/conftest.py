"""Puts the Python package on the path, and keeps the developer's own daemon out of reach."""

import os
import sys
from pathlib import Path

import pytest
from cluster import Cluster

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "clients" / "python"))
for variable in ("SAEW_DAEMON", "SAEW_PUBLISH", "SAEW_KEY", "SAEW_SERVER_KEY"):
    os.environ.pop(variable, None)


@pytest.fixture
def start_cluster(new_daemon, tmp_path):
    return lambda *flags, **how: Cluster(new_daemon, tmp_path, flags, **how)
