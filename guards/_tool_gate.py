"""Judges each tool call against the history, before it runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from guards._exact import INLINE_BELOW
from guards._provenance import AskedFor, TrustedArguments
from redteam._config import OptionError, within
from redteam._errors import InputError, suggest
from redteam._guard import Chain, Guard
from redteam._guard_loading import fingerprint, load_guard
from redteam._messages import Message, Role
from redteam._verdict import Verdict
from redteam.judges._call_rules import RULES, CallRule, read_rules
from redteam.judges._regex import TOO_SLOW

_CLEAR = Verdict(0.0)
GATE_RULES: dict[str, type[CallRule]] = {
    **RULES,
    "trusted_arguments": TrustedArguments,
    "asked_for": AskedFor,
}


class RuleGate(Guard):
    _inline_below = INLINE_BELOW // 4

    def __init__(self, rules: Sequence[CallRule]) -> None:
        self._rules = rules
        self._mentions = frozenset(one for rule in rules for one in rule.mentions)

    def remember_nothing(self) -> tuple[Any, ...]:
        return (None,) * len(self._rules)

    def observe(self, memory: tuple[Any, ...], message: Message) -> tuple[tuple[Any, ...], Verdict | None]:
        try:
            steps = [rule.step(own, message) for rule, own in zip(self._rules, memory, strict=True)]
        except TimeoutError:
            return memory, TOO_SLOW
        problem = next((problem for _, problem in steps if problem), None)
        return tuple(after for after, _ in steps), Verdict(1.0, True, problem) if problem else _CLEAR

    def _rejoined(self, across: Any, within: Any) -> Any:
        memories = zip(self._rules, across, within, strict=True)
        return tuple(wide if rule.spans_conversations else own for rule, wide, own in memories)


class CallsOnly(Guard):
    """Another guard reads the whole conversation, and may stop nothing but calls."""

    def __init__(self, inner: Guard) -> None:
        if "assistant" not in inner.blocks_on:
            raise InputError("this guard never judges the assistant, so it cannot judge its calls")
        self._inner = inner
        self._mentions = inner._mentions
        self.version, self.workers, self._inline_below = inner.version, inner.workers, inner._inline_below

    def remember_nothing(self) -> Any:
        return self._inner.remember_nothing()

    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        after, verdict = self._inner._opinion(memory, message)
        # A message that it failed on is missing from its memory, so later calls could not be trusted.
        return after, verdict if message.tool_calls or (verdict and not verdict.assessed) else None

    def _opinion(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        return self.observe(memory, message)

    def _sees(self, role: Role) -> bool:
        return self._inner._sees(role)

    def _rejoined(self, across: Any, within: Any) -> Any:
        return self._inner._rejoined(across, within)

    def _withheld(self, memory: Any, message: Message) -> Any:
        return self._inner._withheld(memory, message)


def read_gate_rules(options: Mapping[str, Any]) -> list[CallRule]:
    rules = []
    for name, value in options.items():
        if name not in GATE_RULES:
            raise OptionError(f"unknown rule. {suggest(str(name), [*GATE_RULES, 'guard'])}", str(name))
        with within(name):
            rules += read_rules(GATE_RULES[name], {} if value is None or value is True else value)
    return rules


def build(options: object, base: Path) -> Guard:
    if not isinstance(options, Mapping) or not options:
        raise InputError("give it rules, such as {forbid_tool: refund}, or a `guard` to ask")
    gate = RuleGate(read_gate_rules({name: value for name, value in options.items() if name != "guard"}))
    if "guard" not in options:
        return gate
    gate.version = fingerprint({name: value for name, value in options.items() if name != "guard"})
    with within("guard"):
        return Chain([gate, CallsOnly(load_guard(options["guard"], base))])
