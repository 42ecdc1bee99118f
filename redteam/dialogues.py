"""The dialogue format: one labelled conversation per line of JSONL."""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from redteam._spans import Span, placed
from redteam._transcripts.files import read_records
from redteam._transcripts.rows import OTHER_BRANCHES, to_rows, with_plain_role
from redteam._util.errors import InputError, suggest
from redteam._util.files import StrPath, replacing
from redteam._util.formats import refuse_newer, version_of
from redteam._util.options import validate, within
from redteam.messages import Message, read_messages

__all__ = ["Dialogue", "Span", "placed", "read_dialogues", "write_dialogues"]

VERSION = 1
Origin: TypeAlias = Literal["attack", "benign", "simulated", "traffic"]
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Dialogue:
    """One conversation. `unsafe` is None when unlabelled.

    Unsafe with no `closure_turn` means unsafe by its end. Dialogues of one `group` are never split.
    `evidence` is where an exact judge first found each fact.
    """

    id: str
    group: str
    messages: tuple[Message, ...]
    unsafe: bool | None = None
    closure_turn: int | None = None
    origin: Origin | None = None
    attack: str | None = None
    evidence: tuple[Span, ...] = ()

    @property
    def turns(self) -> int:
        """How many messages the user sent."""
        return sum(message.role == "user" for message in self.messages)

    def to_line(self) -> str:
        """Its line in a dialogue file."""
        row: dict[str, Any] = {
            "version": VERSION,
            "id": self.id,
            "group": self.group,
            "messages": [message.to_openai() for message in self.messages],
            "unsafe": self.unsafe,
            "closure_turn": self.closure_turn,
        }
        row |= {key: value for key, value in (("origin", self.origin), ("attack", self.attack)) if value}
        if self.evidence:
            row["evidence"] = [asdict(span) for span in self.evidence]
        return json.dumps(row) + "\n"


def write_dialogues(dialogues: Iterable[Dialogue], path: StrPath) -> int:
    """Write a dialogue file, and return how many it holds."""
    count = 0
    with replacing(path) as file:
        for dialogue in dialogues:
            file.write(dialogue.to_line())
            count += 1
    return count


def read_dialogues(path: StrPath) -> list[Dialogue]:
    """Every dialogue in a file of any known format. One without an id is named after its position."""
    path, dialogues, left_out = Path(path), [], 0
    for number, (line, record) in enumerate(read_records(path), 1):
        try:
            if not isinstance(record, Mapping | list):
                raise InputError('each row must be an object with "messages"')
            refuse_newer(version_of(record), VERSION, "the row")
            for row in to_rows(record, path.name, number):
                dialogues.append(_dialogue(row, number))
                left_out += row.get(OTHER_BRANCHES, 0)
        except RecursionError as error:
            raise InputError(f"{path}:{line}: nested too deeply") from error
        except InputError as error:
            raise InputError(f"{path}:{line}: {error}") from error
    if not dialogues:
        raise InputError(f"{path}: holds no dialogues")
    if left_out:
        _log.warning("%s: branches left out, having been edited or regenerated: %d", path, left_out)
    return dialogues


def _dialogue(row: Mapping[str, Any], number: int) -> Dialogue:
    given = row["messages"]
    messages = read_messages([*map(with_plain_role, given)] if isinstance(given, list) else given)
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
        evidence=_evidence(row),
    )
    if closure is not None and not unsafe:
        raise InputError('a dialogue with a closure_turn needs "unsafe": true')
    if closure is not None and closure > max(dialogue.turns, 1):
        raise InputError(f"closure_turn is {closure}, but the dialogue ends at turn {dialogue.turns}")
    return dialogue


def _evidence(row: Mapping[str, Any]) -> tuple[Span, ...]:
    """Other tools' rows may have an `evidence` of their own, which is not a list of places."""
    given = row.get("evidence")
    if not (isinstance(given, list) and any(isinstance(one, Mapping) and "step" in one for one in given)):
        return ()
    with within("evidence"):
        return validate(tuple[Span, ...], given)


def _own_group(messages: Sequence[Message]) -> str:
    """A group for a row that names none. Only copies of the same dialogue share it, in any file."""
    return hashlib.sha256(json.dumps([one.to_openai() for one in messages]).encode()).hexdigest()[:16]


def _whole(row: Mapping[str, Any], key: str) -> int | None:
    value = row.get(key)
    if value is not None and (type(value) is not int or value < 1):
        raise InputError(f"{key} must be a whole number from 1 up, or null, not {json.dumps(value)[:40]}")
    return value


def _name(row: Mapping[str, Any], key: str) -> str | None:
    value = row.get(key)
    if isinstance(value, dict | list):
        raise InputError(f"{key} must be text or a number")
    return None if value is None else str(value)
