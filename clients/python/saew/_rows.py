"""One form for every kind of table that a user may hand over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any

import numpy as np

from ._errors import invalid
from ._losses import LOSSES, Loss
from ._native import FeatureRows, Matrix, Table, Vector, vector_of
from ._records import Reading
from ._tables import frame_table, is_frame, records_table
from ._values import (
    LARGEST_VALUE,
    coordinates,
    first_unusable,
    is_sparse,
    narrow,
    real_list,
    reals,
    unusable,
)
from ._wire import Array, Fields

# A message of this many values and rows takes the daemon about a millisecond: enough to hide the
# cost of a message, and too little to hold up other clients.
MESSAGE_ENTRIES = 1 << 15


@dataclass(frozen=True)
class Rows:
    """Dense rows if `value` has two dimensions, else CSR.

    With `names`, a column number is a position in that array of strings. `extras` has the
    weights, counts and offsets that a table held in columns of its own.
    """

    value: Array
    indptr: Array
    index: Array | None = None
    names: Array | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.indptr) - 1

    def columns(self) -> Array:
        """The column of each value, row after row."""
        if self.index is None:
            return np.tile(np.arange(self.value.shape[1]), len(self))
        return self.index

    def spans(self) -> Iterator[tuple[int, int]]:
        """Cuts the rows into ranges of a message's size."""
        if 0 < len(self) <= MESSAGE_ENTRIES - self.value.size:
            yield 0, len(self)
            return
        cost = self.indptr + np.arange(len(self.indptr))
        start = 0
        while start < len(self):
            stop = int(cost.searchsorted(cost[start] + MESSAGE_ENTRIES, "right")) - 1
            stop = max(stop, start + 1)
            yield start, stop
            start = stop

    def matrix(self, start: int, stop: int) -> Fields:
        """The protocol's matrix for a range of rows."""
        first, last = self.indptr[start], self.indptr[stop]
        indptr = np.subtract(self.indptr[start:stop + 1], first).astype(np.uint32)
        if self.index is None:
            value = self.value[start:stop].ravel()
            if self.names is None:
                return {"value": value, "columns": self.value.shape[1]}
            return {"value": value, "indptr": indptr, "name": self.names.tolist() * (stop - start)}
        value, index = self.value[first:last], self.index[first:last]
        if self.names is None:
            return {"value": value, "indptr": indptr, "index": narrow(index)}
        return {"value": value, "indptr": indptr, "name": self.names[index].tolist()}

    def native(self, offset: Array | None) -> FeatureRows:
        """It keeps alive what it points to."""
        arrays = [
            None if array is None else np.ascontiguousarray(array, kind)
            for array, kind in (
                (self.value, np.float64),
                (self.index, np.uint64),
                (None if self.index is None else self.indptr, np.uint64),
                (offset, np.float64),
            )
        ]
        value, index, indptr, added = (None if a is None else a.ctypes.data for a in arrays)
        width = self.value.shape[1] if self.index is None else 0
        names = Vector() if self.names is None else vector_of(self.names.tolist())
        x = Matrix(len(self), width, indptr, Vector(self.value.size, value, index))
        rows = FeatureRows(x, names, added)
        rows.owned = arrays, names
        return rows

    def named(self, names: Sequence[str]) -> "Rows":
        return replace(self, names=np.array(names, object))


def _offsets(lengths: Any) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _from_array(x: Any) -> Rows:
    value = reals(x, "x")
    if value.ndim != 2 or not value.shape[1]:
        raise invalid(f"x must have rows and columns, but its shape is {value.shape}")
    return Rows(value, np.arange(len(value) + 1) * value.shape[1])


def has_cells(rows: Sequence[Mapping[Any, Any]]) -> bool:
    """Whether some value is no number, so that the rows are records and not features."""
    samples = {type(cell): cell for row in rows for cell in row.values()}
    return not all(
        cell.dtype.kind in "biuf" and not cell.ndim
        if isinstance(cell, (np.ndarray, np.generic))
        else isinstance(cell, Number)
        for cell in samples.values()
    )


def as_table(x: Any, schema: Fields | None) -> Table | None:
    """The frame or the records in x, or None if x gives its features as they are."""
    rows = [x] if isinstance(x, Mapping) else x
    if not (isinstance(rows, Sequence) and rows and isinstance(rows[0], Mapping)):
        return x if isinstance(x, Table) else frame_table(x) if is_frame(x) else None
    if schema and ("columns" in schema or "crosses" in schema):
        return records_table(rows)
    if not all(isinstance(row, Mapping) for row in rows) or not has_cells(rows):
        return None
    if isinstance(x, Mapping) and all(
        hasattr(cell, "__len__") and not isinstance(cell, (str, Mapping)) for cell in x.values()
    ):
        raise invalid("x is a dict of columns; make a frame of it, or put one record in a list")
    return records_table(rows)


def _from_dicts(rows: Sequence[Any]) -> Rows:
    if not all(isinstance(row, Mapping) for row in rows):
        raise invalid("x mixes dicts with other kinds of row")
    positions: dict[Any, int] = {}
    column = np.array(
        [positions.setdefault(key, len(positions)) for row in rows for key in row], np.intp
    )
    value = reals([cell for row in rows for cell in row.values()], "x")
    indptr, keys = _offsets([len(row) for row in rows]), coordinates(positions)
    if "name" in keys:
        return Rows(value, indptr, column).named(keys["name"])
    return Rows(value, indptr, keys["index"][column])


def _convert(x: Any, reading: Reading) -> Rows:
    if (table := as_table(x, reading.schema)) is not None:
        value, indptr, index, names, extras = reading.encode(table)
        return Rows(value, indptr, index, extras=extras).named(names)
    if is_sparse(x):
        x = x.tocsr()
        size = x.indptr[-1]
        return Rows(reals(x.data[:size], "x"), x.indptr, x.indices[:size])
    if isinstance(x, Mapping):
        return _from_dicts([x])
    if isinstance(x, Sequence) and (not x or isinstance(x[0], Mapping)):
        return _from_dicts(x)
    return _from_array(x)


def per_row(values: Any, what: str, rows: Rows) -> Array:
    array = real_list(values if np.ndim(values) else [values], what)
    if len(array) != len(rows):
        raise invalid(f"{what} has {len(array)} values for {len(rows)} rows")
    return array


def _require(allowed: Array, what: str, values: Array, rule: str) -> None:
    if not allowed.all():
        row = allowed.argmin()
        raise invalid(f"{what}[{row}] is {values[row]:g}; {rule}")


def row_fields(rows: Rows, given: Fields) -> dict[str, Array]:
    """Checked `y`, and any `weight`, `offset` and `count`: as given, or else from the table."""
    fields = dict(rows.extras) | {
        what: per_row(values, what, rows)
        for what, values in given.items()
        if values is not None or what == "y"
    }
    if "offset" in fields and (unexposed := fields["offset"] <= -LARGEST_VALUE).any():
        # The offset of no exposure. Such a row says nothing.
        _require(~unexposed | (fields["y"] == 0), "y", fields["y"], "its exposure is 0")
        fields["weight"] = fields.get("weight", 1.0) * ~unexposed
        fields["offset"] = np.where(unexposed, 0, fields["offset"])
    if (weights := fields.get("weight")) is not None:
        _require(weights >= 0, "weight", weights, "weights must not be negative")
    if (counts := fields.get("count")) is not None:
        whole = (counts >= 1) & (counts <= 1e15) & (counts == np.floor(counts))
        _require(whole, "count", counts, "counts are whole numbers from 1 to 10^15")
    return fields


def check_labels(y: Array, loss_name: str) -> None:
    loss = LOSSES.get(loss_name, Loss())
    _require(loss.accepts(y), "y", y, f"{loss_name} labels are {loss.labels}")


def as_rows(x: Any, reading: Reading | None = None) -> Rows:
    """Checked rows from an array, a sparse matrix, a frame, a list of dicts or one dict."""
    rows = x if isinstance(x, Rows) else _convert(x, reading or Reading())
    position = first_unusable(rows.value)
    if position is not None:
        row = rows.indptr.searchsorted(position, "right") - 1
        column = int(rows.columns()[position])
        feature = column if rows.names is None else rows.names[column]
        raise unusable(f"x: row {row}, feature {feature!r}", rows.value.flat[position])
    return rows
