"""A guard with its caches and its policy on failure. Shared by the proxy, the wrapper and the guardrail."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from guards._serving import history
from guards._serving.prefixes import Position, Prefixes, digests, scope
from guards._serving.replies import NOTICE
from guards._serving.users import Users
from redteam._errors import InputError
from redteam._guard import Guard
from redteam._messages import Message
from redteam._verdict import Verdict

CLEAR = Verdict(0.0)


class Progress(NamedTuple):
    """`whole` is false once the guard has failed on a message; such a position is never stored."""

    position: Position
    verdict: Verdict = CLEAR
    whole: bool = True


@dataclass(slots=True)
class Gate:
    guard: Guard
    notice: str = NOTICE
    shadow: bool = False
    fail_open: bool = False
    max_turns: int = 1000
    users: Users | None = None
    prefixes: Prefixes = field(default_factory=Prefixes)

    def __post_init__(self) -> None:
        self.notice = self.notice.strip()
        if len(self.notice) < 8:
            raise InputError("the notice needs at least 8 characters, since blocked turns are known by it")

    def stops(self, verdict: Verdict) -> bool:
        """Whether this verdict keeps a message back, under this gate's policy."""
        return not self.shadow and (verdict.flagged or not (verdict.assessed or self.fail_open))

    async def check(self, request: dict[str, Any], tenant: str) -> tuple[list[Message], Verdict]:
        """The verdict on a conversation as given. Nothing is dropped, since we do not forward it."""
        messages = history.read(history.listed(request, self.max_turns))
        strict = replace(self, shadow=False, fail_open=False) if self.shadow or self.fail_open else self
        progress = await strict.catch_up(messages, strict.digests(tenant, messages), len(messages))
        verdict = progress.verdict
        if not verdict.blocked:
            verdict = replace(progress.position.highest, steer=progress.position.steer)
        return messages, self.guard._owning_up(verdict, messages)

    def digests(self, tenant: str, messages: Sequence[Message]) -> list[bytes]:
        return digests(scope(tenant, self.guard.version, self.shadow), messages)

    async def catch_up(self, messages: Sequence[Message], prefixes: list[bytes], old: int) -> Progress:
        """Check all that the cache has not seen. The verdict is on the messages after the first `old`."""
        seen, position = self.prefixes.longest(prefixes[: old + 1]) or (0, Position(self.guard.start()))
        progress = Progress(position)
        if seen < old:
            progress = await self.advance(progress, messages[seen:old], prefixes[old])
            if self.stops(progress.verdict):
                return progress
        return await self.advance(progress, messages[old:], prefixes[-1])

    async def advance(
        self, start: Progress, messages: Sequence[Message], digest: bytes | None = None
    ) -> Progress:
        """Step over `messages`, and cache the position reached under `digest`."""
        if not messages:
            return start._replace(verdict=CLEAR)
        return await self.guard._off_loop(messages, lambda: self._fold(start, messages, digest))

    def _fold(self, start: Progress, messages: Sequence[Message], digest: bytes | None) -> Progress:
        (state, highest, steer), whole, worst = start.position, start.whole, CLEAR
        for message in messages:
            state, verdict = self.guard.step(state, (message,))
            worst, highest = graver(worst, verdict), graver(highest, verdict)
            whole = whole and verdict.assessed
            if self.stops(verdict):
                break
            if message.role == "assistant" and not message.tool_calls:
                steer = None  # Guidance lasts until its turn is answered, through any tool calls.
            steer = verdict.steer or steer
        position = Position(state, highest, steer)
        # Stored from the pool, so that a long catch-up serves the retry of a client that gave up on it.
        if digest and whole and not self.stops(worst):
            self.prefixes.put(digest, position)
        return Progress(position, worst, whole)


def graver(first: Verdict, second: Verdict) -> Verdict:
    """A flag, else a failure, else the higher score. The first wins a tie."""
    if first.flagged or second is CLEAR:
        return first
    if second.flagged or first is CLEAR:
        return second
    if first.score is None or second.score is None:
        return second if first.assessed else first
    return second if second.score > first.score else first
