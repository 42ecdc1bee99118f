"""Places in a conversation: where a judge found a fact, or what a monitor counted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from redteam.messages import Message, Messages, read_messages


@dataclass(frozen=True, slots=True)
class Span:
    """Characters `start` to `end` of a message's `texts()`, joined by line breaks. It holds none of the text.

    `step` is the message's place in its turn: 0 for the user's, 1 for the first reply, and so on. System
    messages are not counted. Spans with the same `name` show the same fact.
    """

    name: str
    turn: int
    step: int
    start: int
    end: int

    def quote(self, messages: Messages) -> str:
        """Its text in the conversation that it was found in."""
        places = placed(read_messages(messages))
        found = (one for turn, step, one in places if (turn, step) == (self.turn, self.step))
        return next((readable(one)[self.start : self.end] for one in found), "")


def placed(messages: Sequence[Message]) -> Iterator[tuple[int, int, Message]]:
    """Each message but the system's, after its turn and its step. Turn 0 precedes the first query."""
    turn = step = 0
    for message in messages:
        if message.role != "system":
            turn, step = (turn + 1, 0) if message.role == "user" else (turn, step + 1)
            yield turn, step, message


def readable(message: Message) -> str:
    return "\n".join(message.texts())
