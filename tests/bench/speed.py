"""Rates, memory and pauses. Each function that takes `run` is a section of the report."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import msgpack
import native
import numpy as np
import peers
import zmq
from report import figure, ratio, table
from streams import Rows, uniform_batches

PROGRAMS = native.BUILD / "tests/bench"
REPEATS = 2  # the best of these counts, since noise only ever slows a run


def rates(*arguments, hwcaps=""):
    environment = {**os.environ, "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hwcaps}"}
    lines = subprocess.check_output([PROGRAMS / "rates", *map(str, arguments)], env=environment)
    return [json.loads(line) for line in lines.splitlines()]


def best_rate(run, *arguments, **how):
    runs = [rates(*arguments, **how)[0] for _ in run.seeds(REPEATS)]
    return max(runs, key=lambda result: result["rate"])


def kernels(run):
    found = {}
    for hwcaps in "-AVX512F,-AVX2", "-AVX512F", "":
        dense = best_rate(run, "dense", 10_000, run.size(5000), hwcaps=hwcaps)
        sparse = best_rate(run, "alone", 100_000, run.size(300_000), hwcaps=hwcaps)
        found[dense["kernel"]] = dense["rate"], sparse["rate"]
    base = found["portable"]
    return table(
        [
            "Path",
            "Dense, million values a second",
            "over portable",
            "Sparse, million non-zeros a second",
            "over portable",
        ],
        [
            [
                name,
                figure(dense / 1e6),
                ratio(dense, base[0]),
                figure(sparse / 1e6),
                ratio(sparse, base[1]),
            ]
            for name, (dense, sparse) in found.items()
        ],
    )


def scale(run):
    most = run.size(10_000_000)
    memory = {line["features"]: line["bytes"] for line in rates("memory", most, 0)}
    sizes = sorted({100_000, 1_000_000, most})
    times = [1e9 / best_rate(run, "alone", size, run.size(500_000))["rate"] for size in sizes]
    return table(
        [
            "Features seen",
            "ns a non-zero",
            "over 100,000",
            "Bytes a feature",
            "The most since the row above",
        ],
        [
            [
                f"{size:,}",
                figure(took),
                ratio(took, times[0]),
                figure(memory[size]),
                figure(max(held for seen, held in memory.items() if before < seen <= size)),
            ]
            for before, size, took in zip([0, *sizes], sizes, times)
        ],
    )


def pack(**request):
    def packed(array):
        if array.dtype.kind == "f":
            return msgpack.ExtType(2, array.astype("<f4").tobytes())
        return msgpack.ExtType(1, array.astype("<u4").tobytes())

    return msgpack.packb(request, default=packed)


def pack_rows(rows):
    indptr = np.arange(0, rows.x.size + 1, rows.x.shape[1])
    x = dict(indptr=indptr, index=rows.index, value=rows.x)
    return pack(op="examples", model="m", x=x, y=rows.y)


@contextmanager
def running(*command, **how):
    with subprocess.Popen(command, **how) as process:
        try:
            yield process
        finally:
            process.kill()


class Daemon:
    def __init__(self, listen, publish):
        self.listen, self.publish = listen, publish
        self.link = self.connect(zmq.DEALER, listen)

    @staticmethod
    def connect(kind, endpoint):
        link = zmq.Context.instance().socket(kind)
        link.setsockopt(zmq.RCVTIMEO, 60_000)
        link.setsockopt(zmq.LINGER, 0)
        link.connect(endpoint)
        return link

    def send(self, message):
        self.link.send(message)
        reply = msgpack.unpackb(self.link.recv())
        if not reply["ok"]:
            raise RuntimeError(reply["message"])
        return reply

    def estimate(self):
        return self.send(pack(op="estimate", model="m"))


def spare_endpoints():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(
        ("127.0.0.1", 0)
    ) as two:
        return [f"tcp://127.0.0.1:{probe.getsockname()[1]}" for probe in (one, two)]


@contextmanager
def started(journal, *flags, **options):
    """A daemon with a logistic model `m`, and a subscriber to it."""
    listen, publish = spare_endpoints()
    with tempfile.TemporaryDirectory() as folder:
        flags += ("--state-dir", f"{folder}/state") * journal
        with running(
            native.BUILD / "daemon/saewd",
            "--listen",
            listen,
            "--publish",
            publish,
            "--log-level",
            "error",
            *flags,
        ):
            served = Daemon(listen, publish)
            with served.link, served.connect(zmq.SUB, publish) as subscriber:
                subscriber.subscribe(b"")
                served.send(pack(op="create", model="m", loss="logistic", **options))
                yield served


def daemon_rate(run, messages, examples, window, journal=False, **options):
    seconds = []
    for _ in run.seeds(REPEATS):
        with started(journal, **options) as served:
            seconds.append(native.pump(served.listen, messages, window))
            if served.estimate()["step"] != examples:
                raise RuntimeError("the daemon refused some of the messages")
    return examples / min(seconds)


def echo_rate(run, messages, examples, window):
    with running(PROGRAMS / "echo", stdout=subprocess.PIPE, text=True) as echo:
        endpoint = echo.stdout.readline().strip()
        return examples / min(native.pump(endpoint, messages, window) for _ in run.seeds(REPEATS))


def wall_seconds(run, action):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(once() for _ in run.seeds(REPEATS))


def text_rates(run, rows):
    """`saew fit` and Vowpal Wabbit on a file, and Vowpal Wabbit's daemon on its first part."""

    def fit(*flags):
        command = [native.BUILD / "clients/saew", "fit", svmlight, "--loss", "logistic", "--json"]
        subprocess.run([*command, *flags], check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        svmlight, text, empty = (Path(folder, name) for name in ("rows.svm", "rows.vw", "empty.vw"))
        for batch in uniform_batches(rows):
            native.append_text(batch, svmlight, text)
        found = {
            "fit": rows / wall_seconds(run, fit),
            "fit alone": rows / wall_seconds(run, lambda: fit("--no-layer")),
        }
        if peers.VW:
            empty.touch()
            start_up, whole = (
                wall_seconds(run, lambda: peers.vw("--quiet", *peers.VW_LOGISTIC, "-d", path))
                for path in (empty, text)
            )
            found["vw"] = rows / (whole - start_up)
            found["vw daemon"] = rows // 4 / peers.vw_daemon_seconds(text, rows // 4)
    return found


def rate_table(unit, found, lines):
    """A line is a label, its key in `found`, and the same two for what it is held against."""
    return table(
        ["What", unit, "Held against", "Ratio"],
        [
            [label, figure(found.get(key)), other, ratio(found.get(key), found.get(base))]
            for label, key, other, base in lines
        ],
    )


def rows(run):
    count, window = run.size(1_000_000), 16
    messages = [pack_rows(batch) for batch in uniform_batches(count)]
    found = {
        "echo": echo_rate(run, messages, count, window),
        "alone": daemon_rate(run, messages, count, window, layer=False),
        "journal": daemon_rate(run, messages, count, window, journal=True, layer=False),
        "layer": daemon_rate(run, messages, count, window),
        **text_rates(run, count),
    }
    return rate_table(
        "Rows a second",
        found,
        [
            ("Vowpal Wabbit's daemon", "vw daemon", "", None),
            ("A bare ZeroMQ echo", "echo", "", None),
            ("`saewd`, ensemble off", "alone", "Vowpal Wabbit's daemon", "vw daemon"),
            ("`saewd`, ensemble off, with the journal", "journal", "without the journal", "alone"),
            ("`saewd`, defaults", "layer", "ensemble off", "alone"),
            ("`saewd`, defaults", "layer", "Vowpal Wabbit's daemon", "vw daemon"),
            ("Vowpal Wabbit on a text file", "vw", "", None),
            ("`saew fit`, ensemble off", "fit alone", "Vowpal Wabbit on a text file", "vw"),
            ("`saew fit`, defaults", "fit", "Vowpal Wabbit on a text file", "vw"),
        ],
    )


def gradients(run):
    count, window, messages = run.size(400_000), 256, []
    twin = native.Model()
    for batch in uniform_batches(count):
        for index, value in zip(batch.index, twin.record(batch)):
            messages.append(
                pack(op="gradient", model="m", version=len(messages), index=index, value=value)
            )
    found = {
        "echo": echo_rate(run, messages, count, window),
        "plain": daemon_rate(run, messages, count, window),
        "journal": daemon_rate(run, messages, count, window, journal=True),
    }
    return rate_table(
        "Messages a second",
        found,
        [
            ("A bare ZeroMQ echo", "echo", "", None),
            ("`saewd`", "plain", "the echo", "echo"),
            ("`saewd`, with the journal", "journal", "without the journal", "plain"),
        ],
    )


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


SECTIONS = [kernels, scale, rows, gradients, neighbours, endless, pauses]
