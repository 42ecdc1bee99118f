"""Stops a message that matches a pattern."""

from pathlib import Path

from guards._options import INLINE_BELOW, REDACTED, Action, Roles
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.matching import Patterns
from redteam.plugin import masks_in, validate

_CLEAR = Verdict(0.0)


class _Options(Patterns):
    roles: Roles = ("assistant", "tool")
    action: Action = "block"


class RegexGuard(Guard):
    def __init__(self, options: _Options) -> None:
        self._patterns = options
        self.blocks_on = frozenset(options.roles)
        self.inline_below = INLINE_BELOW // (1 + len(options.pattern) // 8)

    @lined_or_joined
    def observe(self, memory: None, message: Message) -> tuple[None, Verdict | None]:
        if message.role not in self.blocks_on:
            return None, None
        masking, texts = self._patterns.action == "mask", message.texts()
        try:
            for name, _ in self._patterns.matches(list(map(_blanked, texts)) if masking else texts):
                masks = masks_in(message, self._find) if masking else ()
                return None, Verdict(1.0, True, f"the {message.role} message matches {name}", masks=masks)
        except TimeoutError as error:
            return None, Verdict.unassessed(str(error))
        return None, _CLEAR

    def _find(self, text: str) -> list[tuple[int, int, str]]:
        return [(start, end, REDACTED) for start, end in self._patterns.locate(_blanked(text))]


def _blanked(text: str) -> str:
    """A pattern such as [A-Z]{6} must not match what its own matches were replaced with."""
    return text.replace(REDACTED, "*" * len(REDACTED))


def build(options: object, base: Path) -> Guard:
    return RegexGuard(validate(_Options, options))
