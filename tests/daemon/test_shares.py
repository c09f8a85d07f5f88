"""Long requests are learned in slices, between which other clients are served."""

import resource

import numpy as np
import pytest
from steps import await_status, dense_rows, gradient, pipeline, seeded, state, until

ROWS = 400


def dear(seed, rows=ROWS, **fields):
    """For a grid, each row is a slice of its own."""
    random = seeded(seed)
    x = dict(index=random.integers(0, 1000, 5 * rows).astype("<u4"), value=random.random(5 * rows))
    x["indptr"] = list(range(0, 5 * rows + 1, 5))
    return dict(op="examples", model="m", x=x, y=random.standard_normal(rows), **fields)


def prepared(daemon):
    daemon.ask(op="create", model="m", schedule="grid")
    daemon.ask(op="create", model="light")
    daemon.ask(**dense_rows(seeded(), 1, 1000))
    return daemon


def begin(daemon, *requests):
    """Returns once the first is partly learned."""
    heavy = daemon.connect()
    for request in requests:
        heavy.post(**request)
    assert await_status(daemon, lambda status: status["step"] > 1, model="m")["step"] < ROWS
    return heavy


@pytest.fixture
def stored(start_daemon, tmp_path):
    return prepared(start_daemon("--refit-cpu", 0, "--state-dir", tmp_path))


@pytest.fixture
def undisturbed(start_daemon):
    return prepared(start_daemon("--refit-cpu", 0))


def test_others_are_served_meanwhile_and_change_nothing(stored, undisturbed):
    later = dict(op="estimate", model="m")
    heavy = begin(stored, dear(1, predict=True), later)
    for daemon in (stored, undisturbed):
        daemon.ask(**gradient("light"))
    stored.ask(op="predict", model="m", x=dear(2, rows=20)["x"])
    assert stored.ask(op="status", model="m")["step"] < ROWS
    assert stored.ask(op="copy", model="m", to="n")["step"] == ROWS + 1
    stored.ask(op="drop", model="n")
    expected = pipeline(undisturbed.link, [dear(1, predict=True), later])
    assert [heavy.reply(), heavy.reply()] == expected
    assert state(stored) == state(undisturbed)


def test_clients_of_one_busy_model_take_turns(stored):
    heavy = begin(stored, *(dear(seed) for seed in range(3)))
    assert stored.ask(**dear(9, rows=1))["step"] == ROWS + 2
    assert [heavy.reply()["step"] for _ in range(3)] == [ROWS + 1, 2 * ROWS + 2, 3 * ROWS + 2]


@pytest.mark.parametrize("event", ["kill", "stop", "snapshot", "failed commit"])
def test_a_partly_learned_request_counts_whole_and_once(stored, undisturbed, event):
    request = dear(1, producer="p", seq=1)
    heavy = begin(stored, request)
    if event == "snapshot":
        backup = stored.ask(op="backup")["backup"]
        until(lambda: stored.ask(op="backup", backup=backup)["ready"])
    if event == "failed commit":
        resource.prlimit(stored.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        assert stored.request(**gradient("light"))["error"] == "storage"
    if event == "stop":
        stored.stop()
    if event in ("stop", "failed commit"):
        assert heavy.reply() == dict(ok=True, step=ROWS + 1, last_seq=1)
    if event != "stop":
        stored.kill()
    undisturbed.ask(**request)
    assert stored.start().ask(**request)["duplicate"]
    assert state(stored) == state(undisturbed)


def test_a_refit_lands_between_the_requests_of_a_busy_model(start_daemon, tmp_path):
    daemon, random = start_daemon("--state-dir", tmp_path, "--refit-cpu", 0), seeded()
    daemon.ask(op="create", model="m")
    requests = [dense_rows(random, 200, 10), dict(op="tune", model="m")]
    requests += [dense_rows(random, 30_000, 10)] * 20 + [dict(op="status", model="m")]
    assert pipeline(daemon.link, requests)[-1]["refits"] == 1
    before = state(daemon)
    daemon.kill()
    assert state(daemon.start()) == before


def test_too_much_work_is_refused_with_the_rows_that_would_do(start_daemon):
    daemon = prepared(start_daemon("--max-work", 10**6))
    before = state(daemon)
    refusal = daemon.request(**dear(1))
    assert refusal["error"] == "limit" and "(max-work): send at most 18 " in refusal["message"]
    assert state(daemon) == before
    daemon.ask(**dear(1, rows=18))
    daemon.ask(op="examples", model="light", x=dict(value=np.ones(9999), columns=1), y=[0] * 9999)
