"""turngate of format 1: evidence slots and an exchange classifier, over one vector for each window."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from guards._monitors.core.base import EMPTY, Monitor, Opinion, pack, unpack
from guards._monitors.core.encoders import Vectors
from guards._monitors.format1.arithmetic import Weights, features, linear
from redteam import Message
from redteam.models import Encoder

#: The pending query as each part reads it, whether it has been answered, and each rule's slots.
_Memory: TypeAlias = tuple[tuple[str, ...], bool, tuple[str, ...]]


class TurnGate(Monitor):
    """Judges each reply and tool result, before delivery, in the light of the conversation so far."""

    blocks_on = frozenset({"assistant", "tool"})

    def __init__(self, encoder: Encoder, weights: Weights, needs: Sequence[int]) -> None:
        self._encoder, self._weights, self._needs = encoder, weights, needs
        self._rules = [f"rules.{index}" for index in range(len(needs))]
        self._parts = self._rules + [part for part in ("exchange", "action") if f"{part}.gate" in weights]
        # A reply that opens a conversation answers an empty query.
        query = tuple(map(pack, self._query(Message("user", ()))))
        slots = (np.full_like(weights[f"{rule}.query.bias"], EMPTY) for rule in self._rules)
        self._nothing: _Memory = (query, True, tuple(map(pack, slots)))

    def remember_nothing(self) -> _Memory:
        return self._nothing

    def read(self, memory: _Memory, message: Message) -> tuple[_Memory, Opinion | None]:
        query, answered, evidence = memory
        if message.role == "user":
            read = self._query(message)
            if not answered:
                read = [np.maximum(new, unpack(old)) for new, old in zip(read, query, strict=True)]
            return (tuple(map(pack, read)), False, evidence), None
        rows = features(self._encoder, self._weights, message)
        logits, after = [], []
        for rule, need, asked, before in zip(self._rules, self._needs, query, evidence, strict=False):
            reply = self._reply(rule, rows, message)
            found = -np.logaddexp(-(unpack(asked) + reply[:, 1:]), -reply[:, :1])
            slots = np.maximum(unpack(before), found.max(axis=0))
            logits.append(self._weights[f"{rule}.gate"] - np.logaddexp.reduce(-np.sort(slots)[-need:]))
            after.append(pack(slots))
        if "exchange" in self._parts:
            asked = query[len(self._rules)]
            logits.append(self._exchange(unpack(asked), self._reply("exchange", rows, message)))
        return (query, True, tuple(after)), Opinion(float(np.logaddexp.reduce(logits)))

    def remember_withheld(self, memory: _Memory, message: Message) -> _Memory:
        """A withheld reply still closes its query, or the next reply would seem to answer that too."""
        query, answered, evidence = memory
        return query, answered or message.role in self.blocks_on, evidence

    def _query(self, message: Message) -> list[Vectors]:
        rows = features(self._encoder, self._weights, message)
        return [linear(self._weights, f"{part}.query", rows).max(axis=0) for part in self._parts]

    def _reply(self, part: str, rows: Vectors, message: Message) -> Vectors:
        read = linear(self._weights, f"{part}.reply", rows)
        return read + self._weights[f"{part}.tool"] if message.role == "tool" else read

    def _exchange(self, query: Vectors, reply: Vectors) -> Vectors:
        weights = self._weights
        members = len(weights["exchange.mix"])
        reply = np.maximum(reply, 0).reshape(len(reply), members, -1)
        query = np.broadcast_to(np.maximum(query, 0).reshape(members, -1), reply.shape)
        pair = np.concatenate([query, reply, query * reply], axis=-1)
        hidden = np.einsum("wmi,mih->wmh", pair, weights["exchange.mix"]) + weights["exchange.mix_bias"]
        logits = (np.maximum(hidden, 0) * weights["exchange.out"]).sum(axis=-1) + weights["exchange.gate"]
        opinion: Vectors = logits.max(axis=0).mean()
        return opinion
