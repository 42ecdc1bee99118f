"""Appends whole lines to a file that several workers share, on a disk that may fill."""

import logging
import mmap
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from guards._serving.server.backlog import Backlog, has_reader, write_all
from redteam.plugin import InputError

if sys.platform != "win32":
    import fcntl

_log = logging.getLogger("redteam.serve")


class RecordFile:
    """`-` is standard output. Workers that give the same `shared` file report a failure once between them.

    `lost` is called for each line that is not written, perhaps from another thread.
    """

    def __init__(self, path: Path, shared: Path | None, lost: Callable[[], None]) -> None:
        self._lost, self._is_behind = lost, False
        self._name = "standard output" if str(path) == "-" else str(path)
        try:
            self._file, self._readable = _open(path)
            # The bytes still to be written before a failure counts as over. A short record
            # that fits where a longer one did not is no sign that there is room again.
            self._shortfall = _counter(shared)
        except OSError as error:
            raise InputError(f"cannot write {path}: {_cause(error)}") from error
        self._backlog = Backlog(self._file, self._append) if has_reader(self._file) else None

    def append(self, line: bytes) -> None:
        """A regular file holds all of the line or none of it. A pipe's reader is not waited for."""
        if self._backlog is None:
            self._append(line)
        elif not self._backlog.put(line):
            self._lost()
            if not self._is_behind:
                _log.error("the reader of %s is too slow, so records are being dropped", self._name)
            self._is_behind = True

    def close(self) -> None:
        if self._backlog is None or self._backlog.close():
            os.close(self._file)

    def _append(self, line: bytes) -> None:
        self._lock(True)
        try:
            if self._backlog:
                write_all(self._file, line)
            else:
                self._write_or_undo(line)
        except OSError as error:
            first, self._shortfall[0] = not self._shortfall[0], len(line)
            if first:
                _log.error(
                    "cannot write %s: %s. Serving goes on, and records are dropped until it can be written.",
                    self._name,
                    _cause(error),
                )
            self._lost()
        else:
            if self._shortfall[0]:
                self._shortfall[0] = max(self._shortfall[0] - len(line), 0)
                if not self._shortfall[0]:
                    _log.info("Records are being written to %s again.", self._name)
        finally:
            self._lock(False)

    def _write_or_undo(self, line: bytes) -> None:
        end = os.lseek(self._file, 0, os.SEEK_END)
        if end and self._readable:
            os.lseek(self._file, end - 1, os.SEEK_SET)
            if os.read(self._file, 1) not in b"\n":  # A writer was killed in the middle of a line.
                line = b"\n" + line
        try:
            write_all(self._file, line)
        except OSError:
            with suppress(OSError):
                if os.fstat(self._file).st_size > end:  # Not if the file has just been rotated.
                    os.ftruncate(self._file, end)
                os.lseek(self._file, 0, os.SEEK_END)  # Standard error may share this position.
            raise

    def _lock(self, held: bool) -> None:
        """Without it, workers' lines could mix, or one undo another's. Windows has only one worker."""
        if sys.platform != "win32":
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.lockf(self._file, fcntl.LOCK_EX if held else fcntl.LOCK_UN)


def _open(path: Path) -> tuple[int, bool]:
    """A descriptor, and whether it can also be read."""
    if str(path) == "-":
        return os.dup(sys.stdout.fileno()), False
    path.parent.mkdir(parents=True, exist_ok=True)
    readable = not path.exists() or (path.is_file() and os.access(path, os.R_OK))
    flags = (os.O_RDWR if readable else os.O_WRONLY) | os.O_APPEND | os.O_CREAT
    return os.open(path, flags, 0o600), readable


def _counter(shared: Path | None) -> memoryview:
    """One integer, in memory that is mapped from `shared` if that is given."""
    if shared is None:
        return memoryview(bytearray(8)).cast("q")
    with shared.open("a+b", buffering=0) as file:
        if not file.tell():
            file.write(bytes(8))
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("q")


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
