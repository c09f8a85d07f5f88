"""Feeds a model from Kafka, each record once, on confluent-kafka.

A partition's next offset is kept in the model, as the `seq` of a producer named after it, and moves
in the very message that brings its rows. Each message also says which offset it follows, and the
daemon refuses any other. So whatever happens, be it a kill, a rebalance, a second consumer, a
rollback or a failover, the cure is the same: ask the model where it is, and read on from there.
"""

import json
import logging
import math
import threading
import time as clock
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, KafkaException, TopicPartition

from ._client import Model
from ._errors import Error, invalid
from ._kinds import SAMPLE_RECORDS
from ._link import Request, send_in_pieces
from ._messages import Part, Reader, Record
from ._places import place
from ._wire import Fields

__all__ = ["feed"]

log = logging.getLogger(__name__)

# A round reads this many records at most, for this long.
ROUND_RECORDS = 10_000
ROUND_SECONDS = 0.1
# The first record waits this long for others with which to settle the columns, as on a pipe.
SAMPLE_SECONDS = 1.0

# With no record to send, a rollback is noticed only by asking.
CHECK_SECONDS = 2.0
# How often late labels look for new partitions, and how long a broker may take to answer.
LISTING_SECONDS = 60.0
BROKER_SECONDS = 30.0

# Rows and labels are sent a window at a time, which is this part of the wait.
WINDOWS_A_WAIT = 16

# If so many records are all bad before the model has any, the call is at fault and not they.
SUSPICIOUS_RECORDS = 100

# What the offsets rely on.
FIXED_SETTINGS: dict[str, Any] = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
}


@dataclass
class Partition:
    topic: str
    number: int
    stored: int = 0  # The offset that the model has.
    read: int = 0  # The offset after the last record that was read.
    ended_at: int = -1  # The offset at which it last had no more.
    latest: float = -math.inf  # The latest time of its records.
    paused: bool = False
    unsent: deque[Record] = field(default_factory=deque)

    @property
    def producer(self) -> str:
        return f"kafka/{self.topic}/{self.number}"

    def at(self, offset: int = 0) -> Any:
        return TopicPartition(self.topic, self.number, offset)


def _log_bad(message: Any, cause: str) -> None:
    where = message.topic(), message.partition(), message.offset()
    log.warning("passed by %s, partition %d, offset %d: %r", *where, cause)


def feed(
    model: Model,
    config: Mapping[str, Any],
    topics: str | Iterable[str],
    target: str | None = None,
    *,
    labels: str | Iterable[str] = (),
    row_id: str | None = None,
    time: str | None = None,
    label_value: float | None = None,
    decode: Callable[[bytes], Any] = json.loads,
    on_bad: Callable[[Any, str], object] = _log_bad,
    stop: threading.Event | None = None,
    to_end: bool = False,
) -> int:
    """Learns from the records of `topics`, whose labels are in the field `target`.

    It runs until `stop` is set or, with `to_end`, until it has read all that there is. It returns
    the number of records that it delivered. `config` is a `confluent_kafka.Consumer`'s, and
    `decode` makes a dict of a message's value. A bad record is passed by, after a call of
    `on_bad(message, cause)`.

    With the topics `labels`, the records of `topics` wait in the model for the label that has the
    same `row_id` field. A label is its record's `target`, or else `label_value`. Times are in the
    field `time`, or else are Kafka's timestamps.
    """
    row_topics = [topics] if isinstance(topics, str) else [*topics]
    label_topics = [labels] if isinstance(labels, str) else [*labels]
    status = model.status()
    if (target is None) == (label_value is None):
        raise invalid("give target, the field that holds the label, or with labels a label_value")
    if bool(label_topics) != (row_id is not None) or (not label_topics and (time or not target)):
        raise invalid("labels and row_id go together, and time and label_value need them")
    if label_topics and "label_wait" not in status:
        raise Error("conflict", "late labels need a model that was created with label_wait")
    if set(row_topics) & set(label_topics):
        raise invalid("rows and labels need topics of their own")
    reader = Reader(model, status["loss"], label_topics, target, row_id, time, label_value, decode)
    window = status["label_wait"] / WINDOWS_A_WAIT if label_topics else None
    with closing(Feeder(model, config, reader, window, on_bad)) as feeder:
        feeder.join([*row_topics, *label_topics])
        while not (stop and stop.is_set()) and not (feeder.take_turn() and to_end):
            pass
    return feeder.delivered


class Feeder:
    """With a `window`, rows wait for labels. It then reads every partition itself, and keeps them
    within a window of one another, or a row's wait could end while its label is still unread."""

    def __init__(
        self,
        model: Model,
        config: Mapping[str, Any],
        reader: Reader,
        window: float | None,
        on_bad: Callable[[Any, str], object],
    ) -> None:
        self.delivered = 0
        self._model, self._reader, self._window, self._on_bad = model, reader, window, on_bad
        self._consumer = Consumer({"group.id": f"saew-{model.name}", **config, **FIXED_SETTINGS})
        self._is_cooperative = config.get("group.protocol") == "consumer" or (
            "cooperative" in config.get("partition.assignment.strategy", "")
        )
        self._topics: list[str] = []
        self._partitions: dict[tuple[str, int], Partition] = {}
        self._assigned = False
        self._records_read = 0
        self._bad_at_first = {False: 0, True: 0}  # Of rows and of labels, until one is good.
        self._checked_at = self._listed_at = clock.monotonic()

    def join(self, topics: list[str]) -> None:
        self._topics = topics
        if self._window:
            self._assign_all()
        else:
            self._consumer.subscribe(topics, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def close(self) -> None:
        self._consumer.close()

    def take_turn(self) -> bool:
        """Reads a round of records and sends what may be sent. Returns whether all is delivered."""
        self._read()
        in_step = True
        while in_step and not self._is_too_early() and (chunks := self._next_chunks()):
            in_step = self._send(chunks)
        if in_step and clock.monotonic() - self._checked_at > CHECK_SECONDS:
            self._checked_at = clock.monotonic()
            partitions = self._partitions.values()
            in_step = all(place(self._model, one.producer) == one.stored for one in partitions)
        if not in_step:
            self._start_over()
        elif self._window and clock.monotonic() - self._listed_at > LISTING_SECONDS:
            with suppress(KafkaException):
                self._assign_all()
        self._hold_back()
        done = (self._has_ended(one) and not one.unsent for one in self._partitions.values())
        return self._assigned and all(done)

    def _place(self, topic: str, number: int) -> Any:
        """Starts a partition afresh, and returns where it is to be read from."""
        partition = self._partitions[topic, number] = Partition(topic, number)
        partition.stored = partition.read = place(self._model, partition.producer)
        if not partition.stored:
            return partition.at(OFFSET_BEGINNING)
        low, high = self._consumer.get_watermark_offsets(partition.at(), BROKER_SECONDS)
        if partition.stored > high:
            raise Error(
                "conflict",
                f"the model has read {topic}, partition {number}, up to offset {partition.stored}, "
                f"but it ends at {high}. If it is a new topic, forget the producer "
                f"{partition.producer!r}",
            )
        if partition.stored < low:
            lost = partition.stored, low - 1
            log.warning("Kafka has deleted offsets %d to %d of %s", *lost, partition.producer)
        return partition.at(max(partition.stored, low))

    def _on_assign(self, consumer: Any, partitions: list[Any]) -> None:
        places = [self._place(one.topic, one.partition) for one in partitions]
        self._assigned = True
        (consumer.incremental_assign if self._is_cooperative else consumer.assign)(places)

    def _on_revoke(self, _: Any, partitions: list[Any]) -> None:
        for one in partitions:
            self._partitions.pop((one.topic, one.partition), None)
        self._assigned = bool(self._partitions)

    def _assign_all(self) -> None:
        self._listed_at = clock.monotonic()
        places = []
        for topic in self._topics:
            listing = self._consumer.list_topics(topic, BROKER_SECONDS).topics[topic]
            if listing.error:
                raise KafkaException(listing.error)
            new = [one for one in listing.partitions if (topic, one) not in self._partitions]
            places += [self._place(topic, number) for number in new]
        if places:
            self._consumer.incremental_assign(places)
        self._assigned = True

    def _start_over(self) -> None:
        self._reader.follow_model()
        old = [*self._partitions.values()]
        self._consumer.resume([one.at() for one in old if one.paused])
        for one in old:
            self._consumer.seek(self._place(one.topic, one.number))

    def _read(self) -> None:
        """It takes one message at a time, so that each comes in its place among the rebalances."""
        deadline = clock.monotonic() + ROUND_SECONDS
        sample_deadline = deadline
        for _ in range(ROUND_RECORDS):
            is_sampling = self._records_read < SAMPLE_RECORDS
            left = (sample_deadline if is_sampling else deadline) - clock.monotonic()
            if left < 0 or (message := self._consumer.poll(left)) is None:
                return
            partition = self._partitions.get((message.topic(), message.partition()))
            if (error := message.error()) and error.code() != KafkaError._PARTITION_EOF:
                if error.fatal() or error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise KafkaException(error)
                log.warning("Kafka: %s", error)
            elif partition and error:
                partition.ended_at = message.offset()
            elif partition and message.offset() >= partition.read:
                record = self._reader.record(message)
                partition.unsent.append(record)
                partition.read = message.offset() + 1
                partition.latest = max(partition.latest, record.time)
                self._records_read += 1
                if self._records_read == 1:
                    sample_deadline = clock.monotonic() + SAMPLE_SECONDS

    def _has_ended(self, partition: Partition) -> bool:
        """The consumer hears where a partition ends before it hands over its last records."""
        if partition.ended_at < 0:
            return False
        high = self._consumer.get_watermark_offsets(partition.at(), cached=True)[1]
        return bool(max(partition.ended_at, partition.read) >= high) and not partition.paused

    def _hold_back(self) -> None:
        for one in self._partitions.values():
            if one.paused != (len(one.unsent) >= ROUND_RECORDS):
                one.paused = not one.paused
                (self._consumer.pause if one.paused else self._consumer.resume)([one.at()])

    def _has_labels(self, partition: Partition) -> bool:
        return partition.topic in self._reader.label_topics

    def _is_too_early(self) -> bool:
        """Nothing is sent until enough of the first rows and labels are read to judge the call."""
        for are_labels in self._bad_at_first:
            own = [one for one in self._partitions.values() if self._has_labels(one) == are_labels]
            is_few = sum(len(one.unsent) for one in own) < SUSPICIOUS_RECORDS
            if is_few and not all(map(self._has_ended, own)):
                return True
        return False

    def _next_chunks(self) -> list[tuple[Partition, list[Record]]]:
        """The records up to a time before which no partition has unread ones. Labels go first,
        and by their first time, which is how far each message moves the model's clock."""
        partitions = sorted(
            (one for one in self._partitions.values() if one.unsent),
            key=lambda one: (not self._has_labels(one), one.unsent[0].time),
        )
        until = math.inf
        if self._window and partitions:
            unread = [one.latest for one in self._partitions.values() if not self._has_ended(one)]
            until = min([min(one.unsent[0].time for one in partitions) + self._window, *unread])
        chunks = []
        for one in partitions:
            records = []
            while one.unsent and one.unsent[0].time <= until:
                records.append(one.unsent.popleft())
            if records:
                chunks.append((one, records))
        return chunks

    def _send(self, chunks: list[tuple[Partition, list[Record]]]) -> bool:
        """Returns false if the model is not where this consumer left it."""
        link = self._model.client._link()
        sent: list[tuple[Request, int]] = []
        encoded = [self._reader.encode(records) for _, records in chunks]
        for are_labels in [*self._bad_at_first]:
            own = (records for one, records in chunks if self._has_labels(one) == are_labels)
            self._doubt_call(are_labels, [*chain(*own)])
        try:
            for (partition, records), parts in zip(chunks, encoded):
                self._send_chunk(partition, records, parts, sent)
            in_step = all([self._settle(request, count) for request, count in sent])
        finally:
            for request, _ in sent:
                link.abandon(request)
        # Kafka's own offsets are never read back. They are for the tools that show a group's lag.
        if in_step:
            with suppress(KafkaException):
                self._consumer.commit(offsets=[one.at(one.stored) for one, _ in chunks])
        return in_step

    def _settle(self, request: Request, count: int) -> bool:
        """A refusal for one partition leaves the messages of the others standing."""
        try:
            self._model.client._link().wait(request)
        except Error as error:
            if error.code != "sequence":
                raise
            return False
        self.delivered += count
        return True

    def _send_chunk(
        self,
        partition: Partition,
        records: list[Record],
        parts: list[Part],
        sent: list[tuple[Request, int]],
    ) -> None:
        def send(fields: Fields, last: Record, count: int) -> None:
            seq = last.message.offset() + 1
            fields.update(model=self._model.name, producer=partition.producer, lasting=True)
            fields.update(after=partition.stored, seq=seq)
            sent.append((self._model.client._link().send(fields), count))
            partition.stored = seq

        for record in records:
            if record.fault:
                self._on_bad(record.message, record.fault)
        for good, outgoing in parts:
            send_in_pieces(
                outgoing.rows.spans(),
                lambda start, end: send(outgoing.message(start, end), good[end - 1], end - start),
            )
        if partition.stored <= records[-1].message.offset():
            send({"op": "advance"}, records[-1], 0)

    def _doubt_call(self, are_labels: bool, records: list[Record]) -> None:
        """Rows and labels are judged apart, or rows would go on taking the default label."""
        if not all(record.fault for record in records):
            del self._bad_at_first[are_labels]
            return
        faults = [record.fault for record in records if record.message.value() is not None]
        self._bad_at_first[are_labels] += len(faults)
        if not faults or (count := self._bad_at_first[are_labels]) < SUSPICIOUS_RECORDS:
            return
        status = self._model.status()
        had = ("matched_labels", "early_labels") if are_labels else ("step", "waiting")
        if not any(status.get(name) for name in had):
            kind = "labels" if are_labels else "records"
            raise invalid(f"the first {count} {kind} are all bad, like this: {faults[0]}")
