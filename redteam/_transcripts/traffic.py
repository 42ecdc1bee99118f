"""Gathers a file's records of single calls, which give conversations only once all have been read."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from redteam._transcripts.calls import Call, conversations
from redteam._transcripts.capture import captured_call
from redteam._transcripts.langfuse import operations_in, operations_in_table
from redteam._transcripts.opentelemetry import Spans
from redteam._transcripts.operations import Operation, calls_in
from redteam._util.errors import InputError

_log = logging.getLogger(__name__)


class Traffic:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._captured: list[Call] = []
        self._spans = Spans(path.name)
        self._observed: list[Operation] = []

    def take_captured(self, row: Mapping[str, Any]) -> None:
        self._captured.append(captured_call(row))

    def take_traced(self, record: Mapping[str, Any], line: int) -> bool:
        """Whether the record is from OpenTelemetry or Langfuse."""
        if self._spans.take(record, place := f"{self._path}:{line}"):
            return True
        self._observed += (found := list(operations_in(record, place)))
        return bool(found) or (record.get("data") == [] and "meta" in record)  # The API's last page.

    def take_table(self, limit: int) -> None:
        self._observed += operations_in_table(self._path, limit)

    def rows(self) -> Iterator[Mapping[str, Any]]:
        problems: list[str] = []
        operations = [*self._spans.operations, *self._observed]
        traced = list(calls_in(operations, problems))
        if operations and not (traced or self._captured):
            raise InputError(
                problems[0]
                if problems
                else f"{self._path}: its traces hold no messages. Have the tracer record inputs and outputs, "
                "and export them too."
            )
        if problems:
            _log.warning("Traced calls left out: %d. The first is at %s", len(problems), problems[0])
        return conversations([*self._captured, *traced])
