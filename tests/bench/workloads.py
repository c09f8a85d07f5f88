"""The rows that rates are measured on, in memory and as files. Each is made once in a run."""

import gzip
import os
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
    flags: tuple = ()  # that `saew` needs to read them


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


def _lines(file, shuffled, header=0):
    with gzip.open(file, "rt") as text:
        lines = text.read().splitlines()
    rows = np.array(lines[header:], object)
    return lines[:header], np.random.default_rng(0).permutation(rows) if shuffled else rows


def _write(name, suffix, ours, theirs, *flags):
    files = Workload(len(theirs), path(name + suffix), path(f"{name}.vw"), flags)
    files.ours.write_text("\n".join([*ours, ""]))
    files.theirs.write_text("\n".join([*theirs, ""]))
    return files


@cache
def titles(folder, shuffled):
    _, rows = _lines(folder / "reddit.svm.gz", shuffled)
    theirs = [f"{2 * int(row[0]) - 1} |{row[1:]}".replace(":1", "") for row in rows]
    return _write(f"titles-{shuffled}", ".svm", rows, theirs)


@cache
def flights(folder, shuffled):
    """Minutes and distances are numbers, and the other columns are categories."""
    header, rows = _lines(folder / "flights.csv.gz", shuffled, 1)
    line = "%d |" + "".join(
        f" {name}{':' if name in ('minute', 'distance') else '='}%s"
        for name in header[0].split(",")[1:]
    )
    theirs = [line % (2 * int(row[0]) - 1, *row.split(",")[1:]) for row in rows]
    flags = "--target", "late", "--categorical", "month,day,hour,flight"
    return _write(f"flights-{shuffled}", ".csv", [*header, *rows], theirs, *flags)


def real():
    """By name; none without $SAEW_DATA."""
    folder = os.environ.get("SAEW_DATA")
    return {
        f"{load.__name__.capitalize()}, {order}": load(Path(folder), order == "shuffled")
        for load in ((titles, flights) if folder else ())
        for order in ("as saved", "shuffled")
    }
