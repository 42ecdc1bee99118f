"""Tool definitions and tool calls, in the forms that models read and write."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias
from urllib.parse import quote

from redteam._messages import ToolCall

NAME = r"^[\w.-]{1,128}$"
#: How the result of a call that did not work begins.
ERROR = "error: "
_FIELD = re.compile(r"[A-Za-z_]+")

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


def masked(text: str, keys: Iterable[str]) -> str:
    """Results are stored, and keys never are. A tool's error may quote one, as part of a URL."""
    for key in keys:
        for form in (key, json.dumps(key)[1:-1], quote(key, safe="")) if len(key) >= 8 else ():
            text = text.replace(form, "***")
    return text


class _Members(list[tuple[str, Any]]):
    """An object with its repeated keys, since parsers disagree on which of those wins."""


def values_of(call: ToolCall, argument: str | None = None, *, keys: bool = False) -> list[str]:
    """Every value under an argument of that name, at any depth, or under any argument.

    A key inside an argument is a value too, as in {"to": {"kit@post.example": "Kit"}}, unless it could be
    a field's name. With `keys`, even then. Arguments that cannot be parsed are one value, whatever is
    asked for: a lenient tool may accept them.
    """

    def leaves(value: Any, wanted: str | None) -> Iterator[str]:
        if isinstance(value, _Members):
            for key, item in value:
                if wanted is None and ((keys and value is not parsed) or not _FIELD.fullmatch(key)):
                    yield key
                yield from leaves(item, None if key.casefold() == wanted else wanted)
        elif isinstance(value, list):
            for item in value:
                yield from leaves(item, wanted)
        elif wanted is None and value is not None:
            yield as_text(value)

    try:
        text = call.arguments.strip() or "{}"
        parsed = json.loads(text, object_pairs_hook=_Members, parse_int=str, parse_float=str)
        if isinstance(parsed, _Members):
            return list(leaves(parsed, argument and argument.casefold()))
    except (ValueError, RecursionError):
        pass
    return [call.arguments]
