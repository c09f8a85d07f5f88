"""A socket to the daemon, with its keys, and what can be told of its connection."""

import asyncio
import errno
import math
import os
import re
import time
import uuid
import weakref
from contextlib import ExitStack
from dataclasses import dataclass, replace
from socket import AF_UNIX, socket as Socket

import zmq
import zmq.auth
from zmq.utils.monitor import parse_monitor_message

from ._errors import Error, Timeout, invalid

Path = str | os.PathLike[str]

DEFAULT_TIMEOUT = 30.0
KEY_CHARACTERS = 40
PROBE_SECONDS = 1.0
SYSTEM_FOLDER = "/run/saewd"

# A channel takes three sockets, so ZeroMQ's default of 1,023 would allow only 341.
MOST_SOCKETS = 65535
# A channel's four, and the five of a context's first use.
SPARE_DESCRIPTORS = 9

# TCP probes notice a host that vanished. ZeroMQ's own heartbeats drop queued messages.
KEEPALIVE_SECONDS = 5
KEEPALIVE_PROBES = 3

WATCHED_EVENTS = (
    zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)
HOP_EVENTS = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_CONNECT_RETRIED


@dataclass(frozen=True)
class Address:
    endpoint: str
    key: Path | None
    server_key: Path | None
    private: bool = False

    def each(self) -> "list[Address]":
        """One for each endpoint of a list. A path may hold commas of its own."""
        comma = r" *, *(?=[a-z]*://)" if "ipc://" in self.endpoint else " *, *"
        return [replace(self, endpoint=one) for one in re.split(comma, self.endpoint)]


def address_of(endpoint: str, key: Path | None, server_key: Path | None) -> Address:
    """Keys that are not given come from the environment, as they do for `saew`."""
    key = key or os.environ.get("SAEW_KEY") or None
    server_key = server_key or os.environ.get("SAEW_SERVER_KEY") or None
    if (key is None) != (server_key is None):
        raise invalid("key and server_key must be given together")
    address = Address(endpoint, key, server_key)
    # A misspelt endpoint should show now, and not in a failover.
    for later in address.each()[1:]:
        if not re.match("ipc://.|tcp://.+:.", later.endpoint):
            raise invalid(f"{later.endpoint!r} is not an endpoint like tcp://HOST:PORT")
    return address


def _folder_under(variable: str, below: str = "") -> str | None:
    base = os.environ.get(variable, "")
    return f"{base}{below}/saewd" if base.startswith("/") else None


def default_endpoint(socket: str) -> str:
    """A socket of the user's own daemon, or else of the system's, as the C client finds it."""
    spare = _folder_under("XDG_CACHE_HOME") or _folder_under("HOME", "/.cache")
    folders = list(filter(None, (_folder_under("XDG_RUNTIME_DIR"), spare, SYSTEM_FOLDER)))
    for folder in folders:
        if _probe(f"ipc://{folder}/requests") in (0, errno.EAGAIN):
            return f"ipc://{folder}/{socket}"
    # None is up, so the client waits for the likeliest to come.
    has_only_service = not os.path.exists(folders[0]) and os.path.exists(SYSTEM_FOLDER)
    return f"ipc://{SYSTEM_FOLDER if has_only_service else folders[0]}/{socket}"


def _probe(endpoint: str) -> int:
    """0 if something listens at ipc://PATH, or else the errno that says why not."""
    try:
        with Socket(AF_UNIX) as probe:
            probe.settimeout(PROBE_SECONDS)
            return probe.connect_ex(endpoint.removeprefix("ipc://"))
    except OSError as error:
        return error.errno or errno.ENAMETOOLONG


def is_refused(endpoint: str) -> bool:
    """Whether it is certain that nothing at ipc://PATH lets this user in."""
    return _probe(endpoint) in (errno.ECONNREFUSED, errno.ENOENT, errno.EACCES, errno.ENAMETOOLONG)


def _read_keys(path: Path) -> tuple[bytes, bytes | None]:
    public, secret = zmq.auth.load_certificate(path)
    if len(public) != KEY_CHARACTERS or secret is not None and len(secret) != KEY_CHARACTERS:
        raise invalid(f"{path}: a key must have {KEY_CHARACTERS} characters")
    return public, secret


class _Context(zmq.Context):  # type: ignore[type-arg]
    """The package's own, since a limit can be raised only before a context's first socket."""

    _instance = None

    def __init__(self, io_threads: int = 1) -> None:
        super().__init__(io_threads)
        self.set(zmq.MAX_SOCKETS, MOST_SOCKETS)


def _open(kind: int, events: int) -> "tuple[zmq.Socket[bytes], zmq.Socket[bytes]]":
    """A socket and its monitor."""
    # ZeroMQ would abort, or try for ever, if it ran out of descriptors at a later step.
    with ExitStack() as spare:
        for _ in range(SPARE_DESCRIPTORS):
            spare.enter_context(Socket(AF_UNIX))
    socket = _Context.instance().socket(kind)
    socket.linger = 0
    try:
        # The default address comes from a file descriptor, which a closing socket may still hold.
        return socket, socket.get_monitor_socket(events, f"inproc://{uuid.uuid4()}")
    except zmq.ZMQError:
        socket.close()
        raise


class Channel:
    """It connects to every endpoint of the address. With `is_one_of_many`, it also notes whether
    it has reached a daemon, and takes finding none for a break."""

    def __init__(self, kind: int, address: Address, is_one_of_many: bool = False) -> None:
        self.address = address
        self.greeted = False
        try:
            if address.private and is_refused(address.endpoint):
                raise Error("closed", "saew.local()'s daemon has ended, or is on another machine")
            self.socket, self._monitor = _open(kind, WATCHED_EVENTS | is_one_of_many * HOP_EVENTS)
        except (OSError, zmq.ZMQError) as cause:
            raise Error(
                "limit",
                f"this process cannot open another connection: {cause}. Each takes four "
                "descriptors: share one Client, close others, or raise `ulimit -n`",
            ) from None
        self.close = weakref.finalize(self, _close, self.socket, self._monitor, os.getpid())
        self.poller = zmq.Poller()
        self.poller.register(self.socket, zmq.POLLIN)
        self.poller.register(self._monitor, zmq.POLLIN)
        self._connect()

    def _connect(self) -> None:
        socket, address = self.socket, self.address
        socket.ipv6 = "[" in address.endpoint
        socket.sndhwm = 0
        socket.tcp_keepalive = 1
        socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = KEEPALIVE_SECONDS
        socket.tcp_keepalive_cnt = KEEPALIVE_PROBES
        if address.key is not None and address.server_key is not None:
            public, secret = _read_keys(address.key)
            if secret is None:
                raise invalid(f"{address.key} holds no secret key; key is the client's .key file")
            socket.curve_publickey, socket.curve_secretkey = public, secret
            socket.curve_serverkey = _read_keys(address.server_key)[0]
        try:
            for one in address.each():
                socket.connect(one.endpoint)
        except zmq.ZMQError as cause:
            raise invalid(
                f"{address.endpoint!r} is not an endpoint like tcp://HOST:PORT: {cause}"
            ) from None

    async def poll_async(self, milliseconds: int | None) -> None:
        """Waits for a message or an event, and may return early.

        pyzmq's own asynchronous poller leaves readers behind on sockets that are then closed.
        """
        # The descriptors signal changes only, so what is there already must be looked for first.
        if self.poller.poll(0):
            return await asyncio.sleep(0)
        loop, woken = asyncio.get_running_loop(), asyncio.Event()
        descriptors = [self.socket.fileno(), self._monitor.fileno()]
        timer = None if milliseconds is None else loop.call_later(milliseconds / 1000, woken.set)
        for descriptor in descriptors:
            loop.add_reader(descriptor, woken.set)
        try:
            await woken.wait()
        finally:
            for descriptor in descriptors:
                loop.remove_reader(descriptor)
            if timer:
                timer.cancel()

    def broke(self) -> bool:
        """Whether the connection broke since the last call. Raises if the daemon turned us away."""
        broke = False
        while self._monitor.poll(0):
            event = parse_monitor_message(self._monitor.recv_multipart())["event"]
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self.greeted = True
            elif event in (zmq.EVENT_DISCONNECTED, zmq.EVENT_CONNECT_RETRIED):
                broke = True
            else:
                raise Error("denied", f"{self.address.endpoint} {self._refusal(event)}")
        return broke

    def _refusal(self, event: int) -> str:
        if event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            return "does not list this client's key"
        if self.address.key is None:
            return "refused the handshake: it may need key and server_key"
        return "refused the handshake: it may use no keys, or another server key"


def _close(socket: "zmq.Socket[bytes]", monitor: "zmq.Socket[bytes]", owner: int) -> None:
    if os.getpid() != owner:
        return
    # A monitor with no reader would block ZeroMQ's I/O thread at its next event.
    if not socket.closed:
        socket.disable_monitor()
    monitor.close(0)
    socket.close()


class Deadline:
    """The time allowed for the next message, and how often the connection broke meanwhile."""

    def __init__(self, seconds: float | None, address: Address) -> None:
        self._seconds = seconds
        self._address = address
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self.breaks = 0

    def milliseconds_left(self) -> int | None:
        if self._end == math.inf:
            return None
        return max(0, math.ceil(1000 * (self._end - time.monotonic())))

    def check(self) -> None:
        if time.monotonic() < self._end:
            return
        message = f"nothing came from {self._address.endpoint} in {self._seconds:g} s"
        if self.breaks > 1 and len(self._address.each()) == 1:
            message += "; it keeps hanging up: check the endpoint, the keys and the message limit"
        elif _probe(self._address.endpoint) == errno.EACCES:
            message += "; only the daemon's user and group may connect: join that group"
        raise Timeout("timeout", message)
