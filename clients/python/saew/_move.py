"""One model, whole, to and from a file."""

import os
import tempfile
from collections.abc import Callable

from ._channel import Path
from ._wire import Fields

PIECE_BYTES = 1 << 20
OTHER_FIELDS_BYTES = 256


def save(request: Callable[..., Fields], path: Path) -> None:
    """An earlier file is replaced only by a whole one."""
    with tempfile.TemporaryDirectory(dir=os.path.dirname(os.path.abspath(path))) as folder:
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            reply: Fields = {"transfer": 0, "size": 1}
            while file.tell() < reply["size"]:
                reply = request("save", transfer=reply["transfer"], offset=file.tell())
                file.write(reply["data"])
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)


def load(request: Callable[..., Fields], path: Path, max_message: int) -> None:
    with open(path, "rb") as file:
        data = file.read()
    most = min(PIECE_BYTES, max_message - OTHER_FIELDS_BYTES)
    transfer = 0
    for offset in range(0, len(data) or 1, most):
        piece = data[offset:offset + most]
        reply = request("load", transfer=transfer, offset=offset, size=len(data), data=piece)
        transfer = reply.get("transfer", 0)
