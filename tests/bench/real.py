"""Real streams learned from gradients alone, judged by what a subscriber gets.

The first column of every stream is all ones. Weights have the shape (settings, columns, margins):
a peer runs all its settings side by side, and a row has one margin, or one for each class."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from native import Model
from report import MISSING, table
from scipy import optimize, sparse, special
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import OneHotEncoder

READINGS = 100  # of the estimate, in one stream
STEPS = np.geomspace(0.01, 10, 7)
PENALTIES = np.array([0.03, 0.3, 3])


@dataclass(frozen=True)
class Loss:
    """Functions of the margins and the labels. Two classes are 0 and 1, and more are one-hot."""

    value: Callable[[np.ndarray, np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray, np.ndarray], np.ndarray]


def rate(margin: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(margin, 50))  # a peer's longest steps would overflow


def hinge(margin: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.maximum(1 - (2 * y - 1) * margin, 0)


LOSSES = {
    "squared": Loss(lambda m, y: np.square(m - y), lambda m, y: 2 * (m - y)),
    "logistic": Loss(lambda m, y: np.logaddexp(0, m) - y * m, lambda m, y: special.expit(m) - y),
    "hinge": Loss(hinge, lambda m, y: (1 - 2 * y) * (hinge(m, y) > 0)),
    "Poisson": Loss(lambda m, y: special.kl_div(y, rate(m)), lambda m, y: rate(m) - y),
    "softmax": Loss(
        lambda m, y: -y * special.log_softmax(m, -1), lambda m, y: special.softmax(m, -1) - y
    ),
}


class Learner(Protocol):
    def point(self, columns: np.ndarray) -> np.ndarray:
        """The weights at which the next gradient is wanted."""

    def learn(self, columns: np.ndarray, gradient: np.ndarray, count: int) -> None:
        """Takes the sum of `count` rows' gradients."""

    def estimate(self) -> np.ndarray:
        """The weights that a subscriber would get."""


class Stream:
    def __init__(self, rows: tuple[Any, Any], loss: str, batch: int, shuffled: bool) -> None:
        x, y = rows
        order = np.random.default_rng(1).permutation(len(y)) if shuffled else np.arange(len(y))
        x = sparse.csr_matrix(x, dtype=float)
        self.x = sparse.hstack([np.ones((len(y), 1)), x[:, x.getnnz(0) > 0]], "csr")[order]
        self.y = np.asarray(y, float).reshape(len(y), -1)[order]
        self.loss, self.batch = loss, batch
        self.shape = self.x.shape[1], self.y.shape[1]

    def margins(self, weights: np.ndarray, rows: slice) -> np.ndarray:
        x = self.x[rows]
        return np.array([x @ setting for setting in weights])

    def row_losses(self, margins: np.ndarray, rows: slice) -> np.ndarray:
        return LOSSES[self.loss].value(margins, self.y[rows]).sum(-1)

    def best_constant(self, rows: slice) -> np.ndarray:
        if self.loss == "softmax":
            return np.log(self.y[rows].mean(0))
        return optimize.minimize_scalar(lambda margin: self.row_losses(margin, rows).mean()).x

    def send(self, learner: Learner, first: int, end: int) -> None:
        for start in range(first, end, self.batch):
            stop = min(start + self.batch, end)
            y, indptr = self.y[start:stop], self.x.indptr[start:stop + 1]
            entries = slice(indptr[0], indptr[-1])
            columns, places = np.unique(self.x.indices[entries], return_inverse=True)
            x = sparse.csr_matrix((self.x.data[entries], places, indptr - indptr[0])).toarray()
            slopes = LOSSES[self.loss].slope(x @ learner.point(columns), y)
            learner.learn(columns, x.T @ slopes, len(y))

    def watch(self, learner: Learner) -> Iterator[tuple[np.ndarray, slice]]:
        """After the first fifth, each estimate with the rows that come before the next one."""
        rows = len(self.y)
        gap = -(-rows // (READINGS * self.batch)) * self.batch
        for first in range(0, rows, gap):
            if first >= rows / 5:
                yield learner.estimate(), slice(first, first + gap)
            self.send(learner, first, min(first + gap, rows))


class Saew:
    def __init__(self, stream: Stream) -> None:
        self.shape = stream.shape
        self.index = np.arange(np.prod(self.shape), dtype=np.uint64).reshape(self.shape)
        self.model = Model(keep=self.index[0])  # as the daemon keeps an intercept

    def point(self, columns: np.ndarray) -> np.ndarray:
        return self.model.point(self.index[columns].ravel()).reshape(1, len(columns), -1)

    def learn(self, columns: np.ndarray, gradient: np.ndarray, count: int) -> None:
        self.model.gradient(self.index[columns].ravel(), gradient.ravel(), count)

    def estimate(self) -> np.ndarray:
        return self.model.weights(self.index.size).reshape(1, *self.shape)


class Peer:
    """It is told the largest value of each column, and the size of a squared loss's labels."""

    def __init__(self, stream: Stream, steps: np.ndarray) -> None:
        self.largest = abs(stream.x).max(0).toarray().T
        self.label = np.sqrt(np.mean(np.square(stream.y))) if stream.loss == "squared" else 1
        self.steps = steps[:, None, None] * self.label / self.largest
        self.weights = np.zeros((len(steps), *stream.shape))
        self.roots = np.full_like(self.weights, 1e-100)  # of the sums of squared gradients

    def point(self, columns: np.ndarray) -> np.ndarray:
        return self.weights[:, columns]


class AdaGrad(Peer):
    """Each step offers its last point, and the mean of its points at the last ten readings."""

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream, STEPS)
        self.read: list[np.ndarray] = []

    def learn(self, columns: np.ndarray, gradient: np.ndarray, count: int) -> None:
        self.roots[:, columns] = roots = np.hypot(self.roots[:, columns], gradient)
        self.weights[:, columns] -= self.steps[:, columns] * gradient / roots

    def estimate(self) -> np.ndarray:
        self.read = [*self.read[-9:], self.weights.copy()]
        return np.concatenate([self.weights, np.mean(self.read, 0)])


class Ftrl(Peer):
    """FTRL-Proximal with beta = 1. Unlike native.Ftrl, it takes batches and any loss."""

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream, np.repeat(STEPS, len(PENALTIES)))
        self.beta = self.label * self.largest
        self.penalties = np.tile(PENALTIES, len(STEPS))[:, None, None] * self.beta
        self.z = np.zeros_like(self.weights)

    def learn(self, columns: np.ndarray, gradient: np.ndarray, count: int) -> None:
        before, steps = self.roots[:, columns], self.steps[:, columns]
        self.roots[:, columns] = roots = np.hypot(before, gradient)
        z = self.z[:, columns] + gradient - (roots - before) / steps * self.point(columns)
        self.z[:, columns] = z
        shrunk = np.sign(z) * np.maximum(abs(z) - self.penalties[:, columns], 0)
        self.weights[:, columns] = -shrunk * steps / (self.beta[columns] + roots)

    def estimate(self) -> np.ndarray:
        return self.weights.copy()


@dataclass
class Score:
    loss: float
    constant: float  # the loss of the best constant, on the same rows
    worst: float
    nonzero: int


def score(stream: Stream, learner: Learner) -> Score:
    """That of the learner's best setting."""
    rows, tenth = len(stream.y), len(stream.y) // 10
    losses, ratios, constant = [], [], None
    for weights, following in stream.watch(learner):
        if constant is None:
            judged = slice(following.start, rows)
            constant = stream.best_constant(judged)
        ahead = slice(following.start, following.start + tenth)
        each = stream.row_losses(stream.margins(weights, ahead), ahead)
        losses.append(each[:, : following.stop - following.start])
        if ahead.stop <= rows:
            ratios.append(each.mean(1) / stream.row_losses(constant, ahead).mean())
    means = np.hstack(losses).mean(1)
    best = np.nanargmin(means)
    return Score(
        means[best],
        stream.row_losses(constant, judged).mean(),
        np.max(ratios, 0)[best],
        np.count_nonzero(weights[best]),
    )


def streams(folder: Path) -> Iterator[tuple[str, Stream]]:
    def columns(file: str, label: str, categories: Any = (), sep: str = ",") -> tuple[Any, Any]:
        frame = pd.read_csv(folder / file, sep=sep)
        y = frame.pop(label)
        names = list(frame if categories == "all" else categories)
        coded = [OneHotEncoder().fit_transform(frame[names])] if names else []
        return sparse.hstack([sparse.csr_matrix(frame.drop(columns=names)), *coded]), y

    adult, income = load_svmlight_file(str(folder / "a9a.svm.gz"))
    messages = pd.read_csv(folder / "sms.csv.gz")
    words = CountVectorizer(binary=True).fit_transform(messages.text), messages.label == "spam"
    wine = columns("winequality-white.csv", "quality", sep=";")
    bike = columns("bike.csv.gz", "cnt", ["season", "mnth", "hr", "weekday", "weathersit"])
    shapes, letters = columns("letter.csv.gz", "lettr")
    for name, rows, loss, batch in [
        ("a9a", (adult, income > 0), "logistic", 32),
        ("a9a", (adult, income > 0), "hinge", 16),
        ("sms, words", words, "logistic", 8),
        ("access, ids", columns("access.csv.gz", "ACTION", "all"), "logistic", 32),
        ("wine", wine, "squared", 8),
        ("load", columns("electric_load.csv", "Load"), "squared", 4),
        ("bike", bike, "Poisson", 16),
        ("letter", (shapes, pd.get_dummies(letters)), "softmax", 4),
    ]:
        yield name, Stream(rows, loss, batch, shuffled=True)
    for name, rows, loss, batch in [
        ("bike", bike, "Poisson", 16),
        ("elec", columns("elec.csv.gz", "class"), "logistic", 16),
        ("weather", columns("weather.csv.gz", "target"), "logistic", 8),
    ]:
        yield f"{name}, in time order", Stream(rows, loss, batch, shuffled=False)


def line(name: str, stream: Stream) -> list[str]:
    own, *peers = (score(stream, make(stream)) for make in (Saew, AdaGrad, Ftrl))
    gain = own.constant - own.loss
    shares = [
        f"{gain / (peer.constant - peer.loss):.2f}" if peer.loss < peer.constant else MISSING
        for peer in peers
    ]
    return [
        name,
        stream.loss,
        f"{len(stream.y):,} / {stream.batch}",
        f"{own.loss / own.constant:.3f}",
        *shares,
        f"{own.worst:.2f} ({peers[0].worst:.2f})",
        " / ".join(f"{each.nonzero:,}" for each in (own, *peers)),
    ]


def real_table() -> str | None:
    if not (folder := os.environ.get("SAEW_DATA")):
        return None
    header = [
        "Stream",
        "Loss",
        "Rows / batch",
        "Loss over a constant's",
        "Share of AdaGrad's gain",
        "of FTRL's",
        "Worst estimate (AdaGrad's)",
        "Non-zeros: saew / AdaGrad / FTRL",
    ]
    return table(header, [line(name, stream) for name, stream in streams(Path(folder))])
