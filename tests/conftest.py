"""Fixtures for the end-to-end tests: the real saewd, on loopback ports of its own."""

import contextlib
import random
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import msgpack
import pytest
import zmq

# No wait should come near this, even on a busy machine under the sanitizers.
PATIENCE = 60
# Below the ports that the kernel hands out, which could take a daemon's while it restarts.
PORTS = range(20000, 32000)
EXT_TYPES = {"<u4": 1, "<f4": 2, "<f8": 3, "<u8": 4}


def pack(request):
    """NumPy arrays go as packed arrays."""
    return msgpack.packb(
        request, default=lambda array: msgpack.ExtType(EXT_TYPES[array.dtype.str], array.tobytes())
    )


class Refused(Exception):
    def __init__(self, reply):
        super().__init__(f"{reply['error']}: {reply['message']}")
        self.code, self.message, self.reply = reply["error"], reply["message"], reply


class Link(zmq.Socket):
    """A ZeroMQ socket that also speaks the protocol."""

    def post(self, **request):
        self.send(pack(request))

    def reply(self):
        """The next reply or, for a subscriber, the next estimate."""
        return msgpack.unpackb(self.recv_multipart()[-1])

    def request(self, **request):
        self.post(**request)
        return self.reply()

    def ask(self, **request):
        reply = self.request(**request)
        if not reply["ok"]:
            raise Refused(reply)
        return reply


class Daemon:
    """`options` are set on every socket that connects, and `popen` goes to subprocess.Popen."""

    Refused = Refused

    def __init__(self, listen, publish, flags, options=None, **popen):
        self.listen, self.publish = listen, publish
        self.flags = [str(flag) for flag in flags]
        self.options = options or {}
        self.popen = popen
        self.wrapper = []  # a command that ends by executing its arguments
        self.program = "saewd"
        self.process = None
        self.link = None
        self.log = []
        self._logged = threading.Condition()
        self._links = []

    @property
    def command(self):
        flags = self.flags if "--state-dir" in self.flags else ["--in-memory", *self.flags]
        return [self.program, "--listen", self.listen, "--publish", self.publish, *flags]

    def start(self):
        """Returns once the daemon is ready. `log` starts afresh."""
        self.log, self._seen, self._ended = [], 0, False
        self.process = subprocess.Popen(
            self.wrapper + self.command,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            **self.popen,
        )
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()
        self.wait_log("ready: ")
        self._seen = 0
        self.link = self.connect()
        return self

    def _read_log(self):
        with self.process.stderr as lines:
            for line in lines:
                with self._logged:
                    self.log.append(line.decode(errors="replace").rstrip("\n"))
                    self._logged.notify_all()
        with self._logged:
            self._ended = True
            self._logged.notify_all()

    def wait_log(self, text):
        """Returns the first line with `text` after the one that the last call returned."""

        def find():
            return next((n for n in range(self._seen, len(self.log)) if text in self.log[n]), None)

        with self._logged:
            self._logged.wait_for(lambda: find() is not None or self._ended, PATIENCE)
            found = find()
        assert found is not None, f"saewd did not log {text!r}:\n" + "\n".join(self.log)
        self._seen = found + 1
        return self.log[found]

    def _end(self, number):
        self.process.send_signal(number)
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join(PATIENCE)
        if self.link is not None:
            self.link.close()
        return self.process.returncode

    def stop(self):
        """Stops the daemon cleanly, and fails if it had crashed or leaked."""
        assert self._end(signal.SIGTERM) == 0, "\n".join(self.log)

    def kill(self):
        assert self._end(signal.SIGKILL) == -signal.SIGKILL, "\n".join(self.log)

    def close(self):
        for link in self._links:
            link.close()
        if self.process and self.process.returncode is None:
            self.stop()

    def connect(self, kind=zmq.DEALER, endpoint=None, **options):
        link = Link(zmq.Context.instance(), kind)
        self._links.append(link)
        defaults = dict(linger=0, rcvtimeo=PATIENCE * 1000, sndtimeo=PATIENCE * 1000)
        for name, value in {**defaults, "reconnect_ivl": 10, **self.options, **options}.items():
            setattr(link, name, value)
        link.connect(endpoint or self.listen)
        return link

    def subscribe(self, topic="", **options):
        """`topic` is as on the wire: "m/" for the model m."""
        link = self.connect(zmq.SUB, self.publish, **options)
        link.subscribe(topic)
        return link

    def request(self, **request):
        return self.link.request(**request)

    def ask(self, **request):
        return self.link.ask(**request)


def claim_port():
    """A free port, and an abstract socket that keeps other test processes off it."""
    while True:
        port = random.SystemRandom().choice(PORTS)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0saewd-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
            return port, claim
        except OSError:
            claim.close()


@pytest.fixture
def free_port():
    """A function that gives a loopback port for this test alone."""
    claims = []

    def take():
        port, claim = claim_port()
        claims.append(claim)
        return port

    yield take
    for claim in claims:
        claim.close()


@pytest.fixture
def home(monkeypatch):
    """A folder that the default state and sockets go under. Its path is short, for the sockets."""
    with tempfile.TemporaryDirectory(prefix="saew-", dir="/tmp") as folder:
        for name in "SAEW_DAEMON SAEW_PUBLISH STATE_DIRECTORY RUNTIME_DIRECTORY".split():
            monkeypatch.delenv(name, raising=False)
        for name, below in dict(STATE_HOME="state", CACHE_HOME="cache", RUNTIME_DIR="run").items():
            monkeypatch.setenv(f"XDG_{name}", f"{folder}/{below}")
        # Clients then wait for this daemon, unless the system's is up.
        Path(folder, "run/saewd").mkdir(0o700, parents=True)
        yield Path(folder)


@pytest.fixture
def new_daemon(free_port):
    """A function from flags to a Daemon that is not started yet."""
    daemons = []

    def make(*flags, listen=None, publish=None, **more):
        listen = listen or f"tcp://127.0.0.1:{free_port()}"
        publish = publish or f"tcp://127.0.0.1:{free_port()}"
        daemons.append(Daemon(listen, publish, flags, **more))
        return daemons[-1]

    yield make
    with contextlib.ExitStack() as stack:
        for made in daemons:
            stack.callback(made.close)


@pytest.fixture
def start_daemon(new_daemon):
    """A function from flags to a running Daemon, which must stop cleanly after the test."""
    return lambda *flags, **more: new_daemon(*flags, **more).start()


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()
