"""Decides where a check runs, so that a heavy one delays only others of its own size."""

import asyncio
import threading
import time
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

_T = TypeVar("_T")

#: In characters. Each class of size has threads of its own, and so has work that ran out of patience.
_SIZES = (2**15, 2**19)
_PATIENCE = 0.01  # seconds
_MOST_TRIES = 10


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
        try:
            if inline:
                return _hurried(work)
            lane = bisect_right(_SIZES, size)
            return await _on(self._by_size[lane], work if lane else partial(_hurried, work))
        except _TooSlow:
            pass
        return await _on(self._slow, work)


def take_time() -> None:
    """Call it before work that is slow whatever the size of the message. It moves to the slow lane."""
    if _lane.patience is not None:
        raise _TooSlow


def within_time(search: Callable[[float], _T], seconds: float) -> _T:
    """Run a search that raises `TimeoutError` after the time that it is given, at most `seconds`.

    Where others would wait for it, it first gets a few milliseconds, and then moves to the slow lane.
    """
    if (patience := _lane.patience) is None:
        return search(seconds)
    # A search counts the time of the whole process, so it may give up on account of other threads' work.
    while patience > 0:
        started = time.thread_time()
        try:
            return search(min(patience, seconds))
        except TimeoutError:
            patience -= _PATIENCE / _MOST_TRIES
        finally:
            _lane.patience = patience = patience - (time.thread_time() - started)
    raise _TooSlow


def _on(threads: ThreadPoolExecutor, work: Callable[[], _T]) -> asyncio.Future[_T]:
    return asyncio.get_running_loop().run_in_executor(threads, work)


def _hurried(work: Callable[[], _T]) -> _T:
    before, _lane.patience = _lane.patience, _PATIENCE
    try:
        return work()
    finally:
        _lane.patience = before
