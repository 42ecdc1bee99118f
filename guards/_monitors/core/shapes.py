"""Word shapes: `Xx` for a capitalised word, `000-0000` for a phone number, and their n-grams.

An uncased encoder sees neither letter case nor how many digits a number has. Stored monitors depend on
exactly these hashes.
"""

import re
import struct
import zlib
from functools import lru_cache
from itertools import groupby

BUCKETS = 4096
PER_WORD = 5
WORD = re.compile(r"\w+(?:[-./:@,']\w+)*|\S")
_LONGEST = 40
_DIGITS = re.compile("0+")


def shape_hashes(words: list[str]) -> list[bytes]:
    """For each word, `PER_WORD` buckets as 16-bit numbers: its shape, alone and beside its neighbours'."""
    shapes = ["", *(_shape(word[:_LONGEST]) for word in words), ""]
    return list(map(_hashes, shapes, shapes[1:], shapes[2:]))


@lru_cache(16384)
def _shape(word: str) -> str:
    kinds = (
        "0" if one.isdigit() else "X" if one.isupper() else "x" if one.isalpha() else one for one in word
    )
    return "".join(kind if kind in "Xx" else "".join(run) for kind, run in groupby(kinds))


@lru_cache(16384)
def _hashes(before: str, shape: str, after: str) -> bytes:
    left, own, right = (_DIGITS.sub("0", one) for one in (before, shape, after))
    grams = (shape, own, f"{left} {own}", f"{own} {right}", f"{left} {own} {right}")
    buckets = (zlib.crc32(gram.encode(), kind) % BUCKETS for kind, gram in enumerate(grams))
    return struct.pack(f"<{PER_WORD}H", *buckets)
