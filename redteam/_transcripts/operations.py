"""What tracers' exports share: a tree of operations for each trace, some of which are calls to a model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from redteam._transcripts.calls import Call
from redteam._transcripts.payloads import read_input, read_output, read_system
from redteam._util.errors import InputError
from redteam.messages import Message


@dataclass(slots=True)
class Operation:
    """An OpenTelemetry span, or a Langfuse trace or observation. `place` says where it is in its file."""

    place: str
    trace: str
    id: str
    parent: str = ""
    time: float = 0.0
    session: str = ""
    user: str = ""
    of_model: bool = False
    system: Any = None
    input: Any = None
    output: Any = None


def seconds(time: Any) -> float:
    """From an ISO 8601 time, which is in UTC unless it says otherwise, or from a count since 1970."""
    with suppress(TypeError, ValueError, OverflowError):
        count = float(time or 0)
        return next((count / unit for unit in (1, 1e3, 1e6) if count / unit < 1e11), count / 1e9)
    try:
        moment = datetime.fromisoformat(str(time).strip())
    except ValueError as error:
        raise InputError(
            f"the time {str(time)[:40]!r} is not written as 2026-01-31T14:05:09. "
            "A spreadsheet may have changed it; use the export as it was downloaded."
        ) from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def calls_in(operations: Iterable[Operation], problems: list[str]) -> Iterator[Call]:
    """Each trace's calls to a model, or else its own input and output. `problems` gains what is left out."""
    traces: defaultdict[str, dict[str, Operation]] = defaultdict(dict)
    for operation in operations:  # An export may list one twice, and only once with its text.
        if operation.input or operation.id not in traces[operation.trace]:
            traces[operation.trace][operation.id] = operation
    for trace in traces.values():
        filled = [one for one in trace.values() if one.input not in (None, "", [], {})]
        # An agent's span repeats the messages of the calls inside it.
        outer = {above.id for one in filled if one.of_model for above in _above(one, trace)}
        chosen = [one for one in filled if one.of_model and one.id not in outer]
        if not chosen:  # The trace's own, or else its root's.
            roots = (one for one in filled if not any(above.id for above in _above(one, trace)))
            chosen = sorted(roots, key=lambda one: bool(one.id))[:1]
        for operation in chosen:
            try:
                yield from _calls(operation, trace)
            except (InputError, RecursionError) as error:
                cause = error if isinstance(error, InputError) else "nested too deeply"
                problems.append(f"{operation.place}: {(operation.id or operation.trace)[:64]}: {cause}")


def _above(operation: Operation, trace: dict[str, Operation]) -> Iterator[Operation]:
    seen = {operation.id}
    while operation.parent in trace and operation.parent not in seen:
        seen.add((operation := trace[operation.parent]).id)
        yield operation


def _calls(operation: Operation, trace: dict[str, Operation]) -> list[Call]:
    sent = read_input(operation.input, of_model=operation.of_model)
    if not (sent and sent[0].role == "system"):
        sent = (*read_system(operation.system), *sent)
    given = operation.output not in (None, "", [], {})
    choices = read_output(operation.output, of_model=operation.of_model) if given else []
    replies = [reply for choice in choices if (reply := _new(choice, sent)) and reply[-1].role == "assistant"]
    if not replies:
        raise InputError("it has no reply")
    nearest = [operation, *_above(operation, trace)]
    session, user = (
        next(filter(None, (getattr(one, name) for some in (nearest, trace.values()) for one in some)), "")
        for name in ("session", "user")
    )
    name = operation.id or operation.trace
    return [
        Call(
            f"{name}/{index}" if replies[1:] else name,
            operation.time,
            (*sent, *reply),
            trace=operation.trace,
            session=session,
            user=user,
        )
        for index, reply in enumerate(replies)
    ]


def _new(output: tuple[Message, ...], sent: tuple[Message, ...]) -> tuple[Message, ...]:
    """A graph's output is its whole state, which holds the input again."""
    asked = (at for at in range(len(output), 0, -1) if sent and output[at - 1] == sent[-1])
    return output[next(asked, 0) :] if len(output) > 1 else output
