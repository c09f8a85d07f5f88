"""Frames and records, as the tables that libsaew-records takes: Arrow arrays, or JSON."""

import ctypes
import json
import weakref
from collections.abc import Mapping, Sequence
from ctypes import CFUNCTYPE, Structure, addressof, byref, c_char_p, c_int, c_int64, c_void_p
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from ._errors import invalid
from ._native import Table, Zone
from ._values import is_pandas
from ._wire import Array

UNKNOWN_ZONE = 2**31 - 1
EXACT_INTEGERS = 2**53

Release = CFUNCTYPE(None, c_void_p)


class ArrowSchema(Structure):
    _fields_ = [
        *((name, c_char_p) for name in ("format", "name", "metadata")),
        *((name, c_int64) for name in ("flags", "n_children")),
        *((name, c_void_p) for name in ("children", "dictionary", "release", "private_data")),
    ]


class ArrowArray(Structure):
    _fields_ = [
        *((name, c_int64) for name in ("length", "null_count", "offset")),
        *((name, c_int64) for name in ("n_buffers", "n_children")),
        *((name, c_void_p) for name in ("buffers", "children", "dictionary")),
        *((name, c_void_p) for name in ("release", "private_data")),
    ]


class ArrowStream(Structure):
    _fields_ = [
        ("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_next", CFUNCTYPE(c_int, c_void_p, c_void_p)),
        ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)),
    ]


def is_frame(x: Any) -> bool:
    """Whether `x` has named columns, and so must not be read by position."""
    if hasattr(x, "__arrow_c_stream__"):
        # A series has this too. Arrow's readers have no shape.
        return len(getattr(x, "shape", ())) != 1
    return is_pandas(x, "DataFrame") or (hasattr(x, "to_pandas") and hasattr(x, "columns"))


def plain(cell: Any) -> Any:
    """What a file would hold for a value that JSON has no type for."""
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, (np.datetime64, np.timedelta64)):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, (np.ndarray, np.generic)):
        return float(cell) if isinstance(cell, np.floating) else cell.tolist()
    if isinstance(cell, timedelta):
        return f"{cell.days} days {timedelta(0, cell.seconds, cell.microseconds)}"
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return str(cell.date())
    if isinstance(cell, (date, time)):
        return str(cell)
    if isinstance(cell, (Real, Decimal)):
        return int(cell) if abs(float(cell)) >= EXACT_INTEGERS and cell % 1 == 0 else float(cell)
    if isinstance(cell, (Mapping, Sequence)) and not isinstance(cell, (bytes, bytearray)):
        return dict(cell) if isinstance(cell, Mapping) else list(cell)
    raise TypeError(f"{cell!r:.40} is a {type(cell).__name__}; use numbers, text or dates")


_to_json = json.JSONEncoder(default=plain, separators=(",", ":")).encode


def records_table(records: Any) -> Table:
    try:
        text = _to_json(records).encode()
    except (RecursionError, TypeError, ValueError) as cause:
        raise invalid(f"x: {cause}") from None
    return Table(text, len(text))


class _Column:
    """An Arrow array and its type, which borrow NumPy's memory."""

    schema: ArrowSchema
    array: ArrowArray

    def __init__(
        self, format: str, length: int, buffers: list[Any], children: Sequence["_Column"] = ()
    ) -> None:
        self.children = children
        self.buffers = [None if own is None else np.ascontiguousarray(own) for own in buffers]
        self.addresses = np.array(
            [addressof(child.schema) for child in children]
            + [addressof(child.array) for child in children]
            + [0 if own is None else own.ctypes.data for own in self.buffers],
            np.uintp,
        )
        start, step = self.addresses.ctypes.data, len(children) * self.addresses.itemsize
        self.schema = ArrowSchema(format.encode(), n_children=len(children), children=start)
        self.array = ArrowArray(
            length, -1, 0, len(buffers), len(children), start + 2 * step, start + step
        )

    def with_dictionary(self, values: "_Column") -> "_Column":
        self.dictionary = values
        self.schema.dictionary = addressof(values.schema)
        self.array.dictionary = addressof(values.array)
        return self


def _bits(truths: Any) -> Array:
    return np.packbits(np.asarray(truths, bool), bitorder="little")


def _texts(texts: list[str]) -> _Column:
    data = [text.encode() for text in texts]
    ends = np.cumsum([0, *map(len, data)], dtype=np.int64)
    return _Column("U", len(texts), [None, ends, np.frombuffer(b"".join(data), np.uint8)])


def _scalar(cell: Any) -> str | float:
    while not isinstance(cell, (str, int, float, type(None))):
        cell = plain(cell)
        if isinstance(cell, (dict, list)):
            raise TypeError
    if isinstance(cell, bool) or (isinstance(cell, int) and abs(cell) >= EXACT_INTEGERS):
        return str(cell)
    return "" if cell is None else cell


def _objects(cells: list[Any]) -> _Column:
    """Numbers stay numbers, since as text they would be subject to the schema's decimal mark."""
    try:
        if set(map(type, cells)) <= {str}:
            return _texts(cells)
        scalars = [_scalar(cell) for cell in cells]
    except TypeError:
        # The library refuses a column of this type, but only if the model uses it.
        return _Column("+object", len(cells), [None])
    is_text = [isinstance(cell, str) for cell in scalars]
    numbers = np.array([0 if text else cell for text, cell in zip(is_text, scalars)], np.float64)
    texts = _texts([cell if isinstance(cell, str) else "" for cell in scalars])
    children = _Column("g", len(cells), [None, numbers]), texts
    return _Column("+us:0,1", len(cells), [np.array(is_text, np.int8)], children)


def _category(value: Any) -> str | float:
    """Anything can be a category, such as an interval from `cut`. It is then named as it prints."""
    try:
        return _scalar(value)
    except TypeError:
        return str(value)


def _series(values: Any) -> _Column:
    dtype, rows = values.dtype, len(values)
    if str(dtype).startswith("dictionary<"):
        return _series(values.astype(object).astype("category"))
    if dtype.name == "category":
        codes = values.cat.codes.to_numpy(np.int32)
        own = dtype.categories.to_series()
        categories = _objects([*map(_category, own)]) if own.dtype.kind == "O" else _series(own)
        return _Column("i", rows, [_bits(codes >= 0), codes]).with_dictionary(categories)
    if dtype.kind == "f":
        return _Column("g", rows, [None, values.to_numpy(np.float64, na_value=np.nan)])
    known = values.notna().to_numpy()
    if dtype.kind in "iu":
        whole = values.fillna(0).to_numpy(f"{dtype.kind}8")
        return _Column("l" if dtype.kind == "i" else "L", rows, [_bits(known), whole])
    if isinstance(dtype, np.dtype) and dtype.kind == "b":
        return _Column("b", rows, [None, _bits(values)])
    if isinstance(dtype, np.dtype) and dtype.kind in "mM":
        unit = np.datetime_data(dtype)[0][0]
        format = f"ts{unit}:" if dtype.kind == "M" else f"tD{unit}"
        return _Column(format, rows, [_bits(known), values.to_numpy().view(np.int64)])
    return _objects(np.where(known, values.to_numpy(object), "").tolist())


def _from_pandas(frame: Any) -> Table:
    try:
        columns = [_series(values) for _, values in frame.items()]
    except UnicodeEncodeError as cause:
        raise invalid(f"x: {cause}") from None
    for label, column in zip(frame.columns, columns):
        column.schema.name = str(label).encode()
    whole = _Column("+s", len(frame), [None], columns)
    table = Table(schema=addressof(whole.schema), batches=addressof(whole.array), batch_count=1)
    table.owned = whole
    return table


def _zone_offset(_: Any, zone: bytes, seconds: int) -> int:
    try:
        offset = datetime.fromtimestamp(seconds, ZoneInfo(zone.decode())).utcoffset()
    except (KeyError, OSError, OverflowError, ValueError):
        return UNKNOWN_ZONE
    return int(offset.total_seconds()) if offset else 0


def _release(structs: list[Any]) -> None:
    for struct in structs:
        if struct.release:
            Release(struct.release)(addressof(struct))


_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _from_stream(capsule: Any) -> Table:
    address = _capsule_pointer(capsule, b"arrow_array_stream")
    stream, table = ArrowStream.from_address(address), Table(zone=Zone(_zone_offset))
    structs: list[Any] = [ArrowSchema()]
    weakref.finalize(table, _release, structs)
    failed = stream.get_schema(address, byref(structs[0]))
    while not failed and structs[-1].release:
        structs.append(ArrowArray())
        failed = stream.get_next(address, byref(structs[-1]))
    if failed:
        raise invalid(f"x: {(stream.get_last_error(address) or b'').decode(errors='replace')}")
    table.owned = (ArrowArray * (len(structs) - 2))(*structs[1:-1])
    table.schema, table.batches = addressof(structs[0]), addressof(table.owned)
    table.batch_count = len(table.owned)
    return table


def frame_table(frame: Any) -> Table:
    if is_pandas(frame, "DataFrame"):
        return _from_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__"):
        return _from_stream(frame.__arrow_c_stream__())
    return _from_pandas(frame.to_pandas())
