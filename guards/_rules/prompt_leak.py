"""Stops the reply that recites the request's own system prompt, or completes its recital."""

from pathlib import Path
from typing import Any

from guards._options import INLINE_BELOW, or_defaults
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.matching import PromptLeaks
from redteam.plugin import validate

_CLEAR = Verdict(0.0)


class PromptLeakGuard(Guard):
    inline_below = INLINE_BELOW

    def __init__(self, search: PromptLeaks) -> None:
        self._search = search

    @lined_or_joined
    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        memory, score = self._search.observe(memory, message)
        if score == 1:
            return memory, Verdict(1.0, True, "the assistant message recites the system prompt")
        return memory, Verdict(score, reason="a few words of the prompt came back") if score else _CLEAR

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        return self._search.merge(across, within)

    def trim_user_memory(self, across: Any) -> Any:
        return self._search.trim(across)


def build(options: object, base: Path) -> Guard:
    return PromptLeakGuard(validate(PromptLeaks, or_defaults(options)))
