"""How often the 95% intervals hold a planted truth, and how wide they are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from native import TAU, Model
from report import MISSING, table
from scipy import stats
from streams import Planted, Rows, Shape, coin_labels

USUAL = Shape(6_000, 100, 8, 6, correlation=0.5)
REACH = stats.norm.ppf(0.975)


@dataclass
class Case:
    rows: Rows
    truth: np.ndarray
    error: np.ndarray  # the standard errors of knowing the support, and NaN outside it
    producers: int = 1


def sandwich(
    x: np.ndarray, truth: np.ndarray, curvature: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """From the loss's curvature and the variance of its slope, on each row."""
    known, error = x[:, truth != 0], np.full(len(truth), np.nan)
    bread = np.linalg.inv(known.T * curvature @ known)
    error[truth != 0] = np.sqrt(np.diag(bread @ (known.T * variance @ known) @ bread))
    return error


def gaussian(seed: int, x: np.ndarray, truth: np.ndarray, noise: np.ndarray | float = 1) -> Case:
    ones = np.ones(len(x))
    y = x @ truth + noise * np.random.default_rng([seed, 3]).normal(size=len(x))
    return Case(Rows(x, y, "squared"), truth, sandwich(x, truth, ones, noise**2 * ones))


def planted(seed: int, **changes: Any) -> Case:
    problem = Planted(replace(USUAL, **changes), seed)
    x, truth = problem.rows.x, problem.truth / problem.unit
    curvature = variance = np.ones(len(x))
    if problem.shape.loss == "logistic":
        curvature = variance = stats.logistic.pdf(x @ truth)
    elif problem.shape.loss == "quantile":
        curvature, variance = stats.norm.pdf(stats.norm.ppf(TAU)) * curvature, variance * TAU
        variance *= 1 - TAU
    return Case(problem.rows, truth, sandwich(x, truth, curvature, variance))


def unequal_noise(seed: int) -> Case:
    case = planted(seed)
    x = case.rows.x
    return gaussian(seed, x, case.truth, np.abs(x[:, np.flatnonzero(case.truth)[0]]))


def near_copies(seed: int) -> Case:
    case = planted(seed, columns=50)
    x = case.rows.x
    x = np.c_[x, x + 0.02 * np.random.default_rng([seed, 4]).normal(size=x.shape)]
    return gaussian(seed, x, np.r_[case.truth, np.zeros(50)])


def drift(seed: int, gradual: bool) -> Case:
    """The truth is the last one. Knowing the support goes with knowing the last half."""
    case, former = planted(seed), planted(seed + 1000).truth
    x, half = case.rows.x, USUAL.rows // 2
    before = np.linspace(0.2, 0, len(x)) if gradual else np.arange(len(x)) < half
    case.rows.y += before * (x @ (former - case.truth))
    return replace(case, error=gaussian(seed, x[half:], case.truth).error)


def one_hot(seed: int, levels: int = 1000) -> Case:
    """One column whose levels fall in frequency. A tenth of them matter."""
    generator = np.random.default_rng([seed, 5])
    share = 1 / np.arange(10, levels + 10)
    level = generator.choice(levels, 30_000, p=share / share.sum())
    truth = generator.normal(size=levels) * (generator.random(levels) < 0.1)
    information = np.maximum(np.bincount(level, minlength=levels), 1) * stats.logistic.pdf(truth)
    y = coin_labels(generator, truth[level])
    rows = Rows(np.ones((len(y), 1)), y, "logistic", level[:, None].astype(np.uint64))
    return Case(rows, truth, np.where(truth != 0, information**-0.5, np.nan))


CASES: dict[str, Callable[[int], Case]] = {
    "ρ = 0.5": planted,
    "ρ = 0.9": lambda seed: planted(seed, correlation=0.9),
    "600 rows": lambda seed: planted(seed, rows=600),
    "60,000 rows": lambda seed: planted(seed, rows=60_000, columns=20),
    "Dense, weak truth": lambda seed: planted(seed, nonzero=100, norm=4),
    "Unequal noise": unequal_noise,
    "Logistic": lambda seed: planted(seed, loss="logistic"),
    "Quantile": lambda seed: planted(seed, loss="quantile"),
    "Lag of 128 rows": lambda seed: replace(planted(seed), producers=17),
    "Sudden drift": lambda seed: drift(seed, False),
    "Gradual drift": lambda seed: drift(seed, True),
    "Rare one-hot": one_hot,
    "Near-copies": near_copies,
}


def learned(case: Case) -> Iterator[Model | None]:
    """From gradients, from examples, and from examples by SAEW alone."""
    rows, model = case.rows, Model()
    if rows.index is None:
        model.gradients(rows, min(8, len(rows.y) // 600), case.producers)
    else:
        model.record(rows)
    yield model
    options: dict[str, Any] = {"tau": TAU} if rows.loss == "quantile" else {}
    for layer in 1, 0:
        lagged = case.producers > 1
        yield None if lagged else Model(loss=rows.loss, layer=layer, **options).examples(rows)


def cell(runs: list[np.ndarray]) -> str:
    """Each run has lower ends, upper ends, truths and the standard errors to compare with."""
    if not runs:
        return MISSING
    every = np.concatenate(runs, axis=1)
    every = every[:, np.isfinite(every[2])]
    given = np.isfinite(every[0]) | np.isfinite(every[1])
    if not given.any():
        return "none given"
    low, high, truth, error = every[:, given]
    width = np.nanmedian((high - low) / (2 * REACH * error))
    held = np.mean((low <= truth) & (truth <= high))
    return f"{held:.2f} ({width:.2f})" + f", {given.mean():.0%} given" * int(given.mean() < 0.95)


def intervals(run: Any) -> str:
    lines = []
    for name, make in CASES.items():
        runs: list[list[np.ndarray]] = [[], [], []]
        for seed in run.seeds(10):
            case = make(seed)
            for own, model in zip(runs, learned(case)):
                if model:
                    index, low, high, _ = model.detail()
                    own.append(np.array([low, high, case.truth[index], case.error[index]]))
        lines.append([name, *map(cell, runs)])
    return table(["Stream", "Gradients", "Examples", "Examples, no layer"], lines)


SECTIONS = [intervals]
