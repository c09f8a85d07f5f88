"""The rows that rates are measured on, in memory and as files. Each is made once in a run."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import clicks
import native
import numpy as np
from streams import Rows, uniform_batches


@dataclass
class Workload:
    rows: int
    ours: Path
    theirs: Path  # the same rows, for Vowpal Wabbit


@cache
def _folder():
    return tempfile.TemporaryDirectory()


def path(name):
    return Path(_folder().name, name)


def click_batches(rows):
    for index, y in clicks.batches(rows):
        yield Rows(np.ones(index.shape), y, "logistic", index)


def _by_index(name, rows, batches):
    files = Workload(rows, path(f"{name}.svm"), path(f"{name}.vw"))
    for batch in batches(rows):
        native.append_text(batch, files.ours, files.theirs)
    return files


@cache
def uniform(rows):
    return _by_index("uniform", rows, uniform_batches)


@cache
def indexed_clicks(rows):
    return _by_index("clicks", rows, click_batches)


@cache
def click_log(rows):
    file = path(f"clicks-{rows}.vw")
    clicks.write(file, rows)
    return Workload(rows, file, file)


@cache
def texts(rows, length=20, vocabulary=50_000):
    """Words of 2 to 9 letters, drawn by Zipf's law. One in 20 has a weight."""
    random = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = ["".join(random.choice(letters, size)) for size in random.integers(2, 10, vocabulary)]
    truth = random.standard_normal(vocabulary) * (random.random(vocabulary) < 0.05)
    share = np.cumsum(1 / np.arange(1, vocabulary + 1))
    index = np.searchsorted(share, share[-1] * random.random((rows, length)))
    y = np.where(random.logistic(size=rows) < truth[index].sum(axis=1), 1, -1)
    lines = list(zip(y, map(" ".join, np.array(words, object)[index])))
    files = Workload(rows, path("texts.csv"), path("texts.vw"))
    files.ours.write_text("y,note\n" + "".join(f"{label},{text}\n" for label, text in lines))
    files.theirs.write_text("".join(f"{label} |note {text}\n" for label, text in lines))
    return files
