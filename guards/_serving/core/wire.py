"""JSON as it crosses HTTP: bounded parsing, and errors in OpenAI's shape."""

import json
from typing import Any, NamedTuple, TypeAlias

from pydantic_core import from_json, to_json

Json: TypeAlias = dict[str, Any]

MB = 2**20
MAX_NESTING = 64
JSON = "application/json"
EVENTS = "text/event-stream"

_CHECKED = "/v1/chat/completions, /v1/responses and /v1/messages"


class HttpResponse(NamedTuple):
    """What the client gets."""

    status: int
    content_type: str
    body: bytes


class HttpError(Exception):
    """A request that ends in an HTTP error. Its message never holds a reply's text."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code

    @property
    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}

    def response(self) -> HttpResponse:
        return HttpResponse(self.status, JSON, dump(self.body))


def bad_request(message: str) -> HttpError:
    return HttpError(400, "invalid_request", message)


def bad_reply(problem: str) -> HttpError:
    return HttpError(502, "unreadable_reply", f"the upstream reply was withheld: {problem}")


def unchecked_route(method: str, path: str) -> HttpError:
    message = f"the guard cannot check {method} {path[:200]}; it checks POST {_CHECKED}"
    return HttpError(404, "unsupported_route", message)


def counts_of(usage: object, *keys: str) -> Json:
    """Those counts of a reply's usage, which cannot hold anything else."""
    counts = usage if isinstance(usage, dict) else {}
    return {key: counts[key] if isinstance(counts.get(key), int) else 0 for key in keys}


def dump(value: object) -> bytes:
    """JSON in ASCII, since some readers of logs and streams take U+2028 for the end of a line."""
    try:
        if (data := to_json(value)).isascii():
            return data
    except ValueError:  # A lone surrogate.
        pass
    return json.dumps(value, separators=(",", ":")).encode()


def parse(data: bytes) -> dict[str, Any]:
    """A JSON object. The `ValueError` otherwise completes "the body is …" and quotes none of it."""
    too_deep = f"nested more than {MAX_NESTING} deep"
    try:
        value = _loads(data)
    except RecursionError as error:
        raise ValueError(too_deep) from error
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON at line {error.lineno}, column {error.colno}") from error
    except ValueError as error:
        raise ValueError("not valid JSON in UTF-8") from error
    if not isinstance(value, dict):
        raise ValueError("not a JSON object")
    if data.count(b"{") + data.count(b"[") > MAX_NESTING and _too_deep(value):
        raise ValueError(too_deep)
    return value


def parse_request(data: bytes) -> dict[str, Any]:
    try:
        return parse(data)
    except ValueError as error:
        raise bad_request(f"the request body is {error}") from error


def _loads(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:  # The slower parser also takes a BOM and lone surrogates, and locates a mistake.
        return json.loads(data)


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)  # type: ignore[attr-defined]
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def events(values: list[dict[str, Any]]) -> bytes:
    return b"".join([b"data: %b\n\n" % dump(value) for value in values])
