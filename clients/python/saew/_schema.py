"""A model's schema as the daemon keeps it, to which a producer adds what its tables show."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from ._link import Link
from ._native import Table
from ._records import Reading
from ._tables import frame_table, is_frame

Result = TypeVar("Result")


def may_have_columns(x: Any) -> bool:
    if isinstance(x, Table):
        return True
    if isinstance(x, Sequence) and x:
        x = x[0]
    return is_frame(x) or (isinstance(x, Mapping) and isinstance(next(iter(x), None), str))


class SharedSchema:
    def __init__(self, link: Link, model: str) -> None:
        self._link, self._model = link, model
        self._text: str | None = None
        self._features = cache(self._ask_features)

    def reading(self, x: Any, purpose: str) -> Reading:
        """Asks the daemon once, and only for a table that has a use for the answer."""
        if not may_have_columns(x):
            return Reading()
        if self._text is None:
            self._text = self._ask("schema")["schema"]
        return Reading(json.loads(self._text or "{}"), self._features, purpose)

    def train(self, x: Any, read: Callable[[Any, Reading], Result]) -> Result:
        """Reads x, and gives the daemon what that has added to the schema. If another producer has
        changed the schema meanwhile, x is read again."""
        # A stream of Arrow batches can be taken only once.
        table = frame_table(x) if is_frame(x) else x
        while True:
            reading = self.reading(x, "train")
            result = read(table, reading)
            if reading.purpose != "train" or reading.schema == json.loads(self._text or "{}"):
                return result
            text = json.dumps(reading.schema, ensure_ascii=False, separators=(",", ":"))
            self._text = self._ask("set_schema", schema=text, replaces=self._text)["schema"]
            if self._text == text:
                return result

    def _ask_features(self) -> list[str]:
        return list(self._ask("estimate", packed=True).get("name", []))

    def _ask(self, op: str, **fields: Any) -> Any:
        return self._link.call({"op": op, "model": self._model, **fields})
