"""The losses: which labels each takes, what it predicts from margins, and its value."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._wire import Array

# As in the library: far past any label, and short of overflow.
LARGEST_EXPONENT = 100

# Beyond this margin, a row of two classes is certain, as far as a double can tell.
CERTAIN_MARGIN = 40
BISECTIONS = 52


def _two_classes(y: Array) -> Array:
    return np.isin(y, (-1, 0, 1))


def _sigmoid(margin: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -margin)))


def _exp(margin: Array) -> Array:
    return np.asarray(np.exp(np.minimum(margin, LARGEST_EXPONENT)))


INVERSE_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "logit": _sigmoid,
    "log": _exp,
}


def _poisson(margin: Array, y: Array, _: float) -> Any:
    return 2 * (_extended_exp(margin) - y + y * (np.log(np.where(y > 0, y, 1)) - margin))


def _gamma(margin: Array, y: Array, _: float) -> Any:
    excess = np.log(y) - margin
    return 2 * (_extended_exp(excess) - 1 - excess)


def _extended_exp(exponent: Array) -> Any:
    return _exp(exponent) * (1 + np.maximum(exponent - LARGEST_EXPONENT, 0))


def _bounded_log(mean: Any) -> float:
    return float(np.log(max(mean, np.exp(-LARGEST_EXPONENT))))


def _quantile(values: Array, mass: Array, share: float) -> float:
    order = values.argsort()
    below = np.cumsum(mass[order])
    return float(values[order[below.searchsorted(min(share, 1) * below[-1])]])


def _logistic_intercept(y: Array, offset: Array, mass: Array, _: float) -> float:
    """Bisection, until the predictions add up to the labels."""
    offsets, place = np.unique(offset, return_inverse=True)
    masses, positives = np.bincount(place, mass), mass @ y
    low, high = -offsets[-1] - CERTAIN_MARGIN, -offsets[0] + CERTAIN_MARGIN
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        too_high = masses @ _sigmoid(middle + offsets) > positives
        low, high = (low, middle) if too_high else (middle, high)
    return float(low)


@dataclass(frozen=True)
class Loss:
    """`value` takes margins, labels and tau. `best_intercept`, that of the best constant, takes
    labels, offsets, the rows' masses and tau. For both, two classes are 0 and 1."""

    value: Callable[[Array, Array, float], Any] = lambda margin, y, _: (margin - y) ** 2
    best_intercept: Callable[[Array, Array, Array, float], Any] = (
        lambda y, offset, mass, _: np.average(y - offset, weights=mass)
    )
    accepts: Callable[[Array], Array] = np.isfinite
    labels: str = "finite"
    link: str = "identity"
    quadratic: bool = False
    has_tau: bool = False
    two_classes: bool = False
    many_classes: bool = False

    def inverse_link(self, margin: Array) -> Array:
        return INVERSE_LINKS[self.link](margin)


LOSSES = {
    "squared": Loss(quadratic=True),
    "logistic": Loss(
        lambda margin, y, _: np.logaddexp(0, (1 - 2 * y) * margin),
        _logistic_intercept,
        _two_classes,
        "0/1 or -1/1",
        "logit",
        two_classes=True,
    ),
    "quantile": Loss(
        lambda margin, y, tau: (y - margin) * (tau - (y <= margin)),
        lambda y, offset, mass, tau: _quantile(y - offset, mass, tau),
        has_tau=True,
    ),
    "poisson": Loss(
        _poisson,
        lambda y, offset, mass, _: _bounded_log(mass @ y / (mass @ _exp(offset))),
        lambda y: y >= 0,
        "0 or more",
        "log",
    ),
    "gamma": Loss(
        _gamma,
        lambda y, offset, mass, _: _bounded_log(mass @ (y / _exp(offset)) / mass.sum()),
        lambda y: y > 0,
        "above 0",
        "log",
    ),
    "hinge": Loss(
        lambda margin, y, _: np.maximum(1 + (1 - 2 * y) * margin, 0),
        # The slope starts at minus the positives' mass, and each row adds its own at its kink.
        lambda y, offset, mass, _: _quantile(2 * y - 1 - offset, mass, mass @ y / mass.sum()),
        _two_classes,
        "0/1 or -1/1",
        two_classes=True,
    ),
    "multinomial": Loss(
        lambda log_odds_of_own, *_: np.logaddexp(0, -log_odds_of_own),
        accepts=lambda y: np.asarray((y == np.floor(y)) & (np.abs(y) <= 2**53)),
        labels="whole numbers or text",
        many_classes=True,
    ),
}


def class_labels(names: Sequence[str]) -> Array:
    """The classes as they were fed: integers if all are whole numbers, and else text."""
    if all(re.fullmatch("0|-?[1-9][0-9]{0,15}", name) for name in names):
        return np.array([int(name) for name in names], np.int64)
    return np.array(names, object)
