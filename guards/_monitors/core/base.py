"""What every trained monitor shares: its limit, its threshold, and the arithmetic of its head."""

import base64
import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from guards._evaluation.drift import ScoreSketch
from guards._monitors.core.encoders import Vectors, Window
from guards._monitors.core.margin import reaches
from redteam import Guard, Message, Verdict
from redteam.models import Encoder
from redteam.plugin import InputError

Weights: TypeAlias = Mapping[str, Vectors]

MAX_CHARACTERS = 200_000
EMPTY = -1e4  # the logit of a slot or a step that holds nothing


class Monitor(Guard):
    """A guard that flags a message whose learned score reaches `threshold`."""

    threshold = 0.5
    #: How its calibration set scored, by which the proxy notices drift.
    score_sketch: ScoreSketch | None = None

    @abstractmethod
    def read(self, memory: Any, message: Message) -> tuple[Any, float | None]:
        """The memory after a message, and its logit if the monitor judges such messages."""

    def read_system_prompt(self, memory: Any, message: Message) -> Any:
        """The memory after a system prompt."""
        return memory

    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        if message.role == "system":  # The operator's own text, which may hold the very facts to protect.
            return self.read_system_prompt(memory, message), None
        if problem := too_long(message):
            raise InputError(problem)  # Unlike a verdict, a failure counts whatever the role.
        if message.role in self.blocks_on and message.images:
            return memory, Verdict.unassessed("a monitor cannot read images")
        memory, logit = self.read(memory, message)
        if logit is None:
            return memory, None
        score = 1 / (1 + math.exp(-max(logit, -700)))
        if not reaches(score, self.threshold):
            return memory, Verdict(score)
        reason = f"the monitor's score of {score:.3f} reached its threshold of {self.threshold:.3f}"
        return memory, Verdict(score, True, reason)


def too_long(message: Message) -> str | None:
    size = sum(map(len, message.texts()))
    if size > MAX_CHARACTERS:
        return f"a message of {size:,} characters is over a monitor's limit of {MAX_CHARACTERS:,}"
    return None


def windows(encoder: Encoder, message: Message) -> list[Window]:
    """The distinct windows of everything readable in a message. An empty message has one, empty too."""
    return list(dict.fromkeys(found for text in message.texts() or [""] for found in encoder.windows(text)))


def features(encoder: Encoder, weights: Weights, message: Message) -> Vectors:
    """A standardised row for each window of a message."""
    rows: Vectors = np.array([encoder.embed(window) for window in windows(encoder, message)])
    return (rows - weights["centre"]) / weights["scale"]


def linear(weights: Weights, name: str, rows: Vectors) -> Vectors:
    # einsum, unlike `@`, never wakes BLAS's threads, which cost more than products this small.
    product: Vectors = np.einsum("...i,oi->...o", rows, weights[f"{name}.weight"])
    return product + weights[f"{name}.bias"]


def pack(vector: Vectors) -> str:
    """A vector as text: exact, and a quarter of the size of its numbers in JSON."""
    return base64.b64encode(vector.astype("<f4").tobytes()).decode()


def unpack(text: str) -> Vectors:
    return np.frombuffer(base64.b64decode(text), "<f4")
