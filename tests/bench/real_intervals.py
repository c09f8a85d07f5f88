"""How often the 95% intervals hold on real tables.

A table stands for an endless stream, whose rows are drawn from it at random. The truth is then
known: it is the whole table's best fit on the features that were published."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from intervals import REACH, cell
from native import Model
from real import LOSSES as REAL_LOSSES
from report import table
from scipy import linalg
from sklearn.datasets import load_svmlight_file
from streams import Rows

ROWS = 6_000
BATCH = 8
# Standard deviations. A few cells further out, such as a diamond that is 59 mm wide, would decide
# a table's best fit, though most draws lack them and the learners pass them over.
WILD = 8
NEWTON_STEPS = 50
SEPARATED = 1e-4  # a row with this share of the usual curvature is predicted without fail
LOSSES = {name.lower(): loss for name, loss in REAL_LOSSES.items()}


def tables(folder: Path) -> Iterator[tuple[str, Rows]]:
    def read(file: str, label: str, loss: str, *dropped: str, categories: Any = ()) -> Rows:
        frame = pd.read_csv(folder / file, sep=";" if "wine" in file else ",")
        frame = frame.drop(columns=list(dropped)).astype(dict.fromkeys(categories, str))
        y = frame.pop(label).to_numpy(float)
        numbers = frame.select_dtypes("number")
        numbers = numbers.loc[:, numbers.nunique() > 2]
        tame = (abs(numbers - numbers.mean()) <= WILD * numbers.std()).all(axis=1).to_numpy()
        return Rows(pd.get_dummies(frame).to_numpy(float)[tame], y[tame], loss)

    adult, income = load_svmlight_file(str(folder / "a9a.svm.gz"))
    yield "wine", read("winequality-white.csv", "quality", "squared")
    yield "diamonds", read("diamonds.csv.gz", "price", "squared")
    yield "parkinsons", read("parkinsons.csv.gz", "total_UPDRS", "squared", "subject")
    yield "school", read("school.csv.gz", "score", "squared", "school")
    yield "bike", read("bike.csv.gz", "cnt", "poisson", categories=["hr"])
    yield "claims", read("claims.csv.gz", "nclaims", "poisson", "postcode")
    yield "weather", read("weather.csv.gz", "target", "logistic")
    yield "elec", read("elec.csv.gz", "class", "logistic")
    yield "a9a", Rows(adult.toarray(), 1.0 * (income > 0), "logistic")


def best_fit(rows: Rows, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of these features beside an intercept, and their standard errors on ROWS rows.
    Both are NaN for a feature that the others repeat, or whose best weight is infinite."""
    x, y, loss = rows.x[:, index], rows.y, LOSSES[rows.loss]
    unit = np.r_[1, np.maximum(x.std(0), 1e-12)]
    x = np.c_[np.ones(len(x)), x - x.mean(0)] / unit
    weights = np.zeros(len(unit))
    for _ in range(NEWTON_STEPS):
        margin = x @ weights
        slope = loss.slope(margin, y)
        curvature = (loss.slope(margin + 1e-6, y) - slope) / 1e-6
        bread = linalg.pinvh(x.T * curvature @ x, rtol=1e-11)
        step, before = bread @ (x.T @ slope), loss.value(margin, y).sum()
        if step @ (x.T @ slope) < 1e-9 * before:
            break
        while loss.value(x @ (weights - step), y).sum() > before:
            step /= 2
        weights -= step
    error = np.sqrt(abs(np.diag(bread @ (x.T * slope**2 @ x) @ bread)) * len(x) / ROWS)
    unsure = x[curvature > SEPARATED * curvature.mean()]
    unit[np.square(linalg.null_space(unsure.T @ unsure, 1e-11)).sum(1) > 1e-6] = np.nan
    return (weights / unit)[1:], (error / unit)[1:]


def from_gradients(drawn: Rows, batch: int) -> tuple[np.ndarray, ...]:
    """The indices and both ends. The last column is the intercept's."""
    last = drawn.x.shape[1]
    with_ones = Rows(np.c_[drawn.x, np.ones(len(drawn.y))], drawn.y, drawn.loss)
    detail = Model(keep=np.array([last], np.uint64)).gradients(with_ones, batch).detail()
    return tuple(each[detail[0] != last] for each in detail[:3])


def details(drawn: Rows) -> Iterator[tuple[np.ndarray, ...]]:
    """The same from gradients; by SAEW alone from examples; by the ensemble; and by a batch fit on
    the ensemble's features."""
    yield from_gradients(drawn, BATCH)
    for layer in 0, 1:
        yield (detail := Model(loss=drawn.loss, layer=layer).examples(drawn).detail())[:3]
    weights, error = best_fit(drawn, detail[0])
    yield detail[0], weights - REACH * error, weights + REACH * error


def measure(rows: Rows, seeds: range) -> list[list[np.ndarray]]:
    runs: list[list[np.ndarray]] = [[], [], [], []]
    for seed in seeds:
        drawn = np.random.default_rng(seed).integers(len(rows.y), size=ROWS)
        learned = details(Rows(rows.x[drawn], rows.y[drawn], rows.loss))
        for own, (index, low, high) in zip(runs, learned):
            own.append(np.array([low, high, *best_fit(rows, index)]))
    return runs


def real_intervals(run: Any) -> str | None:
    if not (folder := os.environ.get("SAEW_DATA")):
        return None
    lines = [
        [name, rows.loss, *map(cell, measure(rows, run.seeds(20)))]
        for name, rows in tables(Path(folder))
    ]
    sources = ["Gradients", "Examples, no layer", "Examples", "Batch fit"]
    return table(["Table", "Loss", *sources], lines)


def long_cell(rows: Rows, length: int, batch: int, seeds: range) -> str:
    runs = []
    for seed in seeds:
        drawn = np.random.default_rng(seed).integers(len(rows.y), size=length)
        index, low, high = from_gradients(rows[drawn], batch)
        truth, error = best_fit(rows, index)
        runs.append(np.array([low, high, truth, error * np.sqrt(ROWS / length)]))
    return cell(runs)


def long_intervals(run: Any) -> str | None:
    if not (folder := os.environ.get("SAEW_DATA")):
        return None
    lines = [
        [name, f"{length:,}", *(long_cell(rows, length, b, run.seeds(40)) for b in (1, 8, 64))]
        for name, rows in tables(Path(folder))
        if name in ("diamonds", "elec")
        for length in (30_000, 60_000)
    ]
    return table(["Table", "Rows", "Single rows", "Sums of 8", "Sums of 64"], lines)


SECTIONS = [real_intervals, long_intervals]
