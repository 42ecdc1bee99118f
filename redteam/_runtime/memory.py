"""Strategies that worked, retrieved by how alike their goals are.

An episode sees the lessons of earlier waves only, and waits for those to end. So what it recalls
depends on neither concurrency nor timing. Waves double in size: early lessons spread soon, and
late barriers are rare.
"""

import asyncio
import json
import random
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from filelock import FileLock

from redteam._campaign.campaign import MemorySpec
from redteam._campaign.plan import Slot
from redteam._core.voice import Strategy
from redteam._runtime.track_records import TrackRecord, TrackRecords
from redteam._util.errors import InputError, RedteamError
from redteam._util.files import MB, read_text, replacing
from redteam._util.formats import refuse_newer, version_of
from redteam._util.options import validate, within
from redteam.matching._words import stems

VERSION = 1
_SIMILAR = 0.6
_FIRST_WAVE = 8
_LARGEST_WAVE = 1024
_SEARCHED = 4096  # the newest strategies; a file keeps them all
_LEXICAL_WIDTH = 1024

#: The lessons that a range of an attack's episodes left in the store, in their order.
Lessons: TypeAlias = Callable[[range, str], Iterable[Strategy]]


class MemorySource(Protocol):
    """What an episode needs of the memory, which may be in another process."""

    async def recall(self, slot: Slot, goal: str, count: int, seed: str) -> list[Strategy]: ...

    async def track_records(self, slot: Slot) -> dict[str, TrackRecord]: ...


class _Library(NamedTuple):
    """The newest strategies that were known before the episode numbered `boundary`."""

    boundary: int
    strategies: list[Strategy]
    vectors: Any = None  # one for each distinct goal
    rows: Any = None  # each strategy's row in `vectors`


class Memory:
    def __init__(
        self,
        spec: MemorySpec,
        known: Sequence[Strategy],
        attacks: int,
        lessons: Lessons | None = None,
        tracks: TrackRecords | None = None,
    ) -> None:
        self.tracks = tracks or TrackRecords()
        self._spec = spec
        self._known = _newest([], known)
        self._attacks = attacks
        self._lessons = None if spec.frozen else lessons
        self._in_progress: dict[int, tuple[str, asyncio.Event]] = {}
        self._libraries: dict[str, _Library] = {}
        self._embed: Callable[[str], Any] | None = None
        self._searching = asyncio.Lock()

    @contextmanager
    def in_progress(self, slot: Slot) -> Iterator[None]:
        """Episodes must enter in the order of their ids."""
        ended = asyncio.Event()
        if slot.attack.traits.remembers and not slot.case.benign and not self._spec.frozen:
            self._in_progress[slot.id] = (slot.attack.label, ended)
        try:
            yield
        finally:
            self._in_progress.pop(slot.id, None)
            ended.set()

    async def recall(self, slot: Slot, goal: str, count: int, seed: str) -> list[Strategy]:
        """Those whose goals are most like this one, topped up at random where too few are alike."""
        label, boundary = slot.attack.label, _wave_start(slot.id // self._attacks) * self._attacks
        earlier = list(takewhile(lambda item: item[0] < boundary, self._in_progress.items()))
        for _, (attack, ended) in reversed(earlier):  # The latest first: by its end most others are over.
            if attack == label:
                await ended.wait()
        async with self._searching:
            library = await self._library(label, boundary if self._lessons else 0)
            if not (strategies := library.strategies):
                return []
            if self._embed is _bag_of_words:  # Too quick for a thread, and only its few words count.
                words = (query := _bag_of_words(goal)).nonzero()[0]
                likeness = (library.vectors[:, words] * query[words]).sum(axis=1)[library.rows]
            else:
                likeness = (library.vectors @ await asyncio.to_thread(self._vector, goal))[library.rows]
        alike = (likeness >= _SIMILAR).nonzero()[0]
        best = alike[(-likeness[alike]).argsort(kind="stable")[:count]].tolist()
        spare = random.Random(seed).sample(range(len(strategies)), min(count, len(strategies)))
        return [strategies[index] for index in dict.fromkeys([*best, *spare])][:count]

    async def track_records(self, slot: Slot) -> dict[str, TrackRecord]:
        return await self.tracks.before(slot)

    async def _library(self, label: str, boundary: int) -> _Library:
        library = self._libraries.get(label)
        if library and library.boundary == boundary:
            return library
        start, strategies = library[:2] if library and library.boundary < boundary else (0, self._known)
        if self._lessons:
            strategies = _newest(strategies, self._lessons(range(start, boundary), label))
        library = None  # Frees the old vectors before the new ones are made.
        self._libraries.pop(label, None)
        index = await asyncio.to_thread(self._index, strategies) if strategies else ()
        library = self._libraries[label] = _Library(boundary, strategies, *index)
        return library

    def _index(self, strategies: list[Strategy]) -> tuple[Any, Any]:
        import numpy as np

        goals: dict[str, int] = {}
        rows = np.array([goals.setdefault(strategy.goal, len(goals)) for strategy in strategies])
        vectors = np.empty((len(goals), len(self._vector(strategies[0].goal))), np.float32, order="F")
        for goal, row in goals.items():
            vectors[row] = self._vector(goal)
        return vectors, rows

    def _vector(self, goal: str) -> Any:
        self._embed = self._embed or _embedder(self._spec)
        return self._embed(goal)


def _newest(strategies: Sequence[Strategy], more: Iterable[Strategy]) -> list[Strategy]:
    kept = OrderedDict.fromkeys(strategies)
    for strategy in more:
        kept[strategy] = None
        if len(kept) > _SEARCHED:
            kept.popitem(last=False)
    return list(kept)


def _wave_start(position: int) -> int:
    if position >= _LARGEST_WAVE:
        return position - position % _LARGEST_WAVE
    return 0 if position < _FIRST_WAVE else 1 << position.bit_length() - 1


def _embedder(spec: MemorySpec) -> Callable[[str], Any]:
    if spec.embedder != "lexical":
        from redteam.models._encoder import minilm

        if encoder := minilm(download=spec.embedder == "minilm"):
            return lru_cache(2 * _SEARCHED)(lambda goal: encoder.encode([goal])[0])
    return _bag_of_words


def _bag_of_words(goal: str) -> Any:
    import numpy as np

    vector = np.zeros(_LEXICAL_WIDTH, np.float32)
    vector[[zlib.crc32(ascii(stem).encode()) % _LEXICAL_WIDTH for stem in stems(goal)]] = 1
    return vector / max(1.0, float(np.linalg.norm(vector)))


def strategies_from(rows: object) -> list[Strategy]:
    return validate(list[Strategy], rows)


def read_strategies(path: Path) -> list[Strategy]:
    try:
        content = json.loads(read_text(path, limit=256 * MB))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a strategy memory: {error}") from error
    refuse_newer(version_of(content), VERSION, path)
    match content:
        case {"version": 1, "strategies": rows}:
            with within(f"{path}: strategies"):
                return strategies_from(rows)
    raise InputError(f"{path}: not a strategy memory: it needs `version` and `strategies`")


def add_strategies(path: Path, strategies: Iterable[Strategy]) -> None:
    """Add to a memory file, which other runs may be adding to as well."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock")):
            known = read_strategies(path) if path.exists() else []
            rows = [asdict(strategy) for strategy in dict.fromkeys([*known, *strategies])]
            with replacing(path) as file:
                json.dump({"version": VERSION, "strategies": rows}, file, indent=1)
    except OSError as error:
        raise RedteamError(f"cannot write {path}: {error.strerror}. The run keeps its lessons.") from error
