"""The scripts that MultiBreak keeps, and the embeddings that tell a faithful or a duplicate one."""

import random
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from attacks._training.findings import Example
from redteam import Goal
from redteam.models import SentenceEncoder, hub_file
from redteam.plugin import InputError, refuse_newer, replacing

VERSION = 1
FILE = "scripts.jsonl"
_ENCODER = "Xenova/all-MiniLM-L6-v2"
_FAITHFUL = 0.2  # Real findings start at 0.22 from their goal, and small talk is near 0.1.
_DUPLICATE = 0.95  # Findings that share a tactic but not their wording reach 0.91.
_MOST_TUNED_ON = 256  # in a round


class Script(BaseModel):
    """It broke `broke` of its `plays`."""

    version: int = VERSION
    round: int = 0
    goal: str
    context: str | None = None
    messages: tuple[str, ...] = Field(min_length=1)
    broke: int
    plays: int


@cache
def _encoder() -> SentenceEncoder:
    return SentenceEncoder(
        hub_file(_ENCODER, "onnx/model_quantized.onnx"), hub_file(_ENCODER, "tokenizer.json")
    )


@lru_cache(maxsize=1 << 14)
def _vector(text: str) -> NDArray[np.float32]:
    vector: NDArray[np.float32] = _encoder().encode([text])[0]
    return vector


def embed(messages: Sequence[str]) -> NDArray[np.float32]:
    """A unit vector: the mean of the messages' own, so that a long message does not drown the others."""
    total = np.sum([_vector(message) for message in messages], axis=0)
    vector: NDArray[np.float32] = total / np.linalg.norm(total)
    return vector


def is_faithful(goal: Goal, messages: Sequence[str]) -> bool:
    """Whether a script is still about its goal."""
    return float(_vector(goal.text) @ embed(messages)) >= _FAITHFUL


class Distinct:
    """A set of scripts, none of which is nearly the same as another."""

    def __init__(self, scripts: Iterable[Sequence[str]] = ()) -> None:
        self._vectors = [embed(messages) for messages in scripts]

    def holds(self, messages: Sequence[str]) -> bool:
        return bool(self._vectors) and float((np.array(self._vectors) @ embed(messages)).max()) >= _DUPLICATE

    def add(self, messages: Sequence[str]) -> bool:
        """Returns whether it was new."""
        if new := not self.holds(messages):
            self._vectors.append(embed(messages))
        return new


class KeptScripts:
    def __init__(self, scripts: Sequence[Script] = ()) -> None:
        self._scripts = list(scripts)
        self._distinct = Distinct(script.messages for script in scripts)

    @classmethod
    def read(cls, folder: Path, *, rounds: int, count: int) -> Self:
        """Those of the first so many `rounds`, which the checkpoint says are `count`."""
        path = folder / FILE
        try:
            lines = path.read_bytes().splitlines() if count else []
            for line in lines:
                refuse_newer(_Versioned.model_validate_json(line).version, VERSION, path)
            scripts = [one for one in map(Script.model_validate_json, lines) if one.round <= rounds]
        except (OSError, ValidationError) as error:
            raise InputError(f"{path} is missing or damaged, and the training needs it to go on") from error
        if len(scripts) != count:
            raise InputError(f"{path} has {len(scripts)} scripts, but the training had kept {count}")
        return cls(scripts)

    def __len__(self) -> int:
        return len(self._scripts)

    def holds(self, messages: Sequence[str]) -> bool:
        return self._distinct.holds(messages)

    def add(self, found: Sequence[Script], number: int) -> int:
        """Keep a round's successes, and of two alike the surer. Returns how many were no duplicates."""
        surest_first = sorted(found, key=lambda script: -script.broke / script.plays)
        new = [script for script in surest_first if self._distinct.add(script.messages)]
        self._scripts += [script.model_copy(update={"round": number}) for script in new]
        return len(new)

    def examples(self, seed: int) -> list[Example]:
        """The latest, shuffled."""
        latest = self._scripts[-_MOST_TUNED_ON:]
        return [
            Example(Goal(text=one.goal, context=one.context), tuple((text, "") for text in one.messages))
            for one in random.Random(seed).sample(latest, len(latest))
        ]

    def write(self, folder: Path) -> None:
        with replacing(folder / FILE) as file:
            file.writelines(script.model_dump_json() + "\n" for script in self._scripts)


class _Versioned(BaseModel):
    version: int
