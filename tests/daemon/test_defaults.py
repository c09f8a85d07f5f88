"""A daemon with no flags keeps its models, lets no other user in, and is found by its clients."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from steps import PATIENCE


@contextlib.contextmanager
def killed_after(*flags):
    with subprocess.Popen(["saewd", *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("ready: " in line for line in process.stderr)
            yield process
        finally:
            process.kill()


def saew(*words, **more):
    return subprocess.check_output(["saew", *words], text=True, timeout=PATIENCE, **more)


def has_a_port(process):
    own = {os.readlink(path) for path in Path(f"/proc/{process.pid}/fd").iterdir()}
    return any(f"socket:[{line.split()[9]}]" in own for line in open("/proc/net/tcp"))


@pytest.mark.parametrize(
    "unset, state, sockets",
    [
        ((), "state/saewd", "run/saewd"),
        (("STATE_HOME", "RUNTIME_DIR", "CACHE_HOME"), ".local/state/saewd", ".cache/saewd"),
    ],
)
def test_with_no_flags_it_is_private_and_loses_nothing(home, monkeypatch, unset, state, sockets):
    (home / "run/saewd").rmdir()
    monkeypatch.setenv("HOME", str(home))
    for name in unset:
        monkeypatch.delenv(f"XDG_{name}")
    with killed_after() as process:
        saew("feed", "m", "--format", "svmlight", input="1 1:1\n2 1:2\n3 1:3\n")
        assert not has_a_port(process)
        assert [(home / path).stat().st_mode & 0o777 for path in (state, sockets)] == [0o700] * 2
    with killed_after():
        assert json.loads(saew("status", "--json"))["storage"] == "fsync"
        assert json.loads(saew("watch", "m", "--count", "1"))["step"] == 3


def test_systemd_names_the_places(home, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", f"{home}/unit-state:{home}/other")
    monkeypatch.setenv("RUNTIME_DIRECTORY", f"{home}/unit-run")
    with killed_after():
        status = json.loads(saew("status", "--json", "--daemon", f"ipc://{home}/unit-run/requests"))
    assert status["publish"] == f"ipc://{home}/unit-run/estimates"
    assert (home / "unit-state/mark").exists() and not (home / "state").exists()


def test_a_daemon_from_a_job_with_no_runtime_directory_is_found(home, monkeypatch):
    monkeypatch.delenv("XDG_RUNTIME_DIR")
    with killed_after("--in-memory"):
        monkeypatch.setenv("XDG_RUNTIME_DIR", f"{home}/run")
        assert json.loads(saew("status", "--json"))["storage"] == "none"
    assert not (home / "state").exists()
