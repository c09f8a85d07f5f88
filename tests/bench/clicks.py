"""A click log: each row has one value in each of 35 fields. Run as a program, it writes ROWS rows
to FILE as Vowpal Wabbit's text."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

NAMESPACES = ["user", "site", "ad", "device", "place", "query", "time"]  # initials differ, for -q
FIELDS = 5 * len(NAMESPACES)
# Field k is in namespace k % 7, so each namespace has both small fields and large ones.
SIZES = np.geomspace(3, 150_000, FIELDS).astype(int)
FIRST = np.cumsum(SIZES) - SIZES
BATCH = 1000


def batches(rows: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Indices and labels. Values follow Zipf's law within a field. Every feature has a weak
    weight, one in 50 has a strong one too, and the labels are logistic."""
    random = np.random.default_rng(0)
    features = SIZES.sum()
    truth = 0.15 * random.standard_normal(features)
    truth += random.standard_normal(features) * (random.random(features) < 0.02)
    share = np.cumsum(np.arange(1, SIZES[-1] + 1) ** -1.1)
    mean = sum(
        np.average(truth[first:][:size], weights=np.diff(share[:size], prepend=0))
        for first, size in zip(FIRST, SIZES)
    )
    for done in range(0, rows, BATCH):
        count = min(BATCH, rows - done)
        index = FIRST + np.searchsorted(share, share[SIZES - 1] * random.random((count, FIELDS)))
        margin = truth[index].sum(axis=1) - mean - 1.5
        yield index, np.where(random.logistic(size=count) < margin, 1.0, -1.0)


def names() -> np.ndarray:
    """Each feature's name within its namespace: its field's letter and a hashed value."""
    return np.array(
        [
            f"{'abcde'[field // len(NAMESPACES)]}={(first + rank) * 2654435761 % 2**32:08x}"
            for field, (first, size) in enumerate(zip(FIRST.tolist(), SIZES))
            for rank in range(size)
        ],
        object,
    )


def full_names() -> np.ndarray:
    """With the namespace, as `saew` reads them."""
    spaces = [NAMESPACES[field % len(NAMESPACES)] + "^" for field in range(FIELDS)]
    return np.repeat(np.array(spaces, object), SIZES) + names()


def write(path: Path, rows: int) -> None:
    order = np.arange(FIELDS).reshape(-1, len(NAMESPACES)).T.ravel()
    line = "%d" + "".join(f" |{name} %s %s %s %s %s" for name in NAMESPACES) + "\n"
    named = names()
    with path.open("w") as file:
        for index, y in batches(rows):
            file.writelines(line % (label, *row) for label, row in zip(y, named[index[:, order]]))


if __name__ == "__main__":
    write(Path(sys.argv[2]), int(sys.argv[1]))
