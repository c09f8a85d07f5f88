"""A model's schema as the daemon keeps it, to which a producer adds what its tables show."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from ._frame import Reading
from ._link import Link
from ._values import is_pandas


def may_have_columns(x: Any) -> bool:
    if isinstance(x, Sequence) and x:
        x = x[0]
    return is_pandas(x, "DataFrame") or (
        isinstance(x, Mapping) and isinstance(next(iter(x), None), str)
    )


class SharedSchema:
    def __init__(self, link: Link, model: str) -> None:
        self._link, self._model = link, model
        self._text: str | None = None

    def reading(self, x: Any, learning: bool) -> Reading:
        """Asks the daemon once, and only for a table that has a use for the answer."""
        if not may_have_columns(x):
            return Reading()
        if self._text is None:
            self._text = self._ask("schema")["schema"]
        return Reading(json.loads(self._text or "{}"), cache(self._weights), learning)

    def share(self, reading: Reading) -> bool:
        """False if another producer has changed the schema: the table is then to be read again."""
        if not reading.learning or reading.schema == json.loads(self._text or "{}"):
            return True
        text = json.dumps(reading.schema, ensure_ascii=False, separators=(",", ":"))
        self._text = self._ask("set_schema", schema=text, replaces=self._text)["schema"]
        return self._text == text

    def _weights(self) -> list[str]:
        return list(self._ask("estimate", packed=True).get("name", []))

    def _ask(self, op: str, **fields: Any) -> Any:
        return self._link.call({"op": op, "model": self._model, **fields})
