"""Carries a guard's masks from a message over to the JSON that it was read from."""

import json
from collections.abc import Iterator
from typing import Any

from redteam import Message
from redteam.messages import Image, ToolCall


def rewritten(raw: Any, before: Message, after: Message) -> Any:
    """A copy of `raw`, in which every text of `before` reads as it does in `after`.

    Texts are known by their whole value, wherever they stand, and so are arguments that are an object.
    The caller must read the result again: a text that was put together from several is not found.
    """
    texts = {old: new for old, new in _pairs(before, after) if old != new}
    calls = zip(before.tool_calls, after.tool_calls, strict=True)
    objects = [(old.parsed(), new.parsed()) for old, new in calls if old != new and old.parsed()]

    def walk(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(walk, value))
        if isinstance(value, dict):
            for old, new in objects:
                if value == old:
                    return new
            return {texts.get(key, key): walk(item) for key, item in value.items()}
        if type(value) in (int, float):
            return texts.get(json.dumps(value), value)
        return texts.get(value, value) if isinstance(value, str) else value

    return walk(raw)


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
