"""Learning with one's own loss, and subscribing to the result."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse

import saew
from problems import planted, squared


@pytest.mark.parametrize("in_flight", [1, 4])
def test_a_loss_of_ones_own_finds_the_truth(client, in_flight):
    def huber(w, batch):
        x, y = batch
        return np.clip(x @ w - y, -1, 1) @ x

    x, y, truth = planted(8000)
    y[::50] += 1000 * (-1) ** np.arange(160)
    model = client.create("m")
    assert model.learn(huber, saew.batches(x, y, size=8), in_flight=in_flight) == 8000
    np.testing.assert_allclose(model.estimate().dense(20), truth, atol=0.03)
    status = model.status()
    assert (status["step"], status["producers"]) == (8000, 0)
    assert status["largest_lag"] == 8 * (in_flight - 1)


@pytest.mark.parametrize("form", ["array", "sparse", "frame", "dicts"])
def test_one_function_serves_every_table_with_an_intercept(client, form):
    x, y, _ = planted(3000, columns=6, nonzero=2, noise=0)
    frame = pd.DataFrame(x, index=range(3000, 0, -1)).add_prefix("x")
    table = {"array": x, "sparse": sparse.coo_matrix(x), "frame": frame,
             "dicts": frame.to_dict("records")}[form]
    model = client.create("m")
    model.learn(squared, saew.batches(table, pd.Series(y + 3), size=8), intercept=True)
    assert model.estimate().intercept == pytest.approx(3, abs=0.05)
    assert np.std(model.estimate().predict(table) - y) < 0.05


def test_wide_rows_ask_only_for_their_own_coordinates(client):
    def gradient(w, batch):
        widths.append(len(w))
        return squared(w, batch)

    random, widths = np.random.default_rng(0), []
    index = np.c_[np.full(2000, 2**40), random.integers(2**40, size=(2000, 2))]
    value = random.standard_normal((2000, 3))
    x = sparse.csr_matrix((value.ravel(), index.ravel(), range(0, 6001, 3)), (2000, 2**41))
    model = client.create("m")
    model.learn(gradient, saew.batches(x, 2 * value[:, 0], size=4))
    # Batches 2, 4, 8... 256 also have the features of another, to find a penalty in the function.
    assert max(widths) == 17 and widths.count(9) == len(widths) - 8
    assert model.estimate().weights[2**40] == pytest.approx(2, abs=0.1)


def test_with_features_batches_are_the_callers_own(client):
    def mean(w, batch):
        miss = w - np.array([[len(word), 1] for word in batch])
        return 2 * miss.sum(0), np.sum(miss**2)

    model = client.create("m", keep=["length", "one"])
    assert model.learn(mean, [["abc", "abcde"], []] * 1500, features=["length", "one"]) == 3000
    assert model.estimate().weights == pytest.approx({"length": 4, "one": 1}, abs=0.1)
    assert 1 < model.status()["progressive_loss"] < 3  # 1 at the best weights, and 18 at zero
    assert model.point(["one", "unseen"]).features == ["one", "unseen"]


def test_a_failing_function_or_source_keeps_the_batches_before_it(client):
    def source():
        yield from saew.batches(x, y, size=10)
        raise OSError("the disk")

    x, y, _ = planted(30)
    model = client.create("m")
    with pytest.raises(OSError, match="the disk"):
        model.learn(squared, source())
    with pytest.raises(saew.Error, match="has 3 values, but the point has 20"):
        model.learn(lambda w, batch: w[:3], source())
    assert model.estimate().step == 30


def sparse_problem(rows):
    x, _, truth = planted(rows)
    x[np.random.default_rng(0).random(x.shape) < 0.5] = 0
    return sparse.csr_matrix(x), x @ truth + 3, truth


@pytest.fixture
def impatient(monkeypatch):
    """It reads ahead early on, and a busy machine does not pass for a source that pauses."""
    monkeypatch.setattr(saew._ahead, "ROWS_BEFORE_A_ROW", 32)
    monkeypatch.setattr(saew._ahead, "PAUSE_SECONDS", np.inf)


@pytest.mark.parametrize("form", ["sparse", "dense"])
def test_a_long_stream_reads_ahead_and_may_reuse_its_arrays(client, impatient, form):
    def refilled():
        for rows, labels in saew.batches(x, y, size=4):
            table[:], kept[:] = rows.toarray(), labels
            yield (table if form == "dense" else view), kept

    x, y, truth = sparse_problem(4000)
    table, kept = np.ones((4, 20)), np.empty(4)
    view = sparse.csr_matrix(table)
    view.data = table.ravel()
    model = client.create("m")
    assert model.learn(squared, refilled(), intercept=True) == 4000
    np.testing.assert_allclose(model.estimate().dense(20), truth, atol=0.02)
    assert model.estimate().intercept == pytest.approx(3, abs=0.02)
    assert model.status()["largest_lag"] == 15 * 4


@pytest.mark.parametrize("why", ["pauses", "features"])
def test_what_might_wait_or_change_is_not_read_ahead(client, impatient, monkeypatch, why):
    if why == "pauses":
        monkeypatch.setattr(saew._ahead, "PAUSE_SECONDS", 0)
    x, y, _ = planted(1000)
    model = client.create("m")
    model.learn(squared, saew.batches(x, y, size=4), features=20 if why == "features" else None)
    assert model.status()["largest_lag"] == 0


@pytest.mark.parametrize("fails", ["source", "function"])
def test_a_failure_among_batches_in_flight_keeps_just_those_before_it(client, impatient, fails):
    def source():
        yield from saew.batches(x[:2012], y[:2012], size=4)
        if fails == "function":
            yield from saew.batches(x[2012:], np.full(988, np.nan), size=4)
        raise OSError("the disk")

    x, y, _ = sparse_problem(3000)
    model = client.create("m")
    with pytest.raises(OSError if fails == "source" else saew.Error):
        model.learn(squared, source())
    assert model.estimate().step == 2012


def test_a_long_named_stream_run_again_counts_once(client, impatient):
    x, y, _ = sparse_problem(2000)
    model = client.create("m")
    for rows in 1204, 2000:
        model.learn(squared, saew.batches(x[:rows], y[:rows], size=4), producer="job")
    assert model.estimate().step == 2000


def test_a_named_stream_run_again_counts_once(client):
    def counted(w, batch):
        calls.append(1)
        return squared(w, batch)

    x, y, _ = planted(1000)
    resumed, unbroken, calls = client.create("resumed"), client.create("unbroken"), []
    resumed.learn(squared, saew.batches(x[:600], y[:600], size=10), producer="job")
    assert resumed.learn(counted, saew.batches(x, y, size=10), producer="job") == 1000
    unbroken.learn(squared, saew.batches(x, y, size=10))
    assert len(calls) == 41
    assert resumed.estimate().step == 1000
    assert resumed.estimate().weights == unbroken.estimate().weights


def test_threads_and_copies_share_a_model(client):
    x, y, _ = planted(500)
    model = client.create("m")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.feed(x, y), [model, pickle.loads(pickle.dumps(model))] * 4))
    assert model.estimate().step == 4000


def test_a_loop_gets_the_current_estimate_then_changes_until_the_drop(daemon):
    client = saew.Client(daemon.listen)
    x, y, _ = planted(300)
    model = client.create("m", window=0)
    client.create("m2").feed(x, y)
    with pytest.raises(ValueError, match="a model's name"):
        saew.subscribe(model, daemon.publish)
    steps = []
    for estimate in saew.subscribe("m", daemon.publish):
        assert estimate.model == "m"
        # An estimate may also be published part of the way through a feed.
        if estimate.step % 300 == 0 and estimate.step not in steps and not estimate.dropped:
            steps.append(estimate.step)
            assert estimate == model.estimate()
            model.drop() if estimate.step == 600 else model.feed(x, y)
    assert steps == [0, 300, 600] and estimate.dropped


def test_async_loops_run_side_by_side_and_can_be_cancelled(daemon):
    async def follow(name, joined):
        async for estimate in saew.subscribe(name, daemon.publish):
            joined.set()
            if estimate.step:
                return estimate.model

    async def main():
        joined = [asyncio.Event() for _ in range(3)]
        tasks = [asyncio.create_task(follow(*pair)) for pair in zip(["a", None, "b"], joined)]
        for event in joined:
            await event.wait()
        await asyncio.to_thread(a.feed, [[1.0]], [1.0])
        tasks[2].cancel()
        return await asyncio.gather(*tasks, return_exceptions=True)

    a, _ = map(saew.Client(daemon.listen).create, "ab")
    one, every, cancelled = asyncio.run(main())
    assert (one, every, type(cancelled)) == ("a", "a", asyncio.CancelledError)


def test_async_loops_leave_nothing_in_the_event_loop(daemon):
    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, error: errors.append(error))
        for _ in range(20):
            async for _ in saew.subscribe("m", daemon.publish):
                break
        with pytest.raises(saew.Timeout):
            await anext(aiter(saew.subscribe("absent", daemon.publish, timeout=0.05)))

    errors = []
    daemon.ask(op="create", model="m")
    asyncio.run(main())
    assert errors == []


def test_a_subscriber_rides_out_a_restart(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path / "state")
    model = saew.Client(daemon.listen).create("m")
    estimates = iter(saew.subscribe("m", daemon.publish))
    assert next(estimates).step == 0
    daemon.kill()
    daemon.start()
    model.feed([[1.0]], [1.0])
    assert next(estimate.step for estimate in estimates if estimate.step) == 1


@pytest.mark.parametrize("link", ["logit", "log"])
def test_an_own_loss_names_its_link(daemon, tmp_path, link):
    mean = np.exp if link == "log" else lambda margin: 1 / (1 + np.exp(-margin))
    x, margin, _ = planted(8000, noise=0)
    x, chance, random = x / 4, mean(margin / 4), np.random.default_rng(1)
    y = random.poisson(chance) if link == "log" else random.random(8000) < chance
    client = saew.Client(daemon.listen)
    model = client.create("m", link=link)
    model.learn(lambda w, batch: (mean(batch[0] @ w) - batch[1]) @ batch[0], saew.batches(x, y))
    estimate = next(e for e in saew.subscribe("m", daemon.publish) if e.step == 8000)
    estimate.save(tmp_path / "m.json")
    assert np.abs(estimate.predict(x) / chance - 1).mean() < 0.1
    started = client.create("again", start=estimate).estimate()
    for predictor in (model, started, saew.Estimate.load(tmp_path / "m.json")):
        np.testing.assert_allclose(predictor.predict(x), mean(estimate.margin(x)))


def test_feed_returns_with_the_refit_of_its_rows(client):
    x = np.random.default_rng(0).uniform(20, 60, (40, 2))
    model = client.create("m")
    model.feed(x, 3 * x[:, 0])
    assert model.estimate().weights[0] == pytest.approx(3, 0.05)


@pytest.mark.parametrize("where", ["l2", "function", "names"])
def test_a_penalty_on_sparse_rows_finds_the_optimum(client, where):
    """Each feature is in one row of 200, so a penalty on a batch's own would be far too weak."""
    def gradient(w, batch, names=None):
        x, y = batch
        assert names is None or list(np.array(names)[x.indices] < 5) == list(y > 0)
        return (x @ w - y) @ x + (where != "l2") * l2 * len(y) * w

    random, rows, l2 = np.random.default_rng(0), 60_000, 0.015
    index = random.integers(200, size=rows)
    x, y = sparse.csr_matrix((np.ones(rows), index, range(rows + 1))), 5.0 * (index < 5)
    model = client.create("m")
    model.learn(gradient, saew.batches(x, y, size=16), l2=l2 * (where == "l2"),
                names=where == "names")
    assert model.estimate().dense(5).mean() == pytest.approx(5 / (1 + 200 * l2), 0.1)


@pytest.mark.parametrize("in_function", [False, True])
def test_a_penalty_carries_over_from_call_to_call(client, in_function):
    """A call has far fewer rows than it takes for a feature to come again."""
    def gradient(w, batch):
        x, y = batch
        return (x @ w - y) @ x + in_function * l2 * len(y) * w

    rows, l2 = 40_000, 0.015
    index = np.random.default_rng(0).integers(200, size=rows)
    x, y = sparse.csr_matrix((np.ones(rows), index, range(rows + 1))), 5.0 * (index < 5)
    model = client.create("m")
    for chunk in saew.batches(x, y, size=32):
        model.learn(gradient, saew.batches(*chunk, size=16), l2=0 if in_function else l2)
    assert model.estimate().dense(5).mean() == pytest.approx(5 / (1 + 200 * l2), 0.1)
