"""A daemon to measure, and messages for it."""

import socket
import subprocess
import tempfile
from contextlib import contextmanager

import msgpack
import native
import numpy as np
import zmq


def pack(**request):
    def packed(array):
        if array.dtype.kind == "f":
            return msgpack.ExtType(2, array.astype("<f4").tobytes())
        return msgpack.ExtType(1, array.astype("<u4").tobytes())

    return msgpack.packb(request, default=packed)


def pack_rows(rows, names=None, model="m"):
    indptr = np.arange(0, rows.x.size + 1, rows.x.shape[1])
    at = dict(index=rows.index) if names is None else dict(name=names[rows.index.ravel()].tolist())
    x = dict(indptr=indptr, value=rows.x, **at)
    return pack(op="examples", model=model, x=x, y=rows.y)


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
        flags += ("--state-dir", f"{folder}/state") if journal else ("--in-memory",)
        flags += (f"--fsync={'yes' if journal == 'fsync' else 'no'}",)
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
