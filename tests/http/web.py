"""A daemon that serves HTTP, and models for it to show."""

import contextlib
import http.client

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

    def metrics(self):
        lines = self.get("/metrics").text.splitlines()
        samples = [line.split() for line in lines if not line.startswith("#")]
        assert len(dict(samples)) == len(samples)
        return {name: float(value) for name, value in samples}

    def create_many(self, count):
        for number in range(count):
            self.daemon.ask(op="create", model=f"m{number:04}")

    def teach(self, model, truth, rows=2000):
        """Feeds rows whose labels are a weighted sum, with the weights in the dict `truth`."""
        random = np.random.default_rng(0)
        x = random.normal(size=(rows, len(truth)))
        y = x @ list(truth.values()) + random.normal(size=rows) / 10
        indptr = list(range(0, x.size + 1, len(truth)))
        self.daemon.ask(op="create", model=model)
        matrix = dict(indptr=indptr, name=list(truth) * rows, value=x.ravel())
        self.daemon.ask(op="examples", model=model, x=matrix, y=y)
