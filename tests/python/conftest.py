"""Puts the package under test on the path, here and in the processes that the tests start."""

import os
import sys
from pathlib import Path

import pytest

PACKAGE = str(Path(__file__).resolve().parents[2] / "clients" / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join([PACKAGE, str(Path(__file__).resolve().parent)])
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
os.environ["MPLBACKEND"] = "agg"
for variable in ("SAEW_DAEMON", "SAEW_PUBLISH", "SAEW_KEY", "SAEW_SERVER_KEY"):
    os.environ.pop(variable, None)


@pytest.fixture
def client(start_daemon):
    """A client of a daemon that refits only when asked, so that runs can be compared."""
    import saew

    with saew.Client(start_daemon("--refit-cpu", "0").listen) as client:
        yield client
