"""The commands that pip installs. They are outside the package, whose imports take time."""

import os
import signal
import sys


def _run(program: str) -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), "saew", "_bundle", program)
    os.execv(path, [path, *sys.argv[1:]])


def saew() -> None:
    _run("saew")


def saewd() -> None:
    _run("saewd")
