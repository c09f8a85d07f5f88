"""What subscribers get. Unless a test is about it, the heartbeat is too slow to help."""

import time

from steps import gradient, noise, seeded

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


def test_one_subscriber_hears_of_more_models_than_its_queue_holds(start_daemon):
    daemon = start_daemon("--heartbeat", 1000)
    missing = {f"m{number}" for number in range(400)}
    for model in missing:
        daemon.ask(op="create", model=model)
    subscriber = daemon.subscribe()
    while missing:
        missing.discard(subscriber.reply()["model"])
    assert daemon.ask(op="status")["published"] >= 400


def test_a_subscriber_gets_the_estimate_again_after_a_restart(start_daemon, tmp_path):
    daemon = start_daemon(*QUIET, "--state-dir", tmp_path)
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient())
    before = reach(daemon.subscribe("m/"), 1)
    daemon.kill()
    subscriber = daemon.subscribe("m/")
    daemon.start()
    assert subscriber.reply() == before
