"""Spark's executors stream the partitions of a DataFrame to a daemon, and each counts once.

A task that runs again may get its rows in another order, as after a shuffle. So each task first
puts them in an order that depends on their content alone, and that is random, since tables are
often sorted. It leaves a checksum of them with the daemon, by which a later try can tell that it
has the same rows.
"""

import hashlib
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow
from pyspark import TaskContext
from pyspark.sql import functions
from pyspark.sql.types import DoubleType, LongType, StringType, StructField, StructType

from ._client import Model
from ._errors import Error, invalid
from ._estimate import Estimate
from ._learn import DEFAULT_BATCH_SIZE, Features, Gradient
from ._partitions import Stream, feeding, forget, learning, take_columns
from ._places import move, place

__all__ = ["feed", "learn", "predict", "sink"]

HASH, RESULT = "hash", "result"
CHECKSUM_BYTES = 7  # So that it is a valid `seq`.


def feed(
    model: Model, frame: Any, target: str, weight: str | None = None, *, run: str | None = None
) -> int:
    """`Model.feed` on every partition. `target` and `weight` name columns, and the others are the
    features. Returns the number of rows.

    A call that repeats an earlier one's `run` sends only what that one left out.
    """
    return _run_once(model, feeding(model), frame, [target, weight] if weight else [target], run)


def learn(
    model: Model,
    gradient: Gradient,
    frame: Any,
    *columns: str,
    batch_size: int = DEFAULT_BATCH_SIZE,
    features: Features | None = None,
    intercept: bool = False,
    l2: float = 0.0,
    names: bool = False,
    run: str | None = None,
) -> int:
    """`Model.learn` on every partition, so that only points and gradients leave the executors.

    A batch is a pandas frame without `columns`, followed by each of those. The rest is as
    in `feed`.
    """
    stream = learning(
        model, gradient, batch_size, features=features, intercept=intercept, l2=l2, names=names
    )
    return _run_once(model, stream, frame, [*columns], run)


def sink(
    model: Model, *columns: str, gradient: Gradient | None = None, **options: Any
) -> Callable[[Any, int], None]:
    """A function for `foreachBatch` that learns each micro-batch once: as `feed` does or, with a
    `gradient` and its `options`, as `learn` does."""
    if gradient is None and (options or not 1 <= len(columns) <= 2):
        raise invalid("without a gradient, sink takes the columns of the labels and of any weights")
    options = {"batch_size": DEFAULT_BATCH_SIZE, **options}

    def write(frame: Any, batch: int) -> None:
        # A query's id is kept in its checkpoint, as the numbers of its batches are.
        query = frame.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
        if not query:
            raise invalid("a sink is for the foreachBatch of a stream; use feed or learn")
        producer = f"spark/{query}"
        if batch >= (done := place(model, producer)):
            stream = feeding(model) if gradient is None else learning(model, gradient, **options)
            producers = _run(model, stream, frame, [*columns], f"{producer}/{batch}")[1]
            move(model, producer, done, batch + 1, lasting=True)
            forget(model, producers)

    return write


def predict(estimate: Estimate | Model, frame: Any, column: str = "prediction") -> Any:
    """The frame, which may be a stream, with one more column. A model's estimate is taken now,
    once, and the executors need no daemon."""
    if column in frame.columns:
        raise invalid(f"the frame has a column {column!r} already")
    scorer = estimate.estimate(detail=False) if isinstance(estimate, Model) else estimate
    has_names = any(isinstance(label, str) for label in scorer.classes)
    kind = StringType() if has_names else LongType() if scorer.classes else DoubleType()

    def score(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            if batch.num_rows:
                prediction = scorer.predict(batch.rename_columns(names))
                yield batch.append_column(RESULT, pyarrow.array(prediction.tolist()))

    names, plain = frame.columns, _numbered(frame)
    fields = StructType([*plain.schema.fields, StructField(RESULT, kind)])
    return plain.mapInArrow(score, fields).toDF(*names, column)


def _numbered(frame: Any) -> Any:
    """`mapInArrow` fails on a column whose name has a dot."""
    return frame.toDF(*(f"_{place}" for place in range(len(frame.columns))))


def _mixed(frame: Any) -> Any:
    """Gives each partition a share of every other, since tables are often sorted across them, as a
    union of positives and negatives is. Spark deals the rows alike each time."""
    count = frame.rdd.getNumPartitions()
    return frame.repartition(count) if count > 1 else frame


def _run_once(model: Model, stream: Stream, frame: Any, columns: list[str], run: str | None) -> int:
    rows, producers = _run(model, stream, frame, columns, run or uuid.uuid4().hex)
    if run is None:
        forget(model, producers)
    return rows


def _run(
    model: Model, stream: Stream, frame: Any, columns: list[str], run: str
) -> tuple[int, list[str]]:
    """Returns the number of rows, and the producers that no task of this run needs any more."""
    if frame.isStreaming:
        raise invalid("the frame is a stream: give saew.spark.sink to its writeStream.foreachBatch")
    for column in set(columns).difference(frame.columns):
        raise invalid(f"the frame has no column {column!r}")
    model.status()  # A wrong address, key or name is reported once, and before any work.
    plain = _mixed(_numbered(frame))
    # The hash passes over nulls, so (null, 1) and (1, null) would otherwise be the same.
    parts = [part for name in plain.columns for part in (name, functions.isnull(name))]
    hashed = plain.withColumn(HASH, functions.xxhash64(*parts))
    task = partial(_task, model, stream, frame.columns, columns, run)
    results = hashed.mapInArrow(task, "name string, rows long, alone boolean").collect()
    forget(model, stream.producers)
    # Another try of a task may still be under way, and would count again if it were forgotten.
    speculates = frame.sparkSession.conf.get("spark.speculation", "false").lower() == "true"
    names = [result.name for result in results if result.alone and not speculates]
    return sum(result.rows for result in results), names + [f"{name}/checksum" for name in names]


def _task(
    model: Model, stream: Stream, names: list[str], columns: list[str], run: str, batches: Any
) -> Iterator[Any]:
    context = TaskContext.get()
    name, whole = f"{run}/{context.partitionId()}", list(batches)
    hashes = np.concatenate([np.empty(0, np.int64), *(np.asarray(batch[HASH]) for batch in whole)])
    order = np.argsort(hashes)
    digest = hashlib.blake2b(hashes[order].tobytes(), digest_size=CHECKSUM_BYTES).digest()
    checksum = 1 + int.from_bytes(digest, "little")
    is_first = move(model, f"{name}/checksum", 0, checksum)
    if not is_first and place(model, f"{name}/checksum") != checksum:
        raise Error(
            "conflict",
            f"partition {name!r} has other rows than at an earlier try, so some would count twice "
            "or not at all. Seed any sampling and keep the partitioning, or write the frame to "
            "files first",
        )
    rows = 0
    if whole:
        # Equal rows have equal hashes, and would stay together.
        order = np.random.RandomState(checksum % 2**32).permutation(order)
        table = pyarrow.Table.from_batches(whole).drop_columns(HASH).take(order)
        frame = table.rename_columns(names).to_pandas()
        rows = stream.send(name, *take_columns([None, *columns], (frame,)))
    yield pyarrow.RecordBatch.from_pylist([{"name": name, "rows": rows, "alone": is_first}])
