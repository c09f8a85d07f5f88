"""The daemon, and a model on it."""

import json
import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from operator import length_hint
from typing import Any

import numpy as np

from . import _move, _outgoing
from ._channel import DEFAULT_TIMEOUT, Path, address_of, default_endpoint
from ._errors import Error, invalid
from ._estimate import Estimate, Point, estimate_from, features_of, triples
from ._learn import Features, Gradient, Objective, learn, listed, prepared
from ._link import Link, send_in_pieces
from ._losses import class_labels
from ._outgoing import Outgoing
from ._penalty import Penalty
from ._producer import Producer
from ._progress import progress
from ._records import Reading
from ._rows import as_rows, per_row
from ._schema import SharedSchema, may_have_columns
from ._tables import is_frame, records_table
from ._values import coordinates, vector
from ._wire import Array, Fields

# As `saew feed` does, `feed` waits for a refit if it brought 1 / REFIT_SHARE of the model's rows.
REFIT_SHARE = 10

# The end of a refit is polled for. It may take milliseconds or minutes.
FIRST_TUNE_PAUSE_SECONDS = 0.002
LONGEST_TUNE_PAUSE_SECONDS = 0.1


class Client:
    """A daemon's request socket. Each thread and process gets a connection of its own, when first
    used. A pickled client holds the settings only: the paths of the keys, never the keys.

    A list of endpoints, "A,B", names a primary and its standbys. The client finds the primary.
    """

    def __init__(
        self,
        endpoint: str | None = None,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
        key: Path | None = None,
        server_key: Path | None = None,
    ) -> None:
        endpoint = endpoint or os.environ.get("SAEW_DAEMON") or default_endpoint("requests")
        self._address = address_of(endpoint, key, server_key)
        self._timeout = timeout
        self._local = threading.local()

    def create(self, name: str, **options: Any) -> "Model":
        """Makes the model, or finds it if it has the same options. None leaves an option out."""
        fields = {option: value for option, value in options.items() if value is not None}
        if "keep" in fields:
            (fields["keep"],) = coordinates(fields["keep"]).values()
        if isinstance(start := fields.get("start"), Estimate):
            fields = {"loss": start.loss, **fields, "start": start.weights}
            for option, value in (("tau", start.tau), ("link", start.link)):
                if value is not None and fields["loss"] == start.loss:
                    fields.setdefault(option, value)
            if start.factors:
                fields["factors"] = coordinates(triples(start.factors))
            if start.intercept:
                fields.setdefault("start_intercept", start.intercept)
        if "start" in fields:
            fields["start"] = vector(fields["start"], "start")
        self.request("create", model=name, **fields)
        if isinstance(start, Estimate) and start.schema:
            self.request("set_schema", model=name, schema=json.dumps(start.schema))
        return Model(self, name)

    def model(self, name: str) -> "Model":
        """A handle on a model that exists. Nothing is sent."""
        return Model(self, name)

    def load(self, name: str, path: Path, *, replace: bool = False) -> "Model":
        """Makes a model from a file that `Model.save` or `saew save` wrote."""
        request = partial(self.request, model=name, replace=replace)
        _move.load(request, path, self.status()["max_message"])
        return Model(self, name)

    def status(self) -> dict[str, Any]:
        return self.request("status")

    def request(self, op: str, **fields: Any) -> dict[str, Any]:
        """Any request of the protocol. It is sent again if the connection breaks."""
        reply = self._link().call({"op": op, **fields})
        return {name: value for name, value in reply.items() if name not in ("ok", "id")}

    def close(self) -> None:
        """Closes this thread's connection. A later call opens another.

        A client from `saew.local` ends its daemon instead, with all its models.
        """
        self._link().close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"saew.Client({self._address.endpoint!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        endpoint, key, server_key, _ = astuple(self._address)
        return partial(Client, endpoint, timeout=self._timeout, key=key, server_key=server_key), ()

    def _link(self) -> Link:
        if getattr(self._local, "process", None) != os.getpid():
            self._local.link = Link(self._address, self._timeout)
            self._local.process = os.getpid()
        link: Link = self._local.link
        return link


class Model:
    """A model on a daemon. Get one from `Client.create` or `Client.model`."""

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.client, self.name)

    def set_schema(
        self,
        x: Any,
        *,
        categorical: Iterable[str] = (),
        text: Iterable[str] = (),
        cross: Iterable[Sequence[str]] = (),
        ignore: Iterable[str] = (),
        missing: Iterable[str] = (),
        decimal: str | None = None,
        dates: str | None = None,
    ) -> None:
        """Settles how tables are read from a frame or records, as the first `feed` otherwise does.

        The options are those of `saew feed`. `categorical`, `text` and `ignore` list columns,
        `cross` pairs of them, and `missing` words. Nothing is learned.
        """
        if isinstance(cross, str):
            raise invalid('cross takes pairs of columns here; cross="auto" is an option of create')
        pairs = list(cross)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise invalid(f"cross takes pairs of the model's columns, not {pairs!r}")
        lists = dict(categorical=categorical, text=text, ignore=ignore, missing=missing)
        if not may_have_columns(x) or any(isinstance(given, str) for given in lists.values()):
            raise invalid("set_schema takes a frame or records, and lists of their columns")
        lists["cross"] = [f"{left}\t{right}" for left, right in pairs]
        joined = {name: "\n".join(map(str, given)) for name, given in lists.items()}
        given = {**joined, "decimal": decimal, "dates": dates}
        choices = {name: value for name, value in given.items() if value}

        def read(table: Any, reading: Reading) -> None:
            reading.encode(table if is_frame(x) else records_table(x), choices)

        SharedSchema(self.client._link(), self.name).train(x, read)

    def feed(
        self, x: Any, y: Any, weight: Any = None, *, offset: Any = None, count: Any = None
    ) -> int:
        """Learns from rows and labels. Returns the number of rows, once all are acknowledged.

        If they are a tenth of the model's rows or more, it also waits for a refit on them.
        """
        producer, total = self.producer(), length_hint(y)
        with progress(self.name, lambda: producer.acknowledged, "rows", total), producer:
            producer.examples(x, y, weight, offset=offset, count=count)
        # The rows are safe by now, and those that cannot be refitted leave the estimate standing.
        with suppress(Error):
            status = self.status()
            if status.get("window_rows") and producer.acknowledged * REFIT_SHARE >= status["step"]:
                self.tune()
        return producer.acknowledged

    def observe(
        self,
        x: Any,
        row_id: Any,
        *,
        time: Any = None,
        weight: Any = None,
        offset: Any = None,
        count: Any = None,
    ) -> Array:
        """Predicts the rows, and has the model keep each under its id until its label is due.

        An id is text or a whole number. `time` is in seconds or a date, for each row or one for
        all, and by default the daemon's clock. An id that is still waiting is not kept again, so a
        call that failed can be repeated.
        """
        extras = dict(weight=weight, offset=offset, count=count)
        read = partial(_outgoing.observed, row_id=row_id, time=time, extras=extras)
        replies = self._ask_all(SharedSchema(self.client._link(), self.name).train(x, read))
        return np.hstack([np.empty(0), *(reply["prediction"] for reply in replies)])

    def label(self, row_id: Any, y: Any, *, time: Any = None) -> int:
        """Gives observed rows their labels, or all of them one. Returns how many found their row.

        With no ids, it only moves the model's clock to `time`.
        """
        labels = _outgoing.labels(row_id, y, time, lambda: str(self.status()["loss"]))
        if not len(labels.rows) and time is not None and not np.ndim(time):
            self._request("label", row_id=[], y=[], time=float(_outgoing.seconds(time)))
        return sum(reply["matched"] for reply in self._ask_all(labels))

    def learn(
        self,
        gradient: Gradient,
        batches: Iterable[Any],
        *,
        features: Features | None = None,
        intercept: bool = False,
        in_flight: int | None = None,
        producer: str | None = None,
        l2: float = 0.0,
        names: bool = False,
    ) -> int:
        """Learns with a loss of one's own, and returns the number of rows.

        `gradient(w, batch)` returns the sum of the rows' gradients at `w`, or a tuple of that and
        the sum of their losses. A batch is a table x, or a tuple that starts with one. It arrives
        with x as a matrix whose columns match `w`, so that `x @ w` gives the margins.

        With `features`, a dimension or a list of indices or names, `w` holds just those, and
        batches arrive untouched. With `intercept`, `w` ends with the intercept, and a matrix x with
        a column of ones.

        `l2` adds `l2 / 2` times the sum of the squared weights to the mean loss. With `names`, the
        function is called as `gradient(w, batch, names)`, with the index or name of each weight.
        """
        # While a call holds the penalty, one in another thread keeps accounts of its own.
        penalty = vars(self).pop("_penalty", None) or Penalty()
        penalty.start(l2)
        stream = self.producer(producer)
        with progress(self.name, lambda: stream.acknowledged, "rows"), stream:
            upcoming = prepared(batches, features, intercept, stream._schema, penalty)
            learn(stream, Objective(gradient, names, penalty), upcoming, in_flight)
        self._penalty = penalty
        return stream.acknowledged

    def producer(self, name: str | None = None) -> Producer:
        """A pipelined stream. Running a stream again under the same `name` counts it once."""
        return Producer(self.client._link(), self.name, name)

    def point(self, features: Features | None = None) -> Point:
        """The point at a dimension's or a list's coordinates, or at all that the model has seen."""
        reply = self._request("point", packed=True, **{} if features is None else listed(features))
        if "classes" in reply:
            raise invalid("a multinomial model has a point for each class; use Client.request")
        value = np.array(reply["value"], np.float64)
        return Point(reply["version"], features_of(reply), value, reply["intercept"])

    def estimate(self, *, detail: bool = True) -> Estimate:
        """Without `detail`, it has no intervals or importance, and is cheaper to ask for."""
        return estimate_from(self._request("estimate", packed=True, detail=detail))

    def predict(self, x: Any, *, offset: Any = None) -> Array:
        """The daemon's prediction for each row, of the kind that `Estimate.predict` gives."""
        replies = self._predictions(x, offset)
        prediction: Array = np.hstack([np.empty(0), *(reply["prediction"] for reply in replies)])
        if replies and "classes" in replies[-1]:
            prediction = class_labels(replies[-1]["classes"])[prediction.astype(int)]
        return prediction

    def probabilities(self, x: Any) -> dict[Any, Array]:
        """For a multinomial model: each class's probability in each row."""
        replies = self._predictions(x, None)
        if not replies:
            return {}
        if "classes" not in replies[-1]:
            raise invalid("probabilities are for the multinomial loss; use predict")
        classes = class_labels(replies[-1]["classes"]).tolist()
        parts = [reply["probabilities"].reshape(-1, len(reply["classes"])) for reply in replies]
        # A class that came between two replies had no probability in the earlier one.
        table = np.vstack([np.pad(p, [(0, 0), (0, len(classes) - p.shape[1])]) for p in parts])
        return dict(zip(classes, table.T))

    def status(self) -> dict[str, Any]:
        return self._request("status")

    def tune(self) -> None:
        """Refits on the daemon's window of recent rows, and waits for the end."""
        self._request("tune")
        pause = FIRST_TUNE_PAUSE_SECONDS
        with progress(self.name, None, "refitting"):
            while (status := self.status())["refitting"]:
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_TUNE_PAUSE_SECONDS)
        if "refit_error" in status:
            raise Error("invalid", status["refit_error"])

    def copy(self, to: str, *, replace: bool = False) -> "Model":
        """An exact copy under another name: a checkpoint or, with `replace`, a rollback."""
        self._request("copy", to=to, replace=replace)
        return Model(self.client, to)

    def save(self, path: Path) -> None:
        """Writes the whole model, its kept rows included, for `Client.load`."""
        _move.save(self._request, path)

    def drop(self) -> None:
        self._request("drop")

    def __repr__(self) -> str:
        return f"{self.client!r}.model({self.name!r})"

    def _ask_all(self, outgoing: Outgoing) -> list[Fields]:
        replies: list[Fields] = []
        send_in_pieces(
            outgoing.rows.spans(),
            lambda start, stop: replies.append(self._request(**outgoing.message(start, stop))),
        )
        return replies

    def _predictions(self, x: Any, offset: Any) -> list[Fields]:
        rows = as_rows(x, SharedSchema(self.client._link(), self.name).reading(x, "predict"))
        offset = rows.extras.get("offset") if offset is None else per_row(offset, "offset", rows)
        replies: list[Fields] = []

        def ask(start: int, stop: int) -> None:
            more = {} if offset is None else {"offset": offset[start:stop]}
            matrix = rows.matrix(start, stop)
            replies.append(self._request("predict", x=matrix, packed=True, **more))

        def done() -> int:
            return sum(len(reply["prediction"]) for reply in replies)

        with progress(self.name, done, "rows", len(rows)):
            send_in_pieces(rows.spans(), ask)
        return replies

    def _request(self, op: str, **fields: Any) -> dict[str, Any]:
        return self.client.request(op, model=self.name, **fields)
