"""A daemon that serves HTTP, and models for it to show."""

import contextlib
import http.client
import json
import urllib.parse

import numpy as np

PATIENCE = 60


class Web:
    def __init__(self, start_daemon, port, *flags, **more):
        self.address, self.url = ("127.0.0.1", port), f"http://127.0.0.1:{port}/"
        self.daemon = start_daemon("--http", f"127.0.0.1:{port}", "--refit-cpu", 0, *flags, **more)

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection(*self.address, PATIENCE))

    def get(self, path, method="GET", **headers):
        with self.connect() as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def page(self, **query):
        return json.loads(self.get(f"/page.json?{urllib.parse.urlencode(query)}").text)

    def metrics(self):
        lines = self.get("/metrics").text.splitlines()
        samples = [line.split() for line in lines if not line.startswith("#")]
        assert len(dict(samples)) == len(samples)
        return {name: float(value) for name, value in samples}

    def create_many(self, count):
        for number in range(count):
            self.daemon.ask(op="create", model=f"m{number:04}")

    def teach(self, model, truth, rows=2000, spread=1, **options):
        """Feeds rows whose labels are a weighted sum, with the weights in the dict `truth`. Its
        keys are names or indices."""
        random = np.random.default_rng(0)
        x = random.normal(size=(rows, len(truth))) * spread
        y = x @ list(truth.values()) + random.normal(size=rows) / 10
        indptr = list(range(0, x.size + 1, len(truth)))
        self.daemon.ask(op="create", model=model, **options)
        keys = "name" if isinstance(next(iter(truth)), str) else "index"
        matrix = {"indptr": indptr, keys: list(truth) * rows, "value": x.ravel()}
        self.daemon.ask(op="examples", model=model, x=matrix, y=y)

    def teach_classes(self, model, names, rows=600):
        """Feeds a class for each name, which goes with the largest of the features x0, x1..."""
        x = np.random.default_rng(0).normal(size=(rows, len(names)))
        features = [f"x{place}" for place in range(len(names))]
        indptr = list(range(0, x.size + 1, len(names)))
        self.daemon.ask(op="create", model=model, loss="multinomial")
        matrix = dict(indptr=indptr, name=features * rows, value=x.ravel())
        labels = x.argmax(axis=1).astype(float)
        self.daemon.ask(op="examples", model=model, x=matrix, y=labels, classes=names)
