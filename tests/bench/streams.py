"""Generated streams whose truth is known, and how far a fit is from it."""

from dataclasses import dataclass, replace

import native
import numpy as np
from scipy import signal, special, stats


@dataclass
class Rows:
    x: np.ndarray
    y: np.ndarray
    loss: str
    index: np.ndarray = None  # for sparse rows, the feature of each value in `x`

    def __getitem__(self, part):
        index = None if self.index is None else self.index[part]
        return Rows(self.x[part], self.y[part], self.loss, index)


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    nonzero: int
    norm: float  # the truth's l1 norm
    loss: str = "squared"
    noise: float = 1
    correlation: float = 0  # of neighbouring columns
    decades: float = 0  # a column's unit is up to this many powers of ten from 1

    def cut(self, divisor):
        return replace(self, rows=self.rows // divisor)


SHAPES = {
    "paper": Shape(2_000, 500, 5, 1, noise=0.1),
    "long": Shape(20_000, 500, 5, 1, noise=0.1),
    "correlated": Shape(10_000, 500, 20, 10, correlation=0.5),
    "collinear": Shape(10_000, 300, 10, 5, correlation=0.9),
    "crowded": Shape(20_000, 400, 150, 120, correlation=0.8),
    "unscaled": Shape(10_000, 300, 10, 5, decades=2),
    "logistic": Shape(10_000, 300, 10, 6, "logistic"),
    "quantile": Shape(10_000, 300, 5, 1, "quantile", noise=0.1),
}


def coin_labels(generator, margin):
    return 2.0 * (generator.logistic(size=len(margin)) < margin) - 1


class Planted:
    """Gaussian rows, and labels that depend on a few of their columns."""

    def __init__(self, shape, seed):
        generator = np.random.default_rng([seed, 1])
        self.shape, self.columns = shape, shape.columns
        self.support = generator.permutation(shape.columns)[: shape.nonzero]
        effects = generator.normal(size=shape.nonzero)
        self.truth = np.zeros(shape.columns)
        self.truth[self.support] = shape.norm * effects / np.linalg.norm(effects, 1)
        self.unit = 10 ** (shape.decades * generator.uniform(-1, 1, shape.columns))

        x = generator.normal(size=(shape.rows, shape.columns))
        if shape.correlation:
            innovation = np.sqrt(1 - shape.correlation**2)
            x[:, 0] /= innovation
            x = signal.lfilter([innovation], [1, -shape.correlation], x)
        y, self.floor = self._label(generator, x[:, self.support])
        x *= self.unit
        self.rows = Rows(x, y, shape.loss)

    def _label(self, generator, known):
        """The labels, and the expected error of maximum likelihood on the true support."""
        shape, margin = self.shape, known @ self.truth[self.support]
        if shape.loss == "logistic":
            curvature = stats.logistic.pdf(margin)[:, None]
            covariance = np.linalg.inv(known.T @ (curvature * known))
            return coin_labels(generator, margin), np.mean((known @ covariance * known).sum(1))
        noise, variance = generator.normal(size=shape.rows), shape.noise**2
        if shape.loss == "quantile":
            quantile = stats.norm.ppf(native.TAU)
            noise -= quantile
            variance *= native.TAU * (1 - native.TAU) / stats.norm.pdf(quantile) ** 2
        return margin + shape.noise * noise, variance * shape.nonzero / shape.rows

    def squared_error(self, weights):
        """The mean squared difference from the true margin, on new rows."""
        miss = weights * self.unit - self.truth
        carried = signal.lfilter([1], [1, -self.shape.correlation], miss)
        return float(miss @ (2 * carried - miss))

    def error(self, weights):
        return self.squared_error(weights) / self.floor


class Zipf:
    """Binary features of falling frequency; 100 of the `among` commonest decide the label."""

    columns, width, nonzero, test_rows = 100_000, 40, 100, 30_000

    def __init__(self, rows, among, seed):
        generator = np.random.default_rng([seed, 2])
        self.truth = np.zeros(self.columns)
        self.truth[generator.permutation(among)[: self.nonzero]] = generator.normal(
            size=self.nonzero
        )
        index = native.draw_indices(seed, rows + self.test_rows, self.width, self.columns, True)
        index, self.test = index[:rows], index[rows:].astype(int)
        y = coin_labels(generator, self.truth[index].sum(1))
        self.rows = Rows(np.ones(index.shape), y, "logistic", index)
        self.margin = self.truth[self.test].sum(1)

    def excess_risk(self, weights, intercept=0):
        """Expected log loss on new rows, above that of the truth."""
        margin = weights[self.test].sum(1) + intercept
        softplus = np.logaddexp(0, margin) - np.logaddexp(0, self.margin)
        return float(np.mean(softplus - special.expit(self.margin) * (margin - self.margin)))


def uniform_batches(rows, batch=1000):
    """The rows of the speed benchmarks: 50 of 100,000 features, with logistic labels."""
    for seed in range(rows // batch):
        index = native.draw_indices(seed, batch, 50, 100_000, False)
        yield Rows(*native.draw_values(seed, index), "logistic", index)
