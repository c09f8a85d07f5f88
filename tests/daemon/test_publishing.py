"""What subscribers get. Unless a test is about it, the heartbeat is too slow to help."""

import time

import numpy as np
from steps import await_status, gradient, noise, seeded

QUIET = ("--heartbeat", 10**9)


def reach(subscriber, step):
    while (estimate := subscriber.reply())["step"] < step:
        pass
    return estimate


def test_every_late_subscriber_gets_its_own_models_at_once(start_daemon):
    daemon = start_daemon(*QUIET)
    for model in ("m", "m2"):
        daemon.ask(op="create", model=model)
        daemon.ask(**gradient(model))
    for _ in range(3):
        subscriber = daemon.subscribe("m/")
        assert {"ok": True, **reach(subscriber, 1)} == daemon.ask(op="estimate", model="m")
    daemon.ask(**gradient("m2", count=5))
    daemon.ask(op="drop", model="m")
    while "dropped" not in (estimate := subscriber.reply()):
        assert estimate["model"] == "m"
    assert (estimate["model"], estimate["dropped"], estimate["step"]) == ("m", True, 1)


def test_changes_are_spaced_out_and_the_last_one_is_published(start_daemon):
    daemon, random = start_daemon(*QUIET, "--publish-interval", 200), seeded()
    start = time.monotonic()
    daemon.ask(op="create", model="m")
    subscriber = daemon.subscribe("m/")
    assert subscriber.recv_multipart()[0] == b"m/"
    for _ in range(500):
        daemon.ask(**noise(random))
    assert reach(subscriber, 500)["step"] == 500
    published = daemon.ask(op="status")["published"]
    assert published <= 3 + (time.monotonic() - start) / 0.2


def test_an_unchanged_model_has_a_heartbeat(start_daemon):
    daemon = start_daemon("--heartbeat", 20)
    daemon.ask(op="create", model="m")
    subscriber = daemon.subscribe()
    assert [subscriber.reply()["step"] for _ in range(5)] == [0] * 5


def test_a_slow_subscriber_misses_none_of_many_models(start_daemon, tmp_path_factory):
    """It reads only when all have been sent, and its socket holds far fewer."""
    publish = f"ipc://{tmp_path_factory.mktemp('ipc')}/out"
    daemon, models = start_daemon(*QUIET, "--publish-queue", 4, publish=publish), range(100)
    start = dict(start=dict(value=np.ones(1000)), keep=np.arange(1000, dtype="<u4"))
    daemon.ask(op="create", model="m0", **start)
    early = daemon.subscribe(rcvhwm=1)
    early.reply()
    for number in models:
        daemon.ask(op="create", model=f"m{number}", **start)
    missing = {f"m{number}" for number in models[1:]}
    while missing:
        missing.discard(early.reply()["model"])
    sent = daemon.ask(op="status")["published"]
    late = daemon.subscribe(rcvhwm=1)
    await_status(daemon, lambda status: status["published"] >= sent + len(models))
    assert {late.reply()["model"] for _ in models} == {f"m{number}" for number in models}


def test_a_subscriber_gets_the_estimate_again_after_a_restart(start_daemon, tmp_path):
    daemon = start_daemon(*QUIET, "--state-dir", tmp_path)
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient())
    before = reach(daemon.subscribe("m/"), 1)
    daemon.kill()
    subscriber = daemon.subscribe("m/")
    daemon.start()
    assert subscriber.reply() == before


def test_a_stop_leaves_a_slow_subscriber_every_last_estimate(start_daemon):
    daemon = start_daemon(*QUIET, "--publish-queue", 4, "--publish-interval", 1)
    models = [f"m{number}" for number in range(100)]
    start = dict(start=dict(value=np.ones(1000)), keep=np.arange(1000, dtype="<u4"))
    for model in models:
        daemon.ask(op="create", model=model, **start)
    slow = daemon.subscribe(rcvhwm=1, rcvbuf=1 << 16)
    slow.reply()
    for _ in range(8):
        sent = daemon.ask(op="status")["published"]
        for model in models:
            daemon.ask(**gradient(model))
        await_status(daemon, lambda status: status["published"] >= sent + len(models))
    daemon.process.terminate()
    daemon.wait_log("stopping")
    missing = set(models)
    while missing:
        time.sleep(0.001)
        estimate = slow.reply()
        missing.discard(estimate["model"] if estimate["step"] == 8 else None)
    assert daemon.process.wait() == 0
