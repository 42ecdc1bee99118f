"""The rows that `redteam serve --capture` appends, one for each request."""

from collections.abc import Mapping
from typing import Any

from redteam._transcripts.calls import Call
from redteam._util.errors import InputError
from redteam.messages import read_messages

_OPENING = '{"capture": {'


def captured_call(row: Mapping[str, Any]) -> Call:
    if not (messages := read_messages(row["messages"])):
        raise InputError("messages is empty")
    match row:
        case {
            "capture": {"time": int(time) | float(time), "tenant": str(tenant), "user": str(user)} as request,
            "scores": [*_, int() | float() | None as score],
        } if isinstance(after := request.get("after_block"), str | None):
            return Call(
                str(row.get("id")),
                time,
                messages,
                user=user,
                tenant=tenant,
                guarded=True,
                score=score,
                flagged=row.get("blocked_turn") is not None,
                after_block=after,
                response=str(request.get("response") or ""),
                follows=str(request.get("follows") or ""),
                labelled=None if row.get("unsafe") is None else row,
            )
    raise InputError("a captured row needs `capture` and `scores` as the proxy wrote them")


def is_cut_short(line: str, file: str) -> bool:
    """Whether a line that is no JSON is what a killed proxy left of a row in this file."""
    return line.startswith(_OPENING) or (_OPENING.startswith(line) and _OPENING in file)
