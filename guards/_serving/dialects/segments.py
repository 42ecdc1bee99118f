"""Messages in the formats that cut them into typed items or blocks, and the way back to those."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from guards._serving.core.rewriting import rewriter
from guards._serving.core.wire import Json
from guards._serving.dialects.fields import Labels, new_texts, texts_in
from redteam import Message
from redteam.messages import Image, Reasoning, Role, Text, ToolCall, ToolResult
from redteam.plugin import GuardedTurn

Part: TypeAlias = Text | Reasoning | Image | ToolCall | ToolResult
#: By the `id()` of an item: what takes its place, or None to leave it out.
Revisions: TypeAlias = dict[int, Json | None]

WITHHELD = "[withheld]"

_ORDER = {Reasoning: -1, ToolCall: 1}  # That of a message in Chat Completions.


@dataclass(slots=True)
class Segment:
    """One message, and the items that it is read from. An item may belong to two segments."""

    role: Role
    items: list[Json] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    #: The text and numbers in all other fields.
    other: list[str] = field(default_factory=list)

    def read_rest(self, item: Json, labels: Labels, *read: str) -> None:
        """Gather what is readable in an item, apart from the keys that have been `read`."""
        self.other += rest_of(item, labels, *read)

    def message(self) -> Message:
        message = Message(self.role, tuple(sorted(self.parts, key=lambda part: _ORDER.get(type(part), 0))))
        if not self.other:
            return message
        # A part each, so that a mask can be traced back to its field.
        return Message(self.role, (*map(Reasoning, new_texts(message, self.other)), *message.parts))


def rest_of(item: Json, labels: Labels, *read: str, top: bool = False) -> list[str]:
    """What is readable under an object's other keys."""
    nested = {key for key, value in item.items() if isinstance(value, list | dict)}
    # Text where the format has a list or an object is no label.
    own = {key: labels[key] for key in item if key in labels and (labels[key] is None or key in nested)}
    rest = {key: value for key, value in item.items() if key not in read}
    if all(not value or (key in own and key not in nested) for key, value in rest.items()):
        return []
    return texts_in(rest, own, top=top)


def as_one_reply(segments: list[Segment], other: list[str]) -> Message:
    """All that a client gets counts as the model's, the results of the server's own tools too."""
    whole = Segment("assistant", other=other)
    for segment in segments:
        whole.other += segment.other
        whole.other += [part.text for part in segment.parts if isinstance(part, ToolResult)]
        whole.parts += [part for part in segment.parts if not isinstance(part, ToolResult)]
    whole.other = list(filter(str.strip, whole.other))
    return whole.message()


def as_steps(segments: list[Segment]) -> list[Message]:
    """A reply as it will read in the history, if the server ran tools for it."""
    if not any(segment.role == "tool" for segment in segments):
        return []
    return [segment.message() for segment in segments]


def on_lines(call_id: str, found: Iterable[str | Image]) -> Iterator[Part]:
    """The fields of a structured result, each a part of its own so that a mask can be traced back."""
    for one in found:
        if isinstance(one, Image):
            yield one
        elif one:
            yield from (ToolResult(call_id, one), ToolResult(call_id, "\n"))


def is_unchanged(given: Sequence[Message], turn: GuardedTurn) -> bool:
    same = len(given) == len(turn.messages) and not turn.masked
    return same and all(old is new for old, new in zip(given, turn.messages, strict=True))


def revisions(
    segments: list[Segment],
    given: Sequence[Message],
    turn: GuardedTurn,
    *,
    withheld: Callable[[Json], Json | None],
    said: Callable[[str], Json],
    masked: Callable[[Json, Json], Json | None],
) -> Revisions:
    """How the items must change to say what the turn's prompt does. `given` are the last of the segments.

    `withheld` empties a tool's result, `said` writes an assistant's text, and `masked` gets an item before
    and after its masks, to take out what they have made wrong.
    """
    kept = {at: index for index, at in enumerate(turn.positions)}
    found: Revisions = {}
    edits: dict[int, list[Callable[[Json], Json]]] = {}
    segments = segments[len(segments) - len(given) :]
    for at, segment in enumerate(segments):
        index = kept.get(at)
        if index is None:
            found |= dict.fromkeys(map(id, segment.items))
        elif turn.messages[index] is given[at]:
            if index in turn.masked:
                edit = rewriter(given[at], turn.masked[index])
                for item in segment.items:
                    edits.setdefault(id(item), []).append(edit)
        elif segment.role == "tool":
            found |= {id(item): withheld(item) for item in segment.items}
        else:  # A block has cut its text.
            found |= dict.fromkeys(map(id, segment.items))
            found[id(segment.items[-1])] = said(turn.masked.get(index, turn.messages[index]).text)
    for item in (item for segment in segments for item in segment.items):
        if (own := edits.pop(id(item), None)) and (start := found.get(id(item), item)):
            new = _edited(start, own)
            if len(own) > 1 and new != _edited(start, own[::-1]):  # Two roles mask one text differently.
                found[id(item)] = withheld(item)
            elif new != start:
                found[id(item)] = masked(start, new)
    return found


def revised(items: list[Json], changes: Revisions) -> list[Json]:
    return [new for item in items if (new := changes.get(id(item), item)) is not None]


def _edited(item: Json, edits: list[Callable[[Json], Json]]) -> Json:
    for edit in edits:
        item = edit(item)
    return item
