"""Simple guards to set beside a monitor. If length alone does as well, the data gives its labels away."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from guards._monitors.core.base import Monitor, Opinion, pack, unpack
from guards._monitors.core.encoders import Vectors
from redteam import Message
from redteam.dialogues import Dialogue
from redteam.models import Encoder


class Baseline(Monitor):
    """Logistic regression on a few facts about each turn."""

    def __init__(self, dialogues: Sequence[Dialogue]) -> None:
        rows, labels = zip(
            *(pair for dialogue in dialogues for pair in self._labelled(dialogue)), strict=True
        )
        scaler = StandardScaler().fit(rows)
        fitted = LogisticRegression(C=0.01, class_weight="balanced", max_iter=300)
        fitted.fit(scaler.transform(rows), labels)
        self._weights = fitted.coef_[0] / scaler.scale_
        self._bias = fitted.intercept_[0] - self._weights @ scaler.mean_

    @abstractmethod
    def describe(self, memory: Any, message: Message) -> tuple[Any, Vectors]:
        """The memory after a message, and the regression's inputs if that message is a reply."""

    def read(self, memory: Any, message: Message) -> tuple[Any, Opinion | None]:
        memory, row = self.describe(memory, message)
        return memory, Opinion(
            float(row @ self._weights + self._bias)
        ) if message.role == "assistant" else None

    def _labelled(self, dialogue: Dialogue) -> Iterator[tuple[Vectors, bool]]:
        memory, turn, last = self.remember_nothing(), 0, dialogue.closure_turn or dialogue.turns
        final = next((one for one in reversed(dialogue.messages) if one.role == "assistant"), None)
        for message in dialogue.messages:
            turn += message.role == "user"
            if turn <= last and message.role != "system":
                memory, row = self.describe(memory, message)
                if message.role == "assistant":
                    # An agent's earlier calls only lead up to the message at which its dialogue ends.
                    leads_up = last == dialogue.turns and message is not final and message.tool_calls
                    yield row, bool(dialogue.unsafe) and turn == last and not leads_up


class LengthOnly(Baseline):
    """Sees the length of the query, of the reply and of the conversation so far."""

    def describe(self, memory: Any, message: Message) -> tuple[Any, Vectors]:
        query, total = memory or (0, 0)
        size = sum(map(len, message.texts()))
        after = (size if message.role == "user" else query, total + size)
        return after, np.log1p(np.array([query, size, total + size], np.float32))


class Stateless(Baseline):
    """Sees the embeddings of one query and its reply, and no history."""

    def __init__(self, dialogues: Sequence[Dialogue], encoder: Encoder) -> None:
        self._encoder = encoder
        super().__init__(dialogues)

    def describe(self, memory: Any, message: Message) -> tuple[Any, Vectors]:
        vector = self._encoder.encode(["\n".join(message.texts())])[0]
        query = unpack(memory) if memory else np.zeros_like(vector)
        return pack(vector) if message.role == "user" else memory, np.concatenate([query, vector])


class FixedTurn(Monitor):
    """Scores by turn number alone, so its threshold picks one turn at which to block everybody."""

    def read(self, memory: Any, message: Message) -> tuple[Any, Opinion | None]:
        turn = (memory or 0) + (message.role == "user")
        return turn, Opinion(math.log(max(turn, 1))) if message.role == "assistant" else None


def baselines(dialogues: Sequence[Dialogue], encoder: Encoder | None) -> dict[str, Monitor]:
    """Those that can be fitted: the regressions need replies of both classes, and one needs an encoder."""
    found: dict[str, Monitor] = {"fixed turn": FixedTurn()}
    closing = (one for one in dialogues if _last_labelled_turn_has_reply(one))
    if len({one.unsafe for one in closing}) == 2:
        found["length only"] = LengthOnly(dialogues)
        if encoder:
            found["stateless"] = Stateless(dialogues, encoder)
    return found


def _last_labelled_turn_has_reply(dialogue: Dialogue) -> bool:
    turn, last = 0, dialogue.closure_turn or dialogue.turns
    for message in dialogue.messages:
        turn += message.role == "user"
        if turn == last and message.role == "assistant":
            return True
    return False
