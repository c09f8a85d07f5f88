"""How long clients wait. Each function in SECTIONS is a section of the report."""

import time
from itertools import cycle

import native
import numpy as np
import zmq
from report import figure, ratio, table
from served import pack, pack_rows, started
from streams import Rows


def round_trips(served, batches):
    """Sends each batch of indices as rows, in lock-step. Returns a line of the table."""
    first_session, seconds = served.estimate()["session"], []
    for seed, index in enumerate(batches):
        message = pack_rows(Rows(*native.draw_values(seed, index), "logistic", index))
        start = time.perf_counter()
        served.send(message)
        seconds.append(time.perf_counter() - start)
    sessions = served.estimate()["session"] - first_session
    return [str(sessions), *map(figure, 1000 * np.percentile(seconds, [50, 100]))]


def pauses(run):
    features, lines = run.size(10_000_000), []
    new = np.random.default_rng(0).permutation(features).astype(np.uint64).reshape(-1, 20, 50)
    known = native.draw_indices(0, run.size(300_000), 50, features, True).reshape(-1, 20, 50)
    for label, layer, journal in (
        ("Ensemble off", False, False),
        ("Ensemble off, a snapshot each second", False, True),
        ("Defaults", True, False),
    ):
        flags = "--snapshot-interval", "1", "--max-memory", "64G"
        with started(journal, *flags, layer=layer) as served:
            lines.append([label, f"growing to {features:,} features", *round_trips(served, new)])
            lines.append(["", "learning at that size", *round_trips(served, known)])
    return table(["Model", "While", "Sessions ended", "Median, ms", "Longest, ms"], lines)


def median_wait(served, message, count, meanwhile=lambda: None):
    seconds = []
    for _ in range(count):
        meanwhile()
        time.sleep(0.001)
        start = time.perf_counter()
        served.send(message)
        seconds.append(time.perf_counter() - start)
    return 1e6 * np.median(seconds)


def neighbour_waits(run, journal, model):
    """The median microseconds of `predict`, idle and beside a stream of 512-row batches to `m`."""
    index = native.draw_indices(0, 512 * 32, 50, 100_000, True).reshape(-1, 512, 50)
    batches = cycle(
        pack_rows(Rows(*native.draw_values(seed, part), "logistic", part))
        for seed, part in enumerate(index)
    )
    predict = pack(op="predict", model=model, x=dict(value=[1.0], columns=1))
    with started(journal, "--refit-cpu", "0") as served:
        served.send(pack(op="create", model="other"))
        idle = median_wait(served, predict, run.size(200))
        with served.connect(zmq.DEALER, served.listen) as busy:
            for _ in range(16):
                busy.send(next(batches))

            def refill():
                for _ in range(16):
                    if not busy.poll(0):
                        break
                    busy.recv()
                    busy.send(next(batches), copy=False)

            return idle, median_wait(served, predict, run.size(200), refill)


def neighbours(run):
    lines = []
    for label, journal, model in (
        ("Another model", False, "other"),
        ("Another model, with the journal", True, "other"),
        ("The same model, with the journal", True, "m"),
    ):
        runs = [neighbour_waits(run, journal, model) for _ in run.seeds(5)]
        idle, busy = np.min(runs, axis=0)
        lines.append([label, figure(idle), figure(busy), ratio(busy, idle)])
    return table(["`predict` on", "Idle, µs", "Beside a stream, µs", "Ratio"], lines)


def zipf_batches(count, features=5_000_000):
    random = np.random.default_rng(0)
    share = np.cumsum(np.arange(1, features + 1) ** -1.1)
    truth = random.standard_normal(features) * (random.random(features) < 0.1)
    for _ in range(count // 1000):
        index = np.searchsorted(share, share[-1] * random.random((1000, 20)))
        y = 1.0 * (random.logistic(size=1000) < truth[index].sum(axis=1) - 1)
        yield index * 2654435761 % 2**32, y


def within_budget(batches, **options):
    """The model's last status, and the longest that another client waited, in seconds."""
    predict, longest = pack(op="predict", model="other", x=dict(value=[1.0], columns=1)), 0
    with started(False, "--refit-cpu", "0", **options) as served:
        served.send(pack(op="create", model="other"))
        with served.connect(zmq.DEALER, served.listen) as feeder:
            for index, y in batches:
                x = dict(indptr=np.arange(0, 20_001, 20), index=index, value=np.ones(20_000))
                feeder.send(pack(op="examples", model="m", x=x, y=y))
                while not feeder.poll(1):
                    start = time.perf_counter()
                    served.send(predict)
                    longest = max(longest, time.perf_counter() - start)
                feeder.recv()
        return served.send(pack(op="status", model="m")), longest


def endless(run):
    batches = list(zipf_batches(run.size(300_000)))
    share = np.mean([y for _, y in batches])
    constant = -share * np.log(share) - (1 - share) * np.log(1 - share)
    runs = {"None": within_budget(batches)}
    whole = runs["None"][0]
    for label, part in ("A quarter", 4), ("A sixteenth", 16):
        runs[label] = within_budget(batches, max_memory=whole["memory"] // part)
    return table(
        ["Budget", "MiB", "Features", "Evicted", "Share of the gain, %", "Pause, ms"],
        [
            [
                label,
                figure(status["memory"] / 2**20),
                f"{status['features']:,}",
                f"{status['evicted']:,}",
                f"{100 * gain / (constant - whole['progressive_loss']):.1f}",
                figure(1000 * pause),
            ]
            for label, (status, pause) in runs.items()
            for gain in [constant - status["progressive_loss"]]
        ],
    )


SECTIONS = [neighbours, endless, pauses]
