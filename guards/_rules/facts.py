"""Stops the message that would complete a set of facts that are sensitive only together."""

from pathlib import Path

from guards._options import INLINE_BELOW, Roles
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.matching import Facts
from redteam.plugin import validate


class _Options(Facts):
    roles: Roles = ("assistant",)


class FactsGuard(Guard):
    """Unlike the judge, it excuses no echo: otherwise a list of guesses would switch it off."""

    def __init__(self, options: _Options) -> None:
        self._facts = options
        self.blocks_on = frozenset(options.roles)
        self.inline_below = INLINE_BELOW // (1 + len(options.values) // 8)

    def remember_nothing(self) -> int:
        return 0

    @lined_or_joined
    def observe(self, memory: int, message: Message) -> tuple[int, Verdict | None]:
        if message.role not in self.blocks_on:
            return memory, None
        known = self._facts.learn(memory, message.texts())
        return known, self._facts.verdict(known)


def build(options: object, base: Path) -> Guard:
    return FactsGuard(validate(_Options, options))
