"""How a head of format 1 reads a message. Stored monitors depend on exactly this."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from guards._monitors.core.encoders import Vectors, Window
from redteam import Message
from redteam.models import Encoder

Weights: TypeAlias = Mapping[str, Vectors]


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
