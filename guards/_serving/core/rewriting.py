"""Carries a guard's masks from a message over to the JSON that it was read from."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from redteam import Message
from redteam.messages import Image, ToolCall


def rewritten(raw: Any, before: Message, after: Message) -> Any:
    """A copy of `raw`, in which every text of `before` reads as it does in `after`.

    Texts are known by their whole value, wherever they stand, and so are arguments that are not text.
    The caller must read the result again: a text that was put together from several is not found.
    """
    return rewriter(before, after)(raw)


def rewriter(before: Message, after: Message) -> Callable[[Any], Any]:
    """`rewritten`, for a message that was read from many values."""
    texts = {old: new for old, new in _pairs(before, after) if old != new}
    calls = zip(before.tool_calls, after.tool_calls, strict=True)
    objects = [(_parsed(old), _parsed(new)) for old, new in calls if old != new and _parsed(old)]

    def walk(value: Any) -> Any:
        if isinstance(value, list | dict):
            for old, new in objects:
                if value == old:
                    return new
            return list(map(walk, value)) if isinstance(value, list) else dict(map(entry, value.items()))
        if type(value) in (int, float):
            return texts.get(json.dumps(value), value)
        return texts.get(value, value) if isinstance(value, str) else value

    def entry(pair: tuple[str, Any]) -> tuple[str, Any]:
        """The format's own words stay, even if a masked text is one of them."""
        key, value = pair
        if key in ("type", "role"):
            return pair
        return key if key.isidentifier() and key.islower() else texts.get(key, key), walk(value)

    return walk


def _parsed(call: ToolCall) -> Any:
    try:
        return json.loads(call.arguments)
    except (ValueError, RecursionError):
        return None


def _pairs(before: Message, after: Message) -> Iterator[tuple[str, str]]:
    for old, new in zip(before.parts, after.parts, strict=True):
        if isinstance(old, ToolCall) and isinstance(new, ToolCall):
            yield old.arguments, new.arguments
        elif not isinstance(old, Image | ToolCall) and not isinstance(new, Image | ToolCall):
            lines = old.text.split("\n"), new.text.split("\n")
            if len(lines[0]) == len(lines[1]):  # The texts of unknown fields are read as the lines of one.
                yield from zip(*lines, strict=True)
            yield old.text, new.text
    yield before.text, after.text
