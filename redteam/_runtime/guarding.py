"""A campaign's guard: the same guarded turn as in the proxy, with each check journalled."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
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
        self, start: Progress, new: Sequence[Message], prefix: bytes | None = None
    ) -> Progress:
        progress = start._replace(verdict=CLEAR)
        for message in chain.from_iterable(map(steps_of, new)) if self._in_steps else new:
            if not progress.verdict.blocked:
                step = await self._step(progress, message)
                progress = step._replace(verdict=more_severe(progress.verdict, step.verdict))
        return self._cached(progress, prefix)

    async def _step(self, start: Progress, message: Message) -> Progress:
        async def check() -> list[Any]:
            (state, _, steer), verdict, whole = await GuardRunner._advance(self, start, [message])
            return [state.to_json(), steer, verdict_fields(verdict), whole]

        key = f"{self._key}g{digest(start.position.state, start.position.steer, message)}"
        if key not in self._steps:
            self._steps[key] = await self._journal.once(key, check, usable=lambda found: found[3])
        state, steer, verdict, whole = self._steps[key]
        position = Position(GuardState.from_json(state), steer=steer)
        return Progress(position, verdict_from(verdict), whole)
