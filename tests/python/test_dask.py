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

import saew
import saew.dask
from problems import planted, squared

WAIT_SECONDS = 60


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
    errors = []
    for seed in range(3):
        x, y, truth = planted(8000, columns=40, nonzero=10, noise=1, seed=seed)
        alone, together = client.create(f"alone{seed}"), client.create(f"together{seed}")
        alone.learn(squared, saew.batches(x, y, size=8))
        parts = cluster.scatter(np.split(x, 8)), cluster.scatter(np.split(y, 8))
        rows = saew.dask.learn(together, squared, *parts, batch_size=8)
        assert rows == together.estimate().step == 8000
        assert together.status()["producers"] == 0
        errors.append([np.sum((m.estimate().dense(40) - truth) ** 2) for m in (alone, together)])
    one_producer, workers = np.mean(errors, 0)
    print(f"error of the workers over one producer's: {workers / one_producer:.2f}")
    assert workers <= 2 * one_producer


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
    assert saew.dask.learn(model, fatal, *parts, batch_size=8) == model.estimate().step == 4000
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
            if key.startswith("saew-") and finish == "memory":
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
        rows = pool.submit(saew.dask.learn, model, held_back, *parts, cluster=cluster)
        holder = holders.get(timeout=WAIT_SECONDS)
        os.kill(cluster.run(os.getpid, workers=[holder])[holder], signal.SIGKILL)
        assert holders.get(timeout=WAIT_SECONDS) != holder, "the finished task runs again"
        distributed.Event("go on").set()
        assert rows.result() == model.estimate().step == 200
    assert model.status()["duplicates"] > 0
