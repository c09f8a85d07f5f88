"""A TCP relay between a client and the test's daemon, which can lose bytes and cut connections."""

import socket
import threading
from contextlib import suppress


class Relay:
    """`plan` has an entry for each connection: the bytes of replies to pass on, and the bytes of
    requests after which to hang up. Replies in between are lost. Later connections are whole."""

    def __init__(self, endpoint, plan):
        self.target = ("127.0.0.1", int(endpoint.rpartition(":")[2]))
        self.plan = iter(plan)
        self.cuts = 0
        self.server = socket.create_server(("127.0.0.1", 0))
        self.listen = f"tcp://127.0.0.1:{self.server.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown(socket.SHUT_RDWR)
        self.server.close()

    def accept(self):
        with suppress(OSError):
            while True:
                near, far = self.server.accept()[0], socket.create_connection(self.target)
                replies, requests = next(self.plan, (1 << 60, 1 << 60))
                for work in ((self.up, near, far, requests), (self.down, far, near, replies)):
                    threading.Thread(target=work[0], args=work[1:], daemon=True).start()

    def up(self, near, far, allowed):
        with near, suppress(OSError):
            while allowed and (data := near.recv(min(allowed, 65536))):
                far.sendall(data)
                allowed -= len(data)
            self.cuts += not allowed
            near.shutdown(socket.SHUT_RDWR)
        with suppress(OSError):
            far.shutdown(socket.SHUT_WR)

    def down(self, far, near, allowed):
        with far, suppress(OSError):
            while data := far.recv(65536):
                with suppress(OSError):
                    near.sendall(data[:allowed])
                allowed -= min(allowed, len(data))
