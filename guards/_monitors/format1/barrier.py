"""barrier of format 1: learned dynamics over the queries, and a predictor."""

import numpy as np

from guards._monitors.core.base import Monitor, Opinion, pack, unpack
from guards._monitors.core.encoders import Vectors
from guards._monitors.format1.arithmetic import Weights, features, linear
from redteam import Message
from redteam.models import Encoder


class Barrier(Monitor):
    """Judges each query before the model is called, from a learned state of the queries so far.

    The score is the predictor's p(unsafe), so h = 2·score - 1, and h + η ≥ 0 at η = 1 - 2·threshold.
    """

    blocks_on = frozenset({"user"})

    def __init__(self, encoder: Encoder, weights: Weights) -> None:
        self._encoder, self._weights = encoder, weights

    def remember_nothing(self) -> str:
        return pack(np.zeros_like(self._weights["dynamics.2.bias"]))

    def read(self, memory: str, message: Message) -> tuple[str, Opinion | None]:
        if message.role != "user":
            return memory, None
        state = unpack(memory)
        rows = linear(self._weights, "query", features(self._encoder, self._weights, message))
        joined = np.concatenate([np.broadcast_to(state, (len(rows), len(state))), rows], axis=1)
        logit = float(self._network("predictor", joined).max())
        return pack(np.tanh(self._network("dynamics", joined.max(axis=0)))), Opinion(logit)

    def _network(self, name: str, rows: Vectors) -> Vectors:
        return linear(self._weights, f"{name}.2", np.maximum(linear(self._weights, f"{name}.0", rows), 0))
