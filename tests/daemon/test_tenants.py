"""No model, client or subscriber takes another's memory or time."""

import resource

import numpy as np
import pytest
from steps import (
    MIB, await_status, dense_rows, gradient, grew_less_than, pipeline, resident_bytes, seeded,
    state,
)

QUIET = ("--refit-cpu", 0)


def class_rows(rows, classes, columns=20, model="m"):
    return dense_rows(seeded(), rows, columns, model) | dict(y=np.arange(rows * 1.0) % classes)


def predict(rows, columns=20):
    x = dense_rows(seeded(1), rows, columns)["x"]
    return dict(op="predict", model="m", x=x, packed=True)


def is_working(link):
    """Waits until the daemon has read all that the link has sent, and says if some is in hand."""
    return link.request(op="ping").get("working", False)


@pytest.fixture
def classes(start_daemon, tmp_path):
    daemon = start_daemon(*QUIET, "--state-dir", tmp_path, "--max-memory", "256M")
    daemon.ask(op="create", model="light")
    daemon.ask(op="create", model="m", loss="multinomial")
    daemon.ask(**class_rows(200, 100))
    return daemon


@pytest.mark.parametrize("columns, rows", [(3, 20), (40, 2000)])
def test_many_small_models_keep_to_the_budget(start_daemon, columns, rows):
    daemon = start_daemon(*QUIET, "--max-memory", "48M")
    before, models = resident_bytes(daemon), [f"m{number}" for number in range(300)]
    pipeline(daemon.link, [dict(op="create", model=model) for model in models])
    request = dense_rows(seeded(), rows, columns)
    learned = [daemon.request(**request | dict(model=model))["ok"] for model in models]
    assert all(learned[:10]) and not learned[-1]
    assert grew_less_than(72 * MIB, daemon, before, "VmHWM")


def test_classes_whose_learners_would_not_fit_are_refused(classes):
    before = state(classes)
    refusal = classes.request(**class_rows(500, 500))
    assert refusal["error"] == "limit" and state(classes) == before


def test_a_long_requests_scratch_evicts_nothing_of_a_neighbour(start_daemon):
    daemon = start_daemon(*QUIET, "--max-memory", "32M")
    daemon.ask(op="create", model="small")
    daemon.ask(op="create", model="m", max_memory=8 * MIB)
    assert daemon.ask(op="status")["max_message"] == 12 * MIB
    assert "max-memory" in daemon.request(**dense_rows(seeded(), 300_000, 10))["message"]
    heavy = daemon.connect()
    heavy.post(**dense_rows(seeded(), 700_000, 2))
    assert is_working(heavy)
    for first in range(0, 3000, 100):
        daemon.ask(**gradient("small", index=[*range(first, first + 100)], value=[1] * 100))
    assert daemon.ask(op="status", model="small")["features"] == 3000


def test_large_requests_wait_for_each_others_scratch(start_daemon):
    daemon = start_daemon(*QUIET, "--max-memory", "32M")
    links = [daemon.connect(), daemon.connect()]
    for model, link in zip("ab", links):
        daemon.ask(op="create", model=model)
        link.post(**dense_rows(seeded(), 500_000, 2, model))
        assert is_working(link)
    steps = [model["step"] for model in daemon.ask(op="status")["models"]]
    assert steps[0] == 500_000 or steps[1] == 0
    assert [link.reply()["step"] for link in links] == [500_000] * 2


def test_crosses_are_multiplied_a_few_rows_at_a_time(start_daemon):
    daemon, pairs = start_daemon(*QUIET, "--max-memory", "64M"), np.transpose(np.triu_indices(60))
    factors = [int(k) for i, j in pairs for k in (2**62 + 2**31 * i + j, i, j)]
    start = dict(index=factors[::3], value=[1.0] * len(pairs))
    daemon.ask(op="create", model="m", factors=dict(index=factors), start=start)
    before, request = resident_bytes(daemon), predict(10_000, 60)
    assert len(daemon.ask(**request)["prediction"].data) == 8 * 10_000
    assert "send at most" in daemon.request(**dense_rows(seeded(), 10_000, 60))["message"]
    assert grew_less_than(32 * MIB, daemon, before, "VmHWM")


def test_a_long_prediction_is_that_of_its_rows(classes):
    request, heavy = predict(10_000), classes.connect()
    heavy.post(**request)
    assert is_working(heavy)
    whole = np.frombuffer(heavy.reply()["probabilities"].data).reshape(-1, 100)
    last = dict(value=request["x"]["value"][-40:], indptr=[0, 20, 40])
    assert classes.ask(op="predict", model="m", x=last)["probabilities"] == list(whole[-2:].ravel())
    request["x"]["value"][-1] = np.nan
    assert "counting from row" in classes.request(**request)["message"]


@pytest.mark.parametrize("event", ["a class", "replace", "drop"])
def test_a_long_prediction_outlives_a_change_of_its_model(classes, event):
    heavy = classes.connect()
    heavy.post(**predict(15_000))
    assert is_working(heavy)
    if event == "drop":
        classes.ask(op="drop", model="m")
        assert heavy.reply()["error"] == "no_model"
        return
    if event == "replace":
        classes.ask(op="copy", model="light", to="m", replace=True)
    else:
        classes.ask(**class_rows(1, 1) | dict(y=[100]))
    assert heavy.reply() == classes.ask(**predict(15_000))


def test_a_long_queue_holds_up_nobody(classes):
    heavy, before = classes.connect(), resident_bytes(classes)
    heavy.post(**class_rows(100_000, 100))
    x = dict(value=np.ones(MIB // 8), columns=MIB // 8)
    for _ in range(200):
        heavy.post(op="predict", model="light", x=x)
        assert is_working(heavy)
    assert classes.ask(op="status", model="m")["step"] < 100_200
    assert grew_less_than(128 * MIB, classes, before)
    classes.kill()


def test_requests_that_waited_on_the_disk_are_learned_in_order(start_daemon):
    daemons = [start_daemon(*QUIET, "--max-memory", "64M") for _ in range(2)]
    requests = [dense_rows(seeded(seed), 2500, 100) for seed in range(30)]
    for daemon in daemons:
        daemon.ask(op="create", model="m")
    assert pipeline(daemons[0].link, requests) == [daemons[1].ask(**one) for one in requests]
    assert state(daemons[0]) == state(daemons[1])


@pytest.mark.parametrize("event", ["writes", "failed commit", "stop"])
def test_a_copy_in_slices_is_of_one_moment(start_daemon, tmp_path, event):
    daemon = start_daemon(*QUIET, "--state-dir", tmp_path)
    daemon.ask(op="create", model="light")
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient(index=np.arange(10**6, dtype="<u4"), value=np.ones(10**6, "<f4")))
    heavy = daemon.connect()
    heavy.post(op="copy", model="m", to="n")
    assert is_working(heavy)
    if event == "stop":
        daemon.stop()
        assert daemon.start().ask(op="status", model="m")["step"] == 1
    elif event == "failed commit":
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, 1))
        assert daemon.request(**gradient("light"))["error"] == "storage"
        assert heavy.reply()["error"] == "storage"
        daemon.kill()
    else:
        assert daemon.ask(**gradient())["step"] == 2 and heavy.reply()["step"] == 1
        daemon.kill()
        assert daemon.start().ask(op="status", model="n")["step"] == 1


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_stuck_subscriber_pins_few_bytes(start_daemon, tmp_path_factory, transport):
    publish = f"ipc://{tmp_path_factory.mktemp('ipc')}/out" if transport == "ipc" else None
    daemon = start_daemon("--heartbeat", 5, "--max-unread", "4M", publish=publish)
    keep = np.arange(30_000, dtype="<u4")
    daemon.ask(op="create", model="m", start=dict(value=np.ones(keep.size)), keep=keep)
    stuck = daemon.subscribe(rcvhwm=1, rcvbuf=4096)
    stuck.recv_multipart()
    before, sent = resident_bytes(daemon), daemon.ask(op="status")["published"]
    await_status(daemon, lambda status: status["published"] > sent + 200)
    assert daemon.wait_log("far behind") and grew_less_than(32 * MIB, daemon, before)
    daemon.ask(**gradient())
    assert 1 in [stuck.reply()["step"] for _ in range(60)]


def test_saved_models_on_their_way_keep_to_the_budget(start_daemon):
    daemon = start_daemon(*QUIET, "--max-memory", "128M")
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient(index=np.arange(300_000, dtype="<u4"), value=np.ones(300_000, "<f4")))
    saves = [daemon.ask(op="save", model="m") for _ in range(4)]
    kept = [daemon.request(op="save", model="m", transfer=save["transfer"])["ok"] for save in saves]
    assert kept[-1] and sum(kept) == 32 * MIB // saves[0]["size"] < 4
    assert daemon.request(op="load", model="n", size=200 * MIB, data=b"x")["error"] == "limit"
