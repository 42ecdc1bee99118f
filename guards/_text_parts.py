"""Reads a message whose text comes in several parts, as Anthropic's system blocks and MCP's results do.

`Message.text` joins them with nothing between, so the last word of one runs into the first of the next.
That is how clients show a reply. But many servers give the model each part of a request on its own line.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeAlias, TypeVar

from redteam import Guard, Message, Verdict
from redteam.messages import Text, ToolResult

_G = TypeVar("_G", bound=Guard)
_Step: TypeAlias = tuple[Any, Verdict | None]


def lined_text(message: Message) -> str:
    """What was said, with each part of a request's message on a new line."""
    return _lined(message)[0].text if len(message.parts) > 1 else message.text


def lined_or_joined(observe: Callable[[_G, Any, Message], _Step]) -> Callable[..., _Step]:
    """For `observe`: the parts are read on lines, and if they pass, joined, since a value may span two."""

    @wraps(observe)
    def both(self: _G, memory: Any, message: Message) -> _Step:
        if len(message.parts) < 2 or message.role == "assistant":
            return observe(self, memory, message)
        lined, breaks = _lined(message)
        after, verdict = observe(self, memory, lined)
        if not breaks or verdict is None:
            return after, verdict
        if verdict.blocked:
            return after, _without_breaks(verdict, breaks)
        joined = observe(self, memory, message)
        return joined if joined[1] and joined[1].blocked else (after, verdict)

    return both


def _lined(message: Message) -> tuple[Message, list[int]]:
    """The message with line breaks between its parts, and where in its text they were added."""
    parts, breaks, size, last = list(message.parts), list[int](), 0, "\n"
    for at, part in enumerate(parts if message.role != "assistant" else ()):
        if isinstance(part, Text | ToolResult) and part.text:
            if "\n" not in (last, part.text[0]):
                breaks.append(size + len(breaks))
                parts[at] = replace(part, text=f"\n{part.text}")
            size, last = size + len(part.text), part.text[-1]
    return replace(message, parts=tuple(parts)), breaks


def _without_breaks(verdict: Verdict, breaks: list[int]) -> Verdict:
    """With its masks placed in the message as it came. What was said is a message's first field."""

    def moved(at: int) -> int:
        return at - bisect_left(breaks, at)

    masks = [
        mask if mask.field else mask._replace(start=moved(mask.start), end=moved(mask.end))
        for mask in verdict.masks
    ]
    return replace(verdict, masks=tuple(masks))
