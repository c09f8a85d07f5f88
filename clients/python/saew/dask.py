"""Dask workers stream their partitions to a daemon, and each partition counts once.

A partition's producer is named after the run and the partition, and numbers its messages by their
place in it. So when Dask runs a task again, the daemon knows which of them it already has.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import distributed
from dask.delayed import delayed

from ._client import Model
from ._errors import Error, invalid
from ._learn import DEFAULT_BATCH_SIZE, Features, Gradient, batches

__all__ = ["feed", "learn"]

# Streams one partition under the given producer name, and returns its number of rows.
Stream = Callable[..., int]


def learn(
    model: Model,
    gradient: Gradient,
    *data: Any,
    batch_size: int = DEFAULT_BATCH_SIZE,
    features: Features | None = None,
    intercept: bool = False,
    run: str | None = None,
    cluster: Any = None,
) -> int:
    """`Model.learn` on every partition of `data`, such as x and y. Returns the number of rows.

    Each of `data` is a Dask array, frame or series, or a list of delayed objects or futures.
    Computed again, a partition must give the same rows in the same order. A call that repeats an
    earlier one's `run` sends only what that one left out. `cluster` is a `distributed.Client`,
    by default the current one.
    """
    learn_from = partial(model.learn, gradient, features=features, intercept=intercept)
    return _run(model, partial(_learn_partition, learn_from, batch_size), data, run, cluster)


def feed(
    model: Model, x: Any, y: Any, weight: Any = None, *, run: str | None = None, cluster: Any = None
) -> int:
    """`Model.feed` on every partition, with the same rules as `learn`."""
    data = (x, y) if weight is None else (x, y, weight)
    return _run(model, partial(_feed_partition, model), data, run, cluster)


def _learn_partition(learn_from: Callable[..., int], size: int, name: str, *parts: Any) -> int:
    return learn_from(batches(*parts, size=size), producer=name)


def _feed_partition(model: Model, name: str, *parts: Any) -> int:
    with model.producer(name) as producer:
        producer.examples(*parts)
    return producer.acknowledged


def _task(stream: Stream, name: str, *parts: Any) -> tuple[int, str]:
    return stream(name, *parts), distributed.get_worker().address


def _partitions(collection: Any) -> list[Any]:
    if isinstance(collection, (list, tuple)):
        return list(collection)
    if not hasattr(collection, "to_delayed"):
        raise invalid(
            f"expected a Dask collection or a list of partitions, not {type(collection).__name__}"
        )
    if hasattr(collection, "rechunk"):
        whole_rows = collection.rechunk({axis: -1 for axis in range(1, collection.ndim)})
        return list(whole_rows.to_delayed().ravel())
    return list(collection.to_delayed())


def _run(model: Model, stream: Stream, data: tuple[Any, ...], run: str | None, cluster: Any) -> int:
    columns = [_partitions(collection) for collection in data]
    counts = [len(column) for column in columns]
    if len(set(counts)) != 1:
        raise invalid(f"the data must be partitioned alike, but has {counts} partitions")
    model.status()  # A wrong address, key or name is reported once, and before any work.
    cluster = cluster or distributed.get_client()
    prefix = run or uuid.uuid4().hex
    names = [f"{prefix}/{number}" for number in range(counts[0])]
    task = delayed(partial(_task, stream), pure=False)
    tasks = [
        task(name, *parts, dask_key_name=f"saew-{uuid.uuid4().hex}")
        for name, *parts in zip(names, *columns)
    ]
    workers = set(cluster.nthreads())
    futures = cluster.compute(tasks)
    try:
        results = cluster.gather(futures)
    finally:
        cluster.cancel(futures)
    # After the loss of a worker, a second run of some task may still be under way, and would count
    # again if its producer were forgotten. The daemon forgets idle producers by itself in the end.
    if run is None and workers.union(worker for _, worker in results) <= set(cluster.nthreads()):
        with suppress(Error):
            for name in names:
                model.client.request("forget", model=model.name, producer=name)
    return sum(rows for rows, _ in results)
