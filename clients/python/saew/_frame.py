"""Frames and records, read by a model's schema. docs/files.md gives its fields."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._cells import Cells, as_text
from ._columns import CALENDAR_PARTS, Speller, features, numbers
from ._errors import Error, invalid
from ._infer import infer_column
from ._parts import Part, cross, join
from ._values import real_list
from ._wire import Array, Fields
from ._words import folded


def _source(parts: dict[str, Part], name: str, rows: int) -> Part:
    """A column's features, or else those of the columns inside the object or namespace."""
    prefixes = (name + ".", name + "^")
    inside = [name] if name in parts else [key for key in parts if key.startswith(prefixes)]
    return join([parts[key] for key in inside], rows).without_zeros()


class Reading:
    """How one table is read. When `learning`, what it shows is added to `schema`.

    `weights` gives the names of the model's weights, and is only called if they are needed.
    The rows' weights and counts are read when `learning` or `scoring`.
    """

    def __init__(
        self,
        schema: Fields | None = None,
        weights: Callable[[], Iterable[Any]] = list,
        learning: bool = False,
        scoring: bool = False,
    ) -> None:
        self.schema = schema or {}
        self.weights = weights
        self.learning = learning
        self.scoring = scoring

    def takes_records(self, dicts: Sequence[Mapping[Any, Any]]) -> bool:
        """Dicts are records if the model has columns, unless some key is a feature made of one."""
        names = {column["name"] for column in self.schema.get("columns", [])}
        keys = {key for row in dicts for key in row} - names
        made = tuple(name + sign for name in names for sign in ("=", ":", "*", *CALENDAR_PARTS))
        return bool(names) and all(type(key) is str and not key.startswith(made) for key in keys)

    def settle(self, table: dict[str, Cells], kinds: Mapping[str, str]) -> None:
        """Gives the schema columns if it has none, or checks that they have these kinds."""
        for name in kinds.keys() - table.keys():
            raise invalid(f"x has no column {name!r}")
        if "columns" not in self.schema:
            # A model from before schemas tells by its weights which columns were categories.
            splits = (str(name).partition("=") for name in self.weights())
            known = {name for name, _, value in splits if value not in ("", "?")}
            kinds = {**dict.fromkeys(known, "category"), **kinds}
            columns = [
                infer_column(name, cells, kinds.get(name), self.learning)
                for name, cells in table.items()
            ]
            self.schema |= {"order": [*table], "header": True}
            self.schema["columns"] = [column | {"required": True} for column in columns]
        settled = {column["name"]: column["type"] for column in self.schema["columns"]}
        for name in kinds.keys() & table.keys():
            if settled.get(name) != kinds[name]:
                raise Error("conflict", f"the model does not read {name!r} as {kinds[name]}")

    def add_crosses(self, pairs: Iterable[Sequence[str]]) -> None:
        names = [column["name"] for column in self.schema["columns"] if column["type"] != "ignored"]
        for pair in pairs:
            if isinstance(pair, str) or len(pair) != 2 or not all(name in names for name in pair):
                raise invalid(f"cross takes pairs of the model's columns, not {pair!r}")
            crosses = self.schema.setdefault("crosses", [])
            if all(set(pair) != set(known) for known in crosses):
                crosses.append(list(pair))

    def features(self, table: dict[str, Cells], rows: int, records: bool) -> Part:
        self.settle(table, {})
        parts = {
            column["name"]: self._column(column, cells)
            for column, cells in self._matched(table, records)
        }
        pairs = self.schema.get("crosses", [])
        sources = {name: _source(parts, name, rows) for name in set().union(*pairs)}
        whole = join([*parts.values(), *(cross(sources[a], sources[b]) for a, b in pairs)], rows)
        names = [name for part in parts.values() for name in part.names]
        if len(set(names)) < len(names):
            ((name, _),) = Counter(names).most_common(1)
            raise invalid(f"two columns give a feature named {name!r}")
        return whole.without_zeros()

    def crossed(self, given: Part) -> Part:
        """Adds the crosses to features that were given by name, unless they hold them already."""
        pairs, rows = self.schema.get("crosses", []), len(given.count)
        signs = ("=", ":", ".") if "columns" in self.schema else ("^",)

        def belongs(name: str, source: str) -> bool:
            if not source:  # Vowpal Wabbit's namespace with no name.
                return "^" not in name
            return name == source or name.startswith(tuple(source + sign for sign in signs))

        halves = [name.split("*", 1) for name in given.names if "*" in name]
        if not pairs or any(belongs(x, a) and belongs(y, b) for x, y in halves for a, b in pairs):
            return given
        sources = {}
        for source in set().union(*pairs):
            inside = np.array([belongs(name, source) for name in given.names])[given.which]
            sources[source] = replace(given, value=given.value * inside).without_zeros()
        return join([given, *(cross(sources[a], sources[b]) for a, b in pairs)], rows)

    def extras(self, table: dict[str, Cells]) -> dict[str, Array]:
        """The rows' weights, counts and offsets, from the columns that the schema names."""
        found = {}
        spellings = {folded(name): name for name in table}
        for role in ("weight", "count", "offset", "exposure"):
            if (name := self.schema.get(role)) is None:
                continue
            cells = table.get(name) or table.get(spellings.get(folded(name), name))
            if role in ("weight", "count") and not (cells and (self.learning or self.scoring)):
                continue
            if cells is None or (cells.count is not None and (cells.count != 1).any()):
                raise invalid(f"each row of x needs {name!r}, the model's {role}")
            found[role] = real_list(numbers(cells, {"name": name}, self.schema), name)
        if (exposure := found.pop("exposure", None)) is not None:
            if (exposure <= 0).any():
                raise invalid(f"the exposure of row {exposure.argmin()} is not above 0")
            found["offset"] = found.get("offset", 0) + np.log(exposure)
        return found

    def labels(self, y: Any) -> Any:
        """The schema's two labels as 0 and 1. Any others stay as they are."""
        sides = {
            folded(self.schema[key]): side
            for side, key in enumerate(("negative", "positive"))
            if key in self.schema
        }
        if not sides:
            return y
        keys = [folded(as_text(label)) for label in np.ravel(y)]
        return [sides[key] for key in keys] if sides.keys() >= set(keys) else y

    def _column(self, column: Fields, cells: Cells) -> Part:
        if column["type"] == "empty":
            found = infer_column(column["name"], cells, None, self.learning)
            if self.learning:
                column.update(found)
            else:
                column = found | {"fill": 0.0}
        elif self.learning and column["type"] in ("number", "date") and "fill" not in column:
            column.update(infer_column(column["name"], cells, column["type"], True))
        part = features(cells, column, self.schema, Speller(column, self.weights, self.learning))
        if cells.count is None:
            return part
        row = np.repeat(np.arange(len(cells.count)), cells.count)
        return replace(part, count=np.bincount(row, part.count, len(cells.count)).astype(np.intp))

    def _matched(self, table: dict[str, Cells], records: bool) -> list[tuple[Fields, Cells]]:
        """The table's features in its own order, each with its entry."""
        columns = self.schema["columns"]
        exact = {column["name"]: column for column in columns}
        others = {folded(name): column for name, column in exact.items() if name not in table}
        found = {name: exact.get(name) or others.pop(folded(name), None) for name in table}
        for column in others.values():
            is_feature = column["type"] not in ("ignored", "empty")
            if is_feature and (column.get("required") or not records):
                raise invalid(f"x has no column {column['name']!r}, which the model was trained on")
        roles = {folded(name) for name in self.schema.values() if isinstance(name, str)}
        matched = []
        for name, cells in table.items():
            column = found[name]
            if column is None and folded(name) not in roles:
                column = self._unknown(name, records)
            if column is None or column["type"] == "ignored":
                continue
            if column.get("required") and cells.count is not None and not cells.count.all():
                raise invalid(
                    f"row {cells.count.argmin()} has no {name!r}, which every row had in training; "
                    "give it, or None if it is not known"
                )
            matched.append((column, cells))
        return matched

    def _unknown(self, name: str, records: bool) -> Fields | None:
        """Only a model fed JSON Lines, whose rows may bring new keys, learns new columns."""
        is_open = "order" not in self.schema and records
        if is_open and self.learning:
            column = {"name": name, "type": "empty"}
            self.schema["columns"].append(column)
            return column
        if is_open or self.learning:
            warnings.warn(f"the model was not trained on column {name!r}, so it is left out")
        return None


def require_columns(frame: Any, features: Iterable[str]) -> None:
    """Refuses a frame that lacks the column of one of `features`, which would read as 0."""
    labels = {str(label) for label in frame.columns}
    labels |= {label + part for label in labels for part in CALENDAR_PARTS}
    for feature in features:
        sources = (feature[:at] for at, sign in enumerate(feature + "=") if sign == "=")
        if labels.isdisjoint(sources):
            raise invalid(f"x has no column for the estimate's feature {feature!r}")
