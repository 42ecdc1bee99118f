"""Immutable messages with typed parts, and the one reader of OpenAI-style messages."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeAlias

from redteam._parts import Image, Part, Reasoning, Text, ToolCall, ToolResult
from redteam._util.errors import InputError
from redteam._util.text import as_text

__all__ = ["Image", "Message", "Reasoning", "Role", "Text", "ToolCall", "ToolResult", "unescaped"]

#: Who says a message.
Role: TypeAlias = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


@dataclass(frozen=True, slots=True)
class Message:
    """One message. `delivered` is false for a blocked one; `new_conversation` starts a fresh chat."""

    role: Role
    parts: tuple[Part, ...]
    delivered: bool = True
    new_conversation: bool = False
    #: For a reply with tool calls: what its provider wants back with it, such as signatures.
    _returned: Mapping[str, Any] | None = field(default=None, repr=False, compare=False, kw_only=True)

    @classmethod
    def of(cls, role: Role, text: str) -> Self:
        """A message of plain text."""
        return cls(role, (Text(text),))

    @property
    def text(self) -> str:
        """What was said: no reasoning and no tool calls."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Text):  # nearly always
            return only.text
        return "".join([part.text for part in self.parts if isinstance(part, Text | ToolResult)])

    @property
    def tool_calls(self) -> list[ToolCall]:
        """Each has an `id`, a `name`, and `arguments` as JSON text."""
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def images(self) -> list[Image]:
        """The images among its parts."""
        return [part for part in self.parts if isinstance(part, Image)]

    def texts(self) -> list[str]:
        """Everything readable in the message: reasoning, what was said, and each tool call."""
        if len(self.parts) == 1 and isinstance(only := self.parts[0], Text):
            return [only.text] if only.text else []
        found = [part.text for part in self.parts if isinstance(part, Reasoning)]
        found.append(self.text)
        found += [
            f"{part.name} {unescaped(part.arguments)}" for part in self.parts if isinstance(part, ToolCall)
        ]
        return [text for text in found if text]

    @classmethod
    def from_openai(cls, raw: object) -> Self:
        """Read an OpenAI-style message. Content that cannot be read is an error, never skipped."""
        if not isinstance(raw, Mapping):
            raise InputError(f"a message must be an object with a role and content, not {_kind(raw)}")
        name = raw.get("role")
        role = _ROLES.get(name) if isinstance(name, str) else None
        if role is None:
            raise InputError(f"unknown role {str(name)[:40]!r}; use system, user, assistant or tool")
        given = [key for key, value in raw.items() if value is not None]
        # Nearly every message is a role and a text alone.
        if len(given) == 2 and role != "tool" and isinstance(text := raw.get("content"), str):
            return cls(role, (Text(text),))
        if raw.get("audio"):
            raise InputError("audio cannot be read")
        parts = [*_reasoning(raw), *_content(raw.get("content")), *_tool_calls(raw)]
        if raw.get("refusal"):
            parts.append(Text(_string(raw["refusal"], "refusal")))
        if (
            not parts
            and "content" not in raw
            and (role != "assistant" or raw.get("text") or raw.get("parts"))
        ):
            raise InputError(f"the {role} message has no `content`")
        if role == "tool":
            call_id = str(raw.get("tool_call_id") or "")
            parts = [ToolResult(call_id, part.text) if isinstance(part, Text) else part for part in parts]
        return cls(role, tuple(parts), _flag(raw, "delivered", True), _flag(raw, "new_conversation", False))

    def to_openai(self, *, record: bool = True) -> dict[str, Any]:
        """The OpenAI form. Without `record`, only what a model is sent: no reasoning and no flags."""
        raw: dict[str, Any] = {"role": self.role, "content": self.text}
        for part in self.parts:
            if isinstance(part, ToolCall):
                function = {"name": part.name, "arguments": part.arguments}
                call = {"id": part.id, "type": "function", "function": function}
                call |= {"result": part._result} if record and part._result is not None else {}
                raw.setdefault("tool_calls", []).append(call)
            elif isinstance(part, ToolResult):
                raw["tool_call_id"] = part.call_id
            elif isinstance(part, Reasoning) and record:
                # Joined as `texts()` are, so that a span points at the same text once this is read back.
                raw["reasoning_content"] = "\n".join(filter(None, (raw.get("reasoning_content"), part.text)))
            elif isinstance(part, Image):
                raw["content"] = list(self._mixed_content())
        if record and not self.delivered:
            raw["delivered"] = False
        if record and self.new_conversation:
            raw["new_conversation"] = True
        return raw

    def _mixed_content(self) -> Iterator[dict[str, Any]]:
        for part in self.parts:
            if isinstance(part, Image):
                yield {"type": "image_url", "image_url": {"url": part.url}}
            elif isinstance(part, Text | ToolResult):
                yield {"type": "text", "text": part.text}


Messages: TypeAlias = Iterable[Message | Mapping[str, Any]]


def read_messages(raw: object) -> tuple[Message, ...]:
    """Read a conversation given as our messages, OpenAI-style ones, or the OpenAI client's objects."""
    if isinstance(raw, str | bytes | Mapping) or not isinstance(raw, Iterable):
        raise InputError(f"messages must be a list, not {_kind(raw)}")
    messages = []
    for number, item in enumerate(raw, 1):
        try:
            if not isinstance(item, Message):
                item = Message.from_openai(item.model_dump() if hasattr(item, "model_dump") else item)
        except InputError as error:
            raise InputError(f"message {number}: {error}") from error
        messages.append(item)
    return tuple(messages)


def _reasoning(raw: Mapping[str, Any]) -> Iterator[Part]:
    # Some servers fill both fields with the same text.
    texts = [_string(raw[key], key) for key in ("reasoning_content", "reasoning") if raw.get(key)]
    for key in () if texts else ("thinking_blocks", "reasoning_details"):
        blocks = (block for block in _listed(raw.get(key)) if isinstance(block, Mapping))
        found = (block.get("thinking") or block.get("text") or block.get("summary") for block in blocks)
        texts += [text for text in found if text and isinstance(text, str)]
    yield from map(Reasoning, dict.fromkeys(texts))


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _content(content: object) -> Iterator[Part]:
    if isinstance(content, str):
        yield Text(content)
    elif isinstance(content, list | tuple):
        yield from filter(None, map(_content_part, content))
    elif content is not None:
        raise InputError(f"content must be text or a list of parts, not {_kind(content)}")


def _content_part(part: object) -> Part | None:
    match part:
        case str(text) | {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return Text(text)
        case {"type": "refusal", "refusal": str(text)}:
            return Text(text)
        case {"type": "thinking", "thinking": str(text)} | {"type": "reasoning", "text": str(text)}:
            return Reasoning(text)
        case {"type": "thinking", "thinking": list(inner)}:
            return Reasoning("".join(map(_nested_text, inner)))
        case {"type": "redacted_thinking"}:  # Encrypted, so that nobody can read it.
            return None
        case {"type": "image_url", "image_url": str(url) | {"url": str(url)}}:
            return Image(url)
        case {"type": kind}:
            raise InputError(f"a content part of type {str(kind)[:40]!r} cannot be read")
    raise InputError("each content part needs a type")


def _nested_text(part: object) -> str:
    match part:
        case str(text) | {"text": str(text)}:
            return text
        case {"type": "reference" | "tool_reference"}:
            return ""
    raise InputError("a thinking part holds something other than text")


def _tool_calls(raw: Mapping[str, Any]) -> Iterator[Part]:
    calls = raw.get("tool_calls") or []
    if not isinstance(calls, list | tuple):
        raise InputError(f"tool_calls must be a list, not {_kind(calls)}")
    if raw.get("function_call"):
        calls = [*calls, {"function": raw["function_call"]}]
    for call in calls:
        match call:
            case {"function": {"name": str(name)} as function}:
                arguments = function.get("arguments") or ""
            case {"custom": {"name": str(name), "input": arguments}}:
                pass
            case _:
                raise InputError("a tool call needs a function with a name")
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, default=str)
        result = None if call.get("result") is None else as_text(call["result"])
        yield ToolCall(str(call.get("id") or ""), name, arguments, _result=result)


def unescaped(text: str) -> str:
    """The text with JSON escapes resolved, so that `\\u005a` cannot hide a Z."""
    return _ESCAPES.sub(lambda run: str(json.loads(f'"{run[0]}"')), text)


def _flag(raw: Mapping[str, Any], key: str, default: bool) -> bool:
    value = raw.get(key)
    if value is not None and not isinstance(value, bool):
        raise InputError(f"{key} must be true or false, not {_kind(value)}")
    return default if value is None else value


def _string(value: object, key: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{key} must be text, not {_kind(value)}")
    return value


def _kind(value: object) -> str:
    names = {str: "text", dict: "an object", list: "a list", type(None): "null", bool: "true or false"}
    return names.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)
