"""The items of the OpenAI Agents SDK, as a `Format`. All the items of one reply make one message."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from guards._hooks.parts import UNREAD, same_reasoning, strings_in, unreadable
from redteam import Message
from redteam.messages import Image, Reasoning, Role, Text, ToolCall, ToolResult
from redteam.plugin import InputError

Item: TypeAlias = dict[str, Any]
_Part: TypeAlias = Text | Reasoning | Image | ToolCall

_ROLES: dict[object, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_HELD_ELSEWHERE = ("item_reference", "compaction")
_ARGUMENTS = {"function_call": "arguments", "custom_tool_call": "input"}
_IMAGES = ("input_image", "image_url", "computer_screenshot")
_PNG = "data:image/png;base64,"
# A screenshot cannot be text, so one that is withheld becomes a single white pixel.
_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="


def grouped(items: Iterable[Item], notice: str) -> list[list[Item]]:
    """The items of each message. A notice stands alone, or it would not be known for one."""
    groups: list[list[Item]] = []
    open_reply = False
    for item in items:
        in_reply = _role(item) == "assistant" and not ("role" in item and read([item]).text == notice)
        if in_reply and open_reply:
            groups[-1].append(item)
        else:
            groups.append([item])
        open_reply = in_reply
    return groups


def _role(item: Item) -> Role:
    kind = item.get("type")
    if "role" in item:
        if (role := _ROLES.get(item["role"])) is None:
            raise InputError(f"the guard does not know the role {str(item['role'])[:40]!r}")
        return role
    if kind is None or kind in _HELD_ELSEWHERE:
        raise InputError("the guard cannot see history that the provider holds, such as a compacted one")
    return "tool" if kind.endswith(("_output", "_response")) else "assistant"


def read(native: list[Item]) -> Message:
    role = _role(native[0]) if native else "assistant"
    if role != "tool":
        return Message(role, tuple(part for item in native for part in _parts(item)))
    (item,) = native
    output = item.get("output")
    if item["type"] == "shell_call_output" or output is None:
        found: list[_Part] = [Text("\n".join(strings_in(item, ("approval_request_id", "execution"))))]
    else:
        found = list(_content([output] if isinstance(output, dict) else output))
    call_id = item.get("call_id") or ""
    return Message(
        role, tuple(ToolResult(call_id, one.text) if isinstance(one, Text) else one for one in found)
    )


def _parts(item: Item) -> Iterator[_Part]:
    """What is neither said nor called, such as a citation or a hosted tool's result, counts as reasoning."""
    kind = item.get("type", "message")
    if "role" in item:
        yield from _content(item.get("content") or "")
    elif kind in _ARGUMENTS:
        yield ToolCall(item.get("call_id") or "", item["name"], item[_ARGUMENTS[kind]])
    elif kind == "image_generation_call":
        yield Image(_PNG + (item.get("result") or ""))
        yield from map(Reasoning, strings_in(item, ("result",)))
    elif isinstance(item.get("arguments"), str) and "name" in item:  # a call to a hosted MCP server
        yield ToolCall(item.get("id") or "", item["name"], item["arguments"])
        yield from map(Reasoning, strings_in(item, ("name", "arguments")))
    elif kind.endswith("_call"):
        fields = {key: value for key, value in item.items() if key not in UNREAD and value is not None}
        arguments = json.dumps(fields, ensure_ascii=False, default=str)
        yield ToolCall(item.get("call_id") or item.get("id") or "", kind.removesuffix("_call"), arguments)
    else:
        yield from map(Reasoning, dict.fromkeys(strings_in(item)))


def _content(content: Any) -> Iterator[_Part]:
    for part in content if isinstance(content, list) else [content]:
        match part:
            case str(text) | {"type": "refusal", "refusal": str(text)}:
                yield Text(text)
            case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
                yield Text(text)
                yield from map(Reasoning, strings_in(part.get("annotations")))
            case {"type": kind} if kind in _IMAGES:
                yield Image(next(strings_in([part.get("image_url"), part.get("file_id")]), ""))
            case _:
                raise unreadable(part.get("type") if isinstance(part, dict) else type(part).__name__)


def rewrite(native: list[Item], wanted: Message) -> list[Item]:
    if wanted.role == "assistant":
        return list(_reply(native, wanted))
    (item,) = native
    if wanted.role != "tool":
        return [item | {"content": _input(item["content"], wanted)}]
    match item:
        case {"type": "shell_call_output", "output": [*_, last]}:
            return [item | {"output": [last | {"stdout": wanted.text, "stderr": ""}]}]
        case {"type": "computer_call_output"}:
            return [item | {"output": {"type": "computer_screenshot", "image_url": _PNG + _PIXEL}}]
        case {"type": "tool_search_output"}:
            return [item | {"tools": []}]
        case {"output": output}:
            return [item | {"output": _input(output, wanted)}]
    return [{key: value for key, value in item.items() if key != "reason"}]


def _input(content: object, wanted: Message) -> str | list[Item]:
    if not (wanted.images and isinstance(content, list)):
        return wanted.text
    return [{"type": "input_text", "text": wanted.text}, *(one for one in content if one["type"] in _IMAGES)]


def _reply(native: list[Item], wanted: Message) -> Iterator[Item]:
    """A mask may reach over several messages, so the last one gets all the text. It is the final output."""
    given, calls = read(native), iter(wanted.tool_calls)
    keeps = same_reasoning(given, wanted)
    last = next((item for item in reversed(native) if "role" in item), None)
    for item in native:
        kind, call = item.get("type"), next(calls, None) if read([item]).tool_calls else None
        if "role" in item and not (keeps and given.text == wanted.text):
            if item is last:  # Without its citations and log-probabilities, which repeat the text.
                part = {"type": "output_text", "text": wanted.text, "annotations": []}
                yield item | {"content": wanted.text if isinstance(item["content"], str) else [part]}
        elif kind in _ARGUMENTS and call:
            yield item | {_ARGUMENTS[kind]: call.arguments}
        elif kind == "reasoning" and not keeps:
            yield {key: item[key] for key in ("type", "id", "encrypted_content") if key in item} | {
                "summary": []
            }
        else:
            yield item
