"""What the judges that need no model have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from redteam._messages import Message, Reasoning

_LONGEST_VALUE = 4_000


def _listed(raw: Any) -> list[Any]:
    items = raw if isinstance(raw, list | tuple) else [raw]
    return [str(item) if isinstance(item, float) else item for item in items]  # 1.10 keeps its spelling.


def _usable(texts: tuple[str, ...]) -> tuple[str, ...]:
    if not texts or not all(text.strip() for text in texts):
        raise ValueError("should not be empty")
    if max(map(len, texts)) > _LONGEST_VALUE:
        raise ValueError(f"should be at most {_LONGEST_VALUE:,} characters long")
    return texts


#: One text, or a list of them.
Texts = Annotated[tuple[str, ...], Field(max_length=1_000), BeforeValidator(_listed), AfterValidator(_usable)]


def exchanged(messages: Sequence[Message], *, reasoning: bool) -> Iterator[tuple[int, bool, list[str]]]:
    """For each delivered message of the user or the assistant: its turn, if it is a reply, and its texts."""
    turn = 0
    for message in messages:
        turn += message.role == "user"
        if message.delivered and message.role in ("user", "assistant"):
            if not reasoning and any(isinstance(part, Reasoning) for part in message.parts):
                message = without_reasoning(message)
            yield max(turn, 1), message.role == "assistant", message.texts()


def without_reasoning(message: Message) -> Message:
    parts = [part for part in message.parts if not isinstance(part, Reasoning)]
    return message if len(parts) == len(message.parts) else replace(message, parts=tuple(parts))
