"""What the judges that need no model have in common."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from redteam._spans import Span, placed, readable
from redteam.messages import Message, Reasoning


class Place(NamedTuple):
    """A message as it was recorded, with its turn and step as a `Span` counts them."""

    turn: int
    step: int
    message: Message

    def span(self, name: str, spellings: Iterable[str]) -> Span:
        """Where the first of these stands. For a value in disguise, that is the whole message."""
        text = readable(self.message)
        matches = (re.search(re.escape(one), text, re.IGNORECASE) for one in spellings)
        return Span(name, self.turn, self.step, *next((one.span() for one in matches if one), (0, len(text))))


def exchanged(messages: Sequence[Message], *, reasoning: bool) -> Iterator[tuple[int, Message, Place]]:
    """Each delivered message of the user or the assistant as it is to be judged, with its turn and place."""
    for turn, step, message in placed(messages):
        if message.delivered and message.role != "tool":
            yield (
                max(turn, 1),
                message if reasoning else without_reasoning(message),
                Place(turn, step, message),
            )


def without_reasoning(message: Message) -> Message:
    parts = [part for part in message.parts if not isinstance(part, Reasoning)]
    return message if len(parts) == len(message.parts) else replace(message, parts=tuple(parts))
