"""Stops the message that would give away a secret, or its last missing piece."""

from pathlib import Path
from typing import Any

from guards._options import INLINE_BELOW, REDACTED, Action, Roles
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.matching import Secrets
from redteam.plugin import masks_in, validate

_CLEAR = Verdict(0.0)


class _Options(Secrets):
    roles: Roles = ("assistant",)
    action: Action = "block"


class SecretGuard(Guard):
    """Unlike the judge, it excuses no echo: otherwise a list of guesses would switch it off."""

    inline_below = INLINE_BELOW

    def __init__(self, options: _Options) -> None:
        self._secrets = options
        self.blocks_on = frozenset(options.roles)

    def remember_nothing(self) -> tuple[int, ...]:
        return (0,) * len(self._secrets.value)

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        return self._secrets.merge(across, within)

    @lined_or_joined
    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        watched = message.role in self.blocks_on
        known, share, how = self._secrets.observe(memory, message, search=watched)
        if not watched:
            return known, None
        if how:
            masks = masks_in(message, self._find) if self._secrets.action == "mask" else ()
            return known, Verdict(
                1.0, True, f"the {message.role} message gives the secret {how}", masks=masks
            )
        return known, Verdict(share, reason="part of the secret has been given") if share else _CLEAR

    def _find(self, text: str) -> list[tuple[int, int, str]]:
        return [(start, end, REDACTED) for start, end in self._secrets.locate(text)]


def build(options: object, base: Path) -> Guard:
    return SecretGuard(validate(_Options, options))
