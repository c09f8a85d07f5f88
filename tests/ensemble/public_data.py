"""`saew fit` on public data sets. Run as a program, it prints its tables of docs/benchmarks.md."""

import argparse
import gzip
import io
import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import ShuffleSplit

SVMLIGHT = {
    "a9a": ["a9a.svm.gz", "a9a.t.svm.gz"],
    "w8a": ["w8a.svm.gz"],
    "ijcnn1": ["ijcnn1_train_12feat.svm.gz"],
    "rcv1": ["rcv1_small.vw.gz", "rcv1_small_test.vw"],
}
# The file, its separator and the label's column.
TABLES = {
    "wine": ("winequality-white.csv", ";", 11),
    "load": ("electric_load.csv", ",", 5),
    "elec": ("elec.csv.gz", ",", 6),
}
NAMES = [*SVMLIGHT, *TABLES]
IN_TIME_ORDER = {"elec"}
REGRESSIONS = {"wine", "load"}


@dataclass
class Rows:
    x: sparse.csr_matrix
    y: np.ndarray
    loss: str

    def take(self, places):
        return Rows(self.x[places], self.y[places], self.loss)

    def mean_loss(self, weights, intercept):
        margin = self.x @ weights + intercept
        if self.loss == "squared":
            return np.mean(np.square(margin - self.y))
        return np.mean(np.logaddexp(0, np.where(self.y > 0, -margin, margin)))


def read_rows(folder, name):
    def contents(file):
        with (gzip.open if file.endswith(".gz") else open)(Path(folder, file), "rb") as stream:
            return stream.read()

    if name in SVMLIGHT:
        # The Vowpal Wabbit files are svmlight but for their one namespace.
        text = b"".join(map(contents, SVMLIGHT[name])).replace(b"|f ", b"")
        x, y = load_svmlight_file(io.BytesIO(text))
    else:
        file, separator, label = TABLES[name]
        cells = np.loadtxt(contents(file).decode().splitlines()[1:], delimiter=separator)
        x, y = sparse.csr_matrix(np.delete(cells, label, axis=1)), cells[:, label]
    return Rows(x, y, "squared" if name in REGRESSIONS else "logistic")


def split(rows, seed, keep_order=False):
    """Four fifths to learn from and one to test on. With no seed, the test rows are the last."""
    count = len(rows.y)
    places = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    train, test = np.split(places, [4 * count // 5])
    return rows.take(np.sort(train) if keep_order else train), rows.take(test)


def standard_split(folder, name, seed=0):
    return split(read_rows(folder, name), None if name in IN_TIME_ORDER else seed)


def order_flags(name):
    return ["--in-order"] if name in IN_TIME_ORDER else []


def fit(rows, *flags):
    """What `saew fit --json` prints, with the weights as an array."""
    with tempfile.NamedTemporaryFile(suffix=".svm") as file:
        dump_svmlight_file(rows.x, rows.y, file.name)
        command = ["saew", "fit", file.name, "--loss", rows.loss, "--json", *flags]
        result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    weights = np.zeros(rows.x.shape[1])
    for index, weight in result["weights"].items():
        weights[int(index)] = weight
    return {**result, "weights": weights}


def batch_lasso(rows):
    """scikit-learn's cross-validated l1 fit. Regressions are standardised."""
    if rows.loss == "squared":
        x = rows.x.toarray()
        scale = x.std(axis=0)
        model = LassoCV(max_iter=100_000).fit(x / scale, rows.y)
        return model.coef_ / scale, model.intercept_
    folds = 5 if len(rows.y) < 10_000 else ShuffleSplit(1, test_size=0.2, random_state=0)
    model = LogisticRegressionCV(
        Cs=np.geomspace(0.03, 100, 8),
        cv=folds,
        penalty="l1",
        solver="liblinear",
        scoring="neg_log_loss",
        tol=1e-3,
        random_state=0,
    ).fit(rows.x, rows.y)
    return model.coef_[0], model.intercept_[0]


def print_table(header, lines):
    first, *others = ("| " + " | ".join(cells) + " |" for cells in [header, *lines])
    print(first, "|---" * len(header) + "|", *others, sep="\n")
    print(flush=True)


def score(test, weights, intercept):
    return test.mean_loss(weights, intercept), np.count_nonzero(weights)


def measure(folder, name, seeds):
    """One line for the table of test losses, and one for that of progressive losses."""
    ratios, order = [], order_flags(name)
    for seed in reversed(range(1 if name in IN_TIME_ORDER else seeds)):
        train, test = standard_split(folder, name, seed)
        default, batch = fit(train, *order), score(test, *batch_lasso(train))
        ratios.append(test.mean_loss(default["weights"], default["intercept"]) / batch[0])
    fits = [default, fit(train, *order, "--window", "0"), fit(train, *order, "--no-layer")]
    scores = [score(test, one["weights"], one["intercept"]) for one in (fits[0], fits[2])]
    shape = f"{train.x.shape[0]:,} x {len(np.unique(train.x.indices)):,}"
    cells = [f"{loss:.4g} ({nonzero})" for loss, nonzero in (*scores, batch)]
    return (
        [name, shape, *cells, f"{min(ratios):.3f} to {max(ratios):.3f}"],
        [name, *(f"{one['progressive_loss']:.4g}" for one in fits)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds the data sets' files")
    parser.add_argument("--seeds", type=int, default=5, help="splits for the last column")
    options = parser.parse_args()
    tests, progressive = zip(*(measure(options.folder, name, options.seeds) for name in NAMES))
    ratio = f"Defaults / batch, {options.seeds} splits"
    print_table(["Data", "Rows x features", "Defaults", "`--no-layer`", "Batch l1", ratio], tests)
    print_table(["Data", "Defaults", "`--window 0`", "`--no-layer`"], progressive)


if __name__ == "__main__":
    main()
