"""Models at their memory budget."""

import subprocess

import numpy as np
import pytest
from steps import MIB, PATIENCE, await_status, dense_rows, seeded, state, weights

ON_REQUEST = ("--refit-cpu", 0)
ROWS, IDS = 500, 4
OLD, NEW, KEPT = 0, 1, 2


def batch(number, named=True, late=False, model="m"):
    """`OLD` matters throughout, and `NEW` only comes late. Each id comes three times."""
    random = seeded(number)
    ids = 10 + np.arange(number * ROWS * IDS, (number + 1) * ROWS * IDS).reshape(IDS, ROWS).T // 3
    index = np.c_[np.full(ROWS, OLD), np.full(ROWS, NEW if late else 3), ids].astype("<u4")
    x = np.c_[random.standard_normal((ROWS, 2)), np.ones((ROWS, IDS))]
    y = 2 * x[:, 0] - late * x[:, 1] + 0.3 * random.standard_normal(ROWS)
    at = dict(name=[key(i, True) for i in index.flat]) if named else dict(index=index.ravel())
    x = dict(**at, value=x.ravel(), indptr=list(range(0, x.size + 1, 2 + IDS)))
    return dict(op="examples", model=model, x=x, y=y)


def key(index, named):
    return f"f{index}" + "." * (index % 23) if named else index


def refit(daemon, model="m"):
    daemon.ask(op="tune", model=model)
    await_status(daemon, lambda status: not status["refitting"], model=model)


def as_gradients(daemon, request, rows=50):
    x, width = request["x"], 2 + IDS
    kind = "name" if "name" in x else "index"
    for first in range(0, ROWS, rows):
        part = slice(first * width, (first + rows) * width)
        at, value = {kind: x[kind][part]}, x["value"][part].reshape(rows, width)
        point = daemon.ask(op="point", model="m", **at)
        margin = (value * np.reshape(point["value"], value.shape)).sum(axis=1)
        slope = 2 * (margin - request["y"][first:first + rows])
        sums = (value * slope[:, None]).ravel()
        fields = dict(version=point["version"], count=rows, value=sums, next=at)
        assert "point" in daemon.ask(op="gradient", model="m", **at, **fields)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("source", ["examples", "no layer", "gradients"])
def test_a_full_model_keeps_what_matters_and_learns_what_is_new(start_daemon, named, source):
    daemon = start_daemon(*ON_REQUEST)
    options = dict(max_memory=MIB, keep=[key(KEPT, named)], layer=source != "no layer")
    daemon.ask(op="create", model="m", **options)
    for number in range(80):
        request = batch(number, named, late=number >= 30)
        as_gradients(daemon, request) if source == "gradients" else daemon.ask(**request)
    status = daemon.ask(op="status", model="m")
    assert status["evicted"] > 5 * status["features"] and status["left_out"] > 0
    assert "memory budget" in status["warnings"][0]
    assert "has reached its memory budget" in daemon.wait_log("warning: m: ")
    found = weights(daemon.ask(op="estimate", model="m"))
    assert [found[key(i, named)] for i in (OLD, NEW)] == pytest.approx([2, -1], abs=0.1)
    point = weights(daemon.ask(op="point", model="m"))
    assert key(KEPT, named) in point and len(point) == status["features"]


def test_the_support_stays_however_long_it_is_silent(start_daemon):
    daemon = start_daemon(*ON_REQUEST)
    found = []
    for model, budget in (("full", MIB), ("roomy", 1000 * MIB)):
        daemon.ask(op="create", model=model, max_memory=budget)
        for number in range(60):
            daemon.ask(**batch(number, late=number < 5, model=model))
        found.append(weights(daemon.ask(op="estimate", model=model))[key(NEW, True)])
    assert found[0] < -0.5 and found[0] == pytest.approx(found[1], abs=0.1)


@pytest.mark.parametrize("named", [True, False])
def test_the_words_of_past_vocabularies_make_room_for_the_next(start_daemon, named):
    daemon, random = start_daemon(*ON_REQUEST), seeded()
    daemon.ask(op="create", model="m", max_memory=MIB)
    losses = []
    for era in range(8):
        effect = random.standard_normal(600)
        for _ in range(16):
            index = random.integers(600, size=(ROWS, IDS))
            keys = [key(int(i), named) for i in index.ravel() + 600 * era]
            x = dict(value=np.ones(index.size), indptr=list(range(0, index.size + 1, IDS)))
            x["name" if named else "index"] = keys
            y = effect[index].sum(axis=1) + 0.3 * random.standard_normal(ROWS)
            said = daemon.ask(op="predict", model="m", x=x)["prediction"] if era else y
            daemon.ask(op="examples", model="m", x=x, y=y)
        refit(daemon)
        losses.append(np.mean((said - y) ** 2) / y.var())
    assert max(losses) < 0.2


def test_a_refit_does_not_credit_a_feature_with_its_slots_past(start_daemon):
    """Groups that each shift the label come and go unnoticed by a model of one weight."""
    daemon, random = start_daemon(*ON_REQUEST), seeded()
    daemon.ask(op="create", model="m", max_memory=MIB, max_nonzero=1, schedule="fixed", alpha=1e9)

    def feed(index, y):
        x = dict(index=index.astype("<u4"), value=np.ones(index.size))
        x["indptr"] = list(range(0, index.size + 1, index.shape[1]))
        daemon.ask(op="examples", model="m", x=x, y=y + 0.01 * random.standard_normal(len(y)))

    def ids(first):
        return np.repeat(first + np.arange(400).reshape(4, 100), 2, axis=0)

    feed(np.full((50, 1), 7), np.full(50, 100.0))
    feed(np.full((60, 1), 8), np.full(60, 50.0))
    first = 1000
    while 8 in daemon.ask(op="point", model="m")["index"]:
        feed(ids(first), np.zeros(8))
        first += 400
    feed(ids(first), np.zeros(8))
    refit(daemon)
    assert set(weights(daemon.ask(op="estimate", model="m"))) <= {7}


def test_kills_and_refusals_change_no_eviction(start_daemon, tmp_path):
    """The budgets here are shares, which move as the neighbour grows."""
    flags = (*ON_REQUEST, "--max-memory", "30M")
    unbroken, broken = start_daemon(*flags), start_daemon(*flags, "--state-dir", tmp_path)
    for daemon in (unbroken, broken):
        for model in "mn":
            daemon.ask(op="create", model=model)
    for number in range(72):
        for daemon in (unbroken, broken):
            daemon.ask(**batch(number))
            daemon.ask(**batch(number, named=False, model="n"))
            if number % 20 == 19:
                refit(daemon)
        spoilt = batch(number + 1)
        spoilt["x"]["name"][-1] = "x" * 2000
        assert broken.request(**spoilt)["error"] == "limit"
        if number % 11 == 10:
            broken.kill() if number % 2 else broken.stop()
            broken.start()
    assert all(model["evicted"] for model in unbroken.ask(op="status")["models"])
    assert state(broken) == state(unbroken)
    broken.kill()
    broken.flags += ["--max-memory", "1G"]
    assert state(broken.start()) == state(unbroken)


def test_endless_models_leave_room_for_another(start_daemon):
    daemon = start_daemon(*ON_REQUEST, "--max-memory", "80M")
    for model in "ab":
        daemon.ask(op="create", model=model)
        number = 0
        while not daemon.ask(op="status", model=model)["evicted"]:
            daemon.ask(**batch(number, named=False, model=model))
            number += 1
    daemon.ask(op="create", model="m")
    daemon.ask(**dense_rows(seeded(), 100, 2000))
    status = daemon.ask(op="status", model="m")
    assert status["features"] == 2000 and status["total_memory"] < 80 * MIB


@pytest.mark.parametrize("source", ["examples", "gradients"])
def test_a_full_model_of_classes_goes_on_and_takes_a_late_one(start_daemon, source):
    daemon = start_daemon(*ON_REQUEST)
    daemon.ask(op="create", model="m", loss="multinomial", max_memory=4 * MIB)
    for number in range(30):
        request = batch(number, named=False)
        x, y = request["x"], 1.0 * (request["y"] > 0)
        y[request["y"] > 3] = 1 + (number > 20)
        if source == "examples":
            daemon.ask(**{**request, "y": y})
            continue
        index, place = np.unique(x["index"], return_inverse=True)
        ones = np.bincount(place, x["value"] * np.repeat(0.5 - y, 2 + IDS))
        classes = ["0", "1", "2"][:2 + (number > 20)]
        value = np.concatenate([-ones, ones, 0 * ones][:len(classes)])
        for _ in range(2):
            fields = dict(classes=classes, intercepts=[0] * len(classes), count=ROWS)
            version = daemon.ask(op="status", model="m")["version"]
            fields.update(version=version, index=index, value=value)
            daemon.ask(op="gradient", model="m", **fields)
    status = daemon.ask(op="status", model="m")
    assert status["evicted"] > status["features"] and status["class_count"] == 3
    point = daemon.ask(op="point", model="m", index=[OLD])
    by_class = dict(zip(point["classes"], point["value"]))
    assert by_class["0"] < 0 < by_class["1"]


def test_a_budget_is_a_size_on_the_command_line(daemon):
    def create(size):
        command = ["saew", "create", "m", "--max-memory", size, "--daemon", daemon.listen]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stderr

    assert "K, M, G or T" in create("8 mice") and "2^20" in create("8k") and not create("8M")
    assert not daemon.ask(op="create", model="m", max_memory=8 * MIB)["created"]
