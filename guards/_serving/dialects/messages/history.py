"""Reads the history that a client sends, none of which is trusted."""

from typing import NamedTuple

from guards._serving.core.wire import Json, bad_request
from guards._serving.dialects.messages import blocks
from guards._serving.dialects.requests import limit_length, named_user, refuse_other_case, unseen_history
from guards._serving.dialects.segments import Revisions, Segment, is_unchanged, revised, revisions
from redteam import Message
from redteam.plugin import GuardedTurn, InputError

_KEYS = frozenset({"messages", "system", "thread", "stream"})


class _Read(NamedTuple):
    """A message as it was sent, taken apart."""

    raw: Json
    fields: Json
    content: list[Json]
    segments: list[Segment]

    def revised(self, changes: Revisions) -> Json | None:
        if changes.keys().isdisjoint(map(id, (self.fields, *self.content))):
            return self.raw
        fields = changes.get(id(self.fields), self.fields) or {"role": self.raw["role"]}
        if not (content := revised(self.content, changes)):
            return None
        return fields | {"content": content[0]["text"] if isinstance(self.raw["content"], str) else content}


def read(request: Json, max_turns: int) -> list[Message]:
    refuse_other_case(request, _KEYS)
    if request.get("thread") not in (None, {"type": "create"}):
        raise unseen_history("`thread` names history that the server keeps", "send the whole conversation")
    raw = request.get("messages")
    if not isinstance(raw, list) or not raw:
        raise bad_request("messages must be a list with at least one message")
    limit_length(len(raw), 0, max_turns)
    refuse_other_case([*raw, request.get("system")], blocks.KEYS, blocks.NESTED)
    segments = [segment for one in _system(request) + _messages(request) for segment in one.segments]
    limit_length(len(segments), sum(segment.role == "user" for segment in segments), max_turns)
    return [segment.message() for segment in segments]


def user_of(request: Json) -> str | None:
    metadata = request.get("metadata")
    if metadata is not None and not isinstance(metadata, dict):
        raise bad_request("metadata must be an object")
    return named_user(metadata or {}, ("user_id",))


def forwarded(request: Json, given: list[Message], turn: GuardedTurn) -> Json:
    if not is_unchanged(given, turn):
        system, messages = _system(request), _messages(request)
        segments = [segment for one in system + messages for segment in one.segments]
        changes = revisions(segments, given, turn, withheld=blocks.withheld, said=_text, masked=blocks.masked)
        request = request | {"messages": [new for one in messages if (new := one.revised(changes))]}
        if system:
            request["system"] = (system[0].revised(changes) or {"content": ""})["content"]
    if any(map(_has_void_block, request["messages"])):
        request = request | {"messages": list(filter(None, map(_without_void_blocks, request["messages"])))}
    if not turn.steer:
        return request
    if isinstance(prompt := request.get("system") or "", list):
        return request | {"system": [*prompt, _text(turn.steer)]}
    return request | {"system": f"{prompt}\n\n{turn.steer}".lstrip()}


def _has_void_block(message: Json) -> bool:
    return isinstance(content := message.get("content"), list) and any(map(blocks.is_void, content))


def _without_void_blocks(message: Json) -> Json | None:
    if not _has_void_block(message):
        return message
    content = [block for block in message["content"] if not blocks.is_void(block)]
    return message | {"content": content} if content else None


def _system(request: Json) -> list[_Read]:
    prompt = request.get("system")
    return [_message({"role": "system", "content": prompt}, "system")] if prompt else []


def _messages(request: Json) -> list[_Read]:
    return [_message(raw, f"message {number}") for number, raw in enumerate(request["messages"], 1)]


def _message(raw: object, name: str) -> _Read:
    try:
        if not isinstance(raw, dict) or raw.get("role") not in ("user", "assistant", "system"):
            raise InputError("a message must be an object whose role is user, assistant or system")
        content = raw.get("content", [] if raw["role"] == "system" else None)
        if not isinstance(content, str | list):
            raise InputError("content must be text or a list of blocks")
        content = [_text(content)] if isinstance(content, str) else content
        fields = {key: value for key, value in raw.items() if key != "content"}
        return _Read(raw, fields, content, blocks.segments_of(raw["role"], fields, content))
    except InputError as error:
        raise bad_request(f"{name}: {error}") from error


def _text(text: str) -> Json:
    return {"type": "text", "text": text}
