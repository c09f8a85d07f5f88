"""A pandas frame's columns as features, named as the CSV reader names them.

What a column means follows from its type alone, so every slice of a frame is read alike.
"""

from collections import Counter
from typing import Any

import numpy as np

from ._errors import invalid
from ._wire import Array

# The features that a column yields, then for each row which of them it has, and with what value.
Column = tuple[list[str], Array | int, Array]

NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")


def _numbers(name: str, cells: Any) -> Column:
    value = cells.to_numpy(np.float64, na_value=np.nan)
    return [name], 0, np.where(np.isnan(value), 0, value)


def _dates(name: str, cells: Any) -> Column:
    import pandas

    since_1970 = pandas.to_datetime(cells, utc=True) - pandas.Timestamp(0, tz="UTC")
    return _numbers(name, since_1970.dt.total_seconds())


def _categories(name: str, cells: Any) -> Column:
    code, seen = cells.factorize()
    return [f"{name}={value}" for value in seen], code, code >= 0


def _words(name: str, cells: Any) -> Column:
    import pandas

    words = cells.dropna().drop_duplicates().astype(object)
    numbers = words[pandas.to_numeric(words, errors="coerce").notna()]
    if len(numbers):
        raise invalid(
            f"column {name!r} is text but holds the number {numbers.iloc[0]!r} at row "
            f"{numbers.index[0]!r}; convert it with pandas.to_numeric or astype('category')"
        )
    return _categories(name, cells)


def _read_column(name: str, cells: Any) -> Column:
    import pandas

    if cells.dtype.kind in "biuf":
        return _numbers(name, cells)
    kind = pandas.api.types.infer_dtype(cells, skipna=True)
    if kind == "categorical":
        return _categories(name, cells)
    if kind in NUMBER_KINDS:
        return _numbers(name, cells)
    if kind in ("datetime64", "datetime", "date"):
        return _dates(name, cells)
    if kind == "string":
        return _words(name, cells)
    raise invalid(f"column {name!r} holds {kind} values; use numbers, text, categories or dates")


def frame_columns(frame: Any) -> tuple[list[str], Array, Array]:
    """The features' names, and for each cell its feature's position among them and its value.

    A missing cell has the value 0.
    """
    names: list[str] = []
    position = np.empty(frame.shape, np.int32, order="F")
    value = np.empty(frame.shape, order="F")
    for at, (label, cells) in enumerate(frame.items()):
        features, which, value[:, at] = _read_column(str(label), cells)
        position[:, at] = which + len(names)
        names += features
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise invalid(f"two columns give a feature named {repeated!r}")
    return names, position, value
