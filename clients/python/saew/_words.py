"""The words of free text, found by the library that `saew --text` uses, so that the two agree."""

import ctypes
import ctypes.util
import unicodedata
from functools import cache
from typing import Any

from ._errors import invalid

WORD_LIMIT = 100


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u202f", " ")


def folded(text: str) -> str:
    """A key under which the spellings of a text meet."""
    if text.isascii():
        return text.lower()
    return composed(unicodedata.normalize("NFD", text).casefold())


@cache
def _word_breaks() -> Any:
    path = ctypes.util.find_library("unistring")
    if path is None:
        raise invalid("columns of text need the library libunistring; install it")
    function = ctypes.CDLL(path).u8_wordbreaks
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p), None
    return function


def _is_word(segment: str) -> bool:
    categories = map(unicodedata.category, segment)
    return any(category[0] in "LN" or category in ("Sc", "So") for category in categories)


def words_and_pairs(text: str) -> list[str]:
    data = folded(text).encode()
    breaks = ctypes.create_string_buffer(len(data) + 1)
    _word_breaks()(data, len(data), breaks)
    cuts = [0, *(at for at, cut in enumerate(breaks.raw) if cut), len(data)]
    segments = (data[a:b].decode() for a, b in zip(cuts, cuts[1:]) if b - a <= WORD_LIMIT)
    words = list(filter(_is_word, segments))
    return words + [f"{first} {second}" for first, second in zip(words, words[1:])]
