"""How far `learn` reads ahead of the gradients that it has sent."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._errors import invalid
from ._wire import Fields

# One more row may be in flight for every so many that came before it. The learner moves its point
# about that often.
ROWS_BEFORE_A_ROW = 256

# Enough batches for the daemon and the user's function to work side by side.
MOST_IN_FLIGHT = 16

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
    absent: int  # The last so many coordinates are of features that the batch lacks.
    copied: bool  # Otherwise the source may change it when it makes the next.


class ReadAhead:
    def __init__(self, upcoming: Iterator[Work], in_flight: int | None) -> None:
        if in_flight is not None and in_flight < 1:
            raise invalid(f"in_flight is {in_flight}; it must be at least 1")
        self._upcoming, self._in_flight = upcoming, in_flight
        self._rows = 0  # of copied batches, since the source last paused
        self._allowed = 1
        self._failure: Exception | None = None

    def take(self, in_flight: int) -> Work | None:
        """The next batch, unless there is none or enough are in flight."""
        if self._failure or in_flight >= (self._in_flight or self._allowed):
            return None
        began = time.monotonic()
        try:
            work = next(self._upcoming, None)
        except Exception as failure:
            self._failure = failure
            return None
        if work:
            goes_on = work.copied and time.monotonic() - began < PAUSE_SECONDS
            self._rows = self._rows + work.count if goes_on else 0
            self._allowed = min(1 + self._rows // ROWS_BEFORE_A_ROW // work.count, MOST_IN_FLIGHT)
        return work

    def raise_failure(self) -> None:
        """A source's failure is kept until the batches before it are sent."""
        if self._failure:
            raise self._failure
