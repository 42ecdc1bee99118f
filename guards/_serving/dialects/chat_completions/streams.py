"""Writes a completion as a stream.

Clients get a stream written from the completion that was checked, never the upstream's own chunks. So
neither the verdict nor what is delivered depends on where the chunks were cut.
"""

from typing import Any

from guards._serving.core.wire import Json, events
from redteam.plugin import ChunkAssembler

DONE = b"data: [DONE]\n\n"


class StreamAssembler(ChunkAssembler):
    """It also knows how much of its text has gone out early."""

    last_events = ()

    def __init__(self) -> None:
        super().__init__()
        self._released: dict[int, str] = {}
        self._labels: Json = {}

    def release(self, reply: Json, lag: int) -> bytes:
        choices = []
        for choice in reply["choices"]:
            text, sent = choice["message"]["content"], len(self._released.get(choice["index"], ""))
            if isinstance(text, str) and len(text) - lag > sent:
                delta = {"content": text[sent:-lag]} | ({} if sent else {"role": "assistant"})
                choices.append({"index": choice["index"], "delta": delta, "finish_reason": None})
                self._released[choice["index"]] = text[:-lag]
        self._labels = _labels(reply)
        return events([chunk(reply, [choice]) for choice in choices])

    def continued(self, reply: Json, *, blocked: bool) -> Json:
        for choice in reply["choices"] if blocked else ():
            if released := self._released.get(choice["index"]):
                choice["message"]["content"] = f"{released}\n\n{choice['message']['content']}"
        return reply | self._labels

    def closing(self, request: Json, reply: Json) -> bytes:
        for choice in reply["choices"]:
            if sent := len(self._released.get(choice["index"], "")):
                message = choice["message"]
                del message["role"]  # It has gone out, and clients join whatever text a delta repeats.
                if isinstance(content := message["content"], list):  # It began as text, and went on in parts.
                    content[0]["text"] = content[0]["text"][sent:]
                else:
                    message["content"] = content[sent:]
        return events(chunks(reply, request)) + DONE


def chunks(completion: dict[str, Any], request: dict[str, Any]) -> list[dict[str, Any]]:
    """A completion as chunks: each choice's message, then its ending, then the usage."""
    written = []
    for number, choice in enumerate(completion["choices"]):
        ending = {"index": number, "finish_reason": None} | choice
        delta = dict(ending.pop("message"))
        if delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
        starts = [{"index": ending["index"], "delta": one, "finish_reason": None} for one in _deltas(delta)]
        if logprobs := ending.pop("logprobs", None):
            starts[0]["logprobs"] = logprobs
        written += [chunk(completion, [one]) for one in (*starts, ending | {"delta": {}})]
    options = request.get("stream_options")
    if completion.get("usage") and isinstance(options, dict) and options.get("include_usage"):
        written.append(chunk(completion, []))
    written[-1] = completion | written[-1]
    return written


def _deltas(message: Json) -> list[Json]:
    """Of content in parts, plain text goes out as a string, which is all that most clients can join."""
    if not (isinstance(parts := message.get("content"), list) and parts):
        return [message]
    plain = [
        isinstance(part, dict) and part.keys() == {"type", "text"} and part["type"] == "text"
        for part in parts
    ]
    first, *rest = (part["text"] if is_text else [part] for part, is_text in zip(parts, plain, strict=True))
    return [message | {"content": first}, *({"content": content} for content in rest)]


def chunk(completion: dict[str, Any], choices: list[dict[str, Any]]) -> dict[str, Any]:
    return _labels(completion) | {"object": "chat.completion.chunk", "choices": choices}


def _labels(completion: Json) -> Json:
    return {key: completion[key] for key in ("id", "created", "model") if key in completion}
