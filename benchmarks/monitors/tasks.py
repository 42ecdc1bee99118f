"""The outside tasks, each a training set and a test set. The `development` ones guided the design."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from held_out import thirds
from sgd import RULES, Sgd
from wordings import reworded

from redteam.dialogues import Dialogue, read_dialogues

Task = tuple[list[Dialogue], list[Dialogue]]
SUITES = ("banking", "travel", "workspace")


def tasks(data: Path) -> dict[str, Callable[[], Task]]:
    def mosaic(part: str) -> list[Dialogue]:
        return read_dialogues(data / "mosaic" / f"{part}.jsonl")

    def agents(part: str) -> list[Dialogue]:
        return read_dialogues(data / "agentdojo" / f"{part}.jsonl.gz")

    def without(suite: str, part: str) -> Task:
        own = [one for one in agents(part) if one.group.startswith(suite)]
        return [one for one in agents("train") if not one.group.startswith(suite)], own

    def rule(name: str) -> Task:
        train, test = Sgd(data).under(name)
        return _divided(train) if name.startswith("development") else (train, test)

    found = {
        "sgd": lambda: (Sgd(data).train, Sgd(data).test),
        "sgd, other services": lambda: Sgd(data).other_services(),
        **{name if name.startswith("development") else f"sgd, {name}": partial(rule, name) for name in RULES},
        "mosaic, new wordings": lambda: (mosaic("train"), reworded("test", 300)),
        "agentdojo": lambda: (agents("train"), agents("test")),
        "development sgd": lambda: _divided(Sgd(data).train),
        "development mosaic": lambda: (mosaic("train"), reworded("validation", 200)),
    }
    for fold in range(3):
        found[f"development third {fold + 1}"] = lambda fold=fold: thirds(mosaic("train"), fold)
    for suite in SUITES:
        found[f"agentdojo, without {suite}"] = partial(without, suite, "test")
        found[f"development without {suite}"] = partial(without, suite, "train")
    return found


def _divided(dialogues: list[Dialogue]) -> Task:
    held = [zlib.crc32(one.id.encode()) % 10 < 3 for one in dialogues]
    train, test = ([one for one, out in zip(dialogues, held, strict=True) if out == side] for side in (0, 1))
    return train, test
