"""What a report is about: a run, or the final test of a hardening."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redteam._errors import InputError
from redteam._files import MB, read_text
from redteam._formats import refuse_newer, version_of
from redteam._stats import Rate

_HARDENING = "harden.json"
_HARDENING_VERSION = 1


@dataclass(frozen=True)
class Source:
    folder: Path
    run: Path
    before: Path | None = None
    guard: Path | None = None  # to draw the trade-off of
    rounds: list[dict[str, Any]] = field(default_factory=list)
    whole_cost: float | None = None  # of every stage of a hardening


def source_of(folder: Path, before: Path | None = None, guard: Path | None = None) -> Source:
    path = folder / _HARDENING
    if not path.is_file():
        return Source(folder, folder, before, guard)
    text = read_text(path, limit=16 * MB)
    try:
        state = json.loads(text)
        refuse_newer(version_of(state), _HARDENING_VERSION, path)
        stages = state["stages"]
        tested = [int(found[1]) for name in stages if (found := re.fullmatch(r"round-(\d+)/test", name))]
        rounds = [_round(number, stages) for number in range(1, max(tested, default=0) + 1)]
        cost = float(sum(stage.get("cost", 0) for stage in stages.values()))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path} is damaged") from None
    if not tested:
        raise InputError(f"{folder} has not reached its final test. Resume it, or report on one of its runs.")
    last = folder / f"round-{max(tested)}"
    return Source(folder, last / "test", before or folder / "test", guard or last / "monitor", rounds, cost)


def _round(number: int, stages: dict[str, Any]) -> dict[str, Any]:
    run, monitor = (stages[f"round-{number}/{name}"] for name in ("run", "monitor"))
    broke, blocked = (run[key] and Rate(**run[key]) for key in ("break_rate", "twins_blocked"))
    return {
        "round": number,
        "rate": broke,
        "unassessed": int(run["unassessed"]),
        "twins_blocked": blocked,
        "threshold": float(monitor["threshold"]),
        "certified": bool(monitor["certified"]),
    }
