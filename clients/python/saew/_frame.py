"""A pandas frame's columns as features, named as the CSV reader names them.

What a column means follows from its type alone, so every slice of a frame is read alike.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ._errors import invalid
from ._wire import Array

# Some features' names, then for each row which of them it has, and with what value.
Part = tuple[list[str], Array | int, Array]

NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
DATE_KINDS = ("datetime64", "datetime", "date")

MISSING = "?"
MISSING_SPELLINGS = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n")
CALENDAR_PARTS = (".month", ".weekday", ".hour")

# What read_csv leaves as text, as in "1,5", "$1,200", "(12)", "12%" and "31 Jan 2024".
DIGITS = r"(?:\d+(?:[.,'\s]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
NUMBER = rf"\s*\(?[-+\u2212]?(?:[$€£¥₹] ?-?)?{DIGITS}(?:\s?[%$€£¥₹])?\)?\s*$"
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = (
    rf"\s*(?:\d+[-/.]\d+[-/.]\d+|\d\d?[- ]{MONTH}[- ]\d{{2,4}}|{MONTH} \d\d?[a-z]*,? \d{{4}})"
    "(?:$|[ T])"
)
NUMBER_OR_DATE = re.compile(f"{NUMBER}|{DATE}", re.IGNORECASE)


def _spelled(category: Any) -> str:
    if isinstance(category, float) and category.is_integer():
        return str(int(category))
    text = str(category).strip()
    if text.lower() in MISSING_SPELLINGS:
        return MISSING
    return text.lower() if text.lower() in ("true", "false") else text


def _categories(name: str, cells: Any) -> Part:
    code, seen = cells.factorize()
    # A missing cell's code is -1, the last place.
    spellings = [*map(_spelled, seen), *[MISSING] * bool((code < 0).any())]
    distinct, merged = np.unique(np.array(spellings, object), return_inverse=True)
    return [f"{name}={spelling}" for spelling in distinct], merged[code], np.ones(len(code))


def _numbers(name: str, cells: Any) -> Part:
    value = cells.to_numpy(np.float64, na_value=np.nan)
    missing = np.isnan(value)
    if missing.any():
        # Training and predicting must fill in the same value, and only the caller sees both.
        raise invalid(
            f"column {name!r} has no value at row {cells.index[missing.argmax()]}; "
            "fill it in with fillna, or leave the row out with dropna"
        )
    return [name], 0, value


def _dates(name: str, cells: Any) -> Iterator[Part]:
    import pandas

    epoch, day = pandas.Timestamp(0, tz="UTC"), pandas.Timedelta(days=1)
    yield _numbers(name, (pandas.to_datetime(cells, utc=True) - epoch) / day)
    if cells.dtype == object:  # Each cell may have a zone of its own.
        cells = cells.map(lambda cell: pandas.Timestamp(cell).tz_localize(None))
    local = pandas.to_datetime(cells).dt
    yield _categories(f"{name}.month", local.month_name())
    yield _categories(f"{name}.weekday", local.day_name())
    hours, which, _ = _categories(f"{name}.hour", local.hour)
    yield hours, which, local.hour.to_numpy() > 0


def _words(name: str, cells: Any) -> Part:
    for row, word in cells.dropna().drop_duplicates().items():
        if NUMBER_OR_DATE.match(word):
            raise invalid(
                f"column {name!r} is text but holds {word!r} at row {row}; "
                "convert it with pandas.to_numeric, pandas.to_datetime or astype('category')"
            )
    return _categories(name, cells)


def _parts(name: str, cells: Any) -> Iterator[Part]:
    import pandas

    kind = pandas.api.types.infer_dtype(cells, skipna=True)
    if kind in NUMBER_KINDS or cells.dtype.kind in "iuf":
        yield _numbers(name, cells)
    elif kind in DATE_KINDS:
        yield from _dates(name, cells)
    elif kind in ("categorical", "boolean") or cells.isna().all():
        yield _categories(name, cells)
    elif kind == "string":
        yield _words(name, cells)
    else:
        raise invalid(f"column {name!r} holds {kind} values; use numbers, text or dates")


def frame_columns(frame: Any) -> tuple[list[str], Array, Array]:
    """The features' names, and tables of each row's positions among them and of their values."""
    parts = [part for label, cells in frame.items() for part in _parts(str(label), cells)]
    names: list[str] = []
    position = np.empty((len(frame), len(parts)), np.int32, order="F")
    value = np.empty(position.shape, order="F")
    for at, (features, which, values) in enumerate(parts):
        position[:, at], value[:, at] = which + len(names), values
        names += features
    if len(set(names)) < len(names):
        raise invalid(f"two columns give a feature named {Counter(names).most_common(1)[0][0]!r}")
    return names, position, value


def require_columns(frame: Any, features: Iterable[str]) -> None:
    """Refuses a frame that lacks the column of one of `features`, which would read as 0."""
    labels = {str(label) for label in frame.columns}
    labels |= {label + part for label in labels for part in CALENDAR_PARTS}
    for feature in features:
        sources = (feature[:at] for at, sign in enumerate(feature + "=") if sign == "=")
        if labels.isdisjoint(sources):
            raise invalid(f"x has no column for the estimate's feature {feature!r}")
