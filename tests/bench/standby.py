"""What a standby costs a feed, and how long its promotion takes."""

import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager

import native
import numpy as np
import workloads
from report import figure, ratio, table
from served import Daemon, pack, pack_rows, running, spare_endpoints
from streams import uniform_batches
from throughput import REPEATS, WINDOW, feeding, pumping, saew, single_gradients, timed

KINDS = None, 0, 1  # no standby, or else min-standbys


@contextmanager
def one_daemon(*flags):
    listen, publish = spare_endpoints()
    with tempfile.TemporaryDirectory() as folder:
        flags += "--listen", listen, "--publish", publish, "--state-dir", folder
        with running(native.BUILD / "daemon/saewd", "--log-level", "error", *flags) as process:
            served = Daemon(listen, publish)
            with served.link:
                yield served, process


@contextmanager
def daemons(min_standbys):
    """A primary with a logistic model `m`, its process, and its standby."""
    with ExitStack() as stack:
        primary, process = stack.enter_context(one_daemon("--min-standbys", str(min_standbys or 0)))
        standby = None
        if min_standbys is not None:
            standby, _ = stack.enter_context(one_daemon("--follow", primary.listen))
            while not primary.send(pack(op="status"))["standbys"]:
                time.sleep(0.01)
        primary.send(pack(op="create", model="m", loss="logistic"))
        yield primary, process, standby


def seconds(kind, send):
    with daemons(kind) as (primary, _, _):
        return send(primary)


def promotion_seconds(file):
    """Of `saew promote`, when the primary is killed in the middle of a feed."""
    with daemons(1) as (primary, process, standby):
        feed = native.BUILD / "clients/saew", "feed", "m", file, "--daemon", primary.listen
        with running(*feed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            while standby.estimate()["step"] < 10_000:
                time.sleep(0.01)
            process.kill()
            return timed(saew, "promote", "--daemon", standby.listen)


def standby(run):
    count = run.size(100_000)
    batches, file = list(uniform_batches(count)), workloads.uniform(count).ours
    messages, singles = [pack_rows(batch) for batch in batches], single_gradients(batches[:40])
    lines = []
    for label, rows, send in (
        ("Batches of 1,000 rows, 16 ahead", count, pumping(messages, WINDOW)),
        ("`saew feed`", count, feeding(file)),
        ("`saew feed --gradients`", count, feeding(file, "--gradients")),
        ("Single gradients, 1,000 ahead", len(singles), pumping(singles, 1000)),
        ("in lock-step", 1000, pumping(singles[:1000], 1)),
    ):
        # The kinds take turns, so that a change in the machine's load falls on all.
        turns = [[seconds(kind, send) for kind in KINDS] for _ in run.seeds(REPEATS)]
        alone, *others = rows / np.min(turns, axis=0)
        lines.append([label, figure(alone), *(f"{figure(r)} ({ratio(r, alone)})" for r in others)])
    times = [promotion_seconds(file) for _ in run.seeds(10)]
    return (
        table(["Rows a second", "No standby", "With one", "And `--min-standbys 1`"], lines)
        + f"\nWith the primary killed in the middle of a feed, `saew promote` took "
        f"{figure(np.median(times))} s as a rule, and at most {figure(max(times))} s.\n"
    )


SECTIONS = [standby]
