"""How far `learn` reads ahead, and which batches share a point and a message."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ._errors import invalid
from ._producer import Producer
from ._wire import Fields

# One row may be in flight for every so many that came before it. The learner needs some hundreds of
# gradients, whatever their size, and moves its point about as often.
ROWS_BEFORE_A_ROW = 256
GROUP_ROWS = 512

# A coordinate takes at most 24 bytes of a message, so groups stay well within the daemon's limit.
GROUP_COORDINATES = 1 << 15
LIMIT_BYTES_A_COORDINATE = 128

# The daemon learns one group while the user's function gets the next.
GROUPS_IN_FLIGHT = 2

# What was read ahead is not learned while the source waits. So after a wait this long, the count of
# rows starts again.
PAUSE_SECONDS = 0.25


@dataclass
class Work:
    """A batch as the user's function gets it, and the coordinates of its point and gradient."""

    batch: Any
    count: int
    at: Fields
    intercept: bool
    copied: bool  # Otherwise the source may change it when it makes the next.

    def __post_init__(self) -> None:
        self.width = len(self.at["index" if "index" in self.at else "name"])


Group = list[Work]


def coordinates_of(group: Group) -> Fields:
    """Those of each batch in turn. The daemon adds up the repeats in a gradient."""
    if "name" in group[0].at:
        return dict(group[0].at)
    return {"index": np.concatenate([work.at["index"] for work in group])}


class Groups:
    """With a number for `in_flight`, each batch is a group, and that many are in flight."""

    def __init__(self, producer: Producer, upcoming: Iterator[Work], in_flight: int | None) -> None:
        if in_flight is not None and in_flight < 1:
            raise invalid(f"in_flight is {in_flight}; it must be at least 1")
        self._producer, self._upcoming, self._in_flight = producer, upcoming, in_flight
        self._rows = 0  # of copied batches, since the source last paused
        self._last_count = 1
        self._left_over: Work | None = None
        self._failure: Exception | None = None

    def take(self, in_flight: int) -> Group:
        """The next group. It is empty at the end, or if enough are in flight."""
        is_long = self._rows // ROWS_BEFORE_A_ROW >= self._last_count
        if in_flight >= (self._in_flight or (GROUPS_IN_FLIGHT if is_long else 1)):
            return []
        group: Group = []
        rows = coordinates = 0
        while work := self._next():
            rows, coordinates = rows + work.count, coordinates + work.width
            if group and (coordinates > self._most_coordinates or "index" not in work.at):
                self._left_over = work
                break
            group.append(work)
            if rows + work.count > self._most_rows() or "index" not in work.at:
                break
        return group

    def _most_rows(self) -> int:
        # A named stream that is run again is matched to the earlier run message by message.
        if self._in_flight or not self._producer._anonymous:
            return 0
        return min(self._rows // ROWS_BEFORE_A_ROW // GROUPS_IN_FLIGHT, GROUP_ROWS)

    @cached_property
    def _most_coordinates(self) -> int:
        status = self._producer._link.call({"op": "status", "model": self._producer._model})
        return min(GROUP_COORDINATES, int(status["max_message"]) // LIMIT_BYTES_A_COORDINATE)

    def raise_failure(self) -> None:
        """A source's failure is kept until the batches before it are sent."""
        if self._failure:
            raise self._failure

    def _next(self) -> Work | None:
        work, self._left_over = self._left_over, None
        if work or self._failure:
            return work
        began = time.monotonic()
        try:
            work = next(self._upcoming, None)
        except Exception as failure:
            self._failure = failure
        if work:
            goes_on = work.copied and time.monotonic() - began < PAUSE_SECONDS
            self._rows = self._rows + work.count if goes_on else 0
            self._last_count = work.count
        return work
