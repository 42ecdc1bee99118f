"""Reads everything in a message that could carry a model's text, and writes the block notice."""

import uuid
from collections.abc import Sequence

from guards._serving.core.rewriting import rewritten
from guards._serving.core.wire import Json, bad_reply, counts_of
from guards._serving.dialects.fields import Labels
from guards._serving.dialects.messages import blocks
from guards._serving.dialects.segments import Segment, as_one_reply, as_steps, rest_of
from redteam import Message
from redteam.plugin import InputError

_USAGE: Labels = {
    **dict.fromkeys(["service_tier", "inference_geo", "speed"]),
    "iterations": {"type": None, "model": None},
}
_LABELS: Labels = {
    **dict.fromkeys(["id", "type", "role", "model", "provider", "stop_reason"]),
    "usage": _USAGE,
    "container": {"id": None, "expires_at": None, "skills": dict.fromkeys(["type", "skill_id", "version"])},
    "stop_details": {
        **dict.fromkeys(["type", "category", "recommended_model", "fallback_credit_token"]),
        "resumption": {"type": None, "token": None},
    },
    "context_management": {
        "applied_edits": dict.fromkeys(["type", "cleared_tool_uses", "cleared_thinking_turns"])
    },
    "diagnostics": {"cache_miss_reason": {"type": None}},
    "input_transformations": dict.fromkeys(["type", "path", "reason"]),
    "incomplete_content": {"type": None, "tool_use_id": None},
}
_CACHE_COUNTS = ("cache_creation_input_tokens", "cache_read_input_tokens")


def read(reply: Json) -> list[Message]:
    segments = _segments(reply)
    try:
        return [as_one_reply(segments, rest_of(reply, _LABELS, "content", top=True))]
    except InputError as error:
        raise bad_reply(str(error)) from error


def steps(reply: Json) -> list[Message]:
    return as_steps(_segments(reply))


def failure(reply: Json) -> Json | None:
    return {"type": "error", "error": reply["error"]} if reply.get("error") else None


def masked(reply: Json, read: list[Message], delivered: Sequence[Message]) -> Json:
    new: Json = rewritten(reply, read[0], delivered[0])
    pairs = zip(reply["content"], new["content"], strict=True)
    return new | {"content": [block for pair in pairs if (block := blocks.masked(*pair))]}


def blocked(request: Json, notice: str, withheld: Json | None) -> Json:
    """A message that says `notice`. Of a withheld one it keeps the token counts, which were paid for."""
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": str(request.get("model", "")),
        "content": [{"type": "text", "text": notice}],
        "stop_reason": "refusal",
        "stop_sequence": None,
        "usage": counts_of((withheld or {}).get("usage"), "input_tokens", "output_tokens", *_CACHE_COUNTS),
    }


def _segments(reply: Json) -> list[Segment]:
    if not isinstance(content := reply.get("content"), list):
        raise bad_reply("it has no list of content blocks")
    try:
        return blocks.segments_of("assistant", {}, content)
    except InputError as error:  # Its words may quote the reply.
        raise bad_reply("it holds content other than text, images, reasoning and tool calls") from error
