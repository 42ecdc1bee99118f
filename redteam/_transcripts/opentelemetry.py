"""OpenTelemetry's spans and events for generative AI, as OTLP JSON or as Python's SDK prints them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from redteam._transcripts.operations import Operation, seconds
from redteam._transcripts.payloads import decoded
from redteam._util.errors import InputError

_SESSIONS = (
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "traceloop.association.properties.session_id",
)
_USERS = ("user.id", "enduser.id", "langfuse.user.id", "traceloop.association.properties.user_id")
_INDEXED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(?:tool_calls\.(\d{1,6})\.)?(.+)")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
#: The lists that hold spans and events, and those that hold such lists.
_LEVELS = (
    ("resourceSpans", "resource_spans", "resourceLogs", "resource_logs", "batches"),
    ("scopeSpans", "scope_spans", "scopeLogs", "scope_logs", "instrumentationLibrarySpans"),
    ("spans", "logRecords", "log_records"),
)


class Spans:
    """Gathers spans with their events, which may be in other records of the file."""

    def __init__(self, file_name: str) -> None:
        self._name = file_name
        self._spans: dict[tuple[str, str], Operation] = {}
        self._loose = 0  # How many calls have been told of by events that name no span.

    @property
    def operations(self) -> list[Operation]:
        return list(self._spans.values())

    def take(self, record: Mapping[str, Any], place: str) -> bool:
        """Whether the record is OpenTelemetry's."""
        items = [record]
        if record.keys() & _LEVELS[0]:
            for keys in _LEVELS:
                items = [inner for item in items for key in keys for inner in _objects(item, key)]
        elif not ("attributes" in record and record.keys() & {"context", "spanId", "span_id"}):
            return False
        for item in items:
            (self._span if "name" in item else self._logged)(item, place)
        return True

    def _at(self, item: Mapping[str, Any], place: str) -> Operation:
        ids = item["context"] if isinstance(item.get("context"), dict) else item
        trace, span = _id(ids, "traceId", "trace_id"), _id(ids, "spanId", "span_id")
        if not span:
            trace = span = f"{self._name}-{self._loose + 1}"
        return self._spans.setdefault((trace, span), Operation(place, trace, span))

    def _span(self, item: Mapping[str, Any], place: str) -> None:
        span = self._at(item, place)
        span.parent = _id(item, "parentSpanId", "parent_span_id", "parent_id")
        span.time = seconds(_any(item, "startTimeUnixNano", "start_time_unix_nano", "start_time"))
        _note(span, _attributes(item))
        for event in _objects(item, "events"):
            _note_event(span, str(event.get("name")), _attributes(event), None)

    def _logged(self, item: Mapping[str, Any], place: str) -> None:
        attributes = _attributes(item)
        name = str(_any(item, "eventName", "event_name") or attributes.get("event.name"))
        if not name.startswith("gen_ai."):
            return
        if name != "gen_ai.choice" and self._at(item, place).output and not _id(item, "spanId", "span_id"):
            self._loose += 1
        span = self._at(item, place)
        times = ("timeUnixNano", "time_unix_nano", "timestamp")
        observed = ("observedTimeUnixNano", "observed_time_unix_nano", "observed_timestamp")
        span.time = span.time or seconds(_any(item, *times)) or seconds(_any(item, *observed))
        _note_event(span, name, attributes, _plain(item.get("body")))


def _note(span: Operation, attributes: Mapping[str, Any]) -> None:
    span.session = span.session or str(_any(attributes, *_SESSIONS) or "")
    span.user = span.user or str(_any(attributes, *_USERS) or "")
    if (
        attributes.get("gen_ai.operation.name") == "embeddings"
        or attributes.get("llm.request.type") == "embedding"
    ):
        return
    prompt, completion = _indexed(attributes)
    span.system = attributes.get("gen_ai.system_instructions") or span.system
    span.input = _any(attributes, "gen_ai.input.messages", "gen_ai.prompt") or prompt or span.input
    output = decoded(_any(attributes, "gen_ai.output.messages", "gen_ai.completion")) or completion
    if isinstance(output, list) and all(isinstance(one, dict) and one.get("finish_reason") for one in output):
        output = {"choices": output} if output else None
    span.output = output or span.output
    span.of_model = span.input is not None


def _note_event(span: Operation, name: str, attributes: Mapping[str, Any], body: Any) -> None:
    """The conventions before 1.37 have an event for each message and for each choice."""
    fields = decoded(body or attributes.get("gen_ai.event.content") or attributes)
    if isinstance(fields, dict) and (found := _MESSAGE_EVENT.fullmatch(name)):
        if span.output or not isinstance(span.input, list):  # The span also has them, or was listed twice.
            span.input, span.output = [], None
        if fields.get("content") or fields.get("tool_calls"):
            span.input.append({**fields, "role": found[1]})
    elif isinstance(fields, dict) and name == "gen_ai.choice":
        message = decoded(fields.get("message"))
        if not (isinstance(span.output, dict) and isinstance(span.output.get("choices"), list)):
            span.output = {"choices": []}
        span.output["choices"].append(
            {"message": message if isinstance(message, dict) else {"content": message}}
        )
    _note(span, attributes)


def _indexed(attributes: Mapping[str, Any]) -> list[list[dict[str, Any]]]:
    """The prompt and the completion, from attributes such as gen_ai.prompt.0.content."""
    sides: dict[str, dict[int, dict[str, Any]]] = {"prompt": {}, "completion": {}}
    found = [(match, value) for key, value in attributes.items() if (match := _INDEXED.fullmatch(key))]
    calls: dict[tuple[str, int, int], dict[str, Any]] = {}
    for match, value in found:
        side, index, key = match[1], int(match[2]), match[4].removeprefix("function.")
        message = sides[side].setdefault(index, {"role": "user" if side == "prompt" else "assistant"})
        if match[3]:
            calls.setdefault((side, index, int(match[3])), {})[key] = value
        else:
            message[key] = _parts_or_text(value) if key == "content" else value
    for (side, index, _), call in sorted(calls.items()):
        message = sides[side][index]
        message["tool_calls"] = [*_objects(message, "tool_calls"), call]
    return [[{"content": None} | one for _, one in sorted(side.items())] for side in sides.values()]


def _parts_or_text(content: Any) -> Any:
    parts = decoded(content)
    typed = (
        isinstance(parts, list) and parts and all(isinstance(one, dict) and "type" in one for one in parts)
    )
    return parts if typed else content


def _attributes(item: Mapping[str, Any]) -> dict[str, Any]:
    given = item.get("attributes")
    return given if isinstance(given, dict) else _pairs(item, "attributes")


def _pairs(item: Mapping[str, Any], key: str) -> dict[str, Any]:
    return {str(pair.get("key")): _plain(pair.get("value")) for pair in _objects(item, key)}


def _plain(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    match value:
        case {"arrayValue": dict(inner)} | {"array_value": dict(inner)}:
            return [_plain(one) for one in _objects(inner, "values")]
        case {"kvlistValue": dict(inner)} | {"kvlist_value": dict(inner)}:
            return _pairs(inner, "values")
        case {"intValue": str(digits)} | {"int_value": str(digits)} if re.fullmatch(r"-?\d{1,19}", digits):
            return int(digits)
        case dict() if len(value) < 2 and all(key.endswith(("Value", "_value")) for key in value):
            return next(iter(value.values()), None)
    return value


def _objects(item: Mapping[str, Any], key: str) -> Iterator[dict[str, Any]]:
    listed = item.get(key) or []
    if not (isinstance(listed, list) and all(isinstance(one, dict) for one in listed)):
        raise InputError(f"in an OpenTelemetry export, {key} must be a list of objects")
    yield from listed


def _any(fields: Mapping[str, Any], *keys: str) -> Any:
    return next(filter(None, map(fields.get, keys)), None)


def _id(fields: Mapping[str, Any], *keys: str) -> str:
    """An id of zeros stands for none."""
    name = str(_any(fields, *keys) or "").removeprefix("0x")
    return name if name.strip("0") else ""
