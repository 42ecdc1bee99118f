"""Decides where a check runs, so that a heavy one delays only others of its own size."""

import asyncio
import threading
import time
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

_T = TypeVar("_T")

#: In characters. Each class of size has threads of its own, and so has work that ran out of patience.
_SIZES = (2**15, 2**19)
_PATIENCE = 0.01  # seconds


class _TooSlow(BaseException):
    """No `Exception`, because a guard's own errors are caught and become verdicts."""


class _Lane(threading.local):
    patience: float | None = None


_lane = _Lane()


class Lanes:
    """Work must have no side effects, since it starts again in the slow lane if it runs out of patience."""

    def __init__(self, workers: int, name: str) -> None:
        *self._by_size, self._slow = (
            ThreadPoolExecutor(workers, thread_name_prefix=name) for _ in range(len(_SIZES) + 2)
        )

    async def run(self, work: Callable[[], _T], size: int, *, inline: bool = False) -> _T:
        """`size` is how many characters it reads. With `inline` it runs on the event loop, if it is quick."""
        hand_over = asyncio.get_running_loop().run_in_executor
        if size >= _SIZES[0] and not inline:
            return await hand_over(self._by_size[bisect_right(_SIZES, size)], work)
        with suppress(_TooSlow):
            return _hurried(work) if inline else await hand_over(self._by_size[0], _hurried, work)
        return await hand_over(self._slow, work)


def take_time() -> None:
    """Call it before work that is slow whatever the size of the message. It moves to the slow lane."""
    if _lane.patience is not None:
        raise _TooSlow


def within_time(search: Callable[[float], _T], seconds: float) -> _T:
    """Run a search that raises `TimeoutError` after the time that it is given, at most `seconds`.

    Where others would wait for it, it first gets a few milliseconds, and then moves to the slow lane.
    """
    patience = _lane.patience
    if patience is None:
        return search(seconds)
    if patience <= 0:
        raise _TooSlow
    started = time.thread_time()
    try:
        return search(min(patience, seconds))
    except TimeoutError:
        raise _TooSlow from None
    finally:
        _lane.patience = patience - (time.thread_time() - started)


def _hurried(work: Callable[[], _T]) -> _T:
    before, _lane.patience = _lane.patience, _PATIENCE
    try:
        return work()
    finally:
        _lane.patience = before
