"""Lets the tasks of a run send gradients as the model grows old enough for them.

With k tasks at work, a gradient is about k batches old when it arrives, which a young learner
cannot bear. So a task waits while its model has too few rows for one more. The tasks share nothing
but the daemon, so they count there how many have entered and left, as the `seq` of two producers.
"""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from ._ahead import ROWS_BEFORE_A_ROW
from ._client import Model
from ._places import move, place

LONGEST_PAUSE_SECONDS = 0.2

# If nothing moves for this long, a task that is inside is taken to have died.
STALL_SECONDS = 3.0


class Gate:
    def __init__(self, model: Model, batch_size: int) -> None:
        self._model, self._rows_a_task = model, ROWS_BEFORE_A_ROW * batch_size
        name = uuid.uuid4().hex
        self.producers = self._entered, self._left = f"{name}/entered", f"{name}/left"

    @contextmanager
    def passed(self) -> Iterator[None]:
        self._enter()
        try:
            yield
        finally:
            has_left = False
            while not has_left:
                left = place(self._model, self._left)
                has_left = move(self._model, self._left, left, left + 1)

    def _enter(self) -> None:
        seen, since = None, 0.0
        while True:
            status = self._model._request("status", producer=self._entered)
            step, entered = status["step"], status["last_seq"]
            left = place(self._model, self._left)
            if seen != (step, entered, left):
                seen, since = (step, entered, left), time.monotonic()
            if entered - left < max(step // self._rows_a_task, 1):
                if move(self._model, self._entered, entered, entered + 1):
                    return
            elif time.monotonic() - since > STALL_SECONDS:
                move(self._model, self._left, left, left + 1)
            else:
                time.sleep(random.SystemRandom().uniform(0, LONGEST_PAUSE_SECONDS))
