"""Reads the history that a client sends, none of which is trusted."""

from typing import Any

from guards._serving.core.rewriting import rewritten
from guards._serving.core.wire import Json, bad_request
from guards._serving.dialects.fields import texts_in, with_texts
from guards._serving.dialects.metadata import REASONING_FIELDS, REASONING_TYPES
from guards._serving.dialects.requests import limit_length, refuse_other_case
from redteam import Message
from redteam.messages import Text
from redteam.plugin import GuardedTurn, InputError

# What the OpenAI client's own message objects carry, mostly empty.
_USUAL = frozenset({"role", "content", "refusal", "annotations", "audio", "function_call", "tool_calls"})
_READ = frozenset(
    {"messages", "role", "content", "refusal", "reasoning", "reasoning_content", "tool_calls"}
    | {"function_call", "function", "name", "arguments", "type", "text", *REASONING_FIELDS}
)
_NESTED = ("content", "tool_calls", "function", "function_call")


def _listed(request: dict[str, Any], max_turns: int) -> list[Any]:
    """The request's messages, if there is an acceptable number of them."""
    raw = request.get("messages")
    if not isinstance(raw, list) or not raw:
        raise bad_request("messages must be a list with at least one message")
    refuse_other_case(request, ("messages",))
    if len(raw) > max_turns:
        limit_length(len(raw), sum(_role(message) == "user" for message in raw), max_turns)
    return raw


def read(request: Json, max_turns: int) -> list[Message]:
    messages = []
    for number, item in enumerate(_listed(request, max_turns), 1):
        if message := plain(item):
            messages.append(message)
            continue
        refuse_other_case(item, _READ, _NESTED)
        try:
            messages.append(_with_reasoning(read_message(item), item))
        except InputError as error:
            raise bad_request(f"message {number}: {error}") from error
    return messages


def plain(raw: Any) -> Message | None:
    """A short cut for most messages, which hold a role and text, and nothing in any other field."""
    if _role(raw) not in ("user", "assistant", "system") or not isinstance(text := raw.get("content"), str):
        return None
    if len(raw) == 2 or (text and sum(map(bool, raw.values())) == 2 and _USUAL.issuperset(raw)):
        return Message(raw["role"], (Text(text),))
    return None


def read_message(raw: object) -> Message:
    """The dialogue format's flags are not a client's or a model's to set."""
    if isinstance(raw, dict) and ("delivered" in raw or "new_conversation" in raw):
        raw = raw | {"delivered": None, "new_conversation": None}
    if isinstance(raw, dict) and raw.get("role") == "assistant" and isinstance(raw.get("content"), list):
        raw = raw | {"content": [part for part in raw["content"] if not _is_sealed(part)]}
    return Message.from_openai(raw)


def _is_sealed(part: object) -> bool:
    """Whether it is reasoning that has no text of its own: encrypted, or with only a summary."""
    if not isinstance(part, dict) or part.get("type") not in REASONING_TYPES:
        return False
    return part.get("thinking") is None and part.get("text") is None


def _with_reasoning(message: Message, raw: Json) -> Message:
    """With what is readable in the reasoning that clients must send back, as it was read in the reply."""
    if message.role != "assistant":
        return message
    held = {key: value for key, value in raw.items() if key in REASONING_FIELDS}
    if isinstance(content := raw.get("content"), list):
        held["content"] = list(filter(_is_sealed, content))
    return with_texts(message, texts_in(held, {})) if held else message


def forwarded(request: Json, given: list[Message], turn: GuardedTurn) -> Json:
    raw = []
    for index, (at, message) in enumerate(zip(turn.positions, turn.messages, strict=True)):
        item = request["messages"][at]
        if message is not given[at]:  # A block has cut its text.
            kept = ("role", "tool_call_id", "name") if message.role == "tool" else ("role",)
            item = {key: item[key] for key in kept if key in item} | {"content": message.text}
        raw.append(rewritten(item, message, turn.masked[index]) if index in turn.masked else item)
    return request | {"messages": _steered(raw, turn.steer) if turn.steer else raw}


def _steered(raw: list[Any], steer: str) -> list[Any]:
    """The history with guidance in its system prompt. Many chat templates allow only one, at the top."""
    first = raw[0]
    if first["role"] not in ("system", "developer"):
        return [{"role": "system", "content": steer}, *raw]
    content = first.get("content") or ""
    if isinstance(content, list):
        return [first | {"content": [*content, {"type": "text", "text": steer}]}, *raw[1:]]
    return [first | {"content": f"{content}\n\n{steer}".lstrip()}, *raw[1:]]


def _role(message: object) -> Any:
    return message.get("role") if isinstance(message, dict) else None
