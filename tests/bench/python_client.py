#!/usr/bin/python3
"""Prints two tables of docs/benchmarks.md: Python beside the C client, and what a daemon carries.

Run `make bench-python` in the build directory. Rows are logistic, with 50 of 100,000 features.
"""

import argparse
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice, takewhile
from pathlib import Path

import numpy as np
import psutil
import scipy.sparse as sparse
from report import figure, ratio, rewrite, table
from scipy.special import expit

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "clients/python"))
import saew  # noqa: E402

FEATURES, ROW_SIZE = 100_000, 50


def workload(rows):
    random = np.random.default_rng(0)
    size = rows * ROW_SIZE
    entries = random.standard_normal(size), random.integers(FEATURES, size=size, dtype=np.int32)
    x = sparse.csr_matrix((*entries, np.arange(0, size + 1, ROW_SIZE)), (rows, FEATURES))
    truth = random.standard_normal(FEATURES) * (random.random(FEATURES) < 0.01)
    return x, (random.random(rows) < expit(x @ truth)).astype(float)


@contextmanager
def daemon(journal=False):
    with tempfile.TemporaryDirectory() as folder:
        state = ["--state-dir", f"{folder}/state", "--fsync=no"] if journal else ["--in-memory"]
        listen, publish = free_endpoints()
        process = psutil.Popen(["saewd", "--listen", listen, "--publish", publish, *state],
                               stderr=subprocess.DEVNULL)
        try:
            yield saew.Client(listen), listen, process
        finally:
            process.kill()
            process.wait()


def free_endpoints():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [f"tcp://127.0.0.1:{probe.getsockname()[1]}" for probe in (a, b)]


def logistic(w, batch):
    x, y = batch
    return (expit(x @ w) - y) @ x


def send_examples(model, batches):
    with model.producer() as producer:
        for batch in batches:
            producer.examples(*batch)


def send_gradients(model, batches):
    model.learn(logistic, batches)


def beside_c(x, y, repeats):
    """Both send the same rows from memory to a new model with the ensemble off, its fastest."""
    lines = []
    with daemon() as (client, endpoint, _), tempfile.NamedTemporaryFile() as file:
        for part in ([len(y)], x.indptr, x.indices):
            file.write(np.asarray(part, np.uint64).tobytes())
        file.write(x.data.tobytes() + y.tobytes())
        file.flush()

        def seconds(send):
            model = client.create("m", loss="logistic", layer=False)
            taken = send(model)
            assert model.status()["step"] == len(y)
            model.drop()
            return taken

        def in_c(model):
            peer = Path(os.environ["SAEW_BUILD"], "tests/bench/client_peer")
            return float(subprocess.check_output([peer, endpoint, "m", file.name, str(size)]))

        def in_python(model):
            start = time.perf_counter()
            send_examples(model, batches)
            return time.perf_counter() - start

        for size in (32, 128, 1024, len(y)):
            batches = list(saew.batches(x, y, size=size))
            times = [(seconds(in_c), seconds(in_python)) for _ in range(repeats)]
            c, python = len(y) / np.median(times, 0)
            lines.append([f"{size:,}", figure(c), figure(python), ratio(python, c)])
    return table(["Rows a batch", "C, rows a second", "Python", "Python over C"], lines)


def produce(send, models, batches, start, seconds):
    def until_the_end():
        """Each producer has an order of its own, so that they do not echo one another."""
        order = np.random.default_rng().permutation(len(batches))
        for at in takewhile(lambda _: time.monotonic() < end, cycle(order)):
            yield batches[at]

    start.wait()
    end = time.monotonic() + seconds
    with ThreadPoolExecutor(len(models)) as pool:
        list(pool.map(lambda model: send(model, until_the_end()), models))


def carry(x, y, seconds, kind, size, producers=1, models=1, layer=False, journal=False):
    """Producers are threads of up to four processes, and take the models in turn."""
    send = send_gradients if kind == "gradients" else send_examples
    batches = list(islice(saew.batches(x, y, size=size), 5000))
    with daemon(journal) as (client, _, process):
        made = [client.create(f"m{n}", loss="logistic", layer=layer) for n in range(models)]
        shares = np.array_split([made[n % models] for n in range(producers)], min(producers, 4))
        fork = multiprocessing.get_context("fork")
        start = fork.Barrier(len(shares) + 1)
        children = [fork.Process(target=produce, args=(send, share, batches, start, seconds))
                    for share in shares]
        for child in children:
            child.start()
        start.wait()
        began, cpu = time.monotonic(), sum(process.cpu_times()[:4])
        for child in children:
            child.join()
            assert child.exitcode == 0
        taken, cpu = time.monotonic() - began, sum(process.cpu_times()[:4]) - cpu
        rows = sum(model["step"] for model in client.status()["models"])
        memory = process.memory_info().rss >> 20
    label = ", ".join([kind] + ["ensemble"] * layer + ["journal"] * journal)
    counts = map(str, (size, producers, models))
    return [label, *counts, figure(rows / taken), ratio(rows, cpu or None), str(memory)]


def capacity(x, y, seconds):
    header = ["Input", "Rows a message", "Producers", "Models", "Rows a second",
              "Rows a second of the daemon's CPU", "Daemon, MiB"]
    return table(header, [carry(x, y, seconds, *case) for case in [
        ("gradients", 1), ("gradients", 32), ("gradients", 512),
        ("gradients", 32, 64), ("gradients", 32, 64, 64), ("examples", 1), ("examples", 32),
        ("examples", 512), ("examples", 512, 16, 16),
        ("examples", 512, 1, 1, False, True), ("examples", 512, 1, 1, True, True),
    ]])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--write", action="store_true", help="put them in docs/benchmarks.md")
    options = parser.parse_args()
    load = f"\nThe load average before the run was {os.getloadavg()[0]:.1f}.\n"
    x, y = workload(options.rows)
    for name, measure, effort in [("python", beside_c, options.repeats),
                                  ("capacity", capacity, options.seconds)]:
        text = measure(x, y, effort) + load
        print(text, flush=True)
        if options.write:
            rewrite(TOP / "docs/benchmarks.md", name, text)


if __name__ == "__main__":
    main()
