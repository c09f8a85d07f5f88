"""Private daemons: who can reach them, when they end, and when an estimator gets one."""

import copy
import ctypes
import os
import pickle
import select
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import saew
from problems import planted
from saew import _channel, _client, _local
from saew.sklearn import Classifier, Regressor

WAIT_SECONDS = 60
SYS_PIDFD_OPEN = 434


def folder_of(client):
    return Path(client.status()["publish"].removeprefix("ipc://")).parent


def daemon_of(supervisor):
    (pid,) = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
    return int(pid)


def watch(pid):
    """conda-forge's Python lacks os.pidfd_open."""
    handle = ctypes.CDLL(None).syscall(SYS_PIDFD_OPEN, pid, 0)
    assert handle >= 0
    return handle


def ends(handle):
    try:
        return bool(select.select([handle], [], [], WAIT_SECONDS)[0])
    finally:
        os.close(handle)


@pytest.fixture
def no_daemon(monkeypatch, home):
    """The default endpoint, moved to where nothing listens."""
    monkeypatch.setattr(_channel, "SYSTEM_FOLDER", f"{home}/system")
    monkeypatch.setattr(_local, "_shared", None)
    return f"ipc://{home}/run/saewd/requests"


def test_it_learns_and_publishes_where_only_its_user_can_reach(monkeypatch, tmp_path):
    deep = tmp_path / ("long " * 30)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    x, y, truth = planted(2000)
    with saew.local() as client, saew.local() as other:
        client.create("m").feed(x, y)
        assert other.status()["models"] == []
        subscription = saew.subscribe("m", client.status()["publish"])
        estimate = next(estimate for estimate in subscription if estimate.step == 2000)
        np.testing.assert_allclose(estimate.dense(20), truth, atol=0.05)
        folder = folder_of(client)
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        descriptors = Path(f"/proc/{daemon_of(client._daemon.supervisor.pid)}/fd").iterdir()
        sockets = {os.readlink(path).removeprefix("socket:[")[:-1] for path in descriptors}
        assert not sockets & {line.split()[9] for line in open("/proc/net/tcp")}
    assert not folder.exists()
    with pytest.raises(saew.Error, match="has ended"):
        client.status()


def test_it_lasts_while_a_model_or_clone_uses_it_and_outlives_its_thread():
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(lambda: saew.local().create("m")).result()
    folder = folder_of(model.client)
    for borrowed in (pickle.loads(pickle.dumps(model.client)), copy.copy(model.client)):
        with borrowed:
            assert borrowed.model("m").status()["step"] == 0
    estimator = clone(Regressor(model.client))
    del model
    assert estimator.fit(*planted(200)[:2]).coef_.any()
    del estimator
    assert not folder.exists()


SLEEPER = """
import os, signal, sys, saew
client = saew.local()
signal.signal(signal.SIGINT, signal.SIG_IGN)
os.killpg(0, signal.SIGINT)
if not os.fork():
    sys.exit()
os.wait()
if os.fork():
    print(client._daemon.supervisor.pid, client.status()["publish"], flush=True)
sys.stdin.read()
"""


def test_it_survives_an_interrupt_and_a_child_but_not_a_kill_of_its_process():
    with subprocess.Popen(
        [sys.executable, "-c", SLEEPER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
        start_new_session=True,
    ) as python:
        supervisor, publish = python.stdout.readline().split()
        handles = [watch(pid) for pid in (int(supervisor), daemon_of(supervisor))]
        python.kill()
        assert all([ends(handle) for handle in handles])
        assert not Path(publish.removeprefix("ipc://")).parent.exists()


def test_a_daemon_that_is_missing_broken_or_killed_is_named(monkeypatch, tmp_path):
    with saew.local() as client:
        client.status()
        pid = daemon_of(client._daemon.supervisor.pid)
        handle = watch(pid)
        os.kill(pid, signal.SIGKILL)
        assert ends(handle)
        with pytest.raises(saew.Error, match="has ended"):
            client.status()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with monkeypatch.context() as patch, pytest.raises(saew.Error, match="neither on PATH"):
        patch.setenv("PATH", str(tmp_path))
        saew.local()
    (tmp_path / "saewd").write_text("#!/bin/sh\necho a library is missing >&2")
    (tmp_path / "saewd").chmod(0o700)
    with pytest.raises(saew.Error, match="did not start: a library is missing"):
        saew.local()


def test_estimators_need_no_daemon(no_daemon):
    x, margin, _ = planted(900)
    y = margin > 0
    classifier = Classifier().fit(x, y)
    assert classifier.get_params()["client"] is None
    assert cross_val_score(classifier, x, y, cv=3).min() > 0.9
    stored = pickle.dumps(classifier)
    assert len(_local._shared.status()["models"]) == 1
    _local._shared.close()
    assert pickle.loads(stored).partial_fit(x[:50], y[:50]).score(x, y) > 0.9


def test_workers_of_a_cross_validation_share_a_private_daemon():
    x, y, _ = planted(900)
    with saew.local() as client:
        assert cross_val_score(Regressor(client), x, y, cv=2, n_jobs=2).min() > 0.99
        assert client.status()["requests"] > 4


def test_estimators_prefer_a_running_daemon(no_daemon, start_daemon):
    daemon = start_daemon(listen=no_daemon)
    regressor = Regressor().fit(*planted(200)[:2])
    assert len(daemon.ask(op="status")["models"]) == 1 and _local._shared is None
    del regressor


@pytest.mark.parametrize("named", ["daemon", "model", "nothing, with no program"])
def test_estimators_wait_for_a_daemon_that_others_rely_on(
    no_daemon, monkeypatch, start_daemon, named, recwarn
):
    def start_late(link):
        monkeypatch.setattr(_client.Link, "_next_reply", wait)
        daemons.append(start_daemon(listen=no_daemon))
        return wait(link)

    daemons, wait = [], _client.Link._next_reply
    monkeypatch.setattr(_client.Link, "_next_reply", start_late)
    if named == "daemon":
        monkeypatch.setenv("SAEW_DAEMON", no_daemon)
    elif named != "model":
        monkeypatch.setattr(_local, "_program", lambda: None)
    regressor = Regressor(model="m" if named == "model" else None).fit(*planted(200)[:2])
    assert [model["step"] for model in daemons[0].ask(op="status")["models"]] == [200]
    assert any("so waiting" in str(said.message) for said in recwarn) == ("no program" in named)
    del regressor
