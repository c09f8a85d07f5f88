"""Messages as bytes: msgpack maps whose numbers travel as packed little-endian arrays."""

from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from ._errors import invalid

Fields = dict[str, Any]
Array = NDArray[Any]

EXTENSION_TYPES = {1: "<u4", 2: "<f4", 3: "<f8", 4: "<u8"}
EXTENSION_CODES = {np.dtype(name): code for code, name in EXTENSION_TYPES.items()}


def _pack_other(value: Any) -> Any:
    if isinstance(value, np.ndarray) and (code := EXTENSION_CODES.get(value.dtype)):
        return msgpack.ExtType._make((code, value.tobytes()))
    if isinstance(value, (np.ndarray, np.generic)):
        return value.tolist()
    raise invalid(f"{value!r:.60} cannot be sent")


def _unpack_array(code: int, data: bytes) -> Array:
    return np.frombuffer(data, EXTENSION_TYPES[code])


def pack(fields: Fields) -> bytes:
    message: bytes = msgpack.packb(fields, default=_pack_other)
    return message


def unpack(message: bytes) -> Fields:
    fields: Fields = msgpack.unpackb(message, ext_hook=_unpack_array)
    return fields
