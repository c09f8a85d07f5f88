"""A column's entry in a schema, from its first cells. Its kind follows from their type."""

import re
import warnings
from datetime import date, time
from decimal import Decimal
from numbers import Real

import numpy as np

from ._cells import DATE, SECONDS_A_DAY, Cells, as_text, is_missing
from ._columns import numbers, seconds
from ._errors import invalid
from ._wire import Array, Fields

# What read_csv leaves as text, as in "1,5", "$1,200", "(12)", "12%" and "31 Jan 2024".
DIGITS = r"(?:\d+(?:[.,'\s]\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
NUMBER = rf"\s*\(?[-+\u2212]?(?:[$€£¥₹] ?-?)?{DIGITS}(?:\s?[%$€£¥₹])?\)?\s*$"
NUMBER_OR_DATE = re.compile(f"{NUMBER}|{DATE}", re.IGNORECASE)

FEW_VALUES, REPEATS = 24, 3
TEXT_FEWEST_CELLS, TEXT_SPACES, TEXT_BYTES, TEXT_DISTINCT = 5, 2, 45, 100
ID_FEWEST_CELLS = 20
# A schema is published, so its fill values average at least this many cells.
FILL_FEWEST_VALUES = 10


def _kind_of_value(cell: object) -> str:
    if isinstance(cell, (str, bool, np.bool_)):
        return "category"
    if isinstance(cell, (date, time, np.datetime64)):
        return "date"
    return "number" if isinstance(cell, (Real, Decimal)) else type(cell).__name__.lower()


def _refuse_numbers_as_text(name: str, cells: Cells, code: Array, values: list[object]) -> None:
    """Mostly numbers are text only for a stray word, unless they are codes or a few values."""
    texts = [as_text(cell) for cell in values]
    count = np.bincount(code, minlength=len(values))
    count[[is_missing(cell, None, True) for cell in values]] = 0
    is_value = np.array([bool(NUMBER_OR_DATE.match(text)) for text in texts])
    words = count[~is_value].sum()
    are_whole = all(text.isalnum() for text, value in zip(texts, is_value) if value)
    coded = [text for text, value in zip(texts, is_value) if not value and re.search(r"\d", text)]
    if (
        2 * words > count.sum()
        or not is_value.any()
        or (are_whole and any(re.fullmatch(r"0\d+", text) for text in texts))
        or (are_whole and len(coded) >= REPEATS)
        or (words > 1 and len(values) <= min(FEW_VALUES, count.sum() / REPEATS))
    ):
        return
    first = int(is_value[code].argmax())
    raise invalid(
        f"column {name!r} is text but holds {values[code[first]]!r} at row {cells.row(first)}; "
        "convert it with pandas.to_numeric, pandas.to_datetime or astype('category')"
    )


def _kind(name: str, cells: Cells) -> str:
    if cells.has_dtype("iufM"):
        is_date = cells.has_dtype("M")
        return "empty" if cells.values.isna().all() else "date" if is_date else "number"
    if cells.count is None and cells.values.dtype.name == "category":
        return "category"
    try:
        code, values = cells.distinct()
    except TypeError as cause:
        raise invalid(f"column {name!r}: {cause}; use numbers, text or dates") from None
    kinds = {_kind_of_value(cell) for cell in values if not is_missing(cell, None, True)}
    kind = "mixed" if len(kinds) > 1 else next(iter(kinds), "empty")
    if kind not in ("number", "date", "category", "empty"):
        raise invalid(f"column {name!r} holds {kind} values; use numbers, text or dates")
    if kind == "category":
        _refuse_numbers_as_text(name, cells, code, values)
    return kind


def _categories(name: str, cells: Cells, warn: bool) -> Fields:
    code, values = cells.distinct()
    counts = zip(values, np.bincount(code, minlength=len(values)))
    texts = {as_text(cell): n for cell, n in counts if not is_missing(cell, None, False)}
    filled = sum(texts.values())
    is_long = (
        sum(n * text.count(" ") for text, n in texts.items()) >= TEXT_SPACES * filled
        or sum(n * len(text.encode()) for text, n in texts.items()) >= TEXT_BYTES * filled
    )
    varies = filled >= TEXT_FEWEST_CELLS and len(texts) > min(filled / 2, TEXT_DISTINCT)
    is_text = is_long and varies
    are_ids = filled >= ID_FEWEST_CELLS and len(texts) >= filled - filled // ID_FEWEST_CELLS
    if is_text and warn:
        warnings.warn(
            f"column {name!r} is read as categories, but looks like free text; to learn from its "
            f"words, start a model with set_schema(x, text=[{name!r}])"
        )
    column: Fields = {"values": [], "checksums": []}
    if is_text or are_ids:
        column["open"] = True
    codes = [text for text in texts if re.fullmatch("[0-9]+", text)]
    if len(set(map(len, codes))) == 1 and len(codes[0]) > 1 and min(codes)[0] == "0":
        column["digits"] = len(codes[0])
    return column


def infer_column(name: str, cells: Cells, kind: str | None, learning: bool) -> Fields:
    """`kind` is the user's choice, if any. Only training settles fill values and spellings."""
    column: Fields = {"name": name, "type": kind or _kind(name, cells)}
    if not learning:
        is_blank = column["type"] == "empty" and cells.has_dtype("iuf")
        return column | {"fill": None} | ({"type": "number"} if is_blank else {})
    if column["type"] == "category":
        column |= _categories(name, cells, warn=not kind)
    elif column["type"] in ("number", "date"):
        if column["type"] == "date":
            value = seconds(cells, column, {})[0] / SECONDS_A_DAY
        else:
            value = numbers(cells, column, {})
        usable = value[np.isfinite(value)]
        if usable.size >= FILL_FEWEST_VALUES:
            column["fill"] = float(usable.mean())
    return column
