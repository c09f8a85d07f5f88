"""Requests and checks that the daemon's tests share."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np

SANITIZED = bool(os.environ.get("SAEW_SANITIZE"))
PATIENCE = 60
MIB = 1 << 20
# What `status` says of the running process rather than of the stored model.
PASSING = {"memory", "duplicates", "refitting", "refit_error"}


def gradient(model="m", **fields):
    return {"op": "gradient", "model": model, "version": 0, "index": [1], "value": [1.0], **fields}


def examples(random, model="m", rows=20, columns=6, **fields):
    """Named rows whose label is 2 f0 - f1 + 1, with a little noise."""
    x = random.standard_normal((rows, columns))
    y = 2 * x[:, 0] - x[:, 1] + 1 + 0.1 * random.standard_normal(rows)
    names = [f"f{column}" for column in range(columns)] * rows
    matrix = dict(indptr=list(range(0, x.size + 1, columns)), name=names, value=x.ravel())
    return dict(op="examples", model=model, x=matrix, y=y, **fields)


def dense_rows(random, rows, columns, model="m"):
    """Rows whose label is their first value, with noise."""
    x = random.standard_normal((rows, columns), "<f4")
    y = x[:, 0] + random.standard_normal(rows)
    return dict(op="examples", model=model, x=dict(value=x.ravel(), columns=columns), y=y)


def noise(random, model="m", size=30, **fields):
    index = random.integers(0, 4 * size, size).astype("<u4")
    return gradient(model, index=index, value=random.standard_normal(size), **fields)


def weights(estimate):
    return dict(zip(estimate.get("name") or estimate["index"], estimate["value"]))


def state(daemon):
    """All that clients can see of every model."""
    return {
        status["model"]: (
            {key: value for key, value in status.items() if key not in PASSING},
            daemon.ask(op="point", model=status["model"]),
            daemon.ask(op="estimate", model=status["model"]),
        )
        for status in daemon.ask(op="status")["models"]
    }


def unnumbered(models):
    """A state without its versions and term, which leap where commits may have been lost."""
    return {
        model: [{k: v for k, v in part.items() if k not in ("version", "term")} for part in parts]
        for model, parts in models.items()
    }


def pipeline(link, requests):
    for request in requests:
        link.post(**request)
    return [link.reply() for _ in requests]


def until(probe):
    """Waits for a condition that no message announces, and returns what the probe found."""
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return found


def await_status(daemon, holds, **request):
    return until(lambda: holds(status := daemon.ask(op="status", **request)) and status)


@contextlib.contextmanager
def paused(daemon):
    """Lets requests pile up."""
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def with_fault(daemon, fault):
    """Makes its next start one of the test build, which faulty.c describes."""
    daemon.program = str(Path(os.environ["SAEW_BUILD"], "tests/daemon/faulty"))
    daemon.wrapper = ["env", f"SAEWD_FAULT={fault}"]
    return daemon


def refusal_to_start(daemon):
    done = subprocess.run(daemon.command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "ready: " not in done.stderr, done.stderr
    return done.stderr


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def resident_bytes(daemon, field="VmRSS"):
    """The field VmHWM is the most that there has been."""
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) << 10


def grew_less_than(limit, daemon, before, field="VmRSS"):
    """The sanitizers keep freed memory aside, so under them the size says nothing."""
    return SANITIZED or resident_bytes(daemon, field) - before < limit


def seeded(seed=0):
    return np.random.default_rng(seed)
