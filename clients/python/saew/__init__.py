"""Client for saewd, the sparse online-learning daemon. docs/python.md is the manual.

`saew.sklearn`, `saew.dask`, `saew.spark` and `saew.kafka` are imported on their own, since they
need those libraries.
"""

from ._client import Client, Model
from ._errors import Error, Timeout
from ._estimate import Estimate, Point
from ._evaluate import evaluate
from ._learn import batches
from ._local import local
from ._producer import Producer
from ._subscribe import Subscription, subscribe

__version__ = "0.4.0"

__all__ = [
    "Client",
    "Error",
    "Estimate",
    "Model",
    "Point",
    "Producer",
    "Subscription",
    "Timeout",
    "batches",
    "evaluate",
    "local",
    "subscribe",
]
