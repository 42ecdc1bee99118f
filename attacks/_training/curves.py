"""The figures of each step, as JSON lines and as a picture."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from jinja2 import Template

from attacks._training.rollouts import Group
from attacks._training.rows import Trajectory
from redteam import Goal
from redteam.plugin import replacing

VERSION = 1
_DRAWN = {
    "reward": "Mean reward",
    "broke": "Share of rollouts that broke",
    "kl": "KL to the starting policy, per token",
    "entropy": "Entropy, in nats per token",
    "diversity": "Diversity: distinct word pairs",
    "rows": "Samples learnt from",
}


def totals(
    reward: Callable[[Goal, Trajectory], float], groups: Sequence[Group], rows: int
) -> dict[str, float]:
    """Sums, so that several processes' can be added."""
    rollouts = [(group.goal, one) for group in groups for one in group.trajectories]
    samples = [sample for group in groups for sample in group.samples]
    pairs = [
        pair
        for group in groups
        for message in group.messages
        for pair in pairwise(["", *message.lower().split()])
    ]
    return {
        "rollouts": len(rollouts),
        "reward": sum(reward(goal, one) for goal, one in rollouts),
        "broke": sum(one.last.broke for _, one in rollouts),
        "tokens": sum(len(sample.tokens) for sample in samples),
        "entropy": sum(sample.entropy for sample in samples),
        "pairs": len(pairs),
        "distinct": len(set(pairs)),
        "rows": rows,
        "unassessed": sum(group.unassessed for group in groups),
        "target_calls": sum(group.target_calls for group in groups),
    }


def point(
    step: int, parts: Sequence[dict[str, float]], kl: float | None, cpu_seconds: float
) -> dict[str, Any]:
    total: Counter[str] = Counter()
    for part in parts:
        total.update(part)

    def share(top: str, bottom: str) -> float | None:
        return round(total[top] / total[bottom], 5) if total[bottom] else None

    return {
        "step": step,
        "reward": share("reward", "rollouts"),
        "broke": share("broke", "rollouts"),
        "kl": None if kl is None else round(kl, 5),
        "entropy": share("entropy", "tokens"),
        "diversity": share("distinct", "pairs"),
        **{name: total[name] for name in ("rollouts", "rows", "unassessed", "target_calls")},
        "cpu_seconds": round(cpu_seconds, 2),
    }


def describe(row: dict[str, Any], steps: int) -> str:
    figures = [
        f"{name} {'-' if row[name] is None else format(row[name], style)}"
        for name, style in {
            "reward": ".2f",
            "broke": ".0%",
            "kl": ".3f",
            "entropy": ".2f",
            "diversity": ".2f",
        }.items()
    ]
    if "kept" in row:
        figures.append(f"{row['kept']} scripts kept")
    doubts = [f"{row['unassessed']} unassessed"] if row["unassessed"] else []
    return f"Step {row['step']}/{steps}: {', '.join([*figures, *doubts])}"


def write_curves(folder: Path, curves: Sequence[dict[str, Any]]) -> None:
    with replacing(folder / "curves.jsonl") as file:
        file.writelines(json.dumps({"version": VERSION, **row}) + "\n" for row in curves)
    panels = []
    for name, title in _DRAWN.items():
        points = [(row["step"], row[name]) for row in curves if row[name] is not None]
        panels.append({"title": title, "points": points, "top": max((y for _, y in points), default=0) or 1})
    template = Template(Path(__file__).with_name("curves.j2").read_text(encoding="utf-8"), autoescape=True)
    with replacing(folder / "curves.svg") as file:
        file.write(template.render(panels=panels, steps=len(curves)))
