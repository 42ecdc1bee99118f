"""Assembles a streamed message, and writes the stream that a client gets from the one that was checked."""

import json
from collections import defaultdict
from typing import Any

from pydantic_core import from_json

from guards._serving.core.wire import Json, dump, parse
from guards._serving.dialects.messages import blocks
from guards._serving.dialects.typed_streams import TypedAssembler, field_of
from redteam.plugin import InputError

#: The field of each kind of delta that holds a piece of text, and the blocks that it can be a piece of.
_PIECES = {
    "text_delta": ("text", ("text",)),
    "thinking_delta": ("thinking", ("thinking",)),
    "input_json_delta": ("partial_json", blocks.CALLS),
}
_ENDING = ("stop_reason", "stop_sequence", "stop_details", "container")
_BESIDE_THE_ENDING = ("context_management", "input_transformations")


class StreamAssembler(TypedAssembler):
    last_events = ("message_stop", "error")

    def __init__(self) -> None:
        super().__init__()
        self._message: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[int, list[str]] = defaultdict(list)

    def add(self, event: Json, /) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._grow(field_of(event, "index", int), field_of(event, "delta", dict))
        elif kind == "content_block_start":
            if (index := field_of(event, "index", int)) in self._blocks:
                raise InputError("a content block starts twice")
            self._blocks[index] = field_of(event, "content_block", dict)
        elif kind == "content_block_stop" and event.get("incomplete"):
            self._block(field_of(event, "index", int))["incomplete"] = True
        elif kind == "message_start":
            self._message = field_of(event, "message", dict)
            given = field_of(self._message, "content", list, [])  # As when a server's program calls a tool.
            self._blocks |= {at: field_of({"block": one}, "block", dict) for at, one in enumerate(given)}
        elif kind == "message_delta":
            usage = {
                key: value for key, value in field_of(event, "usage", dict, {}).items() if value is not None
            }
            usage = field_of(self._message, "usage", dict, {}) | usage
            beside = {key: value for key, value in event.items() if key not in ("type", "delta")}
            new = beside | field_of(event, "delta", dict, {}) | {"usage": usage}
            self._message |= {key: value for key, value in new.items() if value is not None}
        elif kind == "message_stop":
            if not self._message:
                raise InputError("the stream has no start")
            self._message["content"], self.finished = self._content(whole=True), True
        elif kind == "error" or event.get("error"):
            error = event.get("error") or {"type": "api_error", "message": "the stream ended with an error"}
            self._message, self.finished = {"error": error}, True

    def reply(self) -> Json:
        return self._message if self.finished else self._message | {"content": self._content(whole=False)}

    def _block(self, index: int) -> Json:
        if index not in self._blocks:
            raise InputError("an event is for a content block that has not started")
        return self._blocks[index]

    def _grow(self, index: int, delta: Json) -> None:
        block, kind = self._block(index), str(delta.get("type"))
        if kind in _PIECES and block.get("type") in _PIECES[kind][1]:
            self._pieces[index].append(text := field_of(delta, _PIECES[kind][0], str))
            self.characters += len(text) if kind == "text_delta" else 0
        elif kind == "citations_delta":
            block["citations"] = field_of(block, "citations", list, [])
            block["citations"].append(delta.get("citation"))
        elif kind in ("signature_delta", "compaction_delta"):
            block |= {key: value for key, value in delta.items() if key != "type"}
        else:
            raise InputError("a delta is of an unknown type, or not of its block's")

    def _content(self, *, whole: bool) -> list[Json]:
        content = []
        for index, block in sorted(self._blocks.items()):
            if text := "".join(self._pieces.get(index, ())):
                if (kind := block["type"]) not in blocks.CALLS:
                    block = block | {kind: f"{block.get(kind) or ''}{text}"}
                elif whole:
                    block = block | {"input": self._input(text)}
            content.append(block)
        return content

    def _input(self, text: str) -> Json:
        try:
            if self._message.get("stop_reason") in ("tool_use", "end_turn"):
                return parse(text.encode(errors="surrogatepass"))
            # It may have been cut off. The client would make the same of it.
            return parse(dump(from_json(text, allow_partial=True)))
        except (ValueError, TypeError) as error:
            raise InputError("a tool's input is not a JSON object") from error

    def _cut(self, reply: Json) -> Json | None:
        for at, block in enumerate(reply["content"] if "id" in reply and not self.finished else ()):
            if block["type"] == "text":
                return reply | {"content": [*reply["content"][:at], {"type": "text", "text": block["text"]}]}
            if any(one.message().parts for one in blocks.segments_of("assistant", {}, [block])):
                break
        return None

    def _events(self, request: Json, reply: Json) -> list[Json]:
        return events(reply)

    def _text(self, event: Json) -> str | None:
        return event["delta"].get("text") if event["type"] == "content_block_delta" else None

    def _saying(self, event: Json, text: str) -> Json:
        return event | {"delta": event["delta"] | {"text": text}}

    def _interrupted(self, notice: Json) -> Json:
        text = f"{self._released}\n\n{notice['content'][0]['text']}"
        return notice | {"content": [*self._opening["content"][:-1], {"type": "text", "text": text}]}


def events(reply: Json) -> list[Json]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    usage |= reply["usage"] if isinstance(reply.get("usage"), dict) else {}
    unfinished = {key: None for key in _ENDING[:3] if key in reply}
    start = reply | unfinished | {"content": [], "usage": usage | {"output_tokens": 0}}
    written: list[Json] = [{"type": "message_start", "message": start}]
    for index, block in enumerate(reply["content"]):
        empty, deltas = _growth(block)
        first = {key: value for key, value in (block | empty).items() if key != "incomplete"}
        written.append({"type": "content_block_start", "index": index, "content_block": first})
        written += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        written.append({"type": "content_block_stop", "index": index} | _only(block, "incomplete"))
    ending = {"stop_reason": None, "stop_sequence": None} | _only(reply, *_ENDING)
    last = {"type": "message_delta", "delta": ending, "usage": usage} | _only(reply, *_BESIDE_THE_ENDING)
    return [*written, last, {"type": "message_stop"}]


def _growth(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a block starts without, and the deltas that fill them."""
    kind = block["type"]
    if kind == "text":
        cited: list[Any] = block["citations"] if isinstance(block.get("citations"), list) else []
        citations = [{"type": "citations_delta", "citation": one} for one in cited]
        empty: Json = {"text": "", "citations": []} if cited else {"text": ""}
        return empty, [{"type": "text_delta", "text": block["text"]}, *citations]
    if kind == "thinking":
        signed = (
            [{"type": "signature_delta", "signature": block["signature"]}] if block.get("signature") else []
        )
        return {"thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            *signed,
        ]
    if kind in blocks.CALLS:
        return {"input": {}}, [
            {"type": "input_json_delta", "partial_json": json.dumps(block.get("input", {}))}
        ]
    if kind == "compaction":
        summary = _only(block, "content", "encrypted_content")
        return dict.fromkeys(summary), [{"type": "compaction_delta"} | summary]
    return {}, []


def _only(owner: Json, *keys: str) -> Json:
    return {key: owner[key] for key in keys if key in owner}
