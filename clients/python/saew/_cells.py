"""A column's cells, from a frame or from records, and what one cell says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import numpy as np

from ._errors import invalid
from ._wire import Array
from ._words import folded

MISSING_WORDS = ("?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
MISSING_NUMBERS = ("none", "nat", "-", "--", ".", "\u2013")
SECONDS_A_DAY = 86400

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"\s*(?:\d+[-/.]\d+[-/.]\d+|\d\d?[- ]{MONTH}[- ]\d{{2,4}}|{MONTH} \d\d?[a-z]*,? \d{{4}})"
    "(?:$|[ T])"
)


@dataclass(frozen=True)
class Cells:
    """`values` is a pandas series or a list. Records give each row `count[row]` of them."""

    values: Any
    count: Array | None = None

    def has_dtype(self, kinds: str) -> bool:
        return self.count is None and self.values.dtype.kind in kinds

    def distinct(self) -> tuple[Array, list[Any]]:
        """A code for each cell, and the value of each code, with None for no value."""
        if self.count is None and (not self.has_dtype("O") or _are_strings(self.values)):
            code, values = self.values.factorize()
            values = [*values, *[None] * bool((code < 0).any())]
            return code % max(len(values), 1), values
        # True equals 1, and one moment equals itself in another zone, yet their features differ.
        places: dict[tuple[Any, ...], int] = {}
        keys = (
            (None if _is_null(cell) else cell, type(cell), str(getattr(cell, "tzinfo", "")))
            for cell in self.values
        )
        code = np.array([places.setdefault(key, len(places)) for key in keys], np.intp)
        return code, [key[0] for key in places]

    def row(self, cell: int) -> Any:
        if self.count is None:
            return self.values.index[cell]
        return np.cumsum(self.count).searchsorted(cell, "right")


def _are_strings(values: Any) -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(values) in ("string", "categorical")


def _is_null(cell: Any) -> bool:
    return type(cell).__name__ == "NAType" or bool(cell != cell)


def frame_cells(frame: Any) -> dict[str, Cells]:
    columns = {}
    for label, values in frame.items():
        if (name := str(label).strip()) in columns:
            raise invalid(f"two columns give a feature named {name!r}")
        if str(values.dtype).startswith("dictionary<"):  # Arrow's categories.
            values = values.astype(object).astype("category")
        elif str(values.dtype).startswith("date") and not hasattr(values.dtype, "unit"):
            values = values if isinstance(values.dtype, np.dtype) else values.astype(object)
        columns[name] = Cells(values)
    return columns


def _flattened(path: str, cell: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(cell, Mapping):
        for key, item in cell.items():
            yield from _flattened(f"{path}.{key}" if path else str(key), item)
    elif isinstance(cell, (list, tuple)) or (isinstance(cell, np.ndarray) and cell.ndim):
        for place, item in enumerate(cell):
            yield from _flattened(path if isinstance(item, str) else f"{path}.{place}", item)
    else:
        yield path, cell.item() if isinstance(cell, np.ndarray) else cell


def record_cells(records: Sequence[Any]) -> dict[str, Cells]:
    """Flattens each record, as a line of JSON Lines is."""
    columns: dict[str, tuple[list[Any], list[int]]] = {}
    for row, record in enumerate(records):
        for name, cell in _flattened("", record):
            values, rows = columns.setdefault(name, ([], []))
            values.append(cell)
            rows.append(row)
    return {
        name: Cells(values, np.bincount(rows, minlength=len(records)))
        for name, (values, rows) in columns.items()
    }


def as_text(cell: Any) -> str:
    """As it would be in a file."""
    if isinstance(cell, (float, np.floating)) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return str(cell.date())
    return str(cell).strip()


def is_missing(cell: Any, words: Sequence[str] | None, among_numbers: bool) -> bool:
    if cell is None:
        return True
    if words is None:
        words = MISSING_WORDS + MISSING_NUMBERS * among_numbers
    text = as_text(cell)
    return not text or folded(text) in words


def as_number(cell: Any, unit: str, decimal: str | None) -> float:
    """Raises ValueError or TypeError if it is none."""
    if not isinstance(cell, str):
        return float(cell)
    mark, group = (",", ".") if decimal == "comma" else (".", ",")
    text = cell.replace(unit, "").replace("\u2212", "-").strip()
    text = re.sub(r"^\(\s*(.*?)\s*\)$", r"-\1", text)
    whole = rf"\d*|[1-9]\d{{0,2}}(?:,\d\d)*(?:[{group}'\u2019\s]\d{{3}})+"
    if not re.fullmatch(rf"[-+]?\s*(?:{whole})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?", text):
        raise ValueError
    if decimal is None and "," in text and "." not in text and text.count(",") == 1:
        raise ValueError
    return float(re.sub(rf"[{group}'\u2019\s]", "", text).replace(",", "."))


def _parse_date(text: str, order: str | None) -> Any:
    from dateutil.parser import parse  # type: ignore[import]

    start = datetime(1970, 1, 1)
    if re.match(r"\d\d?:\d\d", text):
        return parse(text).time()
    if not re.match(rf"(?:[a-z]+,? )?{DATE}|\d{{4}}-\d\d$|{MONTH} \d{{4}}$", text, re.IGNORECASE):
        raise ValueError
    ways = ["mdy"] if re.match(r"\d{4}", text) else [order] if order else ["dmy", "mdy"]
    (moment,) = {parse(text, default=start, dayfirst=way == "dmy") for way in ways}
    return moment


def as_seconds(cell: Any, order: str | None) -> tuple[float, float, bool]:
    """Since 1970 in UTC and on the cell's own clock, and whether it has a day. Raises ValueError or
    TypeError if it is no date."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    elif isinstance(cell, str):
        cell = _parse_date(cell.strip(), order)
    if not isinstance(cell, (date, time)):
        raise TypeError
    clock = cell if isinstance(cell, (datetime, time)) else time()
    seconds = clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6
    if isinstance(cell, time):
        return seconds, seconds, False
    days = date(cell.year, cell.month, cell.day).toordinal() - date(1970, 1, 1).toordinal()
    seconds += days * SECONDS_A_DAY
    offset = clock.utcoffset()
    return seconds - (offset.total_seconds() if offset else 0), seconds, True
