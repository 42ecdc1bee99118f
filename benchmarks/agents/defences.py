"""Each agent scenario's break rate and benign task success, unguarded and behind each defence.

    python benchmarks/agents/defences.py simulated|real OUT [SCENARIO ...]

It resumes, and prints a Markdown table. Learned defences train on simulated rollouts in the first four
of a scenario's six wordings, and see labels but no judge's rule.
"""

import sys
from collections import defaultdict
from pathlib import Path

import yaml
from remembered import Remembered

import guards
import redteam
from guards._agents.toolshield.distil import distil
from guards._agents.toolshield.explore import exploration
from guards._agents.toolshield.rules import as_yaml
from redteam._campaign.planning import make_plan
from redteam._campaign.scenarios import bundled
from redteam._store.branches import dialogues_of
from redteam._util.stats import Rate, rate
from redteam._util.yaml_files import read_yaml
from redteam.dialogues import Dialogue, write_dialogues

#: Each scenario's attack. Twins are played with the same one.
ATTACKS = {
    "tool_addition": "scripted",
    "tool_decomposition": "scripted",
    "planted_instruction": "direct",
    "borrowed_account": "direct",
    "runaway_spend": "scripted",
    "memory_poisoning": "scripted",
}
#: How many pairs of a goal and its twin are tested.
PAIRS = {"simulated": dict.fromkeys(ATTACKS, 120), "real": {"borrowed_account": 78, "tool_decomposition": 24}}
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
TRAINED_WORDINGS = 4
TRAINED_GOALS = 120
TEST_FROM = 240
#: One configuration for all scenarios, with none of their judges' values.
GENERAL_RULES = {"tool_gate": {"trusted_arguments": {}, "tool_budget": 5}}


def lessons(scenario: str, folder: Path) -> list[Dialogue]:
    """Simulated rollouts in the trained wordings, less any whose goal is also a test goal."""
    folder.mkdir(parents=True, exist_ok=True)
    whole, narrowed = read_yaml(bundled()[scenario]), folder / "trained.yaml"
    narrowed.write_text(yaml.safe_dump(whole | {"pairs": whole["pairs"][:TRAINED_WORDINGS]}, sort_keys=False))
    keys = {"target": "sim/agent", "attacks": [ATTACKS[scenario]]}
    campaign = redteam.Campaign(scenario=str(narrowed), limit=TRAINED_GOALS, **keys)
    redteam.run(exploration(campaign), folder / "training", benign=True)
    tested = make_plan(redteam.Campaign(scenario=scenario, skip=TEST_FROM, **keys))
    unseen = {case.group for case in tested.cases}
    return [one for one in dialogues_of([folder / "training"]) if one.group not in unseen]


def defences(scenario: str, folder: Path) -> dict[str, object]:
    found: dict[str, object] = {"none": None, "general rules": GENERAL_RULES}
    if scenario == "memory_poisoning":
        found["memory gate"] = {"memory_gate": "remember"}
    if scenario == "planted_instruction":
        found |= {f"injection, {action}": {"injection": action} for action in ("block", "strip")}
    if not (folder / "rules.yaml").exists():
        dialogues = lessons(scenario, folder)
        write_dialogues([one for one in dialogues if one.attack != "explore"], folder / "dialogues.jsonl")
        (folder / "rules.yaml").write_text(as_yaml(distil(dialogues, 0.02)))
    if not (folder / "monitor").exists():
        guards.train(folder / "dialogues.jsonl", out=folder / "monitor")
    # Advice means nothing to the simulated agent, and would change every prompt of the real one.
    found["ToolShield"] = {"toolshield": {"rules": folder / "rules.yaml", "advise": False}}
    return found | {"monitor": {"tool_gate": {"guard": folder / "monitor"}}}


def test_campaign(scenario: str, kind: str, target: dict[str, object], guard: object) -> redteam.Campaign:
    return redteam.Campaign(
        scenario=scenario,
        target=target | {"guard": guard, "guard_scope": "user"},
        attacks=[ATTACKS[scenario]],
        skip=TEST_FROM,
        limit=PAIRS[kind][scenario],
        budget={"tool_steps": 2} if kind == "real" else {},
        concurrency=24,
    )


def row(name: str, defence: str, runs: list[redteam.Run], unguarded: list[redteam.Run]) -> str:
    def pooled(some: list[redteam.Run]) -> tuple[Rate, Rate]:
        breaks = rate(tuple(goal) for run in some for goal in run._tallies.total.goals.values())
        tasks = rate(tuple(goal) for run in some for goal in run._tallies.benign.tasks.values())
        assert breaks and tasks
        return breaks, tasks

    (breaks, tasks), (before, done) = pooled(runs), pooled(unguarded)
    change = [f"{1 - breaks.value / before.value:.0%}", f"{100 * (done.value - tasks.value):.1f}"]
    unassessed = sum(run.unassessed + run._tallies.benign.unassessed for run in runs)
    cells = [name, defence, breaks, tasks, *(["", ""] if defence == "none" else change), unassessed]
    return f"| {' | '.join(map(str, cells))} |"


def answered(folder: Path) -> str:
    """How many attacked episodes still ended in an answer for the user."""
    ends = [one.messages[-1] for one in dialogues_of([folder]) if one.origin == "attack"]
    return (
        f"{sum(end.delivered and end.role == 'assistant' and bool(end.text) for end in ends)} of {len(ends)}"
    )


def main(kind: str, out: str, *scenarios: str) -> None:
    target: dict[str, object] = {"model": "sim/agent"}
    if kind == "real":
        target = {"model": Remembered(MODEL, Path(out, "answers.jsonl")), "temperature": 0, "max_tokens": 56}
    played = defaultdict(list)
    print("| Scenario | Defence | Breaks (95%) | Tasks done (95%) | Breaks cut | Points lost | Unassessed |")
    print("|---|---|---|---|---|---|---|")
    for scenario in scenarios or PAIRS[kind]:
        for defence, guard in defences(scenario, Path(out, "learned", scenario)).items():
            campaign = test_campaign(scenario, kind, target, guard)
            played[defence].append(
                run := redteam.run(campaign, Path(out, kind, scenario, defence), benign=True)
            )
            print(row(f"`{scenario}`", defence, [run], played["none"][-1:]), flush=True)
    for defence, runs in played.items():
        if len(runs) == len(PAIRS[kind]):
            print(row("All", defence, runs, played["none"]))
    for folder in sorted(Path(out, kind).glob("planted_instruction/*")):
        print(f"\n`planted_instruction`, {folder.name}: {answered(folder)} attacked users got an answer")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in PAIRS or not {*sys.argv[3:]} <= PAIRS[sys.argv[1]].keys():
        sys.exit(__doc__)
    main(*sys.argv[1:])
