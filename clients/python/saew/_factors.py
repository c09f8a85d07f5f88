"""Found crosses: features that are the products of two others, multiplied as the daemon does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._rows import Rows
from ._values import Feature
from ._wire import Array

Factors = dict[Feature, tuple[Feature, Feature]]

LARGEST_PRODUCT = 1e30


def triples(factors: Factors) -> list[Any]:
    """As the protocol has them: each cross, then its two factors."""
    return [key for cross, (left, right) in factors.items() for key in (cross, left, right)]


def factors_of(features: list[Feature]) -> Factors:
    return dict(zip(features[::3], zip(features[1::3], features[2::3])))


def cross_margin(factors: Factors, weights: Mapping[Feature, float], rows: Rows) -> Array:
    """What the crosses add to each row. One that a row gives itself is not added again."""
    columns, code = np.unique(rows.columns(), return_inverse=True)
    keys = columns if rows.names is None else rows.names[columns]
    places = {str(key): place for place, key in enumerate(dict.fromkeys(triples(factors)))}
    place = np.array([places.get(str(key), -1) for key in keys.tolist()])[code]
    entries = np.flatnonzero(place >= 0)
    entries = entries[np.argsort(place[entries], kind="stable")]
    ends = place[entries].searchsorted(np.arange(len(places) + 1))
    row, value = np.repeat(np.arange(len(rows)), np.diff(rows.indptr)), rows.value.ravel()

    given = {}
    for key, at in places.items():
        own = entries[ends[at]:ends[at + 1]]
        where, repeat = np.unique(row[own], return_inverse=True)
        given[key] = where, np.bincount(repeat, value[own])

    margin = np.zeros(len(rows))
    for cross, pair in factors.items():
        (in_left, left), (in_right, right) = (given[str(key)] for key in pair)
        both, i, j = np.intersect1d(in_left, in_right, assume_unique=True, return_indices=True)
        product = np.clip(left[i] * right[j], -LARGEST_PRODUCT, LARGEST_PRODUCT)
        is_new = ~np.isin(both, given[str(cross)][0])
        margin[both] += weights.get(cross, 0.0) * product * is_new
    return margin
