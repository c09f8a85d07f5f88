"""What the tests of the command line and of the C client share."""

import fcntl
import json
import os
import pty
import select
import socket
import struct
import subprocess
import termios
import threading
import time
from pathlib import Path

import numpy as np
import pytest

BUILD = Path(os.environ.get("SAEW_BUILD", "."))
PATIENCE = 60

# They would send saew to the developer's own daemon.
for variable in ("SAEW_DAEMON", "SAEW_PUBLISH", "SAEW_KEY", "SAEW_SERVER_KEY"):
    os.environ.pop(variable, None)


def saew(*words, status=0, **how):
    done = subprocess.run(
        ["saew", *map(str, words)], capture_output=True, text=True, timeout=PATIENCE, **how
    )
    assert done.returncode == status, done.stderr
    return done


def saew_json(*words, **how):
    return json.loads(saew(*words, "--json", **how).stdout)


def start(*words, **how):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([*map(str, words)], text=True, **{**pipes, **how})


def at(daemon):
    return "--daemon", daemon.listen, "--timeout", PATIENCE


def data_file(name):
    path = Path(os.environ.get("SAEW_DATA", "")) / name
    if not path.exists():
        pytest.skip(f"{name} is not in $SAEW_DATA")
    return path


def svmlight_lines(rows, seed=0):
    """The label is 1 + 2 x1 - x3, with a little noise."""
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 5))
    y = 1 + 2 * x[:, 0] - x[:, 2] + 0.05 * random.standard_normal(rows)
    return [
        f"{label:.4f} " + " ".join(f"{j + 1}:{v:.4f}" for j, v in enumerate(row)) + "\n"
        for label, row in zip(y, x)
    ]


def write(path, lines):
    path.write_text("".join(lines))
    return path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def step(daemon, model="m"):
    return daemon.request(op="status", model=model).get("step", -1)


class Terminal:
    """Runs saew with its output on a pseudo-terminal."""

    def __init__(self, *words, lines=24, columns=80):
        self.screen, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.process = start("saew", *words, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self.seen = b""

    def expect(self, text):
        while text.encode() not in self.seen:
            assert select.select([self.screen], [], [], PATIENCE)[0], self.seen
            self.seen += os.read(self.screen, 65536)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        os.close(self.screen)


class Relay:
    """A TCP relay to the daemon that can lose replies, or requests, and cut its connections."""

    def __init__(self, daemon, last_heard=None):
        """No reply gets through once a request has held the bytes `last_heard`."""
        self.last_heard = last_heard
        self.target = ("127.0.0.1", int(daemon.listen.rsplit(":", 1)[1]))
        self.server = socket.create_server(("127.0.0.1", 0))
        self.listen = f"tcp://127.0.0.1:{self.server.getsockname()[1]}"
        self.sockets, self.deaf = [], set()
        self.requests = b""
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        try:
            while True:
                near = self.server.accept()[0]
                far = socket.create_connection(self.target)
                self.sockets.append((near, far))
                for ends in ((near, far, True), (far, near, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()
        except OSError:
            pass

    def carry(self, source, sink, record):
        try:
            while piece := source.recv(65536):
                if record:
                    self.requests += piece
                    if self.last_heard and self.last_heard in self.requests:
                        self.deaf.add(sink)
                if source not in self.deaf:
                    sink.sendall(piece)
        except OSError:
            pass

    def lose_requests(self):
        """This, like lose_replies, affects the present connections only."""
        self.deaf.update(near for near, _ in self.sockets)

    def lose_replies(self):
        self.deaf.update(far for _, far in self.sockets)

    def cut(self):
        pairs, self.sockets = self.sockets, []
        for end in (end for pair in pairs for end in pair):
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()
        self.cut()
