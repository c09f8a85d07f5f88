"""A producer's `seq` as a number that is kept with the model, such as a place in a log."""

from ._client import Model
from ._errors import Error


def place(model: Model, producer: str) -> int:
    return int(model._request("status", producer=producer)["last_seq"])


def move(model: Model, producer: str, after: int, seq: int, *, lasting: bool = False) -> bool:
    """Returns false if the producer is no longer at `after`."""
    try:
        model._request("advance", producer=producer, after=after, seq=seq, lasting=lasting)
    except Error as error:
        if error.code != "sequence":
            raise
        return False
    return True
