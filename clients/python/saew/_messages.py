"""From Kafka's messages to the daemon's. A record that cannot be learned is given a fault."""

import math
import time as clock
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any

from . import _kinds, _outgoing
from ._client import Model
from ._errors import Error, Invalid, invalid
from ._kinds import SAMPLE_RECORDS
from ._losses import LOSSES, Loss
from ._native import Table
from ._outgoing import Outgoing
from ._records import Reading, label_key
from ._rows import check_labels, has_cells
from ._schema import Result, SharedSchema
from ._tables import records_table
from ._wire import Fields

# A time that is further ahead than any time zone is a slip, such as milliseconds.
MOST_SECONDS_AHEAD = 86400


@dataclass
class Record:
    message: Any
    fields: Fields = field(default_factory=dict)  # The features.
    label: Any = None
    row_id: Any = None
    time: float = -math.inf
    fault: str | None = None

    @property
    def place(self) -> tuple[str, int, int]:
        return self.message.topic(), self.message.partition(), self.message.offset()


# Records that the model can take, and their message.
Part = tuple[list[Record], Outgoing]


@dataclass
class Reader:
    """The fields are `saew.kafka.feed`'s."""

    model: Model
    loss: str
    label_topics: list[str]
    target: str | None
    row_id: str | None
    time: str | None
    label_value: float | None
    decode: Callable[[bytes], Any]

    def __post_init__(self) -> None:
        self.follow_model()

    def follow_model(self) -> None:
        """A rollback takes the schema back too."""
        self._schema = SharedSchema(self.model.client._link(), self.model.name)
        self._sides = self._reading().sides()
        self._latest: deque[Record] = deque(maxlen=SAMPLE_RECORDS)
        self._first = _kinds.FirstValues()

    def _reading(self) -> Reading:
        return self._schema.reading(records_table([]), "train")

    def record(self, message: Any) -> Record:
        if message.value() is None:
            return Record(message, fault="it is a tombstone")
        try:
            return self._split(message, self.decode(message.value()))
        except Exception as cause:
            return Record(message, fault=f"{type(cause).__name__}: {cause}")

    def _split(self, message: Any, decoded: Any) -> Record:
        if not isinstance(decoded, Mapping):
            raise TypeError(f"a record is an object with fields, not a {type(decoded).__name__}")
        fields = dict(decoded)
        record = Record(message, fields)
        label = _take(fields, self.target) if self.target else None
        if not self.row_id or message.topic() in self.label_topics:
            record.label = self._label(label) if self.target else self.label_value
        if self.row_id:
            record.row_id = _take(fields, self.row_id)
            time = _take(fields, self.time) if self.time else message.timestamp()[1] / 1000
            if record.row_id is None or time is None:
                raise ValueError(f"it has no {self.time if time is None else self.row_id!r}")
            if isinstance(time, str):
                time = datetime.fromisoformat(time.replace("Z", "+00:00"))
            record.time = float(_outgoing.seconds(time))
            if not 0 <= record.time <= clock.time() + MOST_SECONDS_AHEAD:
                raise ValueError(f"its time, {time}, is not in seconds, or is in the future")
            # A sender whose clock is ahead must not end the waits of the others.
            record.time = min(record.time, clock.time())
        if message.topic() not in self.label_topics:
            self._latest.append(record)
        return record

    def _label(self, label: Any) -> Any:
        if label is None:
            raise ValueError(f"it has no label in {self.target!r}")
        if self._sides and (key := label_key(label)) in self._sides:
            # The labels of examples meet the schema when their rows are read.
            return self._sides[key] if self.row_id else label
        if not isinstance(label, str) or LOSSES.get(self.loss, Loss()).many_classes:
            return label
        try:
            return float(label)
        except ValueError:
            cause = f"its label, {label!r:.40}, is no number; have decode turn it into one"
            raise ValueError(cause) from None

    def encode(self, records: list[Record]) -> list[Part]:
        """Gives a fault to the records that the model cannot take, and leaves them out."""
        if not (records := [record for record in records if not record.fault]):
            return []
        # Records that hold only numbers leave no columns in the schema.
        columns, fields = self._reading().schema.get("columns"), [one.fields for one in records]
        if has_cells(fields) if columns is None else _kinds.may_correct(columns, fields):
            self._settle(records)
        return [*self._encode_by_halves(records)]

    def _encode_by_halves(self, records: list[Record]) -> Iterator[Part]:
        try:
            outgoing = self._encode_all(records)
        except (Error, OverflowError) as error:
            if isinstance(error, Error) and error.code not in ("invalid", "malformed"):
                raise
            if len(records) == 1:
                records[0].fault = error.message if isinstance(error, Error) else str(error)
                return
            self._settle(records)
            yield from self._encode_by_halves(records[:len(records) // 2])
            yield from self._encode_by_halves(records[len(records) // 2:])
        else:
            yield records, outgoing

    def _encode_all(self, records: list[Record]) -> Outgoing:
        y, ids = [record.label for record in records], [record.row_id for record in records]
        times = [record.time for record in records]
        if any(isinstance(label, (list, dict)) for label in y):
            raise invalid("a label is one value")
        if records[0].message.topic() in self.label_topics:
            outgoing = _outgoing.labels(ids, y, times, lambda: self.loss)
            check_labels(outgoing.each["y"], self.loss)
            return outgoing

        def read(table: Table, reading: Reading) -> Outgoing:
            reading.name_target(self.target)
            if self.row_id:
                return _outgoing.observed(table, reading, ids, times, {})
            outgoing = _outgoing.examples(table, reading, y, {}, lambda: self.loss)
            check_labels(outgoing.each["y"], self.loss)
            return outgoing

        outgoing = self._train([record.fields for record in records], read)
        self._keep_first(_by_place(records))
        return outgoing

    def _settle(self, records: list[Record]) -> None:
        """Settles the kinds of new and unsure columns on these records, the latest, and the
        columns' first values. Records that were passed by count too, if they can be read: the kind
        may have been at fault."""
        if records[0].message.topic() in self.label_topics:
            return
        sample = [*self._latest, *records]
        for tried in map(_by_place, [sample, [record for record in sample if not record.fault]]):
            with suppress(Invalid):
                fields = [*self._first.besides(tried), *tried.values()]
                self._train(fields, partial(_kinds.settle, fields))
                self._keep_first(tried)
                return

    def _keep_first(self, records: dict[Hashable, Fields]) -> None:
        self._first.keep(self._reading().schema.get("columns", []), records)

    def _train(self, records: list[Fields], take: Callable[[Table, Reading], Result]) -> Result:
        def read(_: Any, reading: Reading) -> Result:
            required = _required(reading)
            table = records_table([_with_nulls(fields, required) for fields in records])
            settled = _kinds.settled(reading.schema)
            result = take(table, reading)
            _kinds.mark_new(reading.schema, settled, records)
            # That all of the first records have a field does not show that the later ones will.
            for column in reading.schema.get("columns", []):
                if column["name"] not in required:
                    column.pop("required", None)
            return result

        return self._schema.train(records_table([]), read)


def _by_place(records: list[Record]) -> dict[Hashable, Fields]:
    return {record.place: record.fields for record in records}


def _take(fields: Fields, name: str) -> Any:
    """Removes a field, named as a file's column is: in any letter case, and by a path with dots."""
    if name in fields:
        return fields.pop(name)
    wanted = name.casefold()
    for key, value in fields.items():
        own = str(key).casefold()
        if own == wanted:
            return fields.pop(key)
        if isinstance(value, Mapping) and wanted.startswith(f"{own}."):
            inner = dict(value)
            found = _take(inner, wanted[len(own) + 1:])
            if inner != value:
                fields[key] = inner
                return found
    return None


def _required(reading: Reading) -> list[str]:
    return [one["name"] for one in reading.schema.get("columns", []) if one.get("required")]


def _with_nulls(fields: Fields, required: list[str]) -> Fields:
    """A column that the model was told every row has is a missing value if a record lacks it."""
    present = {str(key).casefold() for key in fields} if required else set()
    lacking = [
        name
        for name in required
        if name.casefold() not in present and name.casefold().split(".")[0] not in present
    ]
    return fields | dict.fromkeys(lacking)
