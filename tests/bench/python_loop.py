"""Python's `learn` beside a loop that waits for each point. SECTIONS has the report's section."""

import sys
from pathlib import Path

import numpy as np
import workloads
from report import figure, ratio, table
from scipy import sparse, special
from streams import uniform_batches
from throughput import daemon_rate, timed

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "clients/python"))
import saew  # noqa: E402

ROWS, BATCH = 480_000, 32


def logistic(w, batch):
    x, y = batch
    return (special.expit(x @ w) - y) @ x


def own_columns(x):
    used, column = np.unique(x.indices, return_inverse=True)
    matrix = sparse.csr_array((x.data, column, x.indptr), (x.shape[0], len(used)))
    return matrix, {"index": used.view(np.uint32)}


def lock_step(model, batches):
    """One round trip for each batch, with no checks."""
    ask = model.client.request
    x, at = own_columns(batches[0][0])
    point = ask("point", model=model.name, packed=True, **at)
    for place, (_, y) in enumerate(batches, 1):
        fields = dict(at, value=logistic(point["value"], (x, y)), version=point["version"])
        x, at = own_columns(batches[place % len(batches)][0])
        fields.update(count=len(y), producer="p", seq=place, next=at, packed=True)
        point = ask("gradient", model=model.name, **fields)["point"]


def learn(model, batches):
    model.learn(logistic, batches)


def loop_rate(run, loop, batches):
    def send(served):
        with saew.Client(served.listen) as client:
            return timed(loop, client.model("m"), batches)

    return daemon_rate(run, sum(len(y) for _, y in batches), send)


def in_batches(parts):
    index, value, y = map(np.concatenate, zip(*((part.index, part.x, part.y) for part in parts)))
    indptr = np.arange(0, index.size + 1, index.shape[1])
    x = sparse.csr_matrix((value.ravel(), index.ravel().astype(np.int32), indptr))
    return list(saew.batches(x, 1.0 * (y > 0), size=BATCH))


def loop(run):
    lines = []
    for label, parts in ("Uniform", uniform_batches), ("Clicks", workloads.click_batches):
        batches = in_batches(parts(run.size(ROWS)))
        slow, fast = (loop_rate(run, each, batches) for each in (lock_step, learn))
        lines.append([label, figure(slow), figure(fast), ratio(fast, slow)])
    return table(["Rows", "In lock-step, rows a second", "`learn`", "Ratio"], lines)


SECTIONS = [loop]
