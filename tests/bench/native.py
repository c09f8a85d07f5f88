"""libsaew and the loops of native.c, through ctypes."""

import ctypes as c
import os
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("SAEW_BUILD", ".")).resolve()
PROGRAMS = BUILD / "tests/bench"
LOSSES = ["squared", "logistic", "quantile", "poisson"]
TAU = 0.8

library = c.CDLL(str(BUILD / "tests/bench/.libs/native.so"))
library.bench_pump.restype = c.c_double
library.saew_model_version.restype = c.c_uint64
size = c.c_size_t


class Vector(c.Structure):
    _fields_ = [("size", size), ("value", c.c_void_p), ("index", c.c_void_p), ("name", c.c_void_p)]


class Examples(c.Structure):
    _fields_ = [
        ("rows", size),
        ("columns", size),
        ("indptr", c.c_void_p),
        ("entries", Vector),
        ("y", c.c_void_p),
        ("weight", c.c_void_p),
    ]


class Option(c.Structure):
    _fields_ = [
        ("name", c.c_char_p),
        ("text", c.c_char_p),
        ("vector", c.POINTER(Vector)),
        ("number", c.c_double),
    ]


class Error(c.Structure):
    _fields_ = [("code", c.c_int), ("message", c.c_char * 508)]


def address(array):
    assert array.flags.c_contiguous
    return c.c_void_p(array.ctypes.data)


def view(rows):
    """`rows` has `x`, `y` and, unless it is dense, an `index` of the same shape as `x`."""
    index = None if rows.index is None else address(rows.index)
    entries = Vector(rows.x.size, address(rows.x), index)
    return c.byref(Examples(*rows.x.shape, None, entries, address(rows.y)))


def loss_of(rows):
    return LOSSES.index(rows.loss), c.c_double(TAU)


def call(function, *arguments):
    error = Error()
    if function(*arguments, c.byref(error)):
        raise RuntimeError(error.message.decode())


def option(name, value):
    """The value is text, an array of indices or a number."""
    if isinstance(value, str):
        return Option(name.encode(), text=value.encode())
    if isinstance(value, np.ndarray):
        return Option(name.encode(), vector=c.pointer(Vector(len(value), None, address(value))))
    return Option(name.encode(), number=value)


class Model:
    def __init__(self, **options):
        listed = [option(name, value) for name, value in options.items()]
        self.model = c.c_void_p()
        call(
            library.saew_model_new,
            c.byref(self.model),
            (Option * len(listed))(*listed),
            size(len(listed)),
        )

    def __del__(self):
        library.saew_model_free(self.model)

    def point(self, index):
        at, found = Vector(len(index), None, address(index)), Vector()
        call(library.saew_model_point, self.model, c.byref(at), c.byref(found))
        return np.frombuffer(c.string_at(found.value, 8 * found.size))

    def gradient(self, index, value, count):
        """Learns a gradient that was taken at the present point."""
        vector = Vector(len(index), address(value), address(index))
        version = c.c_uint64(library.saew_model_version(self.model))
        call(library.saew_model_gradient, self.model, c.byref(vector), c.c_uint64(count), version)

    def gradients(self, rows, batch=1, producers=1):
        call(
            library.bench_gradients,
            self.model,
            view(rows),
            *loss_of(rows),
            size(batch),
            size(producers),
        )
        return self

    def record(self, rows):
        gradients = np.empty(rows.x.shape)
        call(library.bench_record, self.model, view(rows), address(gradients))
        return gradients

    def examples(self, rows):
        call(library.bench_examples, self.model, view(rows))
        return self

    def estimate(self, columns):
        """The weights, dense, and the intercept."""
        found, intercept, weights = Vector(), c.c_double(), np.zeros(columns)
        call(library.saew_model_estimate, self.model, c.byref(found), c.byref(intercept))
        index = np.frombuffer(c.string_at(found.index, 8 * found.size), np.uint64)
        weights[index] = np.frombuffer(c.string_at(found.value, 8 * found.size))
        return weights, intercept.value

    def detail(self):
        """The estimate's indices, and their lower ends, upper ends and importances."""
        found, detail = Vector(), (c.c_void_p * 3)()
        call(library.saew_model_estimate_with, self.model, c.byref(found), None, detail)
        index = np.frombuffer(c.string_at(found.index, 8 * found.size), np.uint64)
        return index, *(np.frombuffer(c.string_at(each, 8 * found.size)) for each in detail)

    def weights(self, columns):
        return self.estimate(columns)[0]


class Ftrl:
    """FTRL-Proximal for each of six learning rates with each of six l1 penalties."""

    def __init__(self, columns, rates, penalties):
        self.grid = np.array(np.meshgrid(rates, penalties), np.float32).reshape(2, 36)
        self.state = np.zeros((columns, 3, 36), np.float32)

    def learn(self, rows):
        library.bench_ftrl(address(self.grid), address(self.state), view(rows), *loss_of(rows))
        return self

    def best(self, error):
        """The weights of least `error`, and their learning rate and penalty."""
        weights = self.state[:, 2].T.astype(float)
        with np.errstate(all="ignore"):
            best = np.nanargmin([error(each) for each in weights])
        return weights[best], *self.grid[:, best]


def draw_indices(seed, rows, width, features, zipf):
    index = np.empty((rows, width), np.uint64)
    library.bench_draw_indices(
        c.c_uint64(seed), size(rows), size(width), size(features), c.c_bool(zipf), address(index)
    )
    return index


def draw_values(seed, index):
    x, y = np.empty(index.shape), np.empty(len(index))
    library.bench_draw_values(
        c.c_uint64(seed), *map(size, index.shape), address(index), address(x), address(y)
    )
    return x, y


def append_text(rows, svmlight=None, vw=None):
    if library.bench_write_rows(view(rows), *(path and bytes(path) for path in (svmlight, vw))):
        raise OSError(f"cannot write {svmlight or vw}")


def pump(endpoint, messages, window):
    """The seconds that it takes to have all the messages answered."""
    count = len(messages)
    seconds = library.bench_pump(
        endpoint.encode(),
        (c.c_char_p * count)(*messages),
        (size * count)(*map(len, messages)),
        size(count),
        size(window),
    )
    if seconds < 0:
        raise TimeoutError(f"{endpoint} stopped answering")
    return seconds
