"""The JSON records of a transcript file, which may be gzipped."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from redteam._transcripts.capture import is_cut_short
from redteam._util.errors import InputError
from redteam._util.files import MB, read_text, unfenced
from redteam._util.formats import json_at

LIMIT = 1024 * MB
_SPACE = re.compile(r"\s*")
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")
_LINE = re.compile(".*")
_DECODER = json.JSONDecoder()
_log = logging.getLogger(__name__)


class Record(NamedTuple):
    """A JSON value, with the line that it starts on and its place in the file's text."""

    value: Any
    line: int
    place: slice


def read_source(path: Path) -> str:
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path}: unpack it, and name the file inside, such as conversations.json")
    if path.suffix.lower() == ".parquet":
        raise InputError(f"{path}: Parquet files are not read. Export JSONL, JSON or CSV.")
    return unfenced(read_text(path, limit=LIMIT))


def records_in(text: str, path: Path) -> Iterator[Record]:
    """Each row of JSONL, indented or not, or each item of one JSON array."""
    at, line, counted = _skip(_SPACE, text, 0), 1, 0
    in_array = text.startswith("[", at) and not _opens_messages(text, at)
    at = _skip(_SPACE, text, at + in_array)
    while at < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if in_array and text[at] == "]":
            in_array, at = False, _skip(_SPACE, text, at + 1)
            continue
        try:
            value, end = json_at(_DECODER, text, at, path, line)
        except InputError:
            if not is_cut_short(text[at : (end := _skip(_LINE, text, at))], text):
                raise
            _log.warning("%s:%d: left out a row that the proxy had not finished writing", path, line)
        else:
            yield Record(value, line, slice(at, end))
        at = _skip(_BETWEEN_ITEMS if in_array else _SPACE, text, end)
    if in_array:
        raise InputError(f"{path}:{line}: not valid JSON: the file ends before its closing bracket")


def _opens_messages(text: str, at: int) -> bool:
    """Whether the array at `at` is one conversation's messages, and not a list of conversations."""
    try:
        first = _DECODER.raw_decode(text, _skip(_SPACE, text, at + 1))[0]
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and "role" in first


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at
