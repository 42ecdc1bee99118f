"""A campaign's guard: the same guarded turn as in the proxy, with each check journalled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from redteam._core.steps import steps_of
from redteam._core.verdict import Verdict
from redteam._guarding.guard import Guard, GuardState
from redteam._guarding.prefixes import Position, Prefixes
from redteam._guarding.runner import CLEAR, GuardRunner, Progress, more_severe
from redteam._runtime.journal import Journal, digest
from redteam._store.schema import verdict_fields, verdict_from
from redteam.messages import Message


@dataclass
class BranchUser:
    """The `UserStore` of one branch, so that going back a turn also takes the user's state back."""

    state: str

    async def get(self, key: str) -> str:
        return self.state

    async def swap(self, key: str, old: str, new: str) -> bool:
        self.state = new
        return True


class JournalledRunner(GuardRunner):
    """For the turn with this `key`. `cache` is its episode's. An application's reply is read `in_steps`."""

    def __init__(
        self,
        guard: Guard,
        user: BranchUser | None,
        cache: Prefixes,
        journal: Journal,
        key: str,
        in_steps: bool,
    ):
        super().__init__(guard, users=user)
        self._cache, self._journal, self._key, self._in_steps = cache, journal, key, in_steps
        self._steps: dict[str, list[Any]] = {}  # A reply's results are checked as each arrives.
        self._old: tuple[Message, str] | None = None

    def about_to_check(self, message: Message, old_key: str) -> None:
        """The first release journalled its verdict on the message under `old_key`, and that still stands."""
        self._old = (message, old_key) if self._journal.has(old_key) else None

    def _observe(self, state: GuardState, message: Message) -> tuple[GuardState, Verdict]:
        if self._old is None or self._old[0].parts is not message.parts:
            return super()._observe(state, message)
        after, verdict = self._journal.stored(self._old[1])
        return GuardState.from_json(after), verdict_from(verdict)

    async def _advance(
        self, start: Progress, new: Sequence[Message], prefixes: Sequence[bytes] = ()
    ) -> Progress:
        progress = start._replace(verdict=CLEAR)
        for message in new:
            if not progress.verdict.blocked:
                progress = await self._on_message(progress, message)
        return self._cached(progress, prefixes[-1] if prefixes else None)

    async def _on_message(self, before: Progress, message: Message) -> Progress:
        steps = steps_of(message) if self._in_steps else [message]
        (state, _, steer, length, masks), worst, whole = before.position, CLEAR, before.whole
        for step in steps:
            if not worst.blocked:
                state, steer, verdict, whole = await self._step(state, steer, step, whole)
                if verdict.masks and steps != [message] and (step.tool_calls or step.role == "tool"):
                    verdict = replace(verdict, flagged=verdict.assessed, masks=())  # It has already run.
                worst = more_severe(worst, verdict)
        masks = (*masks, (length, worst.masks)) if worst.masks else masks
        position = Position(state, CLEAR, steer, length + 1, masks)
        return Progress(position, more_severe(before.verdict, worst), whole)

    async def _step(
        self, state: GuardState, steer: str | None, message: Message, whole: bool
    ) -> tuple[GuardState, str | None, Verdict, bool]:
        async def check() -> list[Any]:
            start = Progress(Position(state, steer=steer), whole=whole)
            after, verdict, still_whole = await GuardRunner._advance(self, start, [message])
            return [after.state.to_json(), after.steer, verdict_fields(verdict), still_whole]

        key = f"{self._key}g{digest(state, steer, message)}"
        if key not in self._steps:
            self._steps[key] = await self._journal.once(key, check, usable=lambda found: found[3])
        found = self._steps[key]
        return GuardState.from_json(found[0]), found[1], verdict_from(found[2]), found[3]
