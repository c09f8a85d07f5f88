"""Long calls say how far they are, in a terminal or a notebook only."""

import io
import re
import sys
import threading

import pytest

import saew
from problems import planted, squared
from saew import _progress

WAIT_SECONDS = 60


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.written = threading.Condition()

    def write(self, text):
        with self.written:
            self.written.notify_all()
            return super().write(text)

    def wait_for(self, pattern):
        with self.written:
            assert self.written.wait_for(lambda: re.search(pattern, self.getvalue()), WAIT_SECONDS)


def watch(monkeypatch, place):
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(_progress, "REDRAW_SECONDS", 0.001)
    monkeypatch.setattr(sys, "stderr", Screen(is_terminal=place != "notebook" and place != "pipe"))
    monkeypatch.setenv("SAEW_PROGRESS", "0" if place == "turned off" else "")
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", None)
    return sys.stderr


@pytest.mark.parametrize("place", ["terminal", "notebook"])
def test_the_line_counts_rows_and_is_erased(client, monkeypatch, place):
    def slowly():
        yield from saew.batches(*planted(3200)[:2])
        screen.wait_for(r"\rm: 3,\d\d\d rows, \d+ s")

    screen = watch(monkeypatch, place)
    client.create("m").learn(squared, slowly())
    *lines, erased, rest = screen.getvalue().split("\r")
    assert erased == " " * max(map(len, lines)) and not rest


def test_a_feed_gives_its_total(client, monkeypatch):
    class Slow:
        def __array__(self, *_, **__):
            screen.wait_for(r"\rm: 0 of 2,000 rows")
            return x

    x, y, _ = planted(2000)
    screen = watch(monkeypatch, "terminal")
    assert client.create("m").feed(Slow(), y) == 2000


@pytest.mark.parametrize("place", ["pipe", "turned off"])
def test_elsewhere_nothing_is_written(client, monkeypatch, place):
    screen = watch(monkeypatch, place)
    client.create("m").learn(squared, saew.batches(*planted(3200)[:2]))
    assert screen.getvalue() == ""
