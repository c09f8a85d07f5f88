"""Checks and converts numbers, feature keys and vectors, without rounding any of them."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._errors import invalid
from ._wire import Array, Fields

Feature = int | str

# The protocol's bounds. Checking them here keeps a call that spans many messages from stopping
# half way.
LARGEST_VALUE = 1e30
LARGEST_INDEX = 2**63 - 1


def is_pandas(value: Any, kind: str) -> bool:
    """Whether `value` is a pandas `kind`. If pandas was never imported, it cannot be."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def is_sparse(value: Any) -> bool:
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return bool(issparse and issparse(value))


def reals(values: Any, what: str) -> Array:
    """`values` as float32 if they already are, else as float64."""
    if np.ma.is_masked(values):  # type: ignore[no-untyped-call]
        raise invalid(f"{what} has masked values")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as cause:
        raise invalid(f"{what} must hold real numbers: {cause}") from None


def first_unusable(values: Array) -> int | None:
    """The flat position of the first value that is NaN, infinite or too large."""
    if not values.size or -LARGEST_VALUE <= float(values.min()) <= float(values.max()) <= (
        LARGEST_VALUE
    ):
        return None
    return int(np.argmin(np.abs(values, dtype=np.float64) <= LARGEST_VALUE))


def unusable(where: str, value: float) -> Exception:
    return invalid(f"{where} is {value}; values must be finite and at most 1e30 in size")


def real_list(values: Any, what: str) -> Array:
    """A checked one-dimensional array. A single row or column is taken as one."""
    array = reals(values, what)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1:
        raise invalid(f"{what} must have one dimension, but its shape is {array.shape}")
    position = first_unusable(array)
    if position is not None:
        raise unusable(f"{what}[{position}]", array[position])
    return array


def narrow(index: Array) -> Array:
    """Non-negative integers in a packed type that holds them all."""
    if index.dtype == np.int32:
        return index.view(np.uint32)
    fits = not index.size or int(index.max()) < 2**32
    return index.astype(np.uint32 if fits else np.uint64, copy=False)


def coordinates(features: Iterable[Feature]) -> Fields:
    """The `index` or `name` field that lists `features`."""
    if isinstance(features, str):
        raise invalid(f"expected a list of features, not the text {features!r}")
    if isinstance(features, np.ndarray) and features.dtype.kind in "iu":
        if not features.size or 0 <= int(features.min()) <= int(features.max()) <= LARGEST_INDEX:
            return {"index": narrow(features)}
    keys = list(features)
    if keys and all(isinstance(key, str) for key in keys):
        return {"name": keys}
    for key in keys:
        if not isinstance(key, (int, np.integer)) or not 0 <= int(key) <= LARGEST_INDEX:
            raise invalid(
                f"feature {key!r}: features must be all names, or all indices from 0 to 2^63 - 1"
            )
    return {"index": narrow(np.array([int(key) for key in keys], np.uint64))}


def vector(values: Any, what: str) -> Fields:
    """The fields of a vector given as an array, a dict, a Series or a sparse row or column."""
    if isinstance(values, Mapping):
        return {**coordinates(values), "value": real_list(list(values.values()), what)}
    if is_pandas(values, "Series"):
        return {**coordinates(values.index), "value": real_list(values, what)}
    if is_sparse(values):
        if len(values.shape) == 2 and 1 not in values.shape:
            raise invalid(f"{what} must be one row or column, but its shape is {values.shape}")
        entries = values.tocoo()
        index = entries.col if values.shape[-1] > 1 else entries.row
        return {"index": narrow(index), "value": real_list(entries.data, what)}
    return {"value": real_list(values, what)}
