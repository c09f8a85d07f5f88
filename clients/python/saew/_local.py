"""A private daemon, which ends with its client."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import warnings
import weakref
from typing import Any

from ._channel import DEFAULT_TIMEOUT, Address, default_endpoint, is_refused
from ._client import Client
from ._errors import Error
from ._native import BUNDLE

# The shell outlives the daemon, to clear up after it. `read` returns when Python writes a line, or
# ends in any way. The kernel's signal at a parent's death would come when a mere thread ends.
SUPERVISOR = """
"$@" </dev/null &
exec 2>/dev/null
read -r line
kill -KILL $!
wait
command -p rm -rf -- "$0"
"""

# The path of a Unix socket has at most 107 bytes.
LONGEST_FOLDER_BYTES = 80


class _Daemon:
    """Its sockets are in a folder that only this user can enter. It has no port and no files."""

    def __init__(self, program: str) -> None:
        fits = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER_BYTES
        folder = tempfile.mkdtemp(prefix="saew-", dir=None if fits else "/tmp")
        self.address = Address(f"ipc://{folder}/requests", None, None, private=True)
        flags = ["--listen", self.address.endpoint, "--publish", f"ipc://{folder}/estimates"]
        # In a session of its own, it does not get the Ctrl-C that interrupts a cell or a prompt.
        self.supervisor = subprocess.Popen(
            ["/bin/sh", "-c", SUPERVISOR, folder, program, "--in-memory", *flags],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self.supervisor, os.getpid())
        _daemons.add(self)
        assert self.supervisor.stderr
        log = b""
        with self.supervisor.stderr as lines:
            for line in lines:
                if b"ready: " in line:
                    return
                log += line
        self.stop()
        raise Error("closed", f"{program} did not start: {log.decode(errors='replace').strip()}")


def _stop(supervisor: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        supervisor.communicate(b"\n")


def _disown() -> None:
    """A forked child must not keep its parent's daemons alive."""
    global _shared, _shared_lock
    for daemon in _daemons:
        assert daemon.supervisor.stdin
        daemon.supervisor.stdin.close()
    _shared, _shared_lock = None, threading.Lock()


_daemons: "weakref.WeakSet[_Daemon]" = weakref.WeakSet()
_shared: Client | None = None
_shared_lock = threading.Lock()
os.register_at_fork(after_in_child=_disown)


class _LocalClient(Client):
    """A pickled one reaches the same daemon, but has no `daemon` to end."""

    def __init__(self, address: Address, timeout: float | None, daemon: _Daemon | None) -> None:
        self._address, self._timeout, self._daemon = address, timeout, daemon
        self._local = threading.local()

    def close(self) -> None:
        super().close()
        if self._daemon:
            self._daemon.stop()

    def __deepcopy__(self, _: Any) -> Client:
        """scikit-learn's clones keep the daemon alive, though the first estimator is gone."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _LocalClient, (self._address, self._timeout, None)


def _program() -> str | None:
    # A notebook's kernel may run in a virtual environment that was never activated.
    own = os.pathsep.join([BUNDLE, os.path.dirname(sys.executable)])
    return shutil.which("saewd", path=own) or shutil.which("saewd")


def local(*, timeout: float | None = DEFAULT_TIMEOUT) -> Client:
    """A client with a daemon of its own, which no other user can reach.

    The daemon and its models end when the client is closed or collected, or this process ends.
    """
    if not (program := _program()):
        raise Error("closed", "saewd is neither on PATH nor in the package; see docs/python.md")
    daemon = _Daemon(program)
    return _LocalClient(daemon.address, timeout, daemon)


def any_daemon() -> Client:
    """The daemon that the environment names or that runs here, or else this process's own."""
    global _shared
    named = os.environ.get("SAEW_DAEMON") or os.environ.get("SAEW_SERVER_KEY")
    endpoint = default_endpoint("requests")
    if named or not is_refused(endpoint):
        return Client()
    if not _program():
        warnings.warn(f"no saewd is on PATH, so waiting for one at {endpoint}")
        return Client()
    with _shared_lock:
        if _shared is None or is_refused(_shared._address.endpoint):
            _shared = local()
        return _shared
