"""What `saew.dask` and `saew.spark` share: streaming partitions so that each counts once.

A partition's producer is named after the run and the partition, and numbers its messages by their
place in it. So when a task runs again, the daemon knows which of them it already has.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from ._client import Model
from ._errors import Error, invalid
from ._gate import Gate
from ._learn import Gradient, batches


@dataclass(frozen=True)
class Stream:
    """Sends the parts of one partition, such as x and y, under the given producer name, and returns
    the number of rows. `producers` are those that it uses besides."""

    send: Callable[..., int]
    producers: tuple[str, ...] = ()


def learning(model: Model, gradient: Gradient, batch_size: int, **options: Any) -> Stream:
    if batch_size < 1:
        raise invalid(f"batch_size is {batch_size}; it must be at least 1")
    gate, learn_from = Gate(model, batch_size), partial(model.learn, gradient, **options)
    return Stream(partial(_learn, gate, learn_from, batch_size), gate.producers)


def feeding(model: Model) -> Stream:
    return Stream(partial(_feed, model))


def _learn(gate: Gate, learn_from: Callable[..., int], size: int, name: str, *parts: Any) -> int:
    with gate.passed():
        return learn_from(batches(*parts, size=size), producer=name)


def _feed(model: Model, name: str, *parts: Any) -> int:
    with model.producer(name) as producer:
        producer.examples(*parts)
    return producer.acknowledged


def take_columns(columns: list[str | None], parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """`columns` has, for each part to come out, a column of the first part or None for a part."""
    named = [column for column in columns if column is not None]
    if not named:
        return parts
    first, others = parts[0], iter(parts[1:])
    for column in set(named).difference(getattr(first, "columns", ())):
        raise invalid(f"x has no column {column!r}")
    rest = [next(others) if column is None else first[column] for column in columns[1:]]
    return first.drop(columns=named), *rest


def forget(model: Model, names: Iterable[str]) -> None:
    """The daemon forgets idle producers by itself in the end, so a failure does no harm."""
    with suppress(Error):
        for name in names:
            model.client.request("forget", model=model.name, producer=name)
