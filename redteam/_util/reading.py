"""Reads a campaign's long texts beside the event loop, on which other episodes' timeouts are running."""

import os
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TypeVar

from redteam._util.lanes import Lanes

_T = TypeVar("_T")
_INLINE_BELOW = 8_000  # characters, which take a search a millisecond or two
_WORKERS = 2  # More would only take the interpreter from the event loop more often.


def read_aside(work: Callable[[], _T], size: int) -> Awaitable[_T]:
    """Run `work`, which reads `size` characters. It may be started twice, so it must be safe to repeat."""
    return _lanes(os.getpid()).run(work, size, inline=size < _INLINE_BELOW)


@cache
def _lanes(process: int) -> Lanes:
    """Threads do not survive a fork."""
    return Lanes(_WORKERS, "reading")
