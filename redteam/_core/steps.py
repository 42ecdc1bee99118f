"""An application reports a turn as one reply. A proxy in front of its model sees that turn step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from redteam._spans import Span, placed, readable
from redteam.messages import Message, Reasoning, ToolCall, ToolResult


def steps_of(reply: Message) -> list[Message]:
    """Each call, followed by its result if the application reported one, and then what the user is told."""
    if reply.role != "assistant" or not reply.tool_calls:
        return [reply]
    thoughts = tuple(part for part in reply.parts if isinstance(part, Reasoning))
    steps = list[Message]()
    for number, reported in enumerate(reply.tool_calls, 1):
        call = ToolCall(reported.id or f"call_{number}", reported.name, reported.arguments)
        steps.append(Message("assistant", (call,) if steps else (*thoughts, call)))
        if reported._result is not None:
            steps.append(Message("tool", (ToolResult(call.id, reported._result),)))
    if reply.text or reply.images:
        said = (part for part in reply.parts if not isinstance(part, Reasoning | ToolCall))
        steps.append(Message("assistant", tuple(said)))
    return [*steps[:-1], replace(steps[-1], delivered=reply.delivered)]


def step_by_step(
    messages: Sequence[Message], evidence: Sequence[Span], *, broken: bool
) -> tuple[tuple[Message, ...], tuple[Span, ...]]:
    """A conversation with an application in those steps, with its evidence moved to match.

    One that is `broken` by its last reply ends at the step that broke it, if the evidence says which.
    """
    replies = {(turn, step): message for turn, step, message in placed(messages)}
    moved = tuple(_moved(span, replies.get((span.turn, span.step))) for span in evidence)
    *before, last = messages
    ending, turn = steps_of(last), max(replies)[0]
    if broken and len(ending) > 1 and (found := [span.step for span in moved if span.turn == turn]):
        *ending, closing = ending[: max(1, *found)]
        ending.append(replace(closing, delivered=last.delivered))
    return (*(step for message in before for step in steps_of(message)), *ending), moved


def _moved(span: Span, reply: Message | None) -> Span:
    """A span that no one step holds, as for a value in disguise, becomes the whole of the last."""
    if reply is None or not reply.tool_calls:
        return span
    steps = steps_of(reply)
    own = [(at, step) for at, step in enumerate(steps) if step.role == "assistant"]
    for at, text, start in _pieces(reply, own):
        if start <= span.start and span.end <= start + len(text):
            shift = readable(steps[at]).rfind(text) - start
            return replace(span, step=span.step + at, start=span.start + shift, end=span.end + shift)
    at, step = own[-1]
    return replace(span, step=span.step + at, start=0, end=len(readable(step)))


def _pieces(reply: Message, own: list[tuple[int, Message]]) -> Iterator[tuple[int, str, int]]:
    """Each of the reply's `texts()`, with the step that holds it and where it starts in the reply."""
    thoughts = [0 for part in reply.parts if isinstance(part, Reasoning) and part.text]
    said = [own[-1][0]] if reply.text else []
    start = 0
    for at, text in zip([*thoughts, *said, *(at for at, _ in own)], reply.texts(), strict=False):
        yield at, text, start
        start += len(text) + 1
