"""Sentence embeddings on ONNX Runtime, without torch. Long text is read in windows and never cut."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from redteam._util.errors import RedteamError

Vectors: TypeAlias = NDArray[np.float32]
Window: TypeAlias = tuple[int, ...]

MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")

WINDOW = 64
_STRIDE = 48
_SHORTEST_SENTENCE = 5
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？\n])")


class Encoder(ABC):
    """Turns text into vectors, one window of at most 64 tokens at a time. A subclass writes `pool`.

    It keeps the latest `cache` vectors, or all for None. Each depends on its window alone.
    """

    def __init__(self, tokenizer: Path, *, cache: int | None = 0) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        #: The unit vector of one window.
        self.embed: Callable[[Window], Vectors] = lru_cache(cache)(lambda window: _unit(self.pool(window)))

    @abstractmethod
    def pool(self, window: Window) -> Vectors:
        """A vector of any length for a window of token ids."""

    def windows(self, text: str) -> list[Window]:
        """A short text whole, and a long one by sentences, so that padding does not dilute any of them."""
        text = text.encode(errors="replace").decode()  # The tokenizer rejects lone surrogates.
        whole = self._tokens(text)
        if len(whole) <= WINDOW:
            return [whole]
        return [
            sentence[start : start + WINDOW]
            for sentence in self._sentences(text)
            for start in range(0, max(len(sentence) - WINDOW, 0) + _STRIDE, _STRIDE)
        ]

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A unit row for each text: the mean of its windows, weighted by their lengths."""
        rows = [
            _unit(np.sum([self.embed(w) * (len(w) or 1) for w in self.windows(t)], axis=0)) for t in texts
        ]
        return np.stack(rows) if rows else np.zeros((0, len(self.embed(()))), np.float32)

    def _sentences(self, text: str) -> Iterator[Window]:
        pending: Window = ()
        for sentence in _SENTENCE_END.split(text):
            pending += self._tokens(sentence)
            if len(pending) >= _SHORTEST_SENTENCE:  # A list's "1." belongs with what follows it.
                yield pending
                pending = ()
        if pending:
            yield pending

    def _tokens(self, text: str) -> Window:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)


class SentenceEncoder(Encoder):
    """A mean-pooled transformer in an ONNX file. Safe to share between threads."""

    def __init__(self, model: Path, tokenizer: Path, *, cache: int | None = 0) -> None:
        super().__init__(tokenizer, cache=cache)
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, when the runtime starts.
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Callers run windows side by side, which scales better.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
        self._inputs = [found.name for found in self._session.get_inputs()]
        self._opening, self._closing = self._tokenizer.encode("").ids

    def pool(self, window: Window) -> Vectors:
        pooled: Vectors = self.token_states(window).mean(axis=0)
        return pooled

    def token_states(self, window: Window) -> Vectors:
        """A row for the opening marker, for each token of the window, and for the closing marker."""
        # Never batched: dynamic int8 takes its scale from the whole input, neighbours included.
        ids = np.array([[self._opening, *window, self._closing]], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Vectors = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return states


def _unit(vector: Vectors) -> Vectors:
    return vector / np.float32(max(float(np.sqrt(vector @ vector)), 1e-9))


def minilm(*, download: bool) -> SentenceEncoder | None:
    """all-MiniLM-L6-v2 in int8, or None when it is not cached and may not be downloaded."""
    if not download and not all(_cached(MINILM, name) for name in _MINILM_FILES):
        return None
    return _opened(*(hub_file(MINILM, name) for name in _MINILM_FILES))


def hub_file(model: str, name: str) -> Path:
    """A file of a Hugging Face model. Once it is cached, no request is made."""
    from huggingface_hub import hf_hub_download

    try:
        return _cached(model, name) or Path(hf_hub_download(model, name))
    except Exception as error:  # The hub raises its own errors, its HTTP client's and the system's.
        cause = str(error).strip().partition("\n")[0]
        raise RedteamError(f"cannot download {name} of {model} from Hugging Face: {cause}") from error


def _cached(model: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(model, name)
    return Path(path) if isinstance(path, str) else None


@cache
def _opened(model: Path, tokenizer: Path) -> SentenceEncoder:
    return SentenceEncoder(model, tokenizer)
