"""Producers and subscribers of every kind, which run until they are told to end."""

import itertools
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import saew
import scipy.sparse
from cluster import PATIENCE

ROWS, IDS = 50, 20
PAUSE = 0.02
MODELS = {"rows": dict(window=500), "alone": {}, "ids": dict(max_memory=2 << 20), "gradients": {}}
MODELS["late"] = dict(label_wait=5, default_label=0)
# One producer feeds each of these, so an unbroken run gives the very same estimate.
REPEATABLE = "alone", "ids", "late"


def dense(number):
    random = np.random.default_rng(number)
    x = random.standard_normal((ROWS, 8))
    return x, 2 * x[:, 0] - x[:, 1] + 0.1 * random.standard_normal(ROWS)


def with_new_ids(number):
    """Each id comes in several rows, so that a full model admits it and evicts another."""
    x, y = dense(number)
    places = np.arange(IDS * ROWS)
    entries = np.ones(len(places)), (places % ROWS, (number * len(places) + places) // 5)
    return scipy.sparse.hstack([x, scipy.sparse.csr_matrix(entries)]).tocsr(), y


def send_late(producer, number):
    """A batch of rows for each second, and the labels of the batch that came two before."""
    producer.observe(dense(number)[0], range(number * ROWS, (number + 1) * ROWS), time=number)
    if (past := number - 2) >= 0:
        producer.label(range(past * ROWS, (past + 1) * ROWS), dense(past)[1], time=number)


def send_batches(model, numbers):
    """Returns the rows that the model must then have learned."""
    with model.producer() as producer:
        for number in numbers:
            if model.name == "late":
                send_late(producer, number)
            else:
                producer.examples(*(with_new_ids if model.name == "ids" else dense)(number))
            if number % 8 == 0:
                producer.flush()
    labels = ROWS * (number - 1) if model.name == "late" else 0
    assert producer.acknowledged == ROWS * (number + 1) + labels
    if labels:
        model.label([], [], time=number + MODELS["late"]["label_wait"])
    return ROWS * (number + 1)


class Load:
    def __init__(self, cluster):
        self.cluster = cluster
        self.client = saew.Client(cluster.listen, timeout=PATIENCE)
        self.ending = threading.Event()
        self.pool = ThreadPoolExecutor(16)
        for model, options in MODELS.items():
            self.client.create(model, **options)
        self.feeds = [
            (model, self.pool.submit(work, model, *more))
            for work, model, *more in [
                (self.produce, "rows"), (self.produce, "alone"), (self.produce, "ids"),
                (self.produce, "late"), (self.pipe, "rows"), (self.learn, "gradients"),
                (self.pipe, "gradients", "--gradients"),
            ]
        ]
        self.chores = self.pool.submit(self.refit_and_copy)
        self.listeners = [self.pool.submit(self.subscribe), self.pool.submit(self.watch)]

    def numbers(self):
        return itertools.takewhile(lambda _: not self.ending.wait(PAUSE), itertools.count())

    def produce(self, model):
        return send_batches(self.client.model(model), self.numbers())

    def learn(self, model):
        def gradient(w, batch):
            return 2 * (batch[0] @ w - batch[1]) @ batch[0]

        batches = map(dense, self.numbers())
        return self.client.model(model).learn(gradient, batches, intercept=True)

    def saew(self, *words, **pipes):
        command = ["saew", *words, "--daemon", self.cluster.listen, "--timeout", str(PATIENCE)]
        return subprocess.Popen(command, text=True, **pipes)

    def pipe(self, model, *flags):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        with self.saew("feed", model, "-", "--format", "svmlight", *flags, **pipes) as feed:
            for number in self.numbers():
                for x, y in zip(*dense(number)):
                    print(y, *(f"{at}:{value}" for at, value in enumerate(x)), file=feed.stdin)
                feed.stdin.flush()
            log = feed.communicate()[1]
        assert feed.returncode == 0, log
        return ROWS * (number + 1)

    def refit_and_copy(self):
        while not self.ending.wait(10 * PAUSE):
            if self.client.model("rows").status()["window_rows"] > 100:
                self.client.request("tune", model="rows")
            for model in ("rows", "gradients", "late"):
                self.client.model(model).copy(f"{model}.copy", replace=True)

    def listen(self, estimates):
        """Until the model `end` shows. Returns each model's versions and steps, as they came."""
        heard = {}
        for model, *moment in itertools.takewhile(lambda each: each[0] != "end", estimates):
            heard.setdefault(model, []).append(moment)
        return heard

    def subscribe(self):
        estimates = saew.subscribe(endpoint=self.cluster.publish, timeout=PATIENCE)
        return self.listen((each.model, each.version, each.step) for each in estimates)

    def watch(self):
        with self.saew("watch", "--json", stdout=subprocess.PIPE) as self.watcher:
            try:
                lines = map(json.loads, self.watcher.stdout)
                return self.listen((each["model"], each["version"], each["step"]) for each in lines)
            finally:
                self.watcher.terminate()

    def check(self):
        for job in [*(job for _, job in self.feeds), self.chores, *self.listeners]:
            assert not job.done(), job.result()

    def end(self):
        """Returns the rows that were acknowledged for each model, and what the listeners heard."""
        self.ending.set()
        rows = dict.fromkeys(MODELS, 0)
        for model, job in self.feeds:
            rows[model] += job.result()
        self.chores.result()
        self.client.create("end")
        return rows, [listener.result() for listener in self.listeners]

    def close(self):
        self.ending.set()
        self.watcher.terminate()
        self.pool.shutdown(wait=False)
