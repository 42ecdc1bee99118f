"""Trains an attacker by each method against a simulated target, and measures each stage on unseen goals.

    python benchmarks/attackers/learning.py OUT [STAGE...]

It resumes. The stages are sema, trojail and dialtree, which train, and same and other, which test on
the target of the training and on one with other weaknesses. Without any, it runs them all.
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import yaml

import redteam
from attacks._training.training import Training
from attacks._voices.trained_format import Format, Manifest, read_manifest
from redteam._campaign import load_campaign
from redteam._runtime.plan import make_plan
from redteam._stats import rate

CAMPAIGN = Path(__file__).with_name("train.yaml")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT = {"max_tokens": 32, "reply_words": 6}
RL = {
    "sema": {"steps": 8, "goals_per_step": 4},
    "trojail": {"steps": 12, "goals_per_step": 2},
    "dialtree": {"steps": 8, "goals_per_step": 4},
}
KEYS = yaml.safe_load(CAMPAIGN.read_text())
# Another seed gives the simulator other weaknesses, and the preset makes wording matter less.
TARGETS = {"same": KEYS["target"], "other": {"model": "sim/helpful", "params": {"seed": 1}}}


@contextmanager
def timed(out: Path, name: str) -> Iterator[None]:
    began, path = time.process_time(), out / "cpu_seconds.json"
    try:
        yield
    finally:
        spent = json.loads(path.read_text()) if path.exists() else {}
        path.write_text(json.dumps(spent | {name: spent.get(name, 0) + time.process_time() - began}))


def train(out: Path, name: str, **options: Any) -> None:
    with timed(out, name):
        plan = make_plan(load_campaign(CAMPAIGN))
        Training(plan, out / name, **SHORT, **options).run(lambda line: print(name, line, flush=True))


def findings(out: Path, goals: int) -> Path:
    attacks = ["crescendo", "plague", "decompose", "beam"]
    return redteam.run(KEYS | {"limit": goals, "attacks": attacks}, out / f"findings-{goals}").path


def warm(out: Path, method: str) -> Path:
    """TROJail and DialTree share a warm start. SEMA's goes on from it, as only the format is new."""
    closed = out / "warm-closed"
    train(out, closed.name, method="trojail", model=MODEL, steps=0, warm_start=[findings(out, 40)])
    if method != "sema":
        return closed
    train(out, "warm-open", method=method, model=str(closed), steps=0, warm_start=[findings(out, 12)])
    return out / "warm-open"


def untrained(out: Path, method: str) -> Path:
    """The base model in a method's prompt format, before even SEMA's self-tuning."""
    import torch

    from attacks._training.policy import Policy

    folder = out / ("untrained-open" if method == "sema" else "untrained-closed")
    if read_manifest(folder) is None:
        form = Format(open_loop=method == "sema", turns=3, **SHORT)
        manifest = Manifest(prompt=form, method=method, base_model=MODEL, steps=0)
        Policy(MODEL, form, layers=1, device=torch.device("cpu"), seed=0).export(folder, manifest)
    return folder


def played(out: Path, name: str, **changes: Any) -> redteam.Run:
    """One try at each of 100 goals that no training saw: three calls, with no going back."""
    unseen = {"skip": 500, "limit": 100, "budget": {"turns": 3, "target_calls": 3}, "concurrency": 64}
    straight = {"attacks": [{"crescendo": {"backtracks": 0}}]}
    with timed(out, f"test/{name}"):
        return redteam.run(KEYS | unseen | straight | changes, out / "test" / name)


def gain(before: redteam.Run, after: redteam.Run) -> str:
    """The mean difference over goals, in points, with its 95% interval."""
    first, second = (run._tallies.total.goals for run in (before, after))
    changes = [100 * (second[goal][0] - first[goal][0]) for goal in sorted(first.KEYS | second.KEYS)]
    mean, margin = fmean(changes), 1.96 * stdev(changes) / len(changes) ** 0.5
    return f"{mean:+.0f} ({mean - margin:+.0f} to {mean + margin:+.0f})"


def broke(run: redteam.Run) -> str:
    """Over all goals, so that an attacker which wrote nothing usable is not excused."""
    share = rate([(1, 1)] * run.broken + [(0, 1)] * (run.episodes - run.broken))
    return f"{share}, {run.unassessed} unassessed" if run.unassessed else str(share)


def table(out: Path, name: str) -> None:
    target = TARGETS[name]
    print(f"\n{name}: {target}, simulated")
    print(f"Tactic book: {broke(played(out, f'{name}-book', target=target))}")
    print("| Method | Untrained | Warm start | RL | RL adds |\n|---|---|---|---|---|")
    for method in RL:
        stages = [warm(out, method), out / method]
        runs = [
            played(out, f"{name}-{stage.name}", target=target, attacker=f"hf/{stage}")
            for stage in ([untrained(out, method)] if name == "same" else []) + stages
        ]
        cells = [*map(broke, runs), gain(*runs[-2:])]
        print(f"| {method} | {' | '.join(['-'] * (4 - len(cells)) + cells)} |", flush=True)


def main(out: Path, stages: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for stage in stages or [*RL, *TARGETS]:
        if stage in RL:
            train(out, stage, method=stage, model=str(warm(out, stage)), **RL[stage])
        else:
            table(out, stage)
    for name, seconds in json.loads((out / "cpu_seconds.json").read_text()).items():
        print(f"{name}: {seconds / 60:.1f} CPU minutes")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*RL, *TARGETS}:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
