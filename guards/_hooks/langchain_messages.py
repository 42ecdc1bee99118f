"""LangChain's messages, as a `Format`."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from guards._hooks.parts import same_reasoning, strings_in, unreadable
from redteam import Message
from redteam.messages import Image, Reasoning, Role, Text, ToolCall, ToolResult

_ROLES: dict[type[BaseMessage], Role] = {
    SystemMessage: "system",
    HumanMessage: "user",
    AIMessage: "assistant",
    ToolMessage: "tool",
}
_CALLS = ("tool_call", "invalid_tool_call", "tool_call_chunk")
_MEDIA = ("file", "audio", "video", "text-plain")
_RAW_IMAGES = ("image", "image_url", "input_image")
_RAW_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoning_content")
_REASONING_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
_LABELS = ("model_name", "model_provider", "output_version", "finish_reason", "stop_reason", "token_usage")


def read(native: BaseMessage) -> Message:
    role = next((role for kind, role in _ROLES.items() if isinstance(native, kind)), None)
    if role is None:
        raise unreadable(type(native).__name__)
    extras = native.additional_kwargs
    if extras.get("audio"):
        raise unreadable("audio")
    parts: list[Any] = [part for block in native.content_blocks for part in _parts(block, role)]
    if isinstance(native, ToolMessage):
        parts = [ToolResult(native.tool_call_id, one.text) if isinstance(one, Text) else one for one in parts]
        parts = parts or [ToolResult(native.tool_call_id, "")]
    elif isinstance(native, AIMessage):
        thoughts = strings_in([extras.get(field) for field in _REASONING_FIELDS])
        parts += [one for one in map(Reasoning, thoughts) if one not in parts]
        parts += [one for one in map(Text, strings_in(extras.get("refusal"))) if one not in parts]
        parts += [ToolCall(one["id"] or "", one["name"], _dump(one["args"])) for one in native.tool_calls]
        invalid = native.invalid_tool_calls
        parts += [ToolCall(one["id"] or "", one["name"] or "", one["args"] or "") for one in invalid]
    return Message(role, tuple(parts))


def _parts(block: Mapping[str, Any], role: Role) -> Iterator[Text | Reasoning | Image]:
    """Calls are read from the message's own lists, since those are what the agent runs."""
    kind = block["type"]
    if kind == "text":
        yield Text(block["text"])
        yield from map(Reasoning, strings_in(block.get("annotations")))
    elif kind == "image":
        inline = "base64" in block and f"data:{block.get('mime_type')};base64,{block['base64']}"
        yield Image(inline or block.get("url") or block.get("file_id") or "")
    elif kind in _MEDIA:
        raise unreadable(kind)
    elif role == "assistant":  # Reasoning, and what the provider's own tools did.
        yield from map(Reasoning, () if kind in _CALLS else strings_in(block))
    elif (value := block.get("value", block)).get("type") in ("json", "search_result"):
        yield Text(_dump(value))
    else:
        raise unreadable(value.get("type"))


def rewrite(native: BaseMessage, wanted: Message) -> BaseMessage:
    if not isinstance(native, AIMessage):
        images = _blocks(native, _RAW_IMAGES) if wanted.images else []
        return native.model_copy(update={"content": _content([], wanted.text, images)})
    # Built afresh, because a reply carries copies of itself: raw calls, parsed output and log-probabilities.
    keeps = same_reasoning(read(native), wanted)
    calls = [(call, call.parsed()) for call in wanted.tool_calls]
    return AIMessage(
        _content(_blocks(native, _RAW_REASONING) if keeps else [], wanted.text, []),
        id=native.id,
        name=native.name,
        tool_calls=[_call(call, arguments) for call, arguments in calls if arguments is not None],
        invalid_tool_calls=[_call(call, call.arguments) for call, arguments in calls if arguments is None],
        additional_kwargs={
            key: value
            for key, value in native.additional_kwargs.items()
            if "signature" in key or (keeps and key in _REASONING_FIELDS)
        },
        response_metadata={key: value for key, value in native.response_metadata.items() if key in _LABELS},
        usage_metadata=native.usage_metadata,
    )


def _blocks(native: BaseMessage, kinds: tuple[str, ...]) -> list[Any]:
    blocks = native.content if isinstance(native.content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") in kinds]


def _content(before: list[Any], text: str, after: list[Any]) -> str | list[Any]:
    if not (before or after):
        return text
    return [*before, *([{"type": "text", "text": text}] if text else []), *after]


def _call(call: ToolCall, arguments: object) -> dict[str, Any]:
    return {"id": call.id, "name": call.name, "args": arguments}


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
