"""Published estimates, in a `for` or an `async for` loop."""

import math
import os
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import zmq

from ._channel import (
    DEFAULT_TIMEOUT, Address, Channel, Deadline, Path, address_of, default_endpoint,
)
from ._errors import invalid
from ._estimate import Estimate, estimate_from
from ._wire import Fields, unpack

# The most messages taken in at once, so that a fast publisher cannot keep the loop from its body.
BACKLOG_MESSAGES = 10_000


class _Listener:
    """One loop's socket. The two kinds of loop differ only in how they wait on it."""

    def __init__(self, subscription: "Subscription") -> None:
        self._subscription = subscription
        self.channel = Channel(zmq.SUB, subscription._address)
        self.channel.socket.subscribe(f"{subscription._model}/" if subscription._model else "")
        self.ended = False
        self._hears_many = len(subscription._address.each()) > 1
        self._term = 0
        self._newest: dict[str, tuple[int, float]] = {}
        self._restart_clock()

    def _restart_clock(self) -> None:
        self.deadline = Deadline(self._subscription._timeout, self._subscription._address)

    def _is_news(self, fields: Fields) -> bool:
        """Whether it is at least as new as all that came before it, from any of the daemons."""
        term, model = fields.get("term", 0), fields["model"]
        moment = fields["version"], fields.get("position", 0)
        if term < self._term or moment < self._newest.get(model, moment):
            return False
        self._term = term
        self._newest[model] = (moment[0], math.inf) if fields.get("dropped") else moment
        return True

    def take(self) -> Iterator[Estimate]:
        """The newest waiting estimate of each model."""
        socket = self.channel.socket
        newest: dict[tuple[str, bool], Fields] = {}
        self.deadline.breaks += self.channel.broke()
        for _ in range(BACKLOG_MESSAGES):
            if self.ended or not socket.poll(0):
                break
            fields = unpack(socket.recv_multipart()[-1])
            if self._hears_many and not self._is_news(fields):
                continue
            dropped = fields.get("dropped", False)
            # Popping first keeps a drop and a new model of the same name in their order.
            newest.pop((fields["model"], dropped), None)
            newest[fields["model"], dropped] = fields
            self.ended = dropped and self._subscription._model is not None
        if not newest:
            return self.deadline.check()
        yield from map(estimate_from, newest.values())
        self._restart_clock()


@dataclass(frozen=True)
class Subscription:
    """What `subscribe` returns. Each loop over it connects anew, and disconnects when it ends."""

    _model: str | None
    _address: Address
    _timeout: float | None

    def __iter__(self) -> Iterator[Estimate]:
        listener = _Listener(self)
        try:
            while not listener.ended:
                listener.channel.poller.poll(listener.deadline.milliseconds_left())
                yield from listener.take()
        finally:
            listener.channel.close()

    async def __aiter__(self) -> AsyncIterator[Estimate]:
        listener = _Listener(self)
        try:
            while not listener.ended:
                await listener.channel.poll_async(listener.deadline.milliseconds_left())
                for estimate in listener.take():
                    yield estimate
        finally:
            listener.channel.close()


def subscribe(
    model: str | None = None,
    endpoint: str | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
    key: Path | None = None,
    server_key: Path | None = None,
) -> Subscription:
    """The estimates of one model, until it is dropped, or of all models.

    The current estimate comes first. A loop that falls behind skips to the newest. With a list
    of endpoints, "A,B", it hears them all, and skips what is older than an estimate it has had.
    """
    if not isinstance(model, str | None):
        raise invalid(f"expected a model's name, not {model!r}")
    endpoint = endpoint or os.environ.get("SAEW_PUBLISH") or default_endpoint("estimates")
    return Subscription(model, address_of(endpoint, key, server_key), timeout)
