"""Scores how far a sentence lies outside the allowed topics, by its nearest examples."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from guards._topics.sentences import Sentence
from redteam.models import SentenceEncoder, hub_file
from redteam.plugin import read_yaml

Vectors: TypeAlias = NDArray[np.float32]

_MODEL = "Xenova/all-MiniLM-L6-v2"

# All of these are cosine similarities, chosen with the development half of benchmarks/topics.
_SAME_SUBJECT = 0.55
_NEAR_SUBJECT = 0.5
#: Stands in for the subjects that no example covers.
_ANY_SUBJECT = 0.35
#: "What does it cost?" is neutral, but "What does a yacht cost?" is only near it.
_NEUTRAL_HANDICAP = 0.15
#: Few words say little about their subject.
_SHORT, _PER_MISSING_WORD = 8, 0.02
#: Examples bring on-topic sentences closer, so that less room is needed.
_ROOM_WITHOUT_EXAMPLES, _ROOM_WITH_EXAMPLES, _ENOUGH_EXAMPLES = 0.14, 0.07, 5
#: A cosine with a vector's signs is on average this share of the cosine with the vector.
_SIGN_LOSS = 0.8


class Reading(NamedTuple):
    """For each sentence: its vector, its score, and whether an allowed topic is what it is nearest to."""

    vectors: Vectors
    scores: Vectors
    on_topic: NDArray[np.bool_]


class Scope:
    def __init__(self, topics: Mapping[str, Sequence[str]]) -> None:
        self._encoder = _encoder()
        self._neutral, subjects = _built_in()
        allowed = [
            self._encoder.encode([topic, f"I have a question about {topic}.", *examples])
            for topic, examples in topics.items()
        ]
        centres = np.stack(list(map(_centre, allowed)))
        nearness = [(vectors, float((centres @ _centre(vectors)).max())) for vectors in subjects]
        self._allowed = np.vstack(allowed + [vectors for vectors, near in nearness if near >= _SAME_SUBJECT])
        others = [vectors for vectors, near in nearness if near < _NEAR_SUBJECT]
        self._others = np.vstack([np.zeros_like(centres[:1]), *others])
        examples = np.mean([min(len(given), _ENOUGH_EXAMPLES) for given in topics.values()])
        self._room = float(
            np.interp(examples, (0, _ENOUGH_EXAMPLES), (_ROOM_WITHOUT_EXAMPLES, _ROOM_WITH_EXAMPLES))
        )

    def read(self, sentences: Sequence[Sentence], context: str = "") -> Reading:
        """A score above 0.5 is off topic. `context` is a `sketch` of what a follow-up may refer to."""
        vectors = self._encoder.encode([sentence.text for sentence in sentences])
        allowed, others, neutral = (
            (vectors @ examples.T).max(axis=1) for examples in (self._allowed, self._others, self._neutral)
        )
        excuse = np.maximum(allowed, neutral - _NEUTRAL_HANDICAP)
        if context:
            signs = np.unpackbits(np.frombuffer(bytes.fromhex(context), np.uint8)) * 2.0 - 1
            excuse = np.maximum(excuse, vectors @ signs / np.sqrt(len(signs)) / _SIGN_LOSS)
        missing = np.array([max(_SHORT - sentence.words, 0) for sentence in sentences])
        margin = (others + _ANY_SUBJECT) / 2 - excuse - _PER_MISSING_WORD * missing - self._room
        return Reading(vectors, 0.5 + margin, allowed > np.maximum(np.maximum(others, neutral), _ANY_SUBJECT))


def sketch(vectors: Vectors) -> str:
    """The signs of the vectors' sum: 48 bytes that keep the subject and not the words."""
    return np.packbits(vectors.sum(axis=0) > 0).tobytes().hex()


def _centre(vectors: Vectors) -> Vectors:
    total: Vectors = vectors.sum(axis=0)
    return total / np.float32(np.linalg.norm(total))


@cache
def _encoder() -> SentenceEncoder:
    return SentenceEncoder(hub_file(_MODEL, "onnx/model_quantized.onnx"), hub_file(_MODEL, "tokenizer.json"))


@cache
def _built_in() -> tuple[Vectors, list[Vectors]]:
    examples, encode = read_yaml(Path(__file__).with_name("examples.yaml")), _encoder().encode
    subjects = [encode([name, *requests]) for name, requests in examples["subjects"].items()]
    return encode(examples["neutral"]), subjects
