"""Penalties in `learn`. A penalty pulls on every weight at every row, but a batch of sparse rows
has only some of the features. Applied to those alone, it would be too weak on the rare ones."""

import numpy as np

from ._errors import invalid
from ._values import Feature
from ._wire import Array


class Penalty:
    """`l2` is applied lazily: when a feature comes, it pays for all the rows since it last came.

    A penalty inside the user's function is found by giving it, now and then, the weights of
    features that the batch lacks. If their gradient is not 0, it gets all of them from then on.
    """

    def __init__(self) -> None:
        self.l2 = 0.0
        self.rows = self.batches = 0
        self.paid_until: dict[Feature, int] = {}
        self.in_function = False
        self.held: dict[Feature, None] = {}

    def start(self, l2: float) -> None:
        """Begins a call of `learn`. What features owe carries over, as a call may be too short to
        meet a rare one twice. The function may be another, so it is tried anew."""
        if not 0 <= l2 < np.inf:
            raise invalid(f"l2 is {l2}; it must be 0 or more")
        self.l2, self.batches = l2, 0

    def lazy_gradient(self, features: list[Feature], w: Array, count: int) -> Array:
        self.rows += count
        since = np.array([self.paid_until.get(feature, 0) for feature in features])
        self.paid_until.update(dict.fromkeys(features, self.rows))
        return np.asarray(self.l2 * w * (self.rows - since))

    def absent(self, own: Array) -> list[Feature]:
        """The features to give the function beside a sparse batch's `own`. It is tried at batches
        1, 2, 4, 8... with those of the try before, which costs next to nothing."""
        self.batches += 1
        if not self.in_function and self.batches & (self.batches - 1):
            return []
        present = dict.fromkeys(own.tolist())
        absent = [feature for feature in self.held if feature not in present]
        if self.in_function:
            self.held |= present
        else:
            self.held = present
        return absent
