"""Calls to libsaew-records, which turns tables into features and scores estimates."""

import json
import re
import unicodedata
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from ctypes import POINTER, byref, c_char_p, c_double, c_void_p, pointer
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._native import Encoding, Failure, FeatureRows, Option, Outcomes, Scores, Table, library
from ._wire import Array, Fields

Result = TypeVar("Result")

SCHEMA_OPTIONS = ("categorical", "text", "cross", "ignore", "missing", "decimal", "dates")
FLAGS = re.compile(f"--({'|'.join(SCHEMA_OPTIONS)})\\b")


def _worded(message: bytes) -> str:
    """The library speaks of the command's flags."""
    return FLAGS.sub(r"set_schema's `\1`", message.decode(errors="replace"))


def _refusal(failure: Failure) -> Exception:
    return _native.refusal(failure, _worded(failure.message))


def _warn(notes: bytes) -> None:
    for note in re.findall("^warning: (.*)", _worded(notes), re.MULTILINE):
        warnings.warn(note)


def label_key(label: Any) -> str:
    """Labels with one key are the same."""
    if isinstance(label, (float, np.floating)) and float(label).is_integer():
        label = int(label)
    return unicodedata.normalize("NFC", str(label).strip().casefold())


class Reading:
    """How tables are read for one model. Training adds what they show to `schema`.

    `features` gives the names of the model's weights, and is only called if they are needed.
    """

    def __init__(
        self,
        schema: Fields | None = None,
        features: Callable[[], Iterable[Any]] = list,
        purpose: str = "predict",
    ) -> None:
        self.schema, self.features, self.purpose = schema or {}, features, purpose

    def encode(
        self, table: Table, choices: Mapping[str, str] = {}
    ) -> tuple[Array, Array, Array, list[str], Fields]:
        """The table as CSR values, indptr and indices, the names behind those, and its extras."""
        options = [
            Option(name.encode(), text.encode())
            for name, text in {"purpose": self.purpose, **choices}.items()
        ]
        columns = self.schema.get("columns")
        if columns is None or any(one.get("checksums") or one.get("rare") for one in columns):
            known = _native.vector_of([name for name in self.features() if isinstance(name, str)])
            options.append(Option(b"features", vector=pointer(known)))
        made, failure = POINTER(Encoding)(), Failure()
        text = json.dumps(self.schema).encode() if self.schema else None
        listed = (Option * len(options))(*options)
        if library().saew_encode(
            byref(made), byref(table), text, listed, len(listed), byref(failure)
        ):
            raise _refusal(failure)
        try:
            encoding = made.contents
            _warn(encoding.notes)
            self.schema = json.loads(encoding.schema or "{}")
            rows, x = encoding.rows, encoding.rows.x
            names = (_native.Name * rows.names.size).from_address(rows.names.name)
            extras = {what: getattr(rows, what) for what in ("weight", "count", "offset")}
            return (
                _native.copied(x.entries.value, x.entries.size),
                _native.copied(x.indptr, x.rows + 1, np.int64),
                _native.copied(x.entries.index, x.entries.size, np.int64),
                [_native.text_of(name) for name in names],
                {what: _native.copied(at, x.rows) for what, at in extras.items() if at},
            )
        finally:
            library().saew_encoding_free(made)

    def name_target(self, name: Any) -> None:
        """Notes what the labels are called, for people to see. Unlike the schema's `target`, it has
        no say in how a file is read: labels that came apart may be any function of a column."""
        if self.purpose == "train" and self.schema and "target" not in self.schema:
            if isinstance(name, str) and name.isprintable() and name:
                self.schema.setdefault("target_name", name)

    def sides(self) -> dict[str, int]:
        """0 and 1, by the keys of the schema's two labels."""
        return {
            label_key(self.schema[key]): side
            for side, key in enumerate(("negative", "positive"))
            if key in self.schema
        }

    def labels(self, y: Any) -> Any:
        """The schema's two labels as 0 and 1. Any others stay as they are."""
        if not (sides := self.sides()):
            return y
        keys = [label_key(label) for label in np.ravel(y)]
        return [sides[key] for key in keys] if sides.keys() >= set(keys) else y


class Scorer:
    """An export in the library's hands. Threads may share it."""

    def __init__(self, export: Fields) -> None:
        self._handle, failure, text = c_void_p(), Failure(), json.dumps(export).encode()
        if library().saew_scorer_new(byref(self._handle), text, len(text), byref(failure)):
            raise _refusal(failure)
        # At exit, a daemon thread may still be scoring.
        weakref.finalize(self, library().saew_scorer_free, self._handle).atexit = False

    def score(
        self, rows: Table | FeatureRows, take: Callable[[Scores], Result], flags: int = 0
    ) -> Result:
        """`take` copies what it needs out of the scores."""
        native, made, failure = library(), POINTER(Scores)(), Failure()
        call = native.saew_score if isinstance(rows, Table) else native.saew_score_rows
        if call(self._handle, byref(rows), flags, byref(made), byref(failure)):
            raise _refusal(failure)
        try:
            scores = made.contents
            if scores.notes:
                _warn(scores.notes)
            return take(scores)
        finally:
            native.saew_scores_free(made)


def figures(loss: str, tau: float, extras: Fields, said: list[tuple[Array, Array]]) -> Fields:
    """Those of `saew eval`, from the rows' extras and one or two models' margins and labels."""
    arrays = [[np.ascontiguousarray(part, np.float64) for part in pair] for pair in said]
    model, rival, *_ = [
        byref(Outcomes(int(np.prod(margin.shape[1:])), margin.ctypes.data, y.ctypes.data))
        for margin, y in arrays
    ] + [None]
    own = {what: np.ascontiguousarray(values, np.float64) for what, values in extras.items()}
    addresses = {what: values.ctypes.data for what, values in own.items()}
    rows = FeatureRows(_native.Matrix(len(said[0][1])), **addresses)
    text, failure = c_char_p(), Failure()
    if library().saew_evaluate(
        byref(text), loss.encode(), c_double(tau), byref(rows), model, rival, byref(failure)
    ):
        raise _refusal(failure)
    try:
        return dict(json.loads(text.value or b""))
    finally:
        library().saew_figures_free(text)
