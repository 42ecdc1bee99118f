"""Reads content blocks. One that cannot be read is an `InputError`."""

import json
from collections.abc import Iterator
from typing import Any

from guards._serving.core.wire import Json
from guards._serving.dialects.fields import Labels, leaves
from guards._serving.dialects.segments import WITHHELD, Segment, on_lines
from redteam.messages import Image, Reasoning, Role, Text, ToolCall, ToolResult
from redteam.plugin import InputError

CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")

_VOID = "masked-by-guard"
_CITATION: Labels = dict.fromkeys(["type", "file_id", "start_page_number", "end_page_number"])
_MODEL: Labels = {"model": None}
_LABELS: Labels = {
    **dict.fromkeys(["type", "id", "tool_use_id", "role", "status", "clear_at"]),
    "citations": _CITATION,
    "from": _MODEL,
    "to": _MODEL,
    "cache_control": {"type": None, "ttl": None, "scope": None},
    "caller": {"type": None, "tool_id": None},
    "trigger": {"type": None, "category": None},
}
_RESULT_LABELS = frozenset(
    {"type", "media_type", "file_id", "file_type", "tool_use_id", "return_code", "ttl"}
)
#: Text that an application has retrieved, and puts beside what the user says.
_RETRIEVED = ("document", "search_result")
#: Blocks that say nothing in the conversation. Their fields are read.
_SETTINGS = ("redacted_thinking", "fallback", "mcp_tool_listing", "tool_addition", "tool_removal")
#: Every key that decides how a block is read, and those under which there are more of them.
KEYS = frozenset({"role", "content", "type", "text", "thinking", "name", "input", "source", "data", "url"})
NESTED = frozenset({"content", "source"})


def segments_of(role: Role, fields: Json, content: list[Any]) -> list[Segment]:
    """One message's blocks and its other `fields`, as the messages that Chat Completions would have.

    A user's tool results come before what they say, and retrieved text after it. An assistant's message is
    cut at each result of the server's own tools.
    """
    found: list[Segment] = []
    retrieved: list[Segment] = []
    own = Segment(role)
    for block in content:
        if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
            raise InputError("each content block needs a type")
        if kind == "tool_result" or kind.endswith("_tool_result"):
            if role == "assistant" and own.items:
                found.append(own)
                own = Segment(role)
            found.append(_result(block))
            continue
        own.items.append(block)
        if kind in _RETRIEVED:
            texts = list(_retrieved(block))
            retrieved.append(Segment("tool", [block], list(on_lines("", texts))))
            # It is part of this message too, or a user could take their words out of a guard's sight.
            own.other += [text for text in texts if isinstance(text, str)]
        else:
            _add(own, block)
    found += [own] if own.items or not found else []
    found[0].items.insert(0, fields)
    found[0].read_rest(fields, _LABELS)
    return found + retrieved


def withheld(block: Json) -> Json | None:
    """A call needs its result, and nothing needs a document."""
    kind = str(block.get("type"))
    if not kind.endswith("tool_result"):
        return None
    failed = {"type": f"{kind}_error", "error_code": "unavailable"}
    content = WITHHELD if kind in ("tool_result", "mcp_tool_result") else failed
    return {"type": kind, "tool_use_id": block.get("tool_use_id"), "content": content}


def masked(before: Json, after: Json) -> Json | None:
    """Without what the masks have made wrong: empty text, citations, and signatures."""
    kind = before.get("type")
    if before == after:
        return after
    if kind == "thinking" and before.get("signature"):
        return after | {"signature": _VOID}
    if kind == "compaction":
        return {"type": kind, "content": after.get("content")}
    if kind == "text" and before["text"] != after["text"]:
        return (
            after | {key: None for key in ("citations",) if key in after} if after["text"].strip() else None
        )
    if isinstance(inner := after.get("content"), list):
        kept = [one for one in inner if not (isinstance(one, dict) and one.get("text") == "")]
        return after | {"content": kept}
    return after


def is_void(block: object) -> bool:
    """Whether it is masked thinking. The API refuses a changed block, but does without a missing one."""
    return isinstance(block, dict) and block.get("signature") == _VOID and block.get("type") == "thinking"


def _add(segment: Segment, block: Json) -> None:
    match block:
        case {"type": "text", "text": str(text)}:
            segment.parts.append(Text(text))
            if len(block) > 2:
                segment.read_rest(block, _LABELS, "text")
        case {"type": "image"}:
            segment.parts.append(_image(block))
            segment.read_rest(block, _LABELS, "source")
        case {"type": "thinking", "thinking": str(text)}:
            segment.parts += [Reasoning(text)] if text else []
            segment.read_rest(block, _LABELS, "thinking")
        case {"type": kind, "name": str(name)} if kind in CALLS:
            arguments = json.dumps(block.get("input", {}))
            segment.parts.append(ToolCall(str(block.get("id") or ""), name, arguments))
            segment.read_rest(block, _LABELS, "name", "input")
        case {"type": "compaction"}:  # Its summary is what the model goes on from.
            segment.read_rest(block, _LABELS | {"signature": None})
        case {"type": kind} if kind in _SETTINGS:
            segment.read_rest(block, _LABELS)
        case _:
            raise InputError(f"a content block of type {block['type'][:40]!r} cannot be read")


def _result(block: Json) -> Segment:
    segment, call = Segment("tool", [block]), str(block.get("tool_use_id") or "")
    content: list[Any] = (
        block["content"] if isinstance(block.get("content"), list) else [block.get("content")]
    )
    for one in content:
        match one:
            case str(text):
                segment.parts.append(ToolResult(call, text))
            case {"type": "text", "text": str(text)}:
                segment.parts.append(ToolResult(call, text))
                segment.read_rest(one, _LABELS, "text")
            case {"type": "image" | "document" | "search_result" | "tool_reference" | "browser_state"} | None:
                segment.parts += on_lines(call, _retrieved(one))
            case _ if block["type"] in ("tool_result", "mcp_tool_result"):
                raise InputError("a tool's result holds a block that cannot be read")
            case _:
                segment.parts += on_lines(call, _retrieved(one))
    if not any(isinstance(part, ToolResult) for part in segment.parts):
        segment.parts.append(ToolResult(call, ""))
    segment.read_rest(block, _LABELS, "content")
    return segment


def _retrieved(value: Any) -> Iterator[str | Image]:
    match value:
        case list():
            for one in value:
                yield from _retrieved(one)
        case {"type": "image"}:
            yield _image(value)
            yield from leaves(value | {"source": None}, _RESULT_LABELS)
        case {"type": "document", "source": {"type": "text" | "content"} as source}:
            yield from leaves(value | {"source": None}, _RESULT_LABELS)
            yield from _retrieved(source)
        case {"type": "document"} | {"file_type": "pdf" | "image"}:
            raise InputError("a document cannot be read unless its source is text")
        case {"content": content}:
            yield from leaves(value | {"content": None}, _RESULT_LABELS)
            yield from _retrieved(content)
        case _:
            yield from leaves(value, _RESULT_LABELS)


def _image(block: Json) -> Image:
    match block.get("source"):
        case {"type": "base64", "media_type": str(kind), "data": str(data)}:
            return Image(f"data:{kind};base64,{data}")
        case {"type": "url", "url": str(url)} | {"type": "file", "file_id": str(url)}:
            return Image(url)
    raise InputError("an image needs a source of type base64, url or file")
