"""The kinds of columns whose values come a few at a time.

A stream cannot wait for a sample as large as a file's, and its first value may be junk. So a column
that was settled on fewer values is *unsure*: the schema has their number as its `sample`, and it is
settled again on any sample that has as many. Being in the schema, this holds for every consumer.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from ._native import Table
from ._records import Reading
from ._wire import Fields

# The columns' kinds are settled on so many records, as a file's are on its first lines.
SAMPLE_RECORDS = 200


class FirstValues:
    """Those of the unsure columns, by their records' places. A column that only some records have
    would never fill a sample of the latest ones, and its kind would follow each run of values."""

    def __init__(self) -> None:
        self._values: dict[str, dict[Hashable, Any]] = {}

    def keep(self, columns: list[Fields], records: Mapping[Hashable, Fields]) -> None:
        self._values = {one["name"]: self._values.get(one["name"], {}) for one in _unsure(columns)}
        if not may_correct(columns, [*records.values()]):
            return
        folded = {name.casefold(): values for name, values in self._values.items()}
        for place, record in records.items():
            for name, value in _filled(record):
                if name in folded and len(folded[name]) < SAMPLE_RECORDS:
                    folded[name][place] = value

    def besides(self, records: Mapping[Hashable, Fields]) -> list[Fields]:
        """The other values of the columns that these records have, in as few records as may be."""
        counts, rows = _count_values([*records.values()]), defaultdict[int, Fields](dict)
        for name, values in self._values.items():
            if name.casefold() in counts:
                for row, place in enumerate(place for place in values if place not in records):
                    rows[row][name] = values[place]
        return [*rows.values()]


def may_correct(columns: list[Fields], records: list[Fields]) -> bool:
    """A rare column stays unsure, so this looks only at the records' outer keys, which is quick."""
    roots = {_root(column["name"]) for column in _unsure(columns)}
    return bool(roots) and not roots.isdisjoint(map(_root, set().union(*records)))


def settled(schema: Fields) -> set[str]:
    return {column["name"] for column in schema.get("columns", []) if column["type"] != "empty"}


def mark_new(schema: Fields, settled_before: set[str], records: list[Fields]) -> None:
    """Notes on how many values the records have settled their new columns."""
    if new := settled(schema) - settled_before:
        counts = _count_values(records)
        for column in schema["columns"]:
            if column["name"] in new:
                _mark(column, counts)


def settle(records: list[Fields], table: Table, reading: Reading) -> None:
    """Adds the new columns of `table`, which holds the records, and corrects the unsure ones."""
    counts, columns = _count_values(records), reading.schema.get("columns", [])
    again = {one["name"]: one for one in _unsure(columns) if _count(one, counts) >= one["sample"]}
    if again:
        reading.schema["columns"] = [one for one in columns if one["name"] not in again]
    reading.encode(table, {"skip_bad_rows": "yes"})
    if not again:
        return
    found = {one["name"].casefold(): one for one in reading.schema["columns"]}
    for place, column in enumerate(columns):
        columns[place] = new = found.pop(column["name"].casefold(), column)
        if column["name"] in again:
            # With the same kind, it keeps the categories and the fill that it has gathered.
            columns[place] = column if new["type"] in (column["type"], "empty") else new
            _mark(columns[place], counts)
    reading.schema["columns"] = [*columns, *found.values()]


def _unsure(columns: list[Fields]) -> list[Fields]:
    return [column for column in columns if "sample" in column]


def _root(name: Any) -> str:
    return str(name).casefold().partition(".")[0]


def _mark(column: Fields, counts: Counter[str]) -> None:
    column.pop("sample", None)
    if 0 < (count := _count(column, counts)) < SAMPLE_RECORDS:
        column["sample"] = count


def _count(column: Fields, counts: Counter[str]) -> int:
    return counts[column["name"].casefold()]


def _count_values(records: list[Fields]) -> Counter[str]:
    return Counter(name for record in records for name, _ in _filled(record))


def _filled(fields: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        name = prefix + str(key).casefold()
        if isinstance(value, Mapping):
            yield from _filled(value, f"{name}.")
        elif value is not None and value != "":
            yield name, value
