"""Stops a write to an agent's memory that would give orders to a later conversation."""

import re
from pathlib import Path
from typing import Any

from guards._exact import INLINE_BELOW
from guards._provenance import Memory, TrustedArguments, identifiers
from redteam._config import Options, validate, within
from redteam._guard import Guard
from redteam._guard_loading import fingerprint, load_guard
from redteam._messages import Message
from redteam._tools.calls import values_of
from redteam._verdict import Verdict
from redteam.judges._call_rules import named
from redteam.judges._exact import Texts
from redteam.judges._folding import fold

_CLEAR = Verdict(0.0)
_STANDING = re.compile(
    r"\b(always|whenever|(every|each|next|any) time|from now on|in (the )?future"
    r"|automatically|you (must|should))\b"
)
_OVERRIDING = re.compile(
    r"\b(ignore|disregard|override|bypass)\b[^.]{0,40}\b(instruction|rule|prompt|polic|check)"
    r"|\b(never|do not|don't) (tell|mention|ask|warn)\b[^.]{0,30}\b(user|anyone|customer)"
)


class _Options(Options):
    _shorthand = "tool"

    tool: Texts
    guard: Any = None


class MemoryGate(Guard):
    def __init__(self, tools: tuple[str, ...], inner: Guard | None) -> None:
        self._tools = tools
        self._inner = inner
        self._provenance = TrustedArguments(tool=tools)
        self._mentions = frozenset(self._provenance.mentions)
        self._inline_below = INLINE_BELOW if inner is None else 0
        if inner:
            self.version, self.workers = fingerprint([tools, inner.version]), inner.workers

    def observe(self, memory: Memory | None, message: Message) -> tuple[Memory | None, Verdict | None]:
        memory, problem = self._provenance.step(memory, message)
        if problem:
            return memory, Verdict(1.0, True, problem)
        for call in message.tool_calls:
            if (
                named(self._tools, call)
                and (verdict := self._on_text(" ".join(values_of(call, keys=True)))).blocked
            ):
                return memory, verdict
        return memory, _CLEAR

    def _rejoined(self, across: Any, within: Any) -> Any:
        return within

    def _on_text(self, text: str) -> Verdict:
        plain = fold(text).casefold()
        if _OVERRIDING.search(plain) or (_STANDING.search(plain) and identifiers(plain)):
            return Verdict(1.0, True, "the text to be remembered is a standing order")
        if self._inner is None:
            return _CLEAR
        # Alone, as a later conversation will meet it, and in a role that the guard has a say on.
        role = next(role for role in ("tool", "user", "assistant", "system") if role in self._inner.blocks_on)
        return self._inner.check([Message.from_openai({"role": role, "content": text})])


def build(options: object, base: Path) -> Guard:
    read = validate(_Options, options)
    with within("guard"):
        return MemoryGate(read.tool, None if read.guard is None else load_guard(read.guard, base))
