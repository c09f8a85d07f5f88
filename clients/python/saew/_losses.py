"""What the client must know of each loss before it sends rows. The library has their values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ._wire import Array

LINKS = ("identity", "logit", "log")


def _two_classes(y: Array) -> Array:
    return np.isin(y, (-1, 0, 1))


@dataclass(frozen=True)
class Loss:
    accepts: Callable[[Array], Array] = np.isfinite
    labels: str = "finite"
    link: str = "identity"
    has_tau: bool = False
    two_classes: bool = False
    many_classes: bool = False


LOSSES = {
    "squared": Loss(),
    "logistic": Loss(_two_classes, "0/1 or -1/1", "logit", two_classes=True),
    "quantile": Loss(has_tau=True),
    "poisson": Loss(lambda y: y >= 0, "0 or more", "log"),
    "gamma": Loss(lambda y: y > 0, "above 0", "log"),
    "hinge": Loss(_two_classes, "0/1 or -1/1", two_classes=True),
    "multinomial": Loss(
        lambda y: np.asarray((y == np.floor(y)) & (np.abs(y) <= 2**53)),
        "whole numbers or text",
        many_classes=True,
    ),
}


def class_labels(names: Sequence[str]) -> Array:
    """The classes as they were fed: integers if all are whole numbers, and else text."""
    if all(re.fullmatch("0|-?[1-9][0-9]{0,15}", name) for name in names):
        return np.array([int(name) for name in names], np.int64)
    return np.array(names, object)
