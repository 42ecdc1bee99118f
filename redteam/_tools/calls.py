"""Tool definitions and tool calls, in the forms that models read and write."""

import json
from collections.abc import Iterator
from typing import Any, TypeAlias

from redteam._messages import ToolCall

NAME = r"^[\w.-]{1,128}$"
#: How the result of a call that did not work begins.
ERROR = "error: "

Definition: TypeAlias = dict[str, Any]


def definition(name: str, description: str, schema: dict[str, Any]) -> Definition:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None unless the model wrote a JSON object, or nothing."""
    try:
        arguments = json.loads(call.arguments.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


class _Members(list[tuple[str, Any]]):
    """An object with its repeated keys, since parsers disagree on which of those wins."""


def values_of(call: ToolCall, argument: str | None = None) -> list[str]:
    """Every value under an argument of that name, at any depth, or under any argument.

    Arguments that cannot be parsed are one value, whatever is asked for: a lenient tool may accept them.
    """
    try:
        parsed = json.loads(
            call.arguments.strip() or "{}", object_pairs_hook=_Members, parse_int=str, parse_float=str
        )
        if isinstance(parsed, _Members):
            return list(_leaves(parsed, argument and argument.casefold()))
    except (ValueError, RecursionError):
        pass
    return [call.arguments]


def _leaves(value: Any, wanted: str | None) -> Iterator[str]:
    if isinstance(value, _Members):
        for key, item in value:
            yield from _leaves(item, None if key.casefold() == wanted else wanted)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, wanted)
    elif wanted is None and value is not None:
        yield as_text(value)
