"""Assembles a streamed response, and writes the stream that a client gets from the one that was checked."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from guards._serving.core.wire import Json
from guards._serving.dialects.responses import items, replies
from guards._serving.dialects.segments import Segment
from guards._serving.dialects.typed_streams import TypedAssembler, field_of, framed
from redteam.plugin import InputError

_TEXT = "response.output_text.delta"
_LAST = ("response.completed", "response.incomplete", "response.failed", "error")
#: The field of a call that arrives in pieces, and the name of its events.
_GROWING = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "mcp_call": ("arguments", "mcp_call_arguments"),
    "code_interpreter_call": ("code", "code_interpreter_call_code"),
}
_HOSTED = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_UNFINISHED: Json = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}


class StreamAssembler(TypedAssembler):
    """The last event holds the whole response. The others matter for early release, or if it does not."""

    last_events = _LAST

    def __init__(self) -> None:
        super().__init__()
        self._response: Json = {}
        self._items: dict[int, Json] = {}
        #: For each item that is not done, the pieces of each of its texts.
        self._arriving: dict[int, dict[int, list[str]]] = {}
        self._numbers = count()

    def add(self, event: Json, /) -> None:
        kind = event.get("type")
        if kind == _TEXT:
            parts = self._arriving.setdefault(field_of(event, "output_index", int, 0), {})
            text = field_of(event, "delta", str)
            parts.setdefault(field_of(event, "content_index", int, 0), []).append(text)
            self.characters += len(text)
        elif kind in ("response.output_item.added", "response.output_item.done"):
            index = field_of(event, "output_index", int, 0)
            self._items[index], self._arriving[index] = field_of(event, "item", dict), {}
            if kind == "response.output_item.done":
                del self._arriving[index]
        elif kind == "error" or event.get("error"):
            error = event.get("error") or {key: event.get(key) for key in ("message", "code", "param")}
            self._response, self.finished = {"error": error}, True
        elif kind in ("response.created", "response.in_progress"):
            self._response = field_of(event, "response", dict) | {"output": []}
        elif kind in _LAST:
            self._end(str(kind).removeprefix("response."), field_of(event, "response", dict))
        elif str(kind).startswith("response.audio"):
            raise InputError("a guard cannot read audio")

    def reply(self) -> Json:
        return self._response if self.finished else self._response | {"output": self._output()}

    def _end(self, status: str, response: Json) -> None:
        self._response, self.finished = response | {"status": status}, True
        if not response.get("output") and status != "failed":
            if self._arriving:
                raise InputError("the stream ended with an unfinished item")
            self._response["output"] = self._output()

    def _output(self) -> list[Json]:
        output = dict(self._items)
        for index, parts in self._arriving.items():
            if parts and index in output:
                texts = ["".join(parts[at]) for at in sorted(parts)]
                output[index] = output[index] | {"content": list(map(_text_part, texts))}
        return [output[index] for index in sorted(output)]

    def _cut(self, reply: Json) -> Json | None:
        if "id" not in reply or self.finished:
            return None
        for at, item in enumerate(reply["output"]):
            match item:
                case {"type": "message", "content": [{"type": "output_text", "text": str(text)}, *_]}:
                    output = [*reply["output"][:at], item | {"content": [_text_part(text)]}]
                    return reply | {"output": output}
            segments: list[Segment] = []
            items.add(segments, item)
            if item.get("type") != "reasoning" or segments[0].message().parts:
                break
        return None

    def _events(self, request: Json, reply: Json) -> list[Json]:
        return events(request, reply)

    def _text(self, event: Json) -> str | None:
        return str(event["delta"]) if event["type"] == _TEXT else None

    def _saying(self, event: Json, text: str) -> Json:
        return event | {"delta": text}

    def _interrupted(self, notice: Json) -> Json:
        *sealed, message = self._opening["output"]
        part = notice["output"][0]["content"][0]
        text = f"{self._released}\n\n{part.get('text') or part['refusal']}"
        message = message | {"status": "incomplete", "content": [_text_part(text)]}
        return notice | {"id": self._opening["id"], "output": [*sealed, message]}

    def _framed(self, events: list[Json]) -> bytes:
        return numbered(events, self._numbers)


def numbered(events: list[Json], numbers: Iterator[int]) -> bytes:
    return framed(event | {"sequence_number": next(numbers)} for event in events)


def events(request: Json, response: Json) -> list[Json]:
    response = replies.echoing(request, response)
    start = response | _UNFINISHED | {key: "" for key in ("output_text",) if key in response}
    written = [_event("created", response=start), _event("in_progress", response=start)]
    for index, item in enumerate(response["output"]):
        empty, middle = _growth(item, {"item_id": item.get("id") or "", "output_index": index})
        empty |= {"status": "in_progress"} if item.get("status") else {}
        written.append(_event("output_item.added", output_index=index, item=item | empty))
        written += middle
        written.append(_event("output_item.done", output_index=index, item=item))
    ending = "incomplete" if response.get("status") == "incomplete" else "completed"
    return [*written, _event(ending, response=response)]


def _growth(item: Json, place: Json) -> tuple[Json, list[Json]]:
    """The fields that an item starts without, and the events that fill them."""
    kind = items.type_of(item)
    if kind in ("message", "reasoning"):
        content = item.get("content") or []
        parts = [_text_part(content)] if isinstance(content, str) else content
        written = []
        for at, part in enumerate(item.get("summary") or [] if kind == "reasoning" else []):
            where = place | {"summary_index": at}
            written += _part("reasoning_summary_part", "reasoning_summary_text", "text", part, where)
        for at, part in enumerate(parts):
            name = "reasoning_text" if kind == "reasoning" else part["type"]
            key = {"output_text": "text", "reasoning_text": "text", "refusal": "refusal"}.get(name)
            written += _part("content_part", name, key, part, place | {"content_index": at})
        return {key: [] for key in ("content", "summary") if item.get(key)}, written
    empty, written = {}, []
    if kind in _GROWING and isinstance(text := item.get(field := _GROWING[kind][0]), str):
        name, empty = _GROWING[kind][1], {field: ""}
        named = {"name": item["name"]} if kind == "function_call" else {}
        written = [_event(f"{name}.delta", **place, delta=text), _event(f"{name}.done", **place, **named)]
        written[1][field] = text
    if kind in _HOSTED and item.get("status") == "completed":
        written = [_event(f"{kind}.in_progress", **place), *written, _event(f"{kind}.completed", **place)]
    return empty, written


def _part(frame: str, name: str, key: str | None, part: Json, place: Json) -> list[Json]:
    empty: Json = {key: ""} if key else {}
    middle = []
    if key:
        extra = {"logprobs": part.get("logprobs") or []} if name == "output_text" else {}
        middle.append(_event(f"{name}.delta", **place, delta=part[key] or "", **extra))
        if name == "output_text" and isinstance(annotations := part.get("annotations"), list):
            for at, one in enumerate(annotations):
                middle.append(
                    _event(f"{name}.annotation.added", **place, annotation_index=at, annotation=one)
                )
        middle.append(_event(f"{name}.done", **place, **{key: part[key] or ""}, **extra))
        empty |= {listed: [] for listed in ("annotations", "logprobs") if part.get(listed)}
    return [
        _event(f"{frame}.added", **place, part=part | empty),
        *middle,
        _event(f"{frame}.done", **place, part=part),
    ]


def _event(kind: str, /, **fields: Any) -> Json:
    return {"type": f"response.{kind}", **fields}


def _text_part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}
