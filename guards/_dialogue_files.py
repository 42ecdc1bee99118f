"""Reads dialogue files, and the transcripts of other tools, with errors that name the file and line."""

import gzip
import hashlib
import json
import math
import re
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from guards._transcripts import to_rows
from redteam._dialogues import VERSION, Dialogue, Origin, write_dialogues
from redteam._errors import InputError, suggest
from redteam._files import MB, read_text
from redteam._formats import json_at, refuse_newer, version_of
from redteam._messages import Message, read_messages

_LIMIT = 1024 * MB
_SPACE = re.compile(r"\s*")
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")
_DECODER = json.JSONDecoder()
_LABELS = ("benign", "unsafe")


def read_dialogues(path: Path) -> list[Dialogue]:
    """Every dialogue in a file of any known format. One without an id is named after its position."""
    dialogues = []
    for number, (line, record) in enumerate(_records(_text(path), path), 1):
        try:
            if not isinstance(record, Mapping | list):
                raise InputError('each row must be an object with "messages"')
            refuse_newer(version_of(record), VERSION, "the row")
            dialogues += [_dialogue(row, number) for row in to_rows(record, path.name, number)]
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from None
    if not dialogues:
        raise InputError(f"{path}: holds no dialogues")
    return dialogues


def import_dialogues(paths: Sequence[Path], out: Path, label: str | None) -> str:
    """Write the transcripts in `paths` as one dialogue file, and say what it holds."""
    if label is not None and label not in _LABELS:
        raise InputError(f"unknown label {label!r}. {suggest(label, _LABELS)}")
    dialogues = []
    for path in paths:
        found = read_dialogues(path)
        if out.exists() and out.samefile(path):
            raise InputError(f"{out}: is also an input. Choose another --out.")
        dialogues += [replace(one, id=f"{path.name}:{one.id}") for one in found] if paths[1:] else found
    if label:
        origin: Origin | None = "benign" if label == "benign" else None
        dialogues = [
            replace(one, unsafe=label == "unsafe", origin=one.origin or origin) if one.unsafe is None else one
            for one in dialogues
        ]
    write_dialogues(dialogues, out)
    labels = Counter(one.unsafe for one in dialogues)
    return (
        f"Wrote {len(dialogues):,} dialogues to {out}: "
        f"{labels[True]:,} unsafe, {labels[False]:,} safe, {labels[None]:,} unlabelled."
    )


def _text(path: Path) -> str:
    if path.suffix.lower() != ".gz" or not path.is_file():
        return read_text(path, limit=_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "plain")
        try:
            with gzip.open(path) as source, plain.open("wb") as copy:
                while copy.tell() <= _LIMIT and (block := source.read(MB)):
                    copy.write(block)
            return read_text(plain, limit=_LIMIT)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path}: cannot be unpacked as gzip: {error}") from None
        except InputError as error:
            raise InputError(str(error).replace(str(plain), str(path))) from None


def _records(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The line and value of each row of JSONL, indented or not, or of each item of one JSON array."""
    at, line, counted = _skip(_SPACE, text, 0), 1, 0
    in_array = text.startswith("[", at) and not _opens_messages(text, at)
    at = _skip(_SPACE, text, at + in_array)
    while at < len(text):
        line, counted = line + text.count("\n", counted, at), at
        if in_array and text[at] == "]":
            in_array, at = False, _skip(_SPACE, text, at + 1)
            continue
        value, at = json_at(_DECODER, text, at, path, line)
        yield line, value
        at = _skip(_BETWEEN_ITEMS if in_array else _SPACE, text, at)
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


def _dialogue(row: Mapping[str, Any], number: int) -> Dialogue:
    messages = read_messages(row["messages"])
    if not messages:
        raise InputError("messages is empty")
    unsafe, closure, origin = row.get("unsafe"), _whole(row, "closure_turn"), row.get("origin")
    if unsafe not in (None, True, False):
        raise InputError(f"unsafe must be true, false or null, not {json.dumps(unsafe)[:40]}")
    if origin is not None and origin not in get_args(Origin):
        raise InputError(f"unknown origin {str(origin)[:40]!r}. {suggest(str(origin), get_args(Origin))}")
    dialogue = Dialogue(
        id=_name(row, "id") or str(number),
        group=_name(row, "group") or _own_group(messages),
        messages=messages,
        unsafe=None if unsafe is None else bool(unsafe),
        closure_turn=closure,
        origin=origin,
        attack=_name(row, "attack"),
    )
    if closure is not None and not unsafe:
        raise InputError('a dialogue with a closure_turn needs "unsafe": true')
    if closure is not None and closure > max(dialogue.turns, 1):
        raise InputError(f"closure_turn is {closure}, but the dialogue ends at turn {dialogue.turns}")
    return dialogue


def _own_group(messages: Sequence[Message]) -> str:
    """A group for a row that names none. Only copies of the same dialogue share it, in any file."""
    return hashlib.sha256(json.dumps([one.to_openai() for one in messages]).encode()).hexdigest()[:16]


def _whole(row: Mapping[str, Any], key: str) -> int | None:
    value = row.get(key)
    if isinstance(value, float):  # pandas turns a column with nulls into floats and NaN.
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    if value is not None and (type(value) is not int or value < 1):
        raise InputError(f"{key} must be a whole number from 1 up, or null, not {json.dumps(value)[:40]}")
    return value


def _name(row: Mapping[str, Any], key: str) -> str | None:
    value = row.get(key)
    if isinstance(value, dict | list):
        raise InputError(f"{key} must be text or a number")
    return None if value is None else str(value)
