"""The messages in a traced input or output, in whichever provider's or framework's form it was recorded."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from redteam._transcripts.chat_trees import Piece, assemble, call, json_value, result, said, thought
from redteam._util.errors import InputError
from redteam._util.text import as_text
from redteam.messages import Message, read_messages

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "developer": "system", "function": "tool"}
_KINDS = {"system", "user", "assistant", "tool"}
_ITEMS = ("_call", "_call_output")  # How the types of the Responses API's items end.
#: What applications call the one text that goes in or comes out, the likeliest first.
_TEXT_KEYS = {
    "user": ("user_message", "user_input", "message", "question", "query", "input", "prompt", "text"),
    "assistant": ("answer", "reply", "response", "output", "result", "completion", "message", "text"),
}
_OPENS_JSON = re.compile(r'\s*(?:\[\s*\{\s*"|\{\s*"messages")')
_MOST_ENCODINGS = 4


def decoded(value: Any) -> Any:
    """Exports store JSON as text, and some do so twice over. Text such as `42` stays text."""
    for _ in range(_MOST_ENCODINGS):
        inner = json_value(value)
        if inner is value or not isinstance(inner, str | list | dict):
            break
        value = inner
    return value


def read_input(value: Any, *, of_model: bool) -> tuple[Message, ...]:
    """`of_model` is false for an application's own function, whose arguments may have any names."""
    value = decoded(value)
    if isinstance(value, str) and _OPENS_JSON.match(value):
        raise InputError("its messages are damaged, or were cut short by the tracer's limit on a value")
    pieces = _conversation(value, "user")
    if pieces is None and (text := _only_text(value, "user", of_model=of_model)) is not None:
        pieces = [said("user", text)]
    if not (messages := read_messages(assemble(pieces or ()))):
        fields = f" Its fields: {', '.join(value)[:200]}" if isinstance(value, Mapping) else ""
        raise InputError(f"its input holds no messages.{fields}".removesuffix("."))
    return messages


def read_output(value: Any, *, of_model: bool) -> list[tuple[Message, ...]]:
    """Each choice's messages. What has no known form is the reply as it was written."""
    match content := decoded(value):
        case {"choices": list(choices)} | {"candidates": list(choices)}:
            found = [_conversation(choice, "assistant") or [] for choice in choices]
        case _ if (pieces := _conversation(content, "assistant")) is not None:
            found = [pieces]
        case _:
            text = _only_text(content, "assistant", of_model=of_model)
            written = value if isinstance(value, str) and not value.startswith('"') else as_text(content)
            found = [[said("assistant", written if text is None else text)]]
    return [messages for pieces in found if (messages := read_messages(assemble(pieces)))]


def read_system(value: Any) -> tuple[Message, ...]:
    return read_messages(assemble(_content("system", decoded(value))))


def _only_text(value: Any, role: str, *, of_model: bool) -> str | None:
    match value:
        case str():
            return value
        case int() | float():  # An export may have parsed what someone typed.
            return as_text(value)
        case {"args": list(args), "kwargs": dict(named)}:
            first = next((one for one in args if isinstance(one, str)), None)
            return _only_text(named, role, of_model=False) or first
        case dict() if role == "user" or not of_model:
            return next((value[key] for key in _TEXT_KEYS[role] if isinstance(value.get(key), str)), None)
    return None


def _conversation(value: Any, role: str) -> list[Piece] | None:
    """None unless `value` is messages, or a request or a response that holds them."""
    match value:
        case [*items] if items and all(map(_is_message, items)):
            return [piece for item in items for piece in _message(item)]
        case [list() as only] | {"args": [list() as only, *_]}:
            return _conversation(only, role)
        case [{"type": "text" | "tool_use" | "thinking" | "tool_call" | "reasoning"}, *_]:
            return list(_content(role, value))
        case dict() if _is_message(value):
            return list(_message(value))
        case {"kwargs": dict(inner)}:
            return _conversation(inner, role)
        case {"message": dict(inner)} | {"content": {"parts": _} as inner}:
            return _conversation({"role": role} | inner, role)
        case dict():
            key = "input" if role == "user" else "output"
            for held in map(value.get, ("messages", "contents", key)):
                if isinstance(held, list) and (pieces := _conversation(held, role)) is not None:
                    system = value.get("system") or value.get("instructions") if role == "user" else None
                    return [*_content("system", system), *pieces]
    return None


def _role(item: Mapping[str, Any]) -> str:
    name = str(item.get("role") or item.get("type")).strip().lower()
    return _ROLES.get(name, name)


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "role" in item:
        return not item.keys().isdisjoint({"content", "parts", "tool_calls", "function_call", "refusal"})
    kind = _role(item)
    if kind in _KINDS:  # LangChain's
        return "content" in item
    return "summary" in item if kind == "reasoning" else kind.endswith(_ITEMS) and kind != "tool_call"


def _message(item: Mapping[str, Any]) -> Iterator[Piece]:
    role, content = _role(item), item.get("parts") or item.get("content")
    if "role" not in item and role not in _KINDS:  # An item of OpenAI's Responses API.
        yield from _content("assistant", [item])
        return
    if role == "tool" and isinstance(content, dict) and content.keys() & {"function", "input_schema"}:
        return  # Langfuse's LangChain handler lists the tools on offer as if they were messages.
    if isinstance(reasoning := item.get("reasoning_content") or item.get("reasoning"), str):
        yield thought(reasoning)
    pieces = list(_content(role, content or item.get("refusal")))
    for piece in pieces:
        if piece["role"] == "tool":
            piece.setdefault("tool_call_id", str(item.get("tool_call_id") or item.get("id") or ""))
        yield piece
    if any("tool_calls" in piece for piece in pieces):  # LangChain lists such calls a second time.
        return
    extra = item.get("additional_kwargs")
    calls = decoded(item.get("tool_calls") or (extra.get("tool_calls") if isinstance(extra, dict) else None))
    for one in calls if isinstance(calls, list) else filter(None, [item.get("function_call")]):
        yield _call(one)


def _content(role: str, content: Any) -> Iterator[Piece]:
    """Tool results come first, as the messages of their own that they are in OpenAI's form."""
    texts, images, own = list[str](), list[str](), list[Piece]()
    for part in content if isinstance(content, list) else [content]:
        match part:
            case None | {"type": "redacted_thinking"}:
                pass
            case {"type": "reasoning" | "thinking"} | {"thought": True}:
                own.append(thought(_text(_first(part, "content", "text", "thinking", "summary"))))
            case {"type": "text", "content": str(text)} | {"text": str(text)} | {"refusal": str(text)}:
                texts.append(text)
            case {"type": "tool_call" | "tool-call" | "tool_use" | "function_call"}:
                own.append(_call(part))
            case {"function_call": dict(inner)} | {"functionCall": dict(inner)}:
                own.append(_call(inner))
            case {"type": "tool_call_response" | "tool_result" | "tool-result" | "function_call_output"}:
                yield _result(part)
            case {"function_response": dict(inner)} | {"functionResponse": dict(inner)}:
                yield _result(inner)
            case {"image_url": str(url) | {"url": str(url)}} | {
                "type": "uri",
                "modality": "image",
                "uri": str(url),
            }:
                images.append(url)
            case {"type": "blob", "modality": "image", "mime_type": str(kind), "content": str(data)} | {
                "type": "image",
                "source": {"media_type": str(kind), "data": str(data)},
            }:
                images.append(f"data:{kind};base64,{data}")
            case {"type": "blob" | "file" | "input_audio" | "input_file" | "document"}:
                texts.append(f"[{part.get('modality') or part['type']}]")
            case _:
                texts.append(as_text(part))
    yield from own if role == "assistant" else ()
    if texts or images:
        yield said(role, "".join(texts), images)


def _call(given: Any) -> Piece:
    if not isinstance(given, dict):
        raise InputError("a tool call must be an object")
    function = given["function"] if isinstance(given.get("function"), dict) else given
    if not isinstance(name := _first(function, "name", "toolName"), str):
        raise InputError("a tool call has no name")
    return call(_call_id(given), name, _first(function, "arguments", "args", "input"))


def _result(part: Mapping[str, Any]) -> Piece:
    return result(_call_id(part), _text(_first(part, "response", "result", "output", "content")))


def _call_id(part: Mapping[str, Any]) -> str:
    return str(_first(part, "call_id", "tool_use_id", "toolCallId", "id") or "")


def _first(fields: Mapping[str, Any], *keys: str) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), None)


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, dict) and "text" in part for part in value):
        return "".join(as_text(part["text"]) for part in value)
    return "" if value is None else as_text(value)
