"""Reads users' text files whatever their encoding, and writes files whole or not at all."""

import gzip
import logging
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO, TypeAlias

from redteam._util.errors import InputError, RedteamError

MB = 2**20
StrPath: TypeAlias = str | os.PathLike[str]
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_log = logging.getLogger(__name__)


def read_text(path: Path, *, limit: int) -> str:
    """The text of a file of at most `limit` bytes, with its line ends made `\\n`. A .gz file is unpacked."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = bytearray()
            while len(data) <= limit and (block := file.read(MB)):
                data += block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be unpacked as gzip: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or 'cannot be read').lower()}") from error
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // MB} MB")
    return _decode(data, path).replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytearray, path: Path) -> str:
    from chardet import EncodingEra, detect

    found = detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) + 1, no_match_encoding=None)
    problem = f"{path}: not text, cut short, or full of control characters. Save it as text in UTF-8."
    try:
        if (encoding := found["encoding"]) is None or "\0" in (text := data.decode(encoding)):
            raise InputError(problem)
    except UnicodeDecodeError as error:
        raise InputError(problem) from error
    # A few words are too little to be sure of a code page, so the user is shown how they were read.
    if not encoding.lower().startswith("utf") and (odd := _NOT_ASCII.search(text)):
        words = text[max(0, odd.start() - 20) : odd.end() + 20]
        _log.warning(
            "%s was read as %s, as in %r. If that is wrong, save it as UTF-8.", path, encoding, words
        )
    return text.removeprefix("\ufeff")


def read_standard_input(*, limit: int) -> str:
    """As `read_text`, of what is piped or pasted in."""
    data = bytearray(sys.stdin.buffer.read(limit + 1))
    if len(data) > limit:
        raise InputError(f"standard input: larger than the limit of {limit // MB} MB")
    return _decode(data, Path("standard input")).replace("\r\n", "\n").replace("\r", "\n")


def unfenced(text: str) -> str:
    """A file that was pasted from a chat, without its Markdown fence. Line numbers stay the same."""
    if (opening := re.match(r"\s*```\w*[ \t]*(?=\n)", text)) and text.rstrip().endswith("\n```"):
        return "\n" * opening[0].count("\n") + text[opening.end() :].rstrip().removesuffix("```")
    return text


def refuse_to_replace(path: Path, *, unless: tuple[str, ...]) -> None:
    """An output may replace an earlier one, known by its suffix, but not a campaign or a run."""
    if path.exists() and path.suffix.lower() not in unless:
        raise InputError(f"{path} already exists and is not a {unless[0]} file, so it was left as it is")


@contextmanager
def replacing(path: StrPath) -> Iterator[TextIO]:
    """Write a text file. What was at `path` stays there until the new file is complete."""
    if (path := Path(path)).exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RedteamError(f"cannot write {path}: {(error.strerror or str(error)).lower()}") from error


def write_lines(lines: Iterable[str], path: Path, *, like: Path | None = None) -> int:
    """As `replacing`, through to the disk, and return how many lines there were. A .gz file is packed.

    The file keeps its permissions. A new one is no more open to other users than the file `like` is.
    """
    count = 0
    with replacing(path.resolve() if path.is_file() else path) as file:
        if path.exists():
            shutil.copymode(path, file.name)
        elif like is not None:
            os.chmod(file.name, os.stat(file.name).st_mode & (like.stat().st_mode | 0o600))
        packed = gzip.GzipFile("", "wb", 3, file.buffer) if path.suffix.lower() == ".gz" else None
        with packed or nullcontext(file.buffer) as binary:
            for line in lines:
                binary.write(line.encode(errors="backslashreplace"))
                count += 1
        file.flush()
        os.fsync(file.fileno())
    return count
