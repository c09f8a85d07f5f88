"""From a column's cells to its features, by its entry in a schema.

These are the file readers' rules, and tests/python/test_records.py holds the two to the same cases.
"""

import re
import warnings
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._cells import SECONDS_A_DAY, Cells, as_number, as_seconds, as_text, is_missing
from ._errors import invalid
from ._parts import Part, indicators, join, one_each
from ._wire import Array, Fields
from ._words import composed, folded, words_and_pairs

CALENDAR_PARTS = (".month", ".weekday", ".hour")
MONTHS = (
    "January February March April May June July August September October November December".split()
)
WEEKDAYS = "Thursday Friday Saturday Sunday Monday Tuesday Wednesday".split()  # From 1970-01-01.
COLUMN_CATEGORIES = 256
SHORT_BYTES, SHORT_WORDS = 40, 3


def _converted(
    name: str, cells: Cells, schema: Fields, convert: Callable[[Any], Any], width: int, wanted: str
) -> Array:
    """`width` numbers for each cell, which are NaN if it is missing."""
    code, values = cells.distinct()
    table = np.full((len(values), width), np.nan)
    for place, cell in enumerate(values):
        try:
            if not is_missing(cell, schema.get("missing"), True):
                table[place] = convert(cell)
        except (OverflowError, TypeError, ValueError):
            row = cells.row(int(np.argmax(code == place)))
            raise invalid(f"column {name!r} holds {cell!r} at row {row}, not {wanted}") from None
    converted: Array = table[code].T
    return converted


def numbers(cells: Cells, column: Fields, schema: Fields) -> Array:
    if cells.has_dtype("iuf") and "missing" not in schema:
        value: Array = cells.values.to_numpy(np.float64, na_value=np.nan)
        return value
    unit, decimal = column.get("unit", ""), schema.get("decimal")
    (value,) = _converted(
        column["name"], cells, schema, lambda cell: as_number(cell, unit, decimal), 1, "a number"
    )
    return value


def seconds(cells: Cells, column: Fields, schema: Fields) -> Array:
    """Three rows, as `as_seconds` gives them."""
    if not cells.has_dtype("M"):
        order, wanted = schema.get("dates"), "a clear date; convert it with pandas.to_datetime"
        return _converted(
            column["name"], cells, schema, lambda cell: as_seconds(cell, order), 3, wanted
        )
    dates = cells.values.dt
    clocks = (dates.tz_convert(None), dates.tz_localize(None)) if dates.tz else [cells.values] * 2
    stamps = np.array([clock.to_numpy().astype("datetime64[us]") for clock in clocks])
    stamps = np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64) / 1e6)
    return np.vstack([stamps, np.ones(len(cells.values))])


def _filled(cells: Cells, column: Fields, value: Array) -> list[Part]:
    name, missing = column["name"], np.isnan(value)
    if not missing.any():
        return [one_each([name], 0, value)]
    fill = column.get("fill", 0.0)
    if fill is None:
        raise invalid(
            f"column {name!r} has no value at row {cells.row(int(missing.argmax()))}, and the "
            "model has no schema to fill it from; use fillna, or leave the row out with dropna"
        )
    value = np.where(missing, fill, value)
    return [one_each([name], 0, value), indicators([[], [f"{name}=?"]], missing.astype(np.intp))]


def _dates(cells: Cells, column: Fields, schema: Fields) -> list[Part]:
    name = column["name"]
    universal, local, has_day = seconds(cells, column, schema)
    parts = _filled(cells, column, universal / SECONDS_A_DAY)
    hours = np.floor(np.nan_to_num(local) / 3600).astype(np.int64)
    month = (hours // 24).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12
    dated = (has_day == 1) & ~np.isnan(local)
    calendar: list[tuple[Any, Array, Array]] = [
        (MONTHS, month, dated),
        (WEEKDAYS, hours // 24 % 7, dated),
        (range(24), hours % 24, hours % 24 > 0),
    ]
    for suffix, (names, code, present) in zip(CALENDAR_PARTS, calendar):
        used, code = np.unique(np.where(present, code, -1), return_inverse=True)
        features = [[f"{name}{suffix}={names[at]}"] if at >= 0 else [] for at in used]
        parts.append(indicators(features, code))
    return parts


def _checksum(key: str) -> int:
    return zlib.crc32(key.encode())


class Speller:
    """Gives each category one spelling. When learning, it records them in the column's entry."""

    def __init__(self, column: Fields, weights: Callable[[], Iterable[Any]], learning: bool):
        self.column, self.weights, self.learning = column, weights, learning
        self.spellings = {folded(value): value for value in column.get("values", [])}
        self.listed = set(self.spellings)
        self.checksums = set(column.get("checksums", []))
        self.weighted: dict[str, str] | None = None
        self.unseen: list[str] = []

    def spell(self, text: str, count: int) -> str:
        if text.lower() in ("true", "false"):
            text = text.lower()
        elif code := re.fullmatch("([0-9]+)(?:[.,]0)?", text):
            text = code[1].zfill(self.column.get("digits", 0))
            if self.column.get("open"):
                return text
        key = folded(text)
        if key in self.listed:
            return str(self.spellings[key])
        is_new = _checksum(key) not in self.checksums
        spelling = self.spellings.get(key) or (not is_new and self._weighted(key)) or composed(text)
        if self.learning:
            self._record(key, spelling, is_new, count > 1 or not is_new)
        elif is_new and "checksums" in self.column and not self.column.get("open"):
            self.unseen.append(text)
        return spelling

    def _weighted(self, key: str) -> str | None:
        if self.weighted is None:
            prefix = self.column["name"] + "="
            names = [str(name) for name in self.weights()]
            values = [name.removeprefix(prefix) for name in names if name.startswith(prefix)]
            self.weighted = {folded(value): value for value in values}
        return self.weighted.get(key)

    def _record(self, key: str, spelling: str, is_new: bool, repeated: bool) -> None:
        column = self.column
        if is_new and len(self.checksums | set(map(_checksum, self.listed))) >= COLUMN_CATEGORIES:
            column["open"] = True
        if is_new and column.get("open"):
            return
        self.spellings[key] = spelling
        if repeated and len(key.encode()) <= SHORT_BYTES and key.count(" ") < SHORT_WORDS:
            self.listed.add(key)
            column.setdefault("values", []).append(spelling)
        elif is_new:
            self.checksums.add(_checksum(key))
            column.get("checksums", []).append(_checksum(key))


def features(cells: Cells, column: Fields, schema: Fields, speller: Speller) -> Part:
    """With a row for each cell."""
    name, kind = column["name"], column["type"]
    if kind == "number":
        parts = _filled(cells, column, numbers(cells, column, schema))
        return parts[0] if len(parts) == 1 else join(parts, len(cells.values))
    if kind == "date":
        return join(_dates(cells, column, schema), len(cells.values))
    code, values = cells.distinct()
    names = []
    for cell, count in zip(values, np.bincount(code, minlength=len(values))):
        if is_missing(cell, schema.get("missing"), kind == "empty"):
            names.append([f"{name}=?"])
        elif kind == "text":
            names.append([f"{name}:{words}" for words in words_and_pairs(as_text(cell))])
        else:
            names.append([f"{name}={speller.spell(as_text(cell), count)}"])
    if speller.unseen:
        warnings.warn(
            f"training never saw {speller.unseen[0]!r} in column {name!r}, so it has no weight; "
            "check its spelling, or train on rows that have it"
        )
    return indicators(names, code)
