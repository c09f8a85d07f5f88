"""Refits off the loop: on request and by themselves, journalled, and safe to interrupt."""

import os
import re
import resource
import time

import numpy as np
import pytest
from steps import (
    MIB,
    SANITIZED,
    await_status,
    dense_rows,
    examples,
    grew_less_than,
    resident_bytes,
    seeded,
    state,
    weights,
)

ON_REQUEST = ("--refit-cpu", 0)
# Else each thread reserves more address space than a small refit needs.
ONE_ARENA = {"MALLOC_ARENA_MAX": "1"}


def feed(daemon, batches=10):
    daemon.ask(op="create", model="m")
    random = seeded()
    for _ in range(batches):
        daemon.ask(**examples(random, rows=50, columns=20))


def tune(daemon):
    before = daemon.ask(op="tune", model="m")["refits"]
    status = await_status(daemon, lambda status: not status["refitting"], model="m")
    assert status["refits"] == before + 1 and "refit_error" not in status
    return status


def test_tune_brings_a_refit_that_status_shows(start_daemon):
    daemon = start_daemon(*ON_REQUEST)
    feed(daemon)
    assert daemon.ask(op="status", model="m")["refits"] == 0
    candidates = tune(daemon)["candidates"]
    assert len(candidates) > 1 and any("loss" in candidate for candidate in candidates)
    assert sum(candidate["weight"] for candidate in candidates) == pytest.approx(1)
    found = weights(daemon.ask(op="estimate", model="m"))
    assert (found["f0"], found["f1"]) == pytest.approx((2, -1), abs=0.05)


def test_refits_come_by_themselves(daemon):
    feed(daemon)
    assert await_status(daemon, lambda status: status["refits"] > 0, model="m")["window_rows"] > 0


@pytest.mark.parametrize("options", [{"layer": False}, {"window": 0}])
def test_a_model_that_keeps_no_rows_cannot_be_tuned(daemon, options):
    daemon.ask(op="create", model="m", **options)
    daemon.ask(**examples(seeded()))
    assert daemon.request(op="tune", model="m")["error"] == "invalid"
    assert daemon.ask(op="status", model="m")["window_rows"] == 0


def test_recovery_repeats_refits_exactly_where_they_fell(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path, *ON_REQUEST)
    feed(daemon)
    random = seeded(1)
    for _ in range(20):
        daemon.ask(op="tune", model="m")
        daemon.ask(**examples(random, columns=20))
    await_status(daemon, lambda status: not status["refitting"], model="m")
    daemon.ask(**examples(random, columns=20))
    before = state(daemon)
    daemon.kill()
    assert before["m"][0]["refits"] > 0 and state(daemon.start()) == before


def begin_long_refit(daemon):
    x = seeded().standard_normal((4000, 200)).astype("<f4")
    daemon.ask(op="create", model="m", loss="logistic")
    y = (x[:, :50].sum(1) > 0).astype(np.float64)
    daemon.ask(op="examples", model="m", x=dict(value=x.ravel(), columns=200), y=y)
    daemon.ask(op="tune", model="m")
    daemon.wait_log("refit of m: started")


def test_a_refit_does_not_reach_the_model_that_replaced_its_own(start_daemon):
    daemon = start_daemon(*ON_REQUEST, "--log-level", "debug")
    begin_long_refit(daemon)
    daemon.ask(op="drop", model="m")
    feed(daemon)
    assert tune(daemon)["refits"] == 1


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_an_end_during_a_refit_keeps_the_model(start_daemon, tmp_path, end):
    daemon = start_daemon(*ON_REQUEST, "--log-level", "debug", "--state-dir", tmp_path)
    begin_long_refit(daemon)
    getattr(daemon, end)()
    assert daemon.start().ask(op="status", model="m")["step"] == 4000


def test_refits_wait_once_they_have_spent_their_share_of_a_core(start_daemon):
    """A slow machine only loosens the bound. At 1%, a second earns 10 ms, and 40 can be saved."""
    start = time.monotonic()
    daemon = start_daemon("--refit-cpu", 1, "--log-level", "debug")
    daemon.ask(op="create", model="m")
    daemon.ask(**dense_rows(seeded(), 4000, 30))
    spent = []
    while "waits" not in (line := next_refit(daemon)):
        spent.append(float(re.search(r"after (\S+) ms of CPU time: applied", line)[1]))
        assert sum(spent[:-1]) <= 41 + 10 * (time.monotonic() - start)
        daemon.ask(op="tune", model="m")
    assert sum(spent) > 40


def next_refit(daemon):
    """The log's line on how the next refit ended, or on why it has not started."""
    line = daemon.wait_log("refit of m")
    return daemon.wait_log("refit of m") if line.endswith("started") else line


def test_a_refit_keeps_to_its_memory_and_gives_it_back(start_daemon):
    """All of these rows would take it about 30 MiB."""
    daemon, random = start_daemon(*ON_REQUEST, "--refit-memory", "16M"), seeded()
    daemon.ask(op="create", model="m")
    for _ in range(40):
        daemon.ask(**dense_rows(random, 1000, 30))
    before, own_before = resident_bytes(daemon), resident_bytes(daemon, "RssAnon")
    tune(daemon)
    assert grew_less_than(16 * MIB, daemon, before, "VmHWM")
    assert grew_less_than(4 * MIB, daemon, own_before, "RssAnon")
    assert weights(daemon.ask(op="estimate", model="m"))[0] == pytest.approx(1, abs=0.05)


def test_a_refit_that_cannot_fit_says_so_and_learning_goes_on(start_daemon):
    daemon = start_daemon(*ON_REQUEST, "--refit-memory", "16M")
    daemon.ask(op="create", model="m")
    daemon.ask(**dense_rows(seeded(), 2, 50_000))
    daemon.ask(op="tune", model="m")
    status = await_status(daemon, lambda status: not status["refitting"], model="m")
    assert status["refits"] == 0 and "memory limit" in status["refit_error"]
    assert daemon.ask(**dense_rows(seeded(), 100, 5))["step"] == 102
    tune(daemon)


@pytest.mark.skipif(SANITIZED, reason="the sanitizers cannot run in a small address space")
def test_a_refit_survives_any_limit_on_the_address_space(start_daemon):
    daemon = start_daemon(*ON_REQUEST, env={**os.environ, **ONE_ARENA})
    daemon.ask(op="create", model="m")
    daemon.ask(**dense_rows(seeded(), 1000, 100))
    held, outcomes = resident_bytes(daemon, "VmSize"), []
    for spare in range(1, 64):
        limit = (held + spare * MIB, resource.RLIM_INFINITY)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, limit)
        daemon.ask(op="tune", model="m")
        status = await_status(daemon, lambda status: not status["refitting"], model="m")
        outcomes.append(status.get("refit_error"))
        if status["refits"]:
            break
    assert "memory" in outcomes[0] and outcomes[-1] is None
