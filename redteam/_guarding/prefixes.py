"""Remembers where the guard stood after each conversation prefix, so resent history is not checked twice."""

import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from redteam._core.masks import Mask
from redteam._core.verdict import Verdict
from redteam._guarding.guard import GuardState
from redteam._util.files import MB
from redteam.messages import Message, Text

MAX_ENTRIES = 20_000
MAX_BYTES = 128 * MB


class Position(NamedTuple):
    """A function of the messages alone, which is why a cold cache agrees with a warm one."""

    state: GuardState
    highest: Verdict = Verdict(0.0)
    steer: str | None = None
    #: How many messages lead here, and the masks of those that passed only with some, by their index.
    length: int = 0
    masks: tuple[tuple[int, tuple[Mask, ...]], ...] = ()


@lru_cache(maxsize=1024)
def scope(*names: object) -> bytes:
    """A digest that differs whenever any of the names does."""
    return hashlib.sha256(json.dumps(names, separators=(",", ":")).encode()).digest()


def digests(root: bytes, messages: Iterable[Message]) -> list[bytes]:
    """A digest for every prefix, from the empty one, whose digest is `root`."""
    found = [root]
    for message in messages:
        parts = message.parts
        if len(parts) == 1 and isinstance(parts[0], Text):
            described = f"{message.role}:{parts[0].text}"
        else:
            described = f"{message.role}={parts!r}"
        found.append(hashlib.sha256(found[-1] + described.encode(errors="surrogatepass")).digest())
    return found


class Prefixes:
    """Drops the least recently used position first. A miss only costs time."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[Position, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()  # The guard's pool writes while the event loop reads.

    def longest(self, prefixes: list[bytes]) -> tuple[int, Position] | None:
        with self._lock:
            for length in range(len(prefixes) - 1, 0, -1):
                if entry := self._entries.get(prefixes[length]):
                    self._entries.move_to_end(prefixes[length])
                    return length, entry[0]
        return None

    def put(self, digest: bytes, position: Position) -> None:
        verdict = position.highest
        size = _size(position.state.memory) + len(verdict.reason) + len(verdict.raw or "")
        size += _size(position.masks) if position.masks else 0
        with self._lock:
            self._bytes += size - self._entries.pop(digest, (None, 0))[1]
            self._entries[digest] = position, size
            while len(self._entries) > MAX_ENTRIES or self._bytes > MAX_BYTES:
                self._bytes -= self._entries.popitem(last=False)[1][1]


def _size(value: object) -> int:
    """Roughly the bytes that a guard's memory holds."""
    if isinstance(value, tuple):
        if len(value) > 16 and isinstance(value[0], float) and isinstance(value[-1], float):
            return 32 * len(value)
        return 48 + sum(map(_size, value))
    return 56 + len(value) if isinstance(value, str) else 32
