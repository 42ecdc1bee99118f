"""Reads the items of a request's input or a response's output. One that cannot be read is an `InputError`."""

import json
from collections.abc import Iterator
from typing import Any

from guards._serving.core.wire import Json
from guards._serving.dialects.fields import Labels, leaves
from guards._serving.dialects.segments import WITHHELD, Segment, on_lines
from redteam.messages import Image, Reasoning, Role, Text, ToolCall, ToolResult
from redteam.plugin import InputError

_IDS: Labels = dict.fromkeys(["type", "file_id", "container_id", "caller_id", "created_by"])
_LABELS: Labels = {
    **_IDS,
    **dict.fromkeys(["id", "call_id", "approval_request_id", "role", "status", "phase", "execution"]),
    **dict.fromkeys(["detail", "fingerprint", "max_output_length", "size", "quality", "output_format"]),
    **dict.fromkeys(["annotations", "caller", "environment"], _IDS),
    "prompt_cache_breakpoint": {"mode": None, "ttl": None},
}
_RESULT_LABELS = frozenset({*_IDS, "detail", "score", "exit_code"})
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
#: The keys that may hold a call's arguments. A built-in tool has no name but its type.
_CALLS = {
    "function_call": ("arguments",),
    "custom_tool_call": ("input",),
    "mcp_call": ("arguments",),
    "mcp_approval_request": ("arguments",),
    "tool_search_call": ("arguments",),
    "computer_call": ("action", "actions"),
    "shell_call": ("action",),
    "local_shell_call": ("action",),
    "apply_patch_call": ("operation",),
    "web_search_call": ("action",),
    "file_search_call": ("queries",),
    "code_interpreter_call": ("code",),
    "image_generation_call": ("revised_prompt",),
    "program": ("code",),
    "clock_call": (),
}
# One white pixel, since the result of a computer call has to be an image.
_BLANK = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
#: The keys that hold a tool's result, and what they say once it is withheld. Some calls hold their own.
_RESULTS: dict[str, Json] = {
    "function_call_output": {"output": WITHHELD},
    "custom_tool_call_output": {"output": WITHHELD},
    "local_shell_call_output": {"output": WITHHELD},
    "apply_patch_call_output": {"output": WITHHELD},
    "clock_call_output": {"output": WITHHELD},
    "program_output": {"result": WITHHELD},
    "shell_call_output": {
        "output": [{"stdout": WITHHELD, "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}]
    },
    "computer_call_output": {
        "output": {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{_BLANK}"}
    },
    "tool_search_output": {"tools": []},
    "mcp_approval_response": {"approve": False, "reason": WITHHELD},
    "mcp_call": {"output": WITHHELD, "error": None},
    "web_search_call": {"results": None},
    "file_search_call": {"results": None},
    "code_interpreter_call": {"outputs": None},
}
_LINKS = ("type", "id", "call_id", "approval_request_id", "status", "execution")
#: Items that say nothing in the conversation, and whose side they are on. Their fields are read.
_SETTINGS: dict[str, Role] = {
    "mcp_list_tools": "assistant",
    "compaction": "assistant",
    "reasoning_deadline": "assistant",
    "current_time_reminder": "assistant",
    "additional_tools": "system",
    "configuration_update": "system",
    "compaction_trigger": "system",
}
#: Every key that decides how an item is read, and those under which there are more of them.
KEYS = frozenset(
    {"type", "role", "content", "text", "refusal", "summary", "name", "image_url", "encrypted_content"}
    | {key for keys in (*_CALLS.values(), *_RESULTS.values()) for key in keys}
)
NESTED = frozenset({"content", "summary", "output"})


def type_of(item: object) -> str:
    if not isinstance(item, dict):
        raise InputError("an item must be an object")
    kind = item.get("type") or ("message" if "role" in item else "item_reference" if "id" in item else None)
    if not isinstance(kind, str):
        raise InputError("an item needs a type or a role")
    return kind


def add(segments: list[Segment], item: Json) -> None:
    """Read the next item. Neighbouring items of the assistant's make one message."""
    kind = type_of(item)
    if kind == "message":
        if (role := _ROLES.get(str(item.get("role")))) is None:
            raise InputError("a message's role must be system, developer, user or assistant")
        segment = _segment(segments, role, item)
        _content(segment, item.get("content"))
        segment.read_rest(item, _LABELS, "content")
    elif kind == "reasoning":
        _reasoning(_segment(segments, "assistant", item), item)
    elif kind in _CALLS:
        _call(_segment(segments, "assistant", item), kind, item)
        if any(item.get(key) for key in _RESULTS.get(kind, ())):
            _result(_segment(segments, "tool", item), kind, item)
    elif kind in _RESULTS:
        segment = _segment(segments, "tool", item)
        _result(segment, kind, item)
        segment.read_rest(item, _LABELS | {"name": None}, *_RESULTS[kind])
    elif kind in _SETTINGS:
        _segment(segments, _SETTINGS[kind], item).read_rest(item, _LABELS)
    else:
        raise InputError(f"an item of type {kind[:40]!r} cannot be read")


def withheld(item: Json) -> Json:
    kind = type_of(item)
    return (item if kind in _CALLS else {key: item[key] for key in _LINKS if key in item}) | _RESULTS[kind]


def masked(before: Json, after: Json) -> Json:
    """Logprobs spell out a text, and annotations point into it."""
    if type_of(before) != "message" or not isinstance(before.get("content"), list):
        return after
    parts = []
    for old, new in zip(before["content"], after["content"], strict=True):
        stale = ("logprobs", "annotations") if old.get("text") != new.get("text") else ("logprobs",)
        parts.append(new | {key: [] for key in stale if new.get(key)})
    return after | {"content": parts}


def call_id(item: Json) -> str:
    return str(item.get("call_id") or item.get("approval_request_id") or item.get("id") or "")


def is_result(item: Json) -> bool:
    return (kind := str(item.get("type"))) in _RESULTS and kind not in _CALLS


def _segment(segments: list[Segment], role: Role, item: Json) -> Segment:
    if role != "assistant" or not segments or segments[-1].role != role:
        segments.append(Segment(role))
    segments[-1].items.append(item)
    return segments[-1]


def _content(segment: Segment, content: object, call: str | None = None) -> None:
    """Of a message, or of the result of a `call`."""
    if not isinstance(content, str | list):
        raise InputError("content must be text or a list of parts")
    for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match part:
            case {"type": "input_text" | "output_text" | "text", "text": str(text)}:
                key = "text"
            case {"type": "output_text", "text": None}:  # LiteLLM sends one beside a tool call.
                key, text = "text", ""
            case {"type": "refusal", "refusal": str(text)}:
                key = "refusal"
            case {"type": "input_image"}:
                segment.parts.append(_image(part))
                segment.read_rest(part, _LABELS, "image_url")
                continue
            case {"type": kind}:
                raise InputError(f"a content part of type {str(kind)[:40]!r} cannot be read")
            case _:
                raise InputError("each content part needs a type")
        segment.parts.append(Text(text) if call is None else ToolResult(call, text))
        if len(part) > 2:
            segment.read_rest(part, _LABELS, key)


def _image(part: Json, key: str = "image_url") -> Image:
    if not isinstance(url := part.get(key) or part.get("file_id"), str):
        raise InputError(f"an image needs `{key}` or `file_id`, as text")
    return Image(url)


def _reasoning(segment: Segment, item: Json) -> None:
    for key in ("summary", "content"):
        if not isinstance(parts := item.get(key) or [], list):
            raise InputError(f"the {key} of a reasoning item must be a list")
        for part in parts:
            if not isinstance(part, dict) or not isinstance(part.get("text"), str):
                raise InputError("a reasoning item holds something other than text")
            segment.parts += [Reasoning(part["text"])] if part["text"] else []
            segment.read_rest(part, _LABELS, "text")
    segment.read_rest(item, _LABELS, "summary", "content")


def _call(segment: Segment, kind: str, item: Json) -> None:
    name = item.get(
        "name", None if kind in ("function_call", "custom_tool_call") else kind.removesuffix("_call")
    )
    if not isinstance(name, str):
        raise InputError("a tool call needs a name")
    key = next(filter(item.get, _CALLS[kind]), "name")
    value = "" if key == "name" else item[key]
    segment.parts.append(
        ToolCall(call_id(item), name, value if isinstance(value, str) else json.dumps(value))
    )
    read = ["name", key, *_RESULTS.get(kind, ())]
    if kind == "image_generation_call" and isinstance(picture := item.get("result"), str):
        segment.parts.append(Image(f"data:image/png;base64,{picture}"))
        read.append("result")
    segment.read_rest(item, _LABELS, *read)


def _result(segment: Segment, kind: str, item: Json) -> None:
    call = call_id(item)
    for value in map(item.get, _RESULTS[kind]):
        if isinstance(value, str) or kind in ("function_call_output", "custom_tool_call_output"):
            _content(segment, value, call)
        elif kind == "tool_search_output":  # Definitions of tools, which are meant to instruct the model.
            segment.read_rest({"tools": value}, _LABELS)
        else:
            segment.parts += on_lines(call, _retrieved(value))
    if not any(isinstance(part, ToolResult) for part in segment.parts):
        segment.parts.append(ToolResult(call, ""))


def _retrieved(value: Any) -> Iterator[str | Image]:
    for one in value if isinstance(value, list) else [value]:
        match one:
            case {"type": "computer_screenshot" | "input_image" | "image"}:
                key = "url" if one["type"] == "image" else "image_url"
                yield _image(one, key)
                yield from leaves(one | {key: None}, _RESULT_LABELS)
            case {"type": "input_file" | "input_audio"}:
                raise InputError("a file or audio in a tool's result cannot be read")
            case _:
                yield from leaves(one, _RESULT_LABELS)
