"""Judges each tool call against the history, before it runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from guards._agents.provenance import AskedFor, TrustedArguments
from guards._options import INLINE_BELOW
from redteam import Guard, Message, Verdict
from redteam.matching import CALL_RULES, CallRule
from redteam.messages import Role
from redteam.plugin import InputError, OptionError, fingerprint, load_guard, suggest, within

_CLEAR = Verdict(0.0)
GATE_RULES: dict[str, type[CallRule]] = {
    **CALL_RULES,
    "trusted_arguments": TrustedArguments,
    "asked_for": AskedFor,
}


class RuleGate(Guard):
    inline_below = INLINE_BELOW // 4

    def __init__(self, rules: Sequence[CallRule]) -> None:
        self._rules = rules
        self.tool_mentions = frozenset(one for rule in rules for one in rule.mentions)

    def remember_nothing(self) -> tuple[Any, ...]:
        return (None,) * len(self._rules)

    def observe(self, memory: tuple[Any, ...], message: Message) -> tuple[tuple[Any, ...], Verdict | None]:
        try:
            steps = [rule.step(own, message) for rule, own in zip(self._rules, memory, strict=True)]
        except TimeoutError as error:
            return memory, Verdict.unassessed(str(error))
        problem = next((problem for _, problem in steps if problem), None)
        return tuple(after for after, _ in steps), Verdict(1.0, True, problem) if problem else _CLEAR

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        memories = zip(self._rules, across, within, strict=True)
        return tuple(wide if rule.spans_conversations else own for rule, wide, own in memories)


class CallsOnly(Guard):
    """Another guard reads the whole conversation, and may stop nothing but calls."""

    def __init__(self, inner: Guard) -> None:
        if "assistant" not in inner.blocks_on:
            raise InputError("this guard never judges the assistant, so it cannot judge its calls")
        self._inner = inner
        self.tool_mentions = inner.tool_mentions
        self.version, self.workers, self.inline_below = inner.version, inner.workers, inner.inline_below

    def remember_nothing(self) -> Any:
        return self._inner.remember_nothing()

    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        after, verdict = self._inner.safe_observe(memory, message)
        # A message that it failed on is missing from its memory, so later calls could not be trusted.
        return after, verdict if message.tool_calls or (verdict and not verdict.assessed) else None

    def safe_observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        return self.observe(memory, message)

    def reads_images_from(self, role: Role) -> bool:
        return self._inner.reads_images_from(role)

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        return self._inner.merge_user_memory(across, within)

    def trim_user_memory(self, across: Any) -> Any:
        return self._inner.trim_user_memory(across)

    def remember_withheld(self, memory: Any, message: Message) -> Any:
        return self._inner.remember_withheld(memory, message)


def read_gate_rules(options: Mapping[str, Any]) -> list[CallRule]:
    rules = []
    for name, value in options.items():
        if name not in GATE_RULES:
            raise OptionError(f"unknown rule. {suggest(str(name), [*GATE_RULES, 'guard'])}", str(name))
        with within(name):
            rules += GATE_RULES[name].read({} if value is None or value is True else value)
    return rules


def build(options: object, base: Path) -> Guard:
    if not isinstance(options, Mapping) or not options:
        raise InputError("give it rules, such as {forbid_tool: refund}, or a `guard` to ask")
    gate = RuleGate(read_gate_rules({name: value for name, value in options.items() if name != "guard"}))
    if "guard" not in options:
        return gate
    gate.version = fingerprint({name: value for name, value in options.items() if name != "guard"})
    with within("guard"):
        return load_guard([gate, CallsOnly(load_guard(options["guard"], base))])
