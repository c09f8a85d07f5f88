"""Checked rows or labels, which can be cut into the messages of one op."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any

import numpy as np

from ._errors import invalid
from ._losses import LOSSES, Loss
from ._records import Reading
from ._rows import Rows, as_rows, check_labels, per_row, row_fields
from ._wire import Array, Fields

ROW_ID_BYTES = 1024
EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Outgoing:
    """Labels alone are rows with no values."""

    op: str
    rows: Rows
    each: Fields  # A value for each row.
    same: Fields = field(default_factory=dict)

    def message(self, start: int, stop: int) -> Fields:
        x = {} if self.op == "label" else {"x": self.rows.matrix(start, stop)}
        each = {what: values[start:stop] for what, values in self.each.items()}
        return {"op": self.op, **x, **each, **self.same}


def _class_places(y: Any) -> tuple[Array, list[str]]:
    """Labels that are text, as places in a list of classes."""
    places: dict[str, int] = {}
    labels = np.asarray(y, object).ravel().tolist()
    for row, label in enumerate(labels):
        if not isinstance(label, str):
            raise invalid(f"y[{row}] is {label!r}; classes must be all text or all whole numbers")
    return np.array([places.setdefault(label, len(places)) for label in labels]), list(places)


def _has_text(y: Any) -> bool:
    labels = np.asarray(y)
    return labels.dtype.kind in "OU" and any(isinstance(label, str) for label in labels.flat)


def examples(x: Any, reading: Reading, y: Any, extras: Fields, loss: Callable[[], str]) -> Outgoing:
    """The daemon is asked for its `loss` only if that is needed."""
    rows, numbers = as_rows(x, reading), reading.labels(y)
    reading.name_target(getattr(y, "name", None))
    named: Fields = {}
    if _has_text(numbers) and LOSSES.get(loss(), Loss()).many_classes:
        numbers, named["classes"] = _class_places(y)
    each = row_fields(rows, {"y": numbers, **extras})
    if len(list(rows.spans())) > 1:
        check_labels(each["y"], loss())
    return Outgoing("examples", rows, each, named)


def _listed(values: Any) -> list[Any]:
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    return [values] if isinstance(values, str) or not hasattr(values, "__len__") else list(values)


def _id_text(place: int, row_id: Any) -> str:
    """A whole number is its digits, as it is in a file, even if pandas has made it a float."""
    if isinstance(row_id, float) and row_id.is_integer() and abs(row_id) < EXACT_INTEGERS:
        row_id = int(row_id)
    if isinstance(row_id, (str, int, np.integer)) and not isinstance(row_id, bool):
        text = str(row_id)
        if text.isprintable() and 0 < len(text.encode()) <= ROW_ID_BYTES:
            return text
    raise invalid(
        f"row_id[{place}] is {row_id!r:.40}; an id is a whole number, or printable text of 1 to "
        f"{ROW_ID_BYTES} bytes"
    )


def seconds(time: Any) -> Any:
    """A date as Unix time, in UTC unless it has a zone. Anything else stays as it is."""
    if isinstance(time, np.datetime64):
        return (time - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if not isinstance(time, datetime):
        return time
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()


def _for_all(values: Any, what: str, rows: Rows) -> Array:
    """A value for each row, or one that stands for all."""
    return per_row(values if np.ndim(values) else np.full(len(rows), values), what, rows)


def _ids_and_times(row_id: list[Any], time: Any, rows: Rows) -> Fields:
    if len(row_id) != len(rows):
        raise invalid(f"row_id has {len(row_id)} values for {len(rows)} rows")
    fields: Fields = {"row_id": [_id_text(place, one) for place, one in enumerate(row_id)]}
    if time is not None:
        times = [seconds(one) for one in _listed(time)] if np.ndim(time) else seconds(time)
        fields["time"] = _for_all(times, "time", rows).astype(np.float64)
    return fields


def observed(x: Any, reading: Reading, row_id: Any, time: Any, extras: Fields) -> Outgoing:
    rows = as_rows(x, reading)
    each = row_fields(rows, {"y": np.zeros(len(rows)), **extras})
    del each["y"]
    each |= _ids_and_times(_listed(row_id), time, rows)
    return Outgoing("observe", rows, each, {"packed": True})


def labels(row_id: Any, y: Any, time: Any, loss: Callable[[], str]) -> Outgoing:
    ids = _listed(row_id)
    rows = Rows(np.empty(0), np.zeros(len(ids) + 1, np.int64))
    each = {"y": _for_all(y, "y", rows), **_ids_and_times(ids, time, rows)}
    if len(list(rows.spans())) > 1:
        check_labels(each["y"], loss())
    return Outgoing("label", rows, each)
