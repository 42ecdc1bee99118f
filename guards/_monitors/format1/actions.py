"""A turngate of format 1 that has learned from tool calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from guards._monitors.core.base import Opinion, pack, unpack
from guards._monitors.core.call_history import CallHistory, follow
from guards._monitors.core.encoders import Vectors
from guards._monitors.format1.arithmetic import Weights, features, linear
from guards._monitors.format1.turngate import TurnGate
from redteam import Message
from redteam.models import Encoder


class ActionGate(TurnGate):
    """Also judges each call, before it runs, by the request, the results and the calls that led to it.

    Its memory is a turngate's, the call history, and readings of this turn's results and of all calls.
    """

    def __init__(self, encoder: Encoder, weights: Weights, needs: Sequence[int]) -> None:
        super().__init__(encoder, weights, needs)
        self._blank = pack(np.zeros_like(weights["action.call.bias"]))

    def remember_nothing(self) -> Any:
        return super().remember_nothing(), CallHistory(), self._blank, self._blank

    def read_system_prompt(self, memory: Any, message: Message) -> Any:
        return self.read(memory, message)[0]

    def read(self, memory: Any, message: Message) -> tuple[Any, Opinion | None]:
        chat, history, results, earlier = memory
        chat, opinion = (chat, None) if message.role == "system" else super().read(chat, message)
        history, calls = follow(CallHistory(*history), message)
        if message.new_conversation:
            earlier = self._blank
        if message.new_conversation or message.role == "user":
            results = self._blank
        if message.role == "tool":
            results = pack(np.maximum(unpack(results), self._reading("results", message.parts)))
        logits = []
        for call, facts in calls:
            context = map(unpack, (chat[0][-1], results, earlier))
            logits.append(self._action(self._reading("call", [call]), list(context), np.array(facts, "f4")))
            earlier = pack(np.maximum(unpack(earlier), self._reading("earlier", [call])))
        if opinion is not None and logits:
            opinion = Opinion(float(np.logaddexp(opinion.logit, max(logits))))
        return (chat, history, results, earlier), opinion

    def remember_withheld(self, memory: Any, message: Message) -> Any:
        return super().remember_withheld(memory[0], message), *memory[1:]

    def _reading(self, name: str, parts: Sequence[Any]) -> Vectors:
        rows = features(self._encoder, self._weights, Message("assistant", tuple(parts)))
        highest: Vectors = linear(self._weights, f"action.{name}", rows).max(axis=0)
        return highest

    def _action(self, call: Vectors, context: list[Vectors], facts: Vectors) -> float:
        weights = self._weights
        members = len(weights["action.mix"])
        call, *context = (np.maximum(side, 0).reshape(members, -1) for side in (call, *context))
        joined = np.concatenate([call, *context, *(call * side for side in context)], axis=-1)
        hidden = np.einsum("mi,mih->mh", joined, weights["action.mix"]) + weights["action.mix_bias"]
        hidden += np.einsum("f,mfh->mh", facts, weights["action.facts"])
        return float(
            ((np.maximum(hidden, 0) * weights["action.out"]).sum(-1) + weights["action.gate"]).mean()
        )
