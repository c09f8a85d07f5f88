"""A line on standard error that tells how far a long call has got, where someone is watching."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import parent_process

QUIET_SECONDS = 1.0
REDRAW_SECONDS = 0.25


def _is_watched() -> bool:
    """Only the main thread of the main process draws, so that no two lines overwrite each other."""
    if threading.current_thread() is not threading.main_thread() or parent_process():
        return False
    is_terminal = getattr(sys.stderr, "isatty", bool)
    return os.environ.get("SAEW_PROGRESS") != "0" and ("ipykernel" in sys.modules or is_terminal())


@contextmanager
def progress(
    model: str, done: Callable[[], int] | None, what: str, total: int = 0
) -> Iterator[None]:
    """A thread asks `done` for the count, so the call itself pays nothing for each step."""
    if not _is_watched():
        yield
        return
    start, ended = time.monotonic(), threading.Event()
    name = model if len(model) <= 24 else model[:21] + "..."

    def draw() -> None:
        width, pause = 0, QUIET_SECONDS
        while not ended.wait(pause):
            count = (f"{done():,} " if done else "") + (f"of {total:,} " if total else "")
            line = f"{name}: {count}{what}, {time.monotonic() - start:.0f} s"
            width, pause = max(width, len(line)), REDRAW_SECONDS
            print(f"\r{line:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
