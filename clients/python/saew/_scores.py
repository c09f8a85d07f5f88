"""Figures from margins and labels, as docs/evaluation.md defines them for `saew eval`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._losses import Loss
from ._wire import Array, Fields

RELIABILITY_BINS = 10
SIGNIFICANCE = 0.05
ROUNDING = 1e-10  # A difference below this share of the loss is none.


@dataclass(frozen=True)
class Scored:
    """What a model said of each row. Labels are 0 or 1 for two classes, and places for many.

    `margin` includes the offset; for many classes, it is the log odds of the row's own.
    """

    label: Array
    margin: Array
    loss: Array
    right: Array


def mean(values: Array, mass: Array) -> float:
    return float(np.average(values, weights=mass))


def _ratio(above: Any, below: Any) -> float | None:
    return float(above / below) if below else None


def _ranking(rows: Scored, mass: Array, loss: Loss) -> Fields:
    """Rows with one margin count half against each other, and stay in one bin."""
    margins, place = np.unique(rows.margin, return_inverse=True)
    positive, negative = (np.bincount(place, mass * (rows.label == side)) for side in (1, 0))
    pairs = positive @ (np.cumsum(negative) - negative / 2)
    figures: Fields = {"auc": _ratio(pairs, positive.sum() * negative.sum())}
    if loss.link != "identity":
        both = positive + negative
        rank = (np.cumsum(both) - both / 2) / both.sum()
        bins = np.minimum(rank * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
        sums = [np.bincount(bins, v) for v in (both, both * loss.inverse_link(margins), positive)]
        figures["reliability"] = [
            {"share": size / float(both.sum()), "predicted": said / size, "observed": seen / size}
            for size, said, seen in np.transpose(sums).tolist()
            if size
        ]
    return figures


def model_figures(rows: Scored, mass: Array, loss: Loss) -> Fields:
    figures: Fields = {"loss": mean(rows.loss, mass)}
    prediction = loss.inverse_link(rows.margin)
    if loss.link == "log":
        figures["deviance"] = figures["loss"]
    if loss.quadratic or loss.link == "log":
        figures["rmse"] = mean((prediction - rows.label) ** 2, mass) ** 0.5
    if loss.two_classes or loss.many_classes:
        figures["accuracy"] = mean(rows.right, mass)
    if loss.link != "identity":
        figures["calibration"] = _ratio(prediction @ mass, rows.label @ mass)
    if loss.has_tau:
        figures["coverage"] = mean(rows.label <= prediction, mass)
    return figures | (_ranking(rows, mass, loss) if loss.two_classes else {})


def constant_figures(label: Array, offset: Array, mass: Array, loss: Loss, tau: float) -> Fields:
    figures = {}
    if loss.two_classes or loss.many_classes:
        shares = np.bincount(label.astype(int), mass) / mass.sum()
        figures["constant_accuracy"] = float(shares.max())
    if loss.many_classes:
        losses = -np.log(shares[label])
    else:
        losses = loss.value(offset + loss.best_intercept(label, offset, mass, tau), label, tau)
    if loss.quadratic:
        figures["constant_rmse"] = mean(losses, mass) ** 0.5
    return {"constant_loss": mean(losses, mass), **figures}


def paired_test(first: Array, second: Array, weight: Array, count: Array) -> Fields:
    """Student's, on Kish's effective number of rows: a count repeats a row, a weight scales it."""
    from scipy.special import stdtr

    differences, weight = first - second, weight / weight.max()
    difference, total = mean(differences, weight * count), count @ weight
    differ = abs(difference) > ROUNDING * mean(first, weight * count)
    rows = total**2 / (count @ weight**2)
    error: Any = None
    p_value = 1.0
    if rows > 1.5:  # Nearer to two rows than to one.
        squares = count @ (weight * (differences - difference)) ** 2
        error = float(np.sqrt(squares * rows / (rows - 1)) / total)
        if differ:
            p_value = float(2 * stdtr(rows - 1, -abs(difference) / error)) if error else 0.0
    return {
        "difference": difference if differ else 0.0,
        "standard_error": error,
        "p_value": p_value,
        "significant": p_value < SIGNIFICANCE,
    }
