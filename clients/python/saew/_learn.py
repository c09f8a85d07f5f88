"""Learning with the user's own loss: fetch the point, call their function, send its gradient."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._ahead import ReadAhead, Work
from ._errors import invalid
from ._link import Request
from ._penalty import Penalty
from ._producer import Producer
from ._rows import Rows, as_rows
from ._schema import SharedSchema
from ._tables import is_frame
from ._values import Feature, coordinates, is_sparse, narrow, real_list
from ._wire import Array, Fields

Gradient = Callable[..., Any]
Features = int | Iterable[Feature]

DEFAULT_BATCH_SIZE = 32


def _length(part: Any) -> int:
    return int(part.shape[0]) if hasattr(part, "shape") else len(part)


def common_length(parts: tuple[Any, ...]) -> int:
    lengths = [_length(part) for part in parts]
    if len(set(lengths)) != 1:
        raise invalid(f"the parts must have one length, but have {lengths} rows")
    return lengths[0]


def batches(*parts: Any, size: int = DEFAULT_BATCH_SIZE) -> Iterator[tuple[Any, ...]]:
    """Cuts tables and arrays of one length, such as x and y, into tuples of `size` rows."""
    length = common_length(parts)
    if size < 1:
        raise invalid(f"size is {size}; it must be at least 1")
    by_position = [
        part.tocsr() if is_sparse(part) else getattr(part, "iloc", part) for part in parts
    ]
    starts = range(0, length, size)
    return (tuple(part[start:start + size] for part in by_position) for start in starts)


def _distinct(index: Array) -> tuple[Array, Array]:
    """np.unique and its inverse. NumPy sorts 16-bit digits by radix, which is far quicker."""
    digits = np.ascontiguousarray(index).view(np.uint16).reshape(-1, index.itemsize // 2)
    order = np.lexsort(digits.T)
    rising = index.take(order)
    is_first = np.ones(len(index), bool)
    np.not_equal(rising[1:], rising[:-1], out=is_first[1:])
    column = np.empty(len(index), np.int32)
    column[order] = is_first.cumsum(dtype=np.int32) - 1
    return rising[is_first], column


def _sparse(rows: Rows, column: Any, width: int, intercept: bool) -> Any:
    from scipy.sparse import csr_array

    if not intercept:
        return csr_array((rows.value.copy(), column, rows.indptr.copy()), (len(rows), width))
    indptr = rows.indptr + np.arange(len(rows) + 1, dtype=rows.indptr.dtype)
    is_own = np.ones(indptr[-1], bool)
    is_own[indptr[1:] - 1] = False
    values = np.ones(len(is_own), rows.value.dtype)
    columns = np.full(len(is_own), width, np.int32)
    values[is_own], columns[is_own] = rows.value, column
    return csr_array((values, columns, indptr), (len(rows), width + 1))


def _dense(x: Array, intercept: bool) -> Array:
    return np.column_stack([x, np.ones(len(x), x.dtype)]) if intercept else x.copy()


def _over_own_columns(
    x: Any, intercept: bool, schema: SharedSchema, penalty: Penalty
) -> tuple[Any, Fields, int]:
    """A copy of `x` with the columns that it uses, then any that `penalty` adds; the coordinates of
    those; and how many were added."""
    rows = schema.train(x, as_rows)
    if rows.index is None:
        index = np.arange(rows.value.shape[1], dtype=np.uint32)
        return _dense(rows.value, intercept), {"index": index}, 0
    if rows.names is None:
        used, column = _distinct(narrow(rows.index))
        if absent := penalty.absent(used):
            used = narrow(np.concatenate([used, np.array(absent, np.uint64)]))
        return _sparse(rows, column, len(used), intercept), {"index": used}, len(absent)
    absent = penalty.absent(rows.names)
    names = rows.names.tolist() + absent
    if not is_frame(x):
        return _sparse(rows, rows.index, len(names), intercept), {"name": names}, len(absent)
    dense = np.zeros((len(rows), len(names)))
    row = np.repeat(np.arange(len(rows)), np.diff(rows.indptr))
    np.add.at(dense, (row, rows.index), rows.value)
    return _dense(dense, intercept), {"name": names}, len(absent)


def listed(features: Features) -> Fields:
    """The coordinates that a dimension, or a list of indices or names, stands for."""
    return coordinates(np.arange(features) if isinstance(features, (int, np.integer)) else features)


def prepared(
    source: Iterable[Any],
    features: Features | None,
    intercept: bool,
    schema: SharedSchema,
    penalty: Penalty,
) -> Iterator[Work]:
    given = None if features is None else listed(features)
    for batch in source:
        x = batch[0] if isinstance(batch, tuple) else batch
        at, absent = given, 0
        if at is None:
            x, at, absent = _over_own_columns(x, intercept, schema, penalty)
            batch = (x, *map(np.array, batch[1:])) if isinstance(batch, tuple) else x
        if count := _length(x):
            yield Work(batch, count, at, intercept, absent, copied=given is None)


@dataclass(frozen=True)
class Objective:
    gradient: Gradient
    takes_names: bool
    penalty: Penalty

    def evaluate(self, point: Fields, work: Work) -> Fields:
        """The fields of the gradient's message."""
        w = np.concatenate([point["value"], [point["intercept"]] if work.intercept else []])
        ((key, at),) = work.at.items()
        needs_names = self.takes_names or self.penalty.l2
        names = [] if not needs_names else list(at) if key == "name" else at.tolist()
        result = self.gradient(w, work.batch, *[names.copy()] * self.takes_names)
        fields = dict(work.at)
        if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[0]):
            result, fields["loss_sum"] = result[0], float(result[1])
        value = real_list(result.toarray() if is_sparse(result) else result, "gradient")
        if len(value) != len(w):
            raise invalid(f"the gradient has {len(value)} values, but the point has {len(w)}")
        if work.intercept:
            value, fields["intercept"] = value[:-1], float(value[-1])
        if work.absent:
            self.penalty.in_function |= bool(value[-work.absent:].any())
            if not self.penalty.in_function:
                value, fields[key] = value[:-work.absent], at[:-work.absent]
        if self.penalty.l2:
            names, at_point = names[:len(value)], point["value"][:len(value)]
            value = value + self.penalty.lazy_gradient(names, at_point, work.count)
        return {**fields, "value": value}


def learn(
    producer: Producer, objective: Objective, upcoming: Iterator[Work], in_flight: int | None
) -> None:
    """Each gradient's message also asks for the point of the next batch that is not in flight."""
    ahead = ReadAhead(upcoming, in_flight)
    queue: deque[tuple[Work, Request]] = deque()
    while True:
        while more := ahead.take(len(queue)):
            queue.append((more, producer._ask_point(more.at)))
        if not queue:
            return ahead.raise_failure()
        work, request = queue.popleft()
        reply = producer._reply(request)
        if producer._skip(work.count):
            continue
        point = reply.get("point", reply)
        fields = objective.evaluate(point, work)
        following = None
        try:
            following = ahead.take(len(queue))
        finally:
            # An interrupt in the source does not cost the batch before it.
            if following:
                fields.update(next=following.at, packed=True)
            request = producer._send_gradient(fields, point["version"], work.count)
        if following:
            queue.append((following, request))
