"""Writes to a pipe or a terminal from a thread, so that a slow reader never holds a request."""

import io
import os
import queue
import stat
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stderr, suppress

from guards._serving.core.wire import MB

MAX_WAITING = 16 * MB
_LAST_SECONDS = 5
_turns: defaultdict[tuple[int, int], threading.Lock] = defaultdict(threading.Lock)


class Backlog:
    """`write` sends bytes to `descriptor`. Backlogs that share a pipe take turns, so lines stay whole."""

    def __init__(self, descriptor: int, write: Callable[[bytes], object]) -> None:
        about = os.fstat(descriptor)
        self._write, self._turn = write, _turns[about.st_dev, about.st_ino]
        self._waiting = queue.SimpleQueue[bytes | None]()
        self._put = self._written = 0  # In bytes. Each is changed by one side only.
        self._thread = threading.Thread(target=self._work, name="backlog", daemon=True)
        self._thread.start()

    def put(self, data: bytes) -> bool:
        """False if the reader is too far behind, and `data` was dropped."""
        if self._put - self._written >= MAX_WAITING:
            return False
        self._put += len(data)
        self._waiting.put(data)
        return True

    def close(self) -> bool:
        """Whether the reader took the rest within a few seconds."""
        self._waiting.put(None)
        self._thread.join(_LAST_SECONDS)
        return not self._thread.is_alive()

    def _work(self) -> None:
        for data in iter(self._waiting.get, None):
            with self._turn:
                self._write(data)
            self._written += len(data)


def has_reader(descriptor: int) -> bool:
    """Whether a write may have to wait for another program."""
    return not stat.S_ISREG(os.fstat(descriptor).st_mode)


def write_all(descriptor: int, data: bytes) -> None:
    while data:  # After a short write, the next one gives the cause.
        data = data[os.write(descriptor, data) :]


class _Stderr(io.TextIOBase):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._encoding = descriptor, sys.stderr.encoding
        self._backlog, self._lock = Backlog(descriptor, self._write), threading.Lock()
        self._unfinished = ""

    def write(self, text: str) -> int:
        with self._lock:
            lines, end, self._unfinished = (self._unfinished + text).rpartition("\n")
            if end:
                self._backlog.put(f"{lines}\n".encode(self._encoding, "backslashreplace"))
        return len(text)

    def close(self) -> None:
        self._backlog.close()

    def _write(self, data: bytes) -> None:
        with suppress(OSError):
            write_all(self._descriptor, data)


@contextmanager
def stderr_in_background() -> Iterator[None]:
    """Standard error often goes down the same pipe as the log, where one warning would stop the loop."""
    if not has_reader(descriptor := sys.stderr.fileno()):
        yield
        return
    with closing(_Stderr(descriptor)) as stderr, redirect_stderr(stderr):
        yield
