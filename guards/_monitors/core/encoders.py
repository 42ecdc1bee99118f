"""The encoders that a monitor's folder can hold."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from guards._monitors.core.folder import ONNX, TABLE, TOKENIZER
from redteam.models import Encoder, SentenceEncoder

Vectors: TypeAlias = NDArray[np.float32]
Window: TypeAlias = tuple[int, ...]


class StaticEncoder(Encoder):
    """model2vec's encoder: the mean of a fixed vector for each token."""

    def __init__(self, table: Path, tokenizer: Path, *, cache: int | None) -> None:
        super().__init__(tokenizer, cache=cache)
        self._table = load_file(table)["embeddings"]

    def pool(self, window: Window) -> Vectors:
        total: Vectors = self._table[list(window)].sum(axis=0, dtype=np.float32)
        return total

    def token_states(self, window: Window) -> Vectors:
        """A row for each token, between two of zeros where a transformer has its markers."""
        states = np.zeros((len(window) + 2, self._table.shape[1]), np.float32)
        states[1:-1] = self._table[list(window)]
        return states


def open_encoder(folder: Path, kind: str, *, cache: int | None = 0) -> StaticEncoder | SentenceEncoder:
    if kind == "static":
        return StaticEncoder(folder / TABLE, folder / TOKENIZER, cache=cache)
    return SentenceEncoder(folder / ONNX, folder / TOKENIZER, cache=cache)
