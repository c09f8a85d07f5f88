"""The losses: which labels each takes, and what it predicts from margins."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ._wire import Array

# As in the library: far past any label, and short of overflow.
LARGEST_EXPONENT = 100


def _two_classes(y: Array) -> Array:
    return np.isin(y, (-1, 0, 1))


def _sigmoid(margin: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -margin)))


def _exp(margin: Array) -> Array:
    return np.asarray(np.exp(np.minimum(margin, LARGEST_EXPONENT)))


def softmax(margins: Array) -> Array:
    shares = np.exp(margins - margins.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Loss:
    accepts: Callable[[Array], Array] = np.isfinite
    labels: str = "finite"
    inverse_link: Callable[[Array], Array] = np.asarray
    many_classes: bool = False


LOSSES = {
    "squared": Loss(),
    "logistic": Loss(_two_classes, "0/1 or -1/1", _sigmoid),
    "quantile": Loss(),
    "poisson": Loss(lambda y: y >= 0, "0 or more", _exp),
    "gamma": Loss(lambda y: y > 0, "above 0", _exp),
    "hinge": Loss(_two_classes, "0/1 or -1/1"),
    "multinomial": Loss(
        lambda y: np.asarray((y == np.floor(y)) & (np.abs(y) <= 2**53)),
        "whole numbers or text",
        many_classes=True,
    ),
}


INVERSE_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "logit": _sigmoid,
    "log": _exp,
}


def class_labels(names: Sequence[str]) -> Array:
    """The classes as they were fed: integers if all are whole numbers, and else text."""
    if all(re.fullmatch("0|-?[1-9][0-9]{0,15}", name) for name in names):
        return np.array([int(name) for name in names], np.int64)
    return np.array(names, object)
