"""Pipelined requests that are sent again when their connection breaks.

Requests are repeated only on a new socket, and all of them, in order. So no reply to an earlier
copy can arrive, and a daemon that is merely slow never gets a second copy.

With a list of endpoints, each new connection is to the next. A daemon is also passed over if it is
a standby, cannot have its standbys confirm, or has an earlier term than one that has answered. Once
all have been tried, a standby's answer to a read will do.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import zmq

from ._channel import Address, Channel, Deadline
from ._errors import Error, Timeout
from ._wire import Fields, pack, unpack

# The daemon allows 1,000 unanswered requests. The bytes are kept until answered, and bound what
# the daemon has to queue.
WINDOW_REQUESTS = 256
WINDOW_BYTES = 8 << 20

# No daemon's message limit is lower.
SMALL_MESSAGE_BYTES = 1024

# Ids from here on take the same room, so that the same rows are always split in the same places.
FIRST_ID = 1 << 32

# Keeps a peer that accepts connections and hangs up from being dialled in a tight loop.
RECONNECT_PAUSE_SECONDS = 0.05

# After this share of the time-out, a ping asks whether the daemon is at work on the requests.
PING_SHARE = 0.25
PING = pack({"op": "ping", "id": "ping"})

# With a list, a daemon gets this long to connect, and as long to answer before a ping and after it.
# The latter double each time that they run out, so a slow request ends in the end.
HOP_SECONDS = 1.0


class Oversized(Error):
    """A request above the message limit, which was not sent."""


def send_in_pieces(spans: Iterable[tuple[int, int]], send: Callable[[int, int], object]) -> None:
    """Sends each range of rows, halving those that turn out to be above the message limit."""
    for start, stop in spans:
        try:
            send(start, stop)
        except Oversized as error:
            if stop - start == 1:
                raise Error(error.code, f"row {start}: {error.message}") from None
            middle = (start + stop) // 2
            send_in_pieces([(start, middle), (middle, stop)], send)


@dataclass
class Request:
    id: int
    message: bytes
    reply: Fields | None = None
    repeated: bool = False


class Link:
    def __init__(self, address: Address, timeout: float | None) -> None:
        self.address = address
        self.timeout = timeout
        self._max_message: int | None = None
        self._channel: Channel | None = None
        self._waiting: dict[int, Request] = {}
        self._waiting_bytes = 0
        self._last_id = FIRST_ID
        self._daemons = deque(address.each())
        self._term = 0
        self._passed = 0
        self._needs_primary = False
        self._ping_after = HOP_SECONDS

    def send(self, fields: Fields) -> Request:
        """Sends a request, first waiting for room in the window. If it raises, nothing was sent."""
        self._last_id += 1
        # A producer that went on from where a standby has it would send some rows twice.
        self._needs_primary |= "producer" in fields
        request = Request(self._last_id, pack({**fields, "id": self._last_id}))
        size = len(request.message)
        if size > SMALL_MESSAGE_BYTES:
            self._check_size(size, fields)
        while len(self._waiting) >= WINDOW_REQUESTS or self._waiting_bytes >= WINDOW_BYTES:
            self._receive()
        if not self._waiting and self._channel and self._channel.broke():
            self.disconnect()
        self._connected().socket.send(request.message, copy=False)
        self._waiting[request.id] = request
        self._waiting_bytes += size
        return request

    def wait(self, request: Request) -> Fields:
        """The request's reply. After a time-out the request can be waited for again."""
        while request.reply is None:
            if request.id not in self._waiting:
                raise Error("closed", "the client was closed before the reply came")
            self._receive()
        if not request.reply["ok"]:
            raise Error(request.reply["error"], request.reply["message"])
        return request.reply

    def call(self, fields: Fields) -> Fields:
        request = self.send(fields)
        try:
            return self.wait(request)
        except Error as error:
            if request.repeated and (fields["op"], error.code) == ("drop", "no_model"):
                return {"ok": True}  # The first copy dropped it.
            raise
        finally:
            self.abandon(request)

    def abandon(self, request: Request) -> None:
        """Stops repeating the request, and ignores its reply."""
        if self._waiting.pop(request.id, None):
            self._waiting_bytes -= len(request.message)

    def disconnect(self) -> None:
        if self._channel:
            self._channel.close()
            self._channel = self._max_message = None

    def close(self) -> None:
        self.disconnect()
        self._waiting.clear()
        self._waiting_bytes = 0

    def _check_size(self, size: int, fields: Fields) -> None:
        """The daemon can answer an oversized message only by hanging up, so ask for its limit."""
        if self._max_message is None and fields["op"] != "status":
            about = {} if fields["op"] in ("create", "load") else {"model": fields.get("model")}
            self._max_message = self.call({"op": "status", **about})["max_message"]
        if self._max_message and size > self._max_message:
            raise Oversized(
                "limit",
                f"a message of {size} bytes is above the daemon's max-message, {self._max_message}",
            )

    def _connected(self) -> Channel:
        if self._channel is None:
            self._channel = Channel(zmq.DEALER, self._daemons[0], len(self._daemons) > 1)
            for request in self._waiting.values():
                request.repeated = True
                self._channel.socket.send(request.message, copy=False)
        return self._channel

    def _receive(self) -> None:
        """Takes in one reply."""
        try:
            reply = self._next_answer()
        except BaseException:
            # What is queued must not reach a daemon that starts later, and an interrupt may have
            # swallowed a reply. Requests that are still wanted go out again on the next socket.
            self.disconnect()
            raise
        oldest = next(iter(self._waiting.values()))
        # The daemon cannot echo the id of a request that it could not parse, but keeps the order.
        answered = reply.get("id", oldest.id)
        if answered == oldest.id:
            oldest.reply = reply
            self.abandon(oldest)
        elif answered in self._waiting:
            # ZeroMQ reconnected by itself, and this request overtook some that were lost.
            self.disconnect()

    def _pass_over(self) -> None:
        self.disconnect()
        self._daemons.rotate(-1)
        self._passed += 1
        if self._passed % len(self._daemons) == 0:
            time.sleep(RECONNECT_PAUSE_SECONDS)

    def _why_put_off(self, reply: Fields) -> str | None:
        """Why the reply is no answer, if another daemon or a later try may give one."""
        term, code, count = reply.get("term", 0), reply.get("error"), len(self._daemons)
        if term < self._term:
            return f"its term is {term}, and this client has seen term {self._term}"
        self._term = term
        if code == "unconfirmed" or code == "standby" and count > 1:
            return str(reply["message"])
        if not reply.get("standby"):
            self._passed = 0
        elif count > 1 and (self._passed < count or self._needs_primary):
            return "it is a standby"
        return None

    def _next_answer(self) -> Fields:
        end = time.monotonic() + (math.inf if self.timeout is None else self.timeout)
        while why := self._why_put_off(reply := self._next_reply()):
            refuser = self._daemons[0].endpoint
            self._pass_over()
            if time.monotonic() > end:
                waited = f"no primary took the request in {self.timeout:g} s"
                raise Timeout("timeout", f"{waited}; {refuser}: {why}")
        self._ping_after = HOP_SECONDS
        return reply

    def _next_reply(self) -> Fields:
        deadline = Deadline(self.timeout, self.address)
        while (reply := unpack(self._next_message(deadline))).get("id") == "ping":
            if reply.get("working"):
                deadline = Deadline(self.timeout, self.address)
        return reply

    def _next_message(self, deadline: Deadline) -> bytes:
        with suppress(zmq.Again):
            return self._connected().socket.recv(zmq.DONTWAIT)
        if len(self._daemons) > 1:
            return self._message_from_any(deadline)
        while True:
            channel, left = self._connected(), deadline.milliseconds_left()
            if self.timeout is not None and left:
                left = min(left, math.ceil(1000 * PING_SHARE * self.timeout))
            ready = dict(channel.poller.poll(left))
            if channel.socket in ready:
                return channel.socket.recv()
            if channel.broke():
                deadline.breaks += 1
                self.disconnect()
                time.sleep(RECONNECT_PAUSE_SECONDS)
            else:
                channel.socket.send(PING)
            deadline.check()

    def _message_from_any(self, deadline: Deadline) -> bytes:
        """Goes round the endpoints until one speaks."""
        pinged = False
        while True:
            channel = self._connected()
            seconds = self._ping_after if channel.greeted else HOP_SECONDS
            seconds = min(seconds, PING_SHARE * (self.timeout or math.inf))
            ready = dict(channel.poller.poll(math.ceil(1000 * seconds)))
            if channel.socket in ready:
                return channel.socket.recv()
            broke = channel.broke()
            if not ready and channel.greeted and not pinged:
                channel.socket.send(PING)
                pinged = True
            elif broke or not ready:
                self._ping_after *= 2 if pinged and not broke else 1
                self._pass_over()
                pinged = False
            deadline.check()
