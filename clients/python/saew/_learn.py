"""Learning with the user's own loss: fetch the point, call their function, send its gradient."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import invalid
from ._link import Request
from ._producer import Producer
from ._rows import Rows, as_rows
from ._schema import SharedSchema
from ._values import Feature, coordinates, is_pandas, is_sparse, narrow, real_list
from ._wire import Fields

Gradient = Callable[[NDArray[np.float64], Any], Any]
Features = int | Iterable[Feature]

DEFAULT_BATCH_SIZE = 32


def _length(part: Any) -> int:
    return int(part.shape[0]) if hasattr(part, "shape") else len(part)


def batches(*parts: Any, size: int = DEFAULT_BATCH_SIZE) -> Iterator[tuple[Any, ...]]:
    """Cuts tables and arrays of one length, such as x and y, into tuples of `size` rows."""
    lengths = [_length(part) for part in parts]
    if len(set(lengths)) != 1:
        raise invalid(f"the parts must have one length, but have {lengths} rows")
    if size < 1:
        raise invalid(f"size is {size}; it must be at least 1")
    by_position = [
        part.tocsr() if is_sparse(part) else getattr(part, "iloc", part) for part in parts
    ]
    starts = range(0, lengths[0], size)
    return (tuple(part[start:start + size] for part in by_position) for start in starts)


@dataclass
class Work:
    """A batch as the user's function gets it, and the coordinates of its point and gradient."""

    batch: Any
    count: int
    at: Fields
    intercept: bool


def _sparse(rows: Rows, column: Any, width: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((rows.value, column, rows.indptr), (len(rows), width))


def _over_own_columns(x: Any, schema: SharedSchema) -> tuple[Any, Fields]:
    """`x` as a matrix with no more columns than it uses, and the coordinates of those."""
    reading = schema.reading(x, learning=True)
    rows = as_rows(x, reading)
    if not schema.share(reading):
        return _over_own_columns(x, schema)
    if rows.index is None:
        return rows.value, {"index": np.arange(rows.value.shape[1], dtype=np.uint32)}
    if rows.names is None:
        used, column = np.unique(rows.index, return_inverse=True)
        return _sparse(rows, column, len(used)), {"index": narrow(used)}
    at = {"name": rows.names.tolist()}
    if not is_pandas(x, "DataFrame"):
        return _sparse(rows, rows.index, len(rows.names)), at
    dense = np.zeros((len(rows), len(rows.names)))
    row = np.repeat(np.arange(len(rows)), np.diff(rows.indptr))
    np.add.at(dense, (row, rows.index), rows.value)
    return dense, at


def _with_ones(x: Any) -> Any:
    if not is_sparse(x):
        return np.column_stack([x, np.ones(len(x), x.dtype)])
    height, width = x.shape
    ends = x.indptr[1:]
    entries = np.insert(x.data, ends, 1), np.insert(x.indices, ends, width)
    return type(x)((*entries, x.indptr + np.arange(height + 1)), (height, width + 1))


def listed(features: Features) -> Fields:
    """The coordinates that a dimension, or a list of indices or names, stands for."""
    return coordinates(np.arange(features) if isinstance(features, (int, np.integer)) else features)


def prepared(
    source: Iterable[Any], features: Features | None, intercept: bool, schema: SharedSchema
) -> Iterator[Work]:
    given = None if features is None else listed(features)
    for batch in source:
        x = batch[0] if isinstance(batch, tuple) else batch
        at = given
        if at is None:
            x, at = _over_own_columns(x, schema)
            x = _with_ones(x) if intercept else x
            batch = (x, *map(np.asarray, batch[1:])) if isinstance(batch, tuple) else x
        if count := _length(x):
            yield Work(batch, count, at, intercept)


def _evaluate(gradient: Gradient, point: Fields, work: Work) -> Fields:
    """The fields of the gradient's message."""
    w = np.append(point["value"], [point["intercept"]] if work.intercept else [])
    fields, result = dict(work.at), gradient(w, work.batch)
    if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[0]):
        result, fields["loss_sum"] = result[0], float(result[1])
    value = real_list(result.toarray() if is_sparse(result) else result, "gradient")
    if len(value) != len(w):
        raise invalid(f"the gradient has {len(value)} values, but the point has {len(w)}")
    if work.intercept:
        return {**fields, "value": value[:-1], "intercept": float(value[-1])}
    return {**fields, "value": value}


def learn(producer: Producer, gradient: Gradient, upcoming: Iterator[Work], in_flight: int) -> None:
    """Each gradient's message also asks for the point of the batch `in_flight` places later."""
    if in_flight < 1:
        raise invalid(f"in_flight is {in_flight}; it must be at least 1")
    queue: deque[tuple[Work, Request]] = deque()
    while True:
        for work in islice(upcoming, in_flight - len(queue)):
            queue.append((work, producer._ask_point(work.at)))
        if not queue:
            return
        work, request = queue.popleft()
        reply = producer._reply(request)
        if producer._skip(work.count):
            continue
        point = reply.get("point", reply)
        fields = _evaluate(gradient, point, work)
        following = None
        try:
            following = next(upcoming, None)
        finally:
            # A source that fails does not cost the batch before it.
            if following:
                fields.update(next=following.at, packed=True)
            request = producer._send_gradient(fields, point["version"], work.count)
        if following:
            queue.append((following, request))
