"""Several guards as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from redteam._core.verdict import Verdict
from redteam._guarding.guard import Guard, severity
from redteam.messages import Message, Role


class Chain(Guard):
    """Several guards as one: a message passes only if all of them pass it."""

    def __init__(self, guards: Sequence[Guard]) -> None:
        self._guards = tuple(guards)
        self.blocks_on = frozenset(role for guard in guards for role in guard.blocks_on)
        self.version = "+".join(guard.version for guard in guards)
        self.workers = max(guard.workers for guard in guards)
        self.inline_below = min(guard.inline_below for guard in guards)
        self.tool_mentions = frozenset(one for guard in guards for one in guard.tool_mentions)
        self.caveats = tuple(one for guard in guards for one in guard.caveats)

    def remember_nothing(self) -> Any:
        return tuple(guard.remember_nothing() for guard in self._guards)

    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        results = [guard.safe_observe(own, message) for guard, own in zip(self._guards, memory, strict=True)]
        verdicts = [verdict for _, verdict in results if verdict is not None]
        worst = max(verdicts, key=severity, default=None)
        if worst and worst.masks:
            worst = replace(worst, masks=tuple(mask for one in verdicts if one.flagged for mask in one.masks))
        return tuple(after for after, _ in results), worst

    def safe_observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        return self.observe(memory, message)  # Each link has applied its own roles and caught its own errors.

    def reads_images_from(self, role: Role) -> bool:
        return any(guard.reads_images_from(role) for guard in self._guards)

    def remember_withheld(self, memory: Any, message: Message) -> Any:
        return tuple(
            guard.remember_withheld(own, message) for guard, own in zip(self._guards, memory, strict=True)
        )

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        return tuple(
            guard.merge_user_memory(*own) for guard, *own in zip(self._guards, across, within, strict=True)
        )

    def trim_user_memory(self, across: Any) -> Any:
        return tuple(guard.trim_user_memory(own) for guard, own in zip(self._guards, across, strict=True))
