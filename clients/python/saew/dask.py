"""Dask workers stream their partitions to a daemon, and each partition counts once.

Rows and labels are paired by position, so they must come from one run of the steps that they share.
Dask's optimiser gives each collection its own copy of those steps, and two runs of a shuffle put
rows in different orders. So several collections are never optimised.
"""

import uuid
import warnings
from functools import partial
from itertools import combinations
from typing import Any

import distributed
from dask.base import is_dask_collection
from dask.delayed import delayed
from dask.optimization import cull
from dask.utils import key_split

from ._client import Model
from ._errors import invalid
from ._learn import DEFAULT_BATCH_SIZE, Features, Gradient
from ._mixing import Partition, mixed
from ._partitions import Stream, feeding, forget, learning, take_columns
from ._progress import progress
from ._values import is_pandas

__all__ = ["feed", "learn"]

# How Dask names a task of a shuffle on disk, from peer to peer, and by tasks alone.
SHUFFLE_TASKS = ("barrier", "shuffle-barrier", "taskshuffle", "simpleshuffle")

ONE_FRAME = 'pass one frame and the name of its label column, as in (frame, "y")'


def learn(
    model: Model,
    gradient: Gradient,
    *data: Any,
    batch_size: int = DEFAULT_BATCH_SIZE,
    features: Features | None = None,
    intercept: bool = False,
    l2: float = 0.0,
    names: bool = False,
    shuffle: bool = True,
    run: str | None = None,
    cluster: Any = None,
) -> int:
    """`Model.learn` on every partition of `data`, such as x and y. Returns the number of rows.

    Each of `data` is a Dask array, frame or series, or a list of delayed objects or futures. After
    a frame, a string names a column to take out of it. Computed again, a partition must give the
    same rows in the same order. A call that repeats an earlier one's `run` sends only what that one
    left out. `cluster` is a `distributed.Client`, by default the current one.

    The rows are first dealt out anew among the partitions, in a random order. Without `shuffle`,
    each partition is learned as it is, which suits a time series.
    """
    stream = learning(
        model, gradient, batch_size, features=features, intercept=intercept, l2=l2, names=names
    )
    return _run(model, stream, data, shuffle, run, cluster)


def feed(
    model: Model,
    x: Any,
    y: Any,
    weight: Any = None,
    *,
    shuffle: bool = True,
    run: str | None = None,
    cluster: Any = None,
) -> int:
    """`Model.feed` on every partition, with the same rules as `learn`."""
    data = (x, y) if weight is None else (x, y, weight)
    return _run(model, feeding(model), data, shuffle, run, cluster)


def _pair(columns: list[str | None], apart: bool, *parts: Any) -> Partition:
    _check_order(parts, apart)
    return take_columns(columns, parts)


def _task(stream: Stream, name: str, partition: Partition) -> tuple[int, str]:
    return stream.send(name, *partition), distributed.get_worker().address


def _check_order(parts: tuple[Any, ...], apart: bool) -> None:
    """Of parts that were shuffled `apart`, only a unique key as their index shows the order."""
    indexes = [p.index for p in parts if is_pandas(p, "DataFrame") or is_pandas(p, "Series")]
    keyed = len(indexes) == len(parts) and indexes[0].name is not None and indexes[0].is_unique
    if apart and not (keyed and all(index.equals(indexes[0]) for index in indexes)):
        raise invalid(f"the data come from separate shuffles, so their rows differ: {ONE_FRAME}")
    for one, other in combinations(indexes, 2):
        if not one.equals(other) and one.isin(other).all() and other.isin(one).all():
            raise invalid(f"the data have the same index in different orders: {ONE_FRAME}")


def _partitions(collection: Any, optimize: bool) -> list[Any]:
    if isinstance(collection, (list, tuple)):
        return list(collection)
    if not hasattr(collection, "to_delayed"):
        raise invalid(
            f"expected a Dask collection or a list of partitions, not {type(collection).__name__}"
        )
    if hasattr(collection, "rechunk"):
        whole_rows = collection.rechunk({axis: -1 for axis in range(1, collection.ndim)})
        return list(whole_rows.to_delayed(optimize_graph=optimize).ravel())
    return list(collection.to_delayed(optimize_graph=optimize))


def _shuffles(collections: list[list[Any]]) -> list[set[str]]:
    """The shuffles behind each collection. Rechunking has a barrier too, but keeps the order."""
    wholes = [delayed(len)([p for p in parts if is_dask_collection(p)]) for parts in collections]
    graph = {key: task for whole in wholes for key, task in whole.dask.items()}
    steps = (cull(graph, [whole.key])[1] for whole in wholes)  # type: ignore[no-untyped-call]
    return [
        {
            key
            for key, inputs in needed.items()
            if key_split(key).startswith(SHUFFLE_TASKS)
            and not any("rechunk-transfer" in str(source) for source in inputs)
        }
        for needed in steps
    ]


def _run(
    model: Model,
    stream: Stream,
    data: tuple[Any, ...],
    shuffle: bool,
    run: str | None,
    cluster: Any,
) -> int:
    columns = [None, *(given if isinstance(given, str) else None for given in data[1:])]
    sources = [given for given, column in zip(data, columns) if column is None]
    collections = [_partitions(source, optimize=len(sources) == 1) for source in sources]
    counts = [len(parts) for parts in collections]
    if len(set(counts)) != 1:
        raise invalid(f"the data must be partitioned alike, but has {counts} partitions")
    shuffles = _shuffles(collections)
    apart = any(one - other and other - one for one, other in combinations(shuffles, 2))
    model.status()  # A wrong address, key or name is reported once, and before any work.
    cluster = cluster or distributed.get_client()
    prefix = run or uuid.uuid4().hex
    names = [f"{prefix}/{number}" for number in range(counts[0])]
    pair = delayed(partial(_pair, columns, apart), pure=False)
    task = delayed(partial(_task, stream), pure=False)
    partitions = [pair(*parts) for parts in zip(*collections)]
    tasks = [
        task(name, partition, dask_key_name=f"saew-{uuid.uuid4().hex}")
        for name, partition in zip(names, mixed(partitions) if shuffle else partitions)
    ]
    workers = set(cluster.nthreads())
    futures = cluster.compute(tasks)
    try:
        with progress(model.name, lambda: sum(f.done() for f in futures), "partitions", len(tasks)):
            results = cluster.gather(futures)
    finally:
        cluster.cancel(futures)
    lost = workers.union(worker for _, worker in results) - set(cluster.nthreads())
    if lost and any(shuffles):
        warnings.warn(
            "a worker left, and a shuffle that runs again can reorder its rows: some may have been "
            "learned twice, not at all or with another's label. Write its result to files first",
            stacklevel=3,
        )
    # After the loss of a worker, a second run of some task may still be under way, and would count
    # again if its producer were forgotten.
    if run is None and not lost:
        forget(model, names)
    forget(model, stream.producers)
    return sum(rows for rows, _ in results)
