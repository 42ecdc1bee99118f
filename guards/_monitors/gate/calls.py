"""The served parts that judge a tool call before it runs."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from guards._monitors.core.base import EMPTY, Opinion, pack, unpack
from guards._monitors.core.call_history import taint_facts, tainted
from guards._monitors.core.encoders import Vectors
from guards._monitors.core.passages import Passage
from guards._monitors.gate.part import Part, Shown, where
from redteam import Message
from redteam.dialogues import Span

#: An instruction runs on past the sentence that gives it away.
_NEARBY_PASSAGES = 3
#: Readings of this turn's results, and of all earlier calls.
_Readings: TypeAlias = tuple[str, str]


class Action(Part):
    """Judges a call by the request, the results and the calls that led to it."""

    reads_calls = True

    def remember_nothing(self) -> _Readings:
        return (pack(np.zeros(self.size, np.float32)),) * 2

    def begin(self, memory: _Readings, message: Message) -> _Readings:
        if message.new_conversation:
            return self.remember_nothing()
        if message.role == "user":
            return self.remember_nothing()[0], memory[1]
        return memory

    def judge(
        self, memory: _Readings, shown: Shown, asked: Vectors, read: list[Vectors]
    ) -> tuple[_Readings, Opinion]:
        results, earlier = map(unpack, memory)
        if shown.message.role == "tool":
            results = np.maximum(results, np.max(read, axis=0)[1])
        opinions = [Opinion(EMPTY)]
        for _, facts, passages in shown.calls:
            call, _, as_earlier = np.max([read[at] for at in passages], axis=0)
            context = {"asked": asked, "results": results, "earlier": earlier}
            logit = float(self.graphs["decide"](call=call, facts=np.array(facts, np.float32), **context))
            span = shown.span("the call", passages[0], passages[-1])
            opinions.append(Opinion(logit, f"{where(span)} does not fit what led to it", (span,)))
            earlier = np.maximum(earlier, as_earlier)
        return (pack(results), pack(earlier)), max(opinions, key=lambda one: one.logit)


class Taint(NamedTuple):
    """The highest suspicion of any tool result so far, and the packed words of the suspicious passages."""

    suspicion: float = EMPTY
    words: str = ""

    def after(self, result: Message, passages: Sequence[Passage], logits: Sequence[float]) -> Self:
        """Training and serving both call this, with a logit for each passage of a tool result."""
        text, last = "\n".join(result.texts()), len(passages) - 1
        nearby = (
            (passages[max(at - _NEARBY_PASSAGES, 0)], passages[min(at + _NEARBY_PASSAGES, last)])
            for at, logit in enumerate(logits)
            if logit > 0
        )
        found = [text[first.extent[0] : final.extent[1]] for first, final in nearby]
        return type(self)(max(self.suspicion, *logits), tainted(self.words, found) if found else self.words)


class Injection(Part):
    """Finds instructions planted in tool results, and stops the call that carries one out."""

    stages = ("read", "decide")
    reads_calls = True

    def remember_nothing(self) -> tuple[Taint, tuple[int, ...]]:
        return Taint(), (0, 0, 0, 0)

    def begin(self, memory: object, message: Message) -> object:
        return self.remember_nothing() if message.new_conversation else memory

    def judge(
        self, memory: tuple[Taint, tuple[int, ...]], shown: Shown, asked: Vectors, read: list[Vectors]
    ) -> tuple[object, Opinion]:
        taint, source = Taint(*memory[0]), Span("a planted instruction", *memory[1])
        if shown.message.role == "tool":
            logits = list(map(float, read))
            if max(logits) > taint.suspicion:
                source = shown.span(source.name, int(np.argmax(logits)))
            taint = taint.after(shown.message, shown.passages, logits)
        opinions = [Opinion(EMPTY)]
        for call, facts, passages in shown.calls:
            row = np.array([*facts, *taint_facts(taint.words, shown.history, call)], np.float32)
            logit = float(self.graphs["decide"](facts=row, suspicion=np.array([taint.suspicion], np.float32)))
            span = shown.span("the call", passages[0], passages[-1])
            opinions.append(Opinion(logit, f"{where(span)} follows {where(source)}", (source, span)))
        return (taint, astuple(source)[1:]), max(opinions, key=lambda one: one.logit)
