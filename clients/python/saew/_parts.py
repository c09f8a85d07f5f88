"""Named features for each row of a table, and how they are joined and crossed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ._wire import Array


@dataclass(frozen=True)
class Part:
    """Row after row, `count[row]` entries, each with its place in `names` and its value."""

    names: list[str]
    count: Array
    which: Array
    value: Array

    def starts(self) -> Array:
        starts: Array = np.cumsum(self.count) - self.count
        return starts

    def without_zeros(self) -> "Part":
        present = self.value != 0
        if present.all():
            return self
        before = np.concatenate([[0], np.cumsum(present)])
        count = np.diff(before[np.cumsum(self.count)], prepend=0)
        return Part(self.names, count, self.which[present], self.value[present])


def one_each(names: list[str], which: Array | int, value: Array) -> Part:
    ones = np.broadcast_to(1, len(value))
    return Part(names, ones, np.broadcast_to(which, len(value)), value)


def _runs(starts: Array, lengths: Array) -> Array:
    """start, start + 1... for each of the lengths, end to end."""
    shift = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    runs: Array = shift + np.arange(len(shift))
    return runs


def indicators(features: Sequence[Sequence[str]], code: Array) -> Part:
    """Each row has the features listed at its code."""
    places: dict[str, int] = {}
    which = [places.setdefault(name, len(places)) for names in features for name in names]
    lengths = np.array([len(names) for names in features], np.intp)
    entries = _runs((np.cumsum(lengths) - lengths)[code], lengths[code])
    return Part([*places], lengths[code], np.array(which, np.intp)[entries], np.ones(len(entries)))


def join(parts: Sequence[Part], rows: int) -> Part:
    """Side by side."""
    names = [name for part in parts for name in part.names]
    firsts = np.cumsum([0, *(len(part.names) for part in parts)], dtype=np.int32)
    if parts and all((part.count == 1).all() for part in parts):
        which = np.array([part.which + first for part, first in zip(parts, firsts)], np.int32)
        value = np.array([part.value for part in parts], np.float64)
        return Part(names, np.full(rows, len(parts)), which.T.ravel(), value.T.ravel())
    count = sum((part.count for part in parts), np.zeros(rows, np.intp))
    whole = Part(names, count, np.empty(count.sum(), np.int32), np.empty(count.sum()))
    cursor = whole.starts()
    for part, first in zip(parts, firsts):
        places = _runs(cursor, part.count)
        whole.which[places], whole.value[places] = part.which + first, part.value
        cursor += part.count
    return whole


def cross(left: Part, right: Part) -> Part:
    """A part crossed with itself gives each pair once, with the names in order."""
    row = np.repeat(np.arange(len(left.count)), left.count)
    i = np.repeat(np.arange(len(row)), right.count[row])
    j = _runs(right.starts()[row], right.count[row])
    if left is right:
        i, j = i[i <= j], j[i <= j]
        rank = np.argsort(np.argsort(np.array(left.names, object)))[left.which]
        i, j = np.where(rank[i] <= rank[j], [i, j], [j, i])
    width = len(right.names)
    pairs = left.which[i].astype(np.int64) * width + right.which[j]
    pairs, which = np.unique(pairs, return_inverse=True)
    names = [f"{left.names[pair // width]}*{right.names[pair % width]}" for pair in pairs.tolist()]
    count = np.bincount(row[i], minlength=len(left.count))
    return Part(names, count, which, left.value[i] * right.value[j])
