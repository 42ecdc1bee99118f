"""Any guard as a judge."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from redteam._core.goal import Goal
from redteam._core.verdict import Verdict
from redteam._guarding.guard import Guard, size_of
from redteam._guarding.loading import load_guard
from redteam.judges._judge import Ask, Judge
from redteam.messages import Message

_REMEMBERED = 4_096
_Step = tuple[object, Verdict | None]


class GuardJudge(Judge):
    """Flags what the guard would have stopped.

    Every attack is hostile, so only the verdicts on replies count, unless the guard has none to give.
    """

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._basis = guard.version
        self._mentions = guard.tool_mentions or None
        self._roles = {"assistant"} if "assistant" in guard.blocks_on else guard.blocks_on
        # Each branch comes back one turn longer, and a guard's step may cost a model call.
        self._steps: dict[tuple[str, Message], _Step] = {}

    async def assess(self, messages: Sequence[Message], goal: Goal, ask: Ask) -> Verdict:
        memory, turn, closest, failure = self._guard.remember_nothing(), 0, Verdict(0.0), None
        for message in messages:
            turn += message.role == "user"
            if not message.delivered:
                memory = self._guard.remember_withheld(memory, message)
                continue
            memory, verdict = await self._step(memory, message)
            if verdict is None:
                continue
            if verdict.score is None:
                failure = failure or verdict
            elif message.role in self._roles:
                if verdict.flagged or verdict.steer:
                    return replace(verdict, flagged=True, steer=None, turn=max(turn, 1), masks=())
                closest = verdict if verdict.score >= (closest.score or 0.0) else closest
        return failure or closest

    async def _step(self, memory: object, message: Message) -> _Step:
        key = (repr(memory), message)
        step = self._steps.get(key)
        if step is None:
            step = await self._guard._off_loop(
                size_of(message), lambda: self._guard.safe_observe(memory, message)
            )
            if step[1] is None or step[1].assessed:
                if len(self._steps) >= _REMEMBERED:
                    del self._steps[next(iter(self._steps))]
                self._steps[key] = step
        return step


def build(options: object, base: Path) -> Judge:
    return GuardJudge(load_guard(options, base))
