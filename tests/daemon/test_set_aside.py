"""A request that crashes every replay costs one model its place, and nobody any data."""

import signal
import subprocess

import pytest
from steps import (
    PATIENCE, await_status, dense_rows, files, gradient, seeded, state, unnumbered, until,
    with_fault,
)

CRASHED, KILLED = -signal.SIGABRT, -signal.SIGKILL


def crashes(daemon, how=CRASHED):
    done = subprocess.run(daemon.wrapper + daemon.command, capture_output=True, timeout=PATIENCE)
    return done.returncode == how


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def poisoned(start_daemon, folder):
    """Its journal has a request to `bad` that the test build dies of, and more after that."""
    daemon, random = start_daemon("--state-dir", folder, "--refit-cpu", 0), seeded()
    for model in ("bad", "good"):
        daemon.ask(op="create", model=model)
        daemon.ask(**dense_rows(random, 300, 5, model))
    daemon.stop()
    daemon.start().ask(op="copy", model="bad", to="earlier")
    daemon.ask(**dense_rows(random, 2000, 5, "bad"))
    daemon.ask(**dense_rows(random, 300, 5, "good"))
    daemon.ask(op="copy", model="bad", to="later")
    daemon.ask(op="drop", model="later")
    version = daemon.ask(op="create", model="new")["version"]
    daemon.ask(**gradient("new", version=version))
    daemon.before = state(daemon)
    daemon.kill()
    return with_fault(daemon, "crash")


def test_the_third_start_serves_the_others(poisoned, start_daemon, folder, tmp_path):
    kept = {name: data for name, data in files(folder).items() if name != "mark"}
    assert crashes(poisoned) and crashes(poisoned)
    others = {model: seen for model, seen in poisoned.before.items() if model != "bad"}
    for end in (poisoned.kill, poisoned.stop):
        assert "set-aside/bad" in poisoned.start().wait_log("model bad is set aside")
        assert state(poisoned) == others
        assert sorted(poisoned.ask(op="status")["set_aside"]) == ["bad", "later"]
        assert "set aside" in poisoned.request(op="create", model="bad")["message"]
        end()
    assert files(folder / "set-aside/bad") == kept

    poisoned.start()
    mended = start_daemon("--state-dir", (folder / "set-aside/bad").rename(tmp_path / "mended"),
                          "--refit-cpu", 0)
    assert unnumbered(state(mended)) == unnumbered(poisoned.before)
    await_status(poisoned, lambda status: status["set_aside"] == ["later"])
    loaded = poisoned.ask(op="load", model="bad", data=mended.ask(op="save", model="bad")["data"])
    assert loaded["step"] == 2300 and loaded["version"] > poisoned.before["bad"][0]["version"]


def test_one_death_sets_nothing_aside(poisoned, folder):
    assert crashes(poisoned)
    assert state(with_fault(poisoned, "none").start()) == poisoned.before
    assert not (folder / "set-aside").exists() and not (folder / "replaying").exists()


def test_the_request_may_have_crashed_it_alive(new_daemon, folder):
    daemon = with_fault(new_daemon("--state-dir", folder, "--refit-cpu", 0), "crash").start()
    daemon.ask(op="create", model="good")
    daemon.ask(op="create", model="bad")
    daemon.ask(**dense_rows(seeded(), 1, 3000, "bad"))
    daemon.link.post(**dense_rows(seeded(), 1100, 3000, "bad"))
    assert until(daemon.process.poll) == CRASHED
    assert crashes(daemon) and crashes(daemon)
    status = daemon.start().ask(op="status")
    assert [model["model"] for model in status["models"]] == ["good"]
    assert status["set_aside"] == ["bad"]


@pytest.mark.parametrize("kills, aside", [(3, []), (4, ["bad", "later"])])
def test_a_kill_counts_for_half_of_a_crash(poisoned, kills, aside):
    assert all(crashes(with_fault(poisoned, "kill"), KILLED) for _ in range(kills))
    status = with_fault(poisoned, "none").start().ask(op="status")
    assert sorted(status.get("set_aside", [])) == aside
