"""libsaew-records, as saew-records.h declares it, and the programs that come with the package."""

import ctypes
import os
import shutil
from collections.abc import Sequence
from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np

from ._errors import Error, invalid
from ._wire import Array

LIBRARY = "libsaew-records.so.0"

# A wheel has the programs and their libraries here.
BUNDLE = os.path.join(os.path.dirname(__file__), "_bundle")

CONFLICT, NO_MEMORY = 4, 9
EXPLAIN = 1


class Failure(Structure):
    _fields_ = [("code", c_int), ("message", c_char * 508)]


class Name(Structure):
    _fields_ = [("text", c_void_p), ("length", c_size_t)]


class Vector(Structure):
    _fields_ = [("size", c_size_t), ("value", c_void_p), ("index", c_void_p), ("name", c_void_p)]


class Matrix(Structure):
    _fields_ = [
        ("rows", c_size_t),
        ("columns", c_size_t),
        ("indptr", c_void_p),
        ("entries", Vector),
    ]


class Option(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("text", c_char_p),
        ("vector", POINTER(Vector)),
        ("number", c_double),
    ]


Zone = ctypes.CFUNCTYPE(c_int, c_void_p, c_char_p, ctypes.c_int64)


class Table(Structure):
    _fields_ = [
        ("json", c_char_p),
        ("length", c_size_t),
        ("member", c_char_p),
        ("schema", c_void_p),
        ("batches", c_void_p),
        ("batch_count", c_size_t),
        ("zone", Zone),
        ("zone_context", c_void_p),
        ("most_rows", c_size_t),
    ]


class FeatureRows(Structure):
    _fields_ = [
        ("x", Matrix),
        ("names", Vector),
        ("offset", c_void_p),
        ("weight", c_void_p),
        ("count", c_void_p),
    ]


class Term(Structure):
    _fields_ = [
        ("feature", Name),
        ("output", c_size_t),
        ("value", c_double),
        ("contribution", c_double),
    ]


class Scores(Structure):
    _fields_ = [
        ("rows", c_size_t),
        ("outputs", c_size_t),
        ("prediction", c_void_p),
        ("margin", c_void_p),
        ("probability", c_void_p),
        ("classes", c_void_p),
        ("notes", c_char_p),
        ("base", c_void_p),
        ("term_start", c_void_p),
        ("terms", POINTER(Term)),
    ]


class Outcomes(Structure):
    _fields_ = [("outputs", c_size_t), ("margin", c_void_p), ("y", c_void_p)]


class Encoding(Structure):
    _fields_ = [("rows", FeatureRows), ("schema", c_char_p), ("notes", c_char_p)]


@cache
def library() -> Any:
    """The package's own, or that of the build tree whose `saew` is on PATH, or the system's."""
    folders = [BUNDLE, os.path.join(os.path.dirname(shutil.which("saew") or "/"), ".libs")]
    paths = [os.path.join(folder, LIBRARY) for folder in folders]
    try:
        loaded = ctypes.CDLL(next((path for path in paths if os.path.exists(path)), LIBRARY))
    except OSError as cause:
        raise ImportError(f"{cause}; install saew with pip, as the README says") from None
    loaded.saew_scorer_new.argtypes = c_void_p, c_char_p, c_size_t, c_void_p
    loaded.saew_encode.argtypes = c_void_p, c_void_p, c_char_p, c_void_p, c_size_t, c_void_p
    return loaded


def refusal(failure: Failure, message: str) -> Exception:
    if failure.code == NO_MEMORY:
        return MemoryError(message)
    return Error("conflict", message) if failure.code == CONFLICT else invalid(message)


def copied(address: int | None, count: int, kind: Any = np.float64) -> Array:
    array = np.empty(count, kind)
    if count and address:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


def text_of(name: Name) -> str:
    return ctypes.string_at(name.text, name.length).decode(errors="replace")


def vector_of(names: Sequence[str]) -> Vector:
    """It keeps alive what it points to."""
    texts = [name.encode(errors="surrogatepass") for name in names]
    lengths = np.array([len(text) for text in texts], np.uintp)
    joined = np.frombuffer(b"".join(texts) + b"\0", np.uint8)
    pairs = np.column_stack([lengths.cumsum() - lengths + np.uintp(joined.ctypes.data), lengths])
    vector = Vector(size=len(texts), name=pairs.ctypes.data)
    vector.owned = joined, pairs
    return vector
