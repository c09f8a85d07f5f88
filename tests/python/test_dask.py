"""Worker processes of a real local cluster as producers."""

import os
import queue
import signal
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array
import dask.dataframe
import distributed
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import saew
import saew.dask
from problems import planted, squared
from saew._mixing import mixed
from test_examples import assert_learned, block_with, sales

WAIT_SECONDS = 60
METHOD = "shuffle" if dask.__version__ < "2024" else "shuffle_method"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask.config.set({
        "distributed.worker.profile.enabled": False,
        "distributed.worker.multiprocessing-method": "forkserver",
        "distributed.scheduler.work-stealing": False,
    }), distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, host="127.0.0.1", scheduler_port=0,
        dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0", local_directory=tmp_path_factory.mktemp("dask"),
    ) as local, distributed.Client(local) as cluster:
        yield cluster


def test_the_error_is_within_twice_that_of_one_producer(cluster, client):
    """The order of the rows alone moves one ratio by a factor of two or more, now and then."""
    ratios = []
    for seed in range(6):
        x, y, truth = planted(8000, columns=40, nonzero=10, noise=1, seed=seed)
        alone, together = client.create(f"alone{seed}"), client.create(f"together{seed}")
        alone.learn(squared, saew.batches(x, y, size=8))
        parts = cluster.scatter(np.split(x, 8)), cluster.scatter(np.split(y, 8))
        rows = saew.dask.learn(together, squared, *parts, batch_size=8)
        assert rows == together.estimate().step == 8000
        assert together.status()["producers"] == 0
        one, many = (np.sum((m.estimate().dense(40) - truth) ** 2) for m in (alone, together))
        ratios.append(many / one)
    print("errors of the workers over one producer's:", np.round(ratios, 2))
    assert np.exp(np.mean(np.log(ratios))) <= 2


def test_arrays_frames_and_repeated_runs(cluster, client):
    x, y, truth = planted(3000, columns=4, nonzero=2)
    arrays = dask.array.from_array(x, (1000, 2)), dask.array.from_array(y, 1000)
    model = client.create("arrays")
    for _ in range(2):
        assert saew.dask.learn(model, squared, *arrays, batch_size=8, run="monday") == 3000
    assert model.estimate().step == 3000
    np.testing.assert_allclose(model.estimate().dense(4), truth, atol=0.05)

    frame = dask.dataframe.from_pandas(pd.DataFrame(x).add_prefix("x").assign(y=y), 3)
    model = client.create("frames")
    assert saew.dask.feed(model, frame.drop(columns="y"), frame.y) == 3000
    assert model.estimate().weights[f"x{truth.argmax()}"] == pytest.approx(truth.max(), abs=0.05)

    with pytest.raises(ValueError, match="partitioned alike"):
        saew.dask.feed(model, frame, frame.y.repartition(npartitions=2))
    with pytest.raises(saew.Error) as refusal:
        saew.dask.learn(model, squared, *arrays)
    assert refusal.value.code in ("conflict", "invalid")


def test_partitions_of_one_label_each_give_a_calibrated_model(cluster, client):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.standard_normal(32_000)})
    rows["y"] = (random.logistic(size=len(rows)) < rows.x - 1).astype(int)
    parts = rows[rows.y == 1], rows[rows.y == 0]
    frame = dask.dataframe.concat([dask.dataframe.from_pandas(part, 2) for part in parts])

    def logistic(w, batch):
        x, y = batch
        return (1 / (1 + np.exp(-x @ w)) - np.asarray(y)) @ x

    model = client.create("m", link="logit")
    saew.dask.learn(model, logistic, frame, "y", intercept=True)
    estimate = model.estimate()
    assert (estimate.weights["x"], estimate.intercept) == pytest.approx((1, -1), abs=0.15)


def test_many_partitions_each_get_a_share_of_every_other_and_the_same_again(cluster):
    sources = [(np.full(400, k), np.arange(400) + 400 * k) for k in range(19)]
    partitions = [dask.delayed(source, traverse=False) for source in sources]
    first, again = (cluster.gather(cluster.compute(mixed(partitions))) for _ in range(2))
    np.testing.assert_equal(first, again)
    assert sorted(np.concatenate([row for _, row in first])) == list(range(7600))
    for source, row in first:
        assert np.array_equal(source, row // 400)
        assert len(set(source)) == 19
        assert len(set(source[:40])) > 5


@pytest.mark.parametrize("kind", ["records", "sparse", "categories", "arrow", "polars"])
def test_each_kind_of_table_keeps_its_rows_when_they_are_mixed(cluster, kind):
    make, read = {
        "records": (lambda ids: [{"id": k} for k in ids], lambda x: [row["id"] for row in x]),
        "sparse": (lambda ids: scipy.sparse.coo_matrix(np.outer(ids, np.ones(1 + len(ids)))),
                   lambda x: x.toarray()[:, 0]),
        "categories": (lambda ids: pd.DataFrame({"id": pd.Categorical(ids)}),
                       lambda x: x["id"].cat.categories[x["id"].cat.codes]),
        "arrow": (lambda ids: pytest.importorskip("pyarrow").table({"id": ids}),
                  lambda x: x["id"].to_pylist()),
        "polars": (lambda ids: pytest.importorskip("polars").DataFrame({"id": ids}),
                   lambda x: x["id"]),
    }[kind]
    sources = [(make(ids), ids) for ids in np.split(np.arange(20), [2, 2, 12])]
    partitions = [dask.delayed(source, traverse=False) for source in sources]
    dealt = cluster.gather(cluster.compute(mixed(partitions)))
    assert [k for x, _ in dealt for k in read(x)] == [k for _, y in dealt for k in y]
    assert sorted(k for _, y in dealt for k in y) == list(range(20))


def numbered(rows=4000):
    """Each row's label is its `id`, so a wrong pair shows."""
    ids = np.arange(rows)
    return pd.DataFrame({"id": ids, "key": ids % 50, "y": ids, "unused": 0.5})


def paired(w, batch):
    x, y = batch
    assert np.array_equal(np.asarray(x)[:, 0], y), "rows have the labels of others"
    return np.zeros(1)


def learn_pairs(client, *data):
    return saew.dask.learn(client.create("m"), paired, *data, features=1, batch_size=1000)


def merged(method):
    left = dask.dataframe.from_pandas(numbered(), 8)
    right = dask.dataframe.from_pandas(pd.DataFrame({"key": range(50), "size": 1.0}), 4)
    return left.merge(right, on="key", broadcast=False, **{METHOD: method})


@pytest.mark.parametrize("method", ["disk", "tasks", None])
def test_rows_keep_their_labels_through_a_shuffle(cluster, client, method):
    frame = merged(method)
    assert learn_pairs(client, frame.drop(columns="y"), frame.y) == 4000
    assert learn_pairs(client, frame[["id", "size", "y"]], "y") == 4000
    frame = frame[frame.id % 2 == 0]
    assert learn_pairs(client, frame[["id", "size"]] * 2, frame.y * 2) == 2000


def test_rows_keep_their_labels_through_a_random_step(cluster, client):
    frame = dask.dataframe.from_pandas(numbered(), 4)
    frame = frame.map_partitions(lambda part: part.sample(frac=1).reset_index(drop=True))
    assert learn_pairs(client, frame[["id", "key"]], frame.y) == 4000
    table = dask.array.from_array(numbered().to_numpy(), (1000, -1))
    table = table.map_blocks(lambda block: np.random.default_rng().permutation(block))
    assert learn_pairs(client, table[:, :2], table[:, 2]) == 4000


@pytest.mark.parametrize("method", ["disk", None])
@pytest.mark.parametrize("convert", [lambda part: part.values, lambda part: part.to_delayed()])
def test_collections_that_were_optimised_apart_are_paired_or_refused(
    cluster, client, method, convert
):
    frame = merged(method)
    try:
        assert learn_pairs(client, convert(frame[["id", "size"]]), convert(frame.y)) == 4000
    except saew.Error as refusal:
        assert "separate shuffles" in refusal.message and not client.model("m").estimate().step


def test_separate_shuffles_need_a_key_that_shows_their_order(cluster, client):
    frame = dask.dataframe.from_pandas(numbered().sample(frac=1, random_state=0), 4, sort=False)
    narrow, disk = frame[["id", "key"]], {METHOD: "disk"}
    with pytest.raises(saew.Error, match="separate shuffles"):
        learn_pairs(client, narrow.shuffle("key", **disk), frame.shuffle("key", **disk).y)
    x, y = (
        part.assign(row=part.id).set_index("row", divisions=[0, 2000, 3999], **disk)
        for part in (narrow, frame)
    )
    assert learn_pairs(client, x, y.y) == 4000
    with pytest.raises(saew.Error, match="same index in different orders"):
        learn_pairs(client, frame, frame.y.map_partitions(lambda part: part[::-1]))


def test_named_columns_are_taken_out_of_the_frame(cluster, client):
    x, y, truth = planted(2000, columns=4, nonzero=1)
    table = pd.DataFrame(x, columns=list("abcd")).assign(y=y * np.tile([1, -1], 1000))
    frame = dask.dataframe.from_pandas(table.assign(trust=np.tile([1, 0], 1000)), 2)
    model = client.create("m")
    assert saew.dask.feed(model, frame, "y", "trust") == 2000
    estimate = model.estimate()
    assert [column["name"] for column in estimate.schema["columns"]] == list("abcd")
    assert estimate.weights["abcd"[truth.argmax()]] == pytest.approx(truth.max(), abs=0.05)
    with pytest.raises(saew.Error, match="no column 'price'"):
        saew.dask.feed(model, frame, "price")


def test_parquet(cluster, client, tmp_path):
    pytest.importorskip("pyarrow")
    dask.dataframe.from_pandas(numbered(), 8).to_parquet(tmp_path)
    frame = dask.dataframe.read_parquet(tmp_path)
    assert learn_pairs(client, frame.drop(columns="y"), frame.y) == 4000
    assert learn_pairs(client, frame[["id", "y"]], "y") == 4000


def test_the_example_of_the_manual(cluster, client, monkeypatch, tmp_path):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    dask.dataframe.from_pandas(sales(), 3).to_parquet(tmp_path / "sales")
    exec(block_with("saew.dask"), {"client": client, "dask": dask, "saew": saew, "huber": squared})
    assert_learned(client.model("robust-sales").estimate())


def test_a_partition_whose_worker_is_killed_counts_once(cluster, client, tmp_path):
    def fatal(w, batch):
        x, y, row = batch
        if row[0] == 1320 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return squared(w, (x, y))

    x, y, truth = planted(4000)
    model = client.create("m")
    parts = [dask.array.from_array(part, 1000) for part in (x, y, np.arange(4000))]
    rows = saew.dask.learn(model, fatal, *parts, batch_size=8, shuffle=False)
    assert rows == model.estimate().step == 4000
    assert (tmp_path / "killed").exists() and model.status()["duplicates"] > 0
    np.testing.assert_allclose(model.estimate().dense(20), truth, atol=0.05)


def test_a_finished_partition_whose_result_is_lost_counts_once(cluster, client):
    def held_back(w, batch):
        x, y, row = batch
        if row[0] == 100:
            distributed.Event("go on").wait(WAIT_SECONDS)
        return squared(w, (x, y))

    class Finished(distributed.SchedulerPlugin):
        def transition(self, key, start, finish, *_, **details):
            if str(key).startswith("saew-") and finish == "memory":
                scheduler.log_event("finished", details["worker"])

    x, y, _ = planted(200)
    model = client.create("m")
    parts = [np.split(part, 2) for part in (x, y, np.arange(200))]
    holders = queue.Queue()
    cluster.wait_for_workers(2)
    scheduler = cluster.cluster.scheduler
    scheduler.add_plugin(Finished())
    cluster.subscribe_topic("finished", lambda event: holders.put(event[1]))
    with ThreadPoolExecutor(1) as pool:
        rows = pool.submit(
            saew.dask.learn, model, held_back, *parts, shuffle=False, cluster=cluster
        )
        holder = holders.get(timeout=WAIT_SECONDS)
        os.kill(cluster.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        assert holders.get(timeout=WAIT_SECONDS) != holder, "the finished task runs again"
        distributed.Event("go on").set()
        assert rows.result() == model.estimate().step == 200
    assert model.status()["duplicates"] > 0


def test_losing_a_worker_after_a_shuffle_is_reported(cluster, client):
    def retiring(w, batch):
        distributed.Event("started").set()
        distributed.Event("retired").wait(WAIT_SECONDS)
        return np.zeros(1)

    cluster.wait_for_workers(2)
    model, frame = client.create("m"), merged("disk")
    with pytest.warns(UserWarning, match="a worker left"), ThreadPoolExecutor(1) as pool:
        rows = pool.submit(
            saew.dask.learn, model, retiring, frame, "y", features=1, batch_size=4000,
            cluster=cluster,
        )
        assert distributed.Event("started").wait(WAIT_SECONDS)
        cluster.retire_workers([*cluster.nthreads()][:1])
        distributed.Event("retired").set()
        rows.result()
