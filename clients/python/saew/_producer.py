"""A numbered stream of messages to one model, each of which counts once."""

import uuid
import warnings
from collections import deque
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import Any

from . import _outgoing
from ._errors import Error, Timeout
from ._link import Link, Request, send_in_pieces
from ._outgoing import Outgoing
from ._schema import SharedSchema
from ._values import vector
from ._wire import Fields


def _closed() -> Error:
    return Error("closed", "the producer is closed")


class Producer:
    """Sends without waiting for replies. Get one from `Model.producer`, in a `with` block.

    A refusal is raised by a later call, and ends the stream: the first `acknowledged` examples
    were learned, and none after them. After a `Timeout`, `flush` can be called again.
    """

    def __init__(self, link: Link, model: str, name: str | None) -> None:
        self.name = uuid.uuid4().hex if name is None else name
        self.acknowledged = 0
        self._link = link
        self._model = model
        self._schema = SharedSchema(link, model)
        self._anonymous = name is None
        self._repeated = False
        self._seq = 0
        self._last_seq = 0
        self._loss_name: str | None = None
        self._sent: deque[tuple[Request, int]] = deque()
        self._ended: Error | None = None

    def gradient(
        self,
        gradient: Any,
        version: int,
        *,
        count: int = 1,
        intercept: float | None = None,
        loss_sum: float | None = None,
    ) -> None:
        """Sends the sum of `count` examples' gradients, taken at the point of `version`."""
        extras = {"intercept": intercept, "loss_sum": loss_sum}
        fields = {name: float(value) for name, value in extras.items() if value is not None}
        self._send_gradient(fields | vector(gradient, "gradient"), version, count)

    def examples(
        self, x: Any, y: Any, weight: Any = None, *, offset: Any = None, count: Any = None
    ) -> None:
        """Checks all the rows, then sends them in as many messages as they need.

        `offset` is added to each row's margin, and each row stands for `count` rows.
        """
        self._raise_if_ended()
        extras = dict(weight=weight, offset=offset, count=count)
        read = partial(_outgoing.examples, y=y, extras=extras, loss=self._loss)
        self._send_all(self._schema.train(x, read))

    def observe(
        self,
        x: Any,
        row_id: Any,
        *,
        time: Any = None,
        weight: Any = None,
        offset: Any = None,
        count: Any = None,
    ) -> None:
        """`Model.observe`, with no predictions."""
        self._raise_if_ended()
        extras = dict(weight=weight, offset=offset, count=count)
        read = partial(_outgoing.observed, row_id=row_id, time=time, extras=extras)
        self._send_all(self._schema.train(x, read))

    def label(self, row_id: Any, y: Any, *, time: Any = None) -> None:
        """`Model.label`, with no count. Each label counts in `acknowledged`."""
        self._raise_if_ended()
        self._send_all(_outgoing.labels(row_id, y, time, self._loss))

    def flush(self) -> None:
        """Waits until all that was sent is acknowledged."""
        self._raise_if_ended()
        while self._sent:
            self._settle_oldest()

    def close(self) -> None:
        """Flushes, and ends the stream."""
        if not self._ended:
            self.flush()
            self._finish(_closed())

    def __enter__(self) -> "Producer":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            # The caller's own failure does not take back what the caller sent before it.
            if error is None or (isinstance(error, Exception) and not isinstance(error, Timeout)):
                self.close()
        except Error as failure:
            error = failure
            raise
        finally:
            self._end(_closed())
            if isinstance(error, Error):
                error.acknowledged = self.acknowledged

    def _loss(self) -> str:
        if self._loss_name is None:
            self._loss_name = self._link.call({"op": "status", "model": self._model})["loss"]
        return str(self._loss_name)

    def _send_all(self, outgoing: Outgoing) -> None:
        def send(start: int, stop: int) -> None:
            self._send(outgoing.message(start, stop), stop - start)

        send_in_pieces(outgoing.rows.spans(), send)

    def _send_gradient(self, fields: Fields, version: int, count: int) -> Request:
        return self._send({"op": "gradient", "version": version, "count": count, **fields}, count)

    def _send(self, fields: Fields, count: int) -> Request:
        self._raise_if_ended()
        while self._sent and self._sent[0][0].reply is not None:
            self._settle_oldest()
        fields.update(model=self._model, producer=self.name, seq=self._seq + 1)
        request = self._link.send(fields)
        self._seq += 1
        self._sent.append((request, count))
        return request

    def _ask_point(self, at: Fields) -> Request:
        return self._link.send({"op": "point", "model": self._model, "packed": True, **at})

    def _reply(self, request: Request) -> Fields:
        """The reply to any request on the link, once this stream's earlier ones are settled."""
        while self._sent and self._sent[0][0].id <= request.id:
            self._settle_oldest()
        return self._link.wait(request)

    def _skip(self, count: int) -> bool:
        """Passes over the next message if an earlier run under this name delivered it."""
        if self._seq >= self._last_seq:
            return False
        self._seq += 1
        self.acknowledged += count
        return True

    def _settle_oldest(self) -> None:
        request, count = self._sent[0]
        try:
            reply = self._link.wait(request)
        except Error as error:
            error.acknowledged = self.acknowledged
            if request.reply is not None:
                # The refusal left a gap in the numbers, so the daemon refuses all that followed.
                self._finish(error)
            raise
        self._sent.popleft()
        self.acknowledged += count
        self._last_seq = reply["last_seq"]
        self._repeated |= request.repeated
        if reply.get("replaced") and not reply.get("duplicate"):
            warnings.warn(f"model {self._model!r} was replaced, and lacks some earlier examples")

    def _finish(self, cause: Error) -> None:
        # The first copy of a repeated message may still be on its way, and would count again once
        # the producer is forgotten. The daemon forgets idle producers by itself in the end.
        repeated = self._repeated or any(request.repeated for request, _ in self._sent)
        self._end(cause)
        if self._anonymous and self._last_seq and not repeated:
            with suppress(Error):
                self._link.call({"op": "forget", "model": self._model, "producer": self.name})

    def _end(self, cause: Error) -> None:
        self._ended = self._ended or cause
        while self._sent:
            self._link.abandon(self._sent.pop()[0])

    def _raise_if_ended(self) -> None:
        if self._ended:
            raise self._ended
