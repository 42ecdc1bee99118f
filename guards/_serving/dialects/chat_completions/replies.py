"""Reads everything in a completion that could carry a model's text, and writes the block notice."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

from guards._serving.core.rewriting import rewritten
from guards._serving.core.wire import Json, bad_reply, counts_of
from guards._serving.dialects.chat_completions.history import plain, read_message
from guards._serving.dialects.fields import Labels, texts_in, with_texts
from redteam import Message
from redteam.plugin import InputError

_MAX_CHOICES = 128
# Keys whose value is a label that the server writes, or is the content. All other text is gathered.
_LABELS: Labels = {
    **dict.fromkeys(["id", "object", "model", "provider", "service_tier", "system_fingerprint"]),
    "choices": {
        "finish_reason": None,
        "native_finish_reason": None,
        "message": {"role": None, "content": {"type": None}, "tool_calls": {"id": None, "type": None}},
    },
}


def read(completion: dict[str, Any]) -> list[Message]:
    """A message per choice. Text and numbers in other fields, such as citations, join it as reasoning."""
    choices = completion.get("choices")
    if not isinstance(choices, list) or not 0 < len(choices) <= _MAX_CHOICES:
        raise bad_reply(f"it needs between 1 and {_MAX_CHOICES} choices")
    messages: list[Message] = []
    for choice in choices:
        if not isinstance(choice, dict) or not isinstance(choice.get("message"), dict):
            raise bad_reply("a choice has no message")
        try:
            raw = choice["message"] | {"role": "assistant"}
            message = plain(raw) or read_message(raw)
        except InputError as error:
            raise bad_reply("it holds content other than text, reasoning and tool calls") from error
        envelope = {} if messages else completion
        messages.append(with_texts(message, _texts(envelope | {"choices": choice}, _LABELS)))
    return messages


def masked(completion: Json, read: list[Message], delivered: Sequence[Message]) -> Json:
    """A changed choice loses its logprobs, which spell its text, and annotations, which point into it."""
    choices = list(completion["choices"])
    for at, (before, after) in enumerate(zip(read, delivered, strict=True)):
        if before != after:
            message = {key: value for key, value in choices[at]["message"].items() if key != "annotations"}
            choices[at] = rewritten(choices[at] | {"message": message, "logprobs": None}, before, after)
    envelope: Json = rewritten(completion | {"choices": None}, read[0], delivered[0])
    return envelope | {"choices": choices}


def blocked(request: dict[str, Any], notice: str, withheld: dict[str, Any] | None) -> dict[str, Any]:
    """A completion that says `notice`. Of a withheld one it keeps the token counts, which were paid for."""
    n = request.get("n")
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": str(request.get("model", "")),
        "choices": [
            {
                "index": index,
                "message": {"role": "assistant", "content": notice},
                "logprobs": None,
                "finish_reason": "content_filter",
            }
            for index in range(n if isinstance(n, int) and 0 < n <= _MAX_CHOICES else 1)
        ],
        "usage": counts_of(
            (withheld or {}).get("usage"), "prompt_tokens", "completion_tokens", "total_tokens"
        ),
    }


def _texts(value: object, labels: Labels) -> list[str]:
    try:
        return texts_in(value, labels)
    except InputError as error:
        raise bad_reply(str(error)) from error
