"""Langfuse's traces and observations, from its tables' exports, its downloads, its API or blob storage."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redteam._transcripts.operations import Operation, seconds
from redteam._transcripts.payloads import decoded
from redteam._util.errors import InputError
from redteam._util.tables import Columns, from_pandas, read_table

#: Each field, with its names in the API and in blob storage.
_NAMES = {
    "input": ("input",),
    "output": ("output",),
    "id": ("id",),
    "trace": ("traceId", "trace_id"),
    "parent": ("parentObservationId", "parent_observation_id"),
    "type": ("type",),
    "time": ("startTime", "start_time", "timestamp"),
    "session": ("sessionId", "session_id"),
    "user": ("userId", "user_id"),
}
_COLUMNS = Columns(_NAMES, required=("input", "output", "id", "time"))
_HOLDERS = ("data", "session", "traces", "trace", "observations")
#: The types of observation that hold no exchange with the user.
_INTERNAL = ("TOOL", "EMBEDDING", "RETRIEVER", "EVENT", "EVALUATOR", "GUARDRAIL")
_NULL = (None, "", "null", "\\N")  # The last is ClickHouse's, in CSV.


def operations_in(record: Mapping[str, Any], place: str, session: str = "") -> Iterator[Operation]:
    """Those in a JSON record, which may be a page, a session or a trace that holds others."""
    fields = {
        field: next((from_pandas(record[name]) for name in names if name in record), None)
        for field, names in _NAMES.items()
    }
    if fields["id"] and fields["time"] and (fields["trace"] or record.keys() & {"input", "observations"}):
        yield _operation(fields | {"session": fields["session"] or session}, place)
    elif "traces" in record:
        session = _name(fields["id"])
    for held in map(record.get, _HOLDERS):
        for inner in held if isinstance(held, list) else [held]:
            if isinstance(inner, dict):
                yield from operations_in(inner, place, session)


def operations_in_table(path: Path, limit: int) -> Iterator[Operation]:
    for place, fields in read_table(path, _COLUMNS, limit=limit):
        try:
            yield _operation(fields, place)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error


def _operation(fields: Mapping[str, Any], place: str) -> Operation:
    """A trace is the operation with no id, and so the parent of the observations that name none."""
    own, trace, parent, kind, session, user, time = (
        _name(fields.get(key)) for key in ("id", "trace", "parent", "type", "session", "user", "time")
    )
    if trace == own and not kind:
        trace = ""
    operation = Operation(place, trace or own, own if trace else "", parent, seconds(time), session, user)
    operation.of_model = kind.upper() == "GENERATION"
    if kind.upper() not in _INTERNAL:
        operation.input, operation.output = (
            None if fields[key] in _NULL else fields[key] for key in ("input", "output")
        )
    return operation


def _name(value: Any) -> str:
    return "" if (name := decoded(value)) in _NULL else str(name).strip()
