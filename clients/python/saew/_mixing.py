"""Deals the rows of Dask's partitions out anew, since tables are often sorted across them.

A partition is a tuple of parts, such as x and y, whose rows move together. The order depends only
on the places of the rows, so a task that runs again deals them alike.
"""

from itertools import chain
from math import ceil
from typing import Any

import numpy as np
from dask.delayed import delayed

from ._learn import common_length
from ._values import is_pandas, is_sparse
from ._wire import Array

Partition = tuple[Any, ...]

# A partition is cut into at most so many pieces at once, or n of them would take n * n tasks.
MOST_PIECES = 16


def mixed(partitions: list[Any], seed: tuple[int, ...] = ()) -> list[Any]:
    """As many delayed partitions, each with a share of every one of these, in a random order."""
    stride = ceil(len(partitions) / MOST_PIECES)
    dealt = list(partitions)
    for first in range(stride):
        dealt[first::stride] = _exchange(partitions[first::stride], (*seed, first))
    if stride <= 1:
        return dealt

    # Those a stride apart are now alike, so it remains to mix the neighbours. A short last
    # group would miss some rows, so it joins the one before.
    starts = range(0, len(dealt) - stride + 1, stride)
    groups = zip(starts, [*starts[1:], len(dealt)])
    return [one for at, end in groups for one in mixed(dealt[at:end], (*seed, stride + at))]


def _exchange(partitions: list[Any], seed: tuple[int, ...]) -> list[Any]:
    count = len(partitions)
    cut, join = delayed(_cut, pure=False), delayed(_join, pure=False)
    pieces = [cut(one, count, (*seed, k, 1)) for k, one in enumerate(partitions)]
    return [join([own[k] for own in pieces], (*seed, k, 2)) for k in range(count)]


def _order(partition: Partition, seed: tuple[int, ...]) -> Array:
    """NumPy keeps the numbers of a RandomState the same in all its releases."""
    return np.random.RandomState(seed).permutation(common_length(partition))


def _cut(partition: Partition, count: int, seed: tuple[int, ...]) -> list[Partition]:
    """Which pieces get one row more is random too, for the sake of tiny partitions."""
    order = _order(partition, seed)
    firsts = np.random.RandomState(seed).permutation(count)
    return [tuple(_take(part, order[first::count]) for part in partition) for first in firsts]


def _join(pieces: list[Partition], seed: tuple[int, ...]) -> Partition:
    """An empty piece may have other types of columns than the rest."""
    filled = [piece for piece in pieces if common_length(piece)] or pieces[:1]
    whole = tuple(_stack(parts) for parts in zip(*filled))
    order = _order(whole, seed)
    return tuple(_take(part, order) for part in whole)


def _library(part: Any) -> str:
    return type(part).__module__.partition(".")[0]


def _take(part: Any, rows: Array) -> Any:
    if isinstance(part, (list, tuple, range)):
        return [part[row] for row in rows]
    if _library(part) == "pyarrow":
        return part.take(rows)
    return (part.tocsr() if is_sparse(part) else getattr(part, "iloc", part))[rows]


def _stack(parts: tuple[Any, ...]) -> Any:
    first = parts[0]
    if isinstance(first, list):
        return list(chain(*parts))
    if is_pandas(first, "DataFrame") or is_pandas(first, "Series"):
        from dask.dataframe.dispatch import concat  # Unlike that of pandas, it unites categories.

        return concat(list(parts), ignore_order=True)  # type: ignore[no-untyped-call]
    if is_sparse(first):
        return _stack_sparse(parts)
    if _library(first) == "polars":
        import polars

        return polars.concat(parts)
    if _library(first) == "pyarrow":
        return _stack_arrow(parts)
    return (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts)


def _stack_sparse(parts: tuple[Any, ...]) -> Any:
    """Matrices that were read from separate files may differ in width."""
    from scipy.sparse import vstack

    width = max(part.shape[1] for part in parts)
    wide = [type(p)((p.data, p.indices, p.indptr), (p.shape[0], width)) for p in parts]
    return vstack(wide, "csr")


def _stack_arrow(parts: tuple[Any, ...]) -> Any:
    import pyarrow

    if hasattr(parts[0], "schema"):
        batches = [b for part in parts for b in getattr(part, "to_batches", lambda: [part])()]
        return pyarrow.Table.from_batches(batches, parts[0].schema)
    return pyarrow.chunked_array([c for part in parts for c in getattr(part, "chunks", [part])])
