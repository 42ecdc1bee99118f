"""Reads everything in a response that could carry a model's text, and writes the block notice."""

import time
import uuid
from collections.abc import Sequence

from guards._serving.core.rewriting import rewritten
from guards._serving.core.wire import Json, bad_reply, counts_of
from guards._serving.dialects.fields import Labels
from guards._serving.dialects.responses import items
from guards._serving.dialects.segments import Segment, as_one_reply, as_steps, rest_of
from redteam import Message
from redteam.plugin import InputError

# A response repeats its request, system prompt included. That is not the model's text, and is not read.
# So the client gets its own values back, or else these, and never what the upstream put there.
_ECHOES: Json = {
    **dict.fromkeys(["instructions", "input", "prompt", "conversation", "previous_response_id"]),
    **dict.fromkeys(["user", "safety_identifier", "prompt_cache_key", "context_management"]),
    "tools": [],
    "tool_choice": "auto",
    "metadata": {},
    "text": {"format": {"type": "text"}},
}
_LABELS: Labels = {
    **dict.fromkeys(["id", "object", "model", "provider", "status", "service_tier", "system_fingerprint"]),
    **dict.fromkeys(["temperature", "top_p", "frequency_penalty", "presence_penalty", "max_tool_calls"]),
    **dict.fromkeys(["truncation", "prompt_cache_retention"]),
    "reasoning": dict.fromkeys(["effort", "summary", "generate_summary", "context", "mode"]),
    "incomplete_details": {"reason": None},
    "billing": {"payer": None},
    "access_programs": {"cyber": None},
    "image": {"context_compression": None},
    "prompt_cache_options": dict.fromkeys(["mode", "ttl", "comparison_response_id"]),
    "prompt_cache_diagnostics": {"type": None, "reason": None},
    "input_transformations": dict.fromkeys(["id", "type", "action", "reason"]),
}


def read(response: Json) -> list[Message]:
    segments = _segments(response)
    try:
        return [as_one_reply(segments, rest_of(response, _LABELS, "output", *_ECHOES, top=True))]
    except InputError as error:
        raise bad_reply(str(error)) from error


def steps(response: Json) -> list[Message]:
    return as_steps(_segments(response))


def failure(response: Json) -> Json | None:
    if response.get("error"):
        return {"error": response["error"]}
    if response.get("status") not in (None, "completed", "incomplete"):
        raise bad_reply("it is neither completed nor incomplete")
    return None


def masked(response: Json, read: list[Message], delivered: Sequence[Message]) -> Json:
    new: Json = rewritten(response, read[0], delivered[0])
    output = [items.masked(*pair) for pair in zip(response["output"], new["output"], strict=True)]
    return new | {"output": output}


def echoing(request: Json, response: Json) -> Json:
    own = {key: request.get(key) or default for key, default in _ECHOES.items() if key in response}
    return response | own


def blocked(request: Json, notice: str, withheld: Json | None) -> Json:
    """A response that says `notice`. Of a withheld one it keeps the token counts, which were paid for."""
    match request:
        case {"text": {"format": {"type": "json_schema"}}}:  # The client would parse a text as JSON.
            part: Json = {"type": "refusal", "refusal": notice}
        case _:
            part = {"type": "output_text", "text": notice, "annotations": []}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "status": "incomplete",
    }
    usage = (withheld or {}).get("usage")
    details = usage if isinstance(usage, dict) else {}
    return {
        "id": f"resp_{uuid.uuid4().hex}",
        "object": "response",
        "created_at": int(time.time()),
        "model": str(request.get("model", "")),
        "status": "incomplete",
        "incomplete_details": {"reason": "content_filter"},
        "error": None,
        "output": [message | {"content": [part]}],
        "previous_response_id": None,
        "parallel_tool_calls": request.get("parallel_tool_calls") is not False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            **counts_of(usage, "input_tokens", "output_tokens", "total_tokens"),
            "input_tokens_details": counts_of(
                details.get("input_tokens_details"), "cached_tokens", "cache_write_tokens"
            ),
            "output_tokens_details": counts_of(details.get("output_tokens_details"), "reasoning_tokens"),
        },
    }


def _segments(response: Json) -> list[Segment]:
    if not isinstance(output := response.get("output"), list):
        raise bad_reply("it has no list of output items")
    segments: list[Segment] = []
    try:
        for item in output:
            items.add(segments, item)
    except InputError as error:  # Its words may quote the reply.
        raise bad_reply("it holds content other than text, images, reasoning and tool calls") from error
    return segments
