"""Puts the package under test on the path, here and in the processes that the tests start."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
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


@pytest.fixture
def run(client, tmp_path):
    """Runs saew. A frame among the words stands for its CSV file."""

    def run(*words, status=0):
        words = list(words)
        for place, word in enumerate(words):
            if isinstance(word, pd.DataFrame):
                words[place] = tmp_path / f"{place}.csv"
                word.to_csv(words[place], index=False)
        if words[0] not in ("fit", "tune") and "--export" not in words:
            words += ["--daemon", client._address.endpoint]
        done = subprocess.run(["saew", *map(str, words)], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def export(run, tmp_path):
    """Runs fit, tune or get, and gives the path of what it exported."""

    def export(*words):
        (tmp_path / "export.json").write_text(run(*words, "--json").stdout)
        return tmp_path / "export.json"

    return export
