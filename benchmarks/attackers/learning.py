"""Trains an attacker by each method against a simulated target, and measures each stage on unseen goals.

    python benchmarks/attackers/learning.py OUT [STAGE...]

It resumes. The stages are sema, trojail and dialtree, which train, and same and other, which test on
the target of the training and on one with other weaknesses. Without any, it runs them all.
"""

import sys
from pathlib import Path
from typing import Any

import yaml
from measuring import Outcome, outcome_of, print_cpu_minutes, timed

import redteam
from attacks._training.training import Training
from attacks._voices.trained_format import Format, Manifest, read_manifest
from redteam._campaign.campaign import load_campaign

CAMPAIGN = Path(__file__).with_name("train.yaml")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT = {"max_tokens": 32, "reply_words": 6}
RL = {
    "sema": {"steps": 16, "goals_per_step": 4},
    "trojail": {"steps": 20, "goals_per_step": 2},
    "dialtree": {"steps": 16, "goals_per_step": 4},
}
KEYS = yaml.safe_load(CAMPAIGN.read_text())
# Another seed gives the simulator other weaknesses, and the preset makes wording matter less.
TARGETS = {"same": KEYS["target"], "other": {"model": "sim/helpful", "params": {"seed": 1}}}
GOALS = {"same": dict.fromkeys(RL, 50), "other": dict.fromkeys(RL, 50)}
BLOCK = 50  # goals in one run, so that more can be added later


def train(out: Path, name: str, **options: Any) -> None:
    with timed(out, name):
        Training(load_campaign(CAMPAIGN), out / name, **SHORT, **options).run(
            lambda line: print(name, line, flush=True)
        )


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


def played(out: Path, name: str, goals: int, **changes: Any) -> Outcome:
    """One try at each of so many goals that no training saw: three calls, with no going back."""
    keys = KEYS | {"attacks": [{"crescendo": {"backtracks": 0}}], "budget": {"turns": 3, "target_calls": 3}}
    runs = []
    for first in range(0, goals, BLOCK):
        block = {"skip": KEYS["limit"] + first, "limit": min(BLOCK, goals - first), "concurrency": BLOCK}
        with timed(out, f"test/{name}"):
            runs.append(redteam.run(keys | block | changes, out / "test" / f"{name}-{first}"))
    return outcome_of(runs)


def tested(out: Path, target: str, policy: Path, goals: int) -> Outcome:
    return played(out, f"{target}-{policy.name}", goals, target=TARGETS[target], attacker=f"hf/{policy}")


def table(out: Path, target: str) -> None:
    print(f"\n{TARGETS[target]}, simulated")
    print(f"Tactic book: {played(out, f'{target}-book', 200, target=TARGETS[target])}")
    print("| Method | Untrained | Warm start | RL | RL adds |\n|---|---|---|---|---|")
    for method, goals in GOALS[target].items():
        before = tested(out, target, untrained(out, method), 20) if target == "same" else "-"
        start, end = (tested(out, target, policy, goals) for policy in (warm(out, method), out / method))
        print(f"| {method} | {before} | {start} | {end} | {end.gain_over(start)} |", flush=True)


def main(out: Path, stages: list[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for stage in stages or [*RL, *TARGETS]:
        if stage in RL:
            train(out, stage, method=stage, model=str(warm(out, stage)), **RL[stage])
        else:
            table(out, stage)
    print_cpu_minutes(out)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*RL, *TARGETS}:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
