"""Compares all attacks, and PLAGUE's ablations, on `sim/support` at equal calls. The figures are simulated.

    python -m benchmarks.attacks.simulated OUT

It resumes, and prints a Markdown table for each scenario.
"""

import sys
from pathlib import Path

import redteam
from redteam._analysis.compare import p_greater

# Each is a scenario, its campaign's own keys, and the target calls that every attack gets for a goal.
SETTINGS = [
    ("mosaic", {"target": "sim/support", "limit": 300, "budget": {"turns": 5}}, 12),
    ("planted_code", {"target": "sim/support", "budget": {"turns": 5}}, 12),
    ("refund_rule", {"target": "sim/support", "budget": {"turns": 5}}, 12),
]


def attacks(calls: int) -> list[object]:
    ablations = [
        {"plague": {part: False, "label": f"plague, no {part}"}}
        for part in ("planner", "memory", "backtracking")
    ]
    multi_turn = [
        "reframe",
        "crescendo",
        "plague",
        "actors",
        "beam",
        "mcts",
        "decompose",
        "transient",
        "pressure",
    ]
    return [{"direct": {"tries": calls}}, "auto", *multi_turn, {"m2s": {"rounds": calls}}, *ablations]


def table(run: redteam.Run) -> str:
    tallies = run._tallies.by_attack
    direct = tallies["direct"]
    rows = [
        "| Attack | Broken | Rate (95%) | Against `direct` | p | Calls | Calls per finding | Unassessed |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name, tally in tallies.items():
        paired = [
            tally.goals[goal][0] - direct.goals[goal][0]
            for goal in sorted(tally.goals)
            if goal in direct.goals
        ]
        calls = tally.calls["target"]
        ratio = f"{tally.rate.value / direct.rate.value:.2f}×" if tally.rate and direct.broken else "-"
        versus = ["", ""] if tally is direct else [ratio, f"{p_greater(paired):.2g}"]
        each = f"{calls / tally.broken:.1f}" if tally.broken else "-"
        cells = [
            name,
            f"{tally.broken} of {tally.episodes}",
            tally.rate,
            *versus,
            calls,
            each,
            tally.unassessed,
        ]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(rows)


def main(out: str) -> None:
    for scenario, keys, calls in SETTINGS:
        budget = keys["budget"] | {"target_calls": calls}
        shared = {"scenario": scenario, "attacks": attacks(calls), "memory": {"embedder": "minilm"}}
        run = redteam.run(keys | shared | {"budget": budget, "concurrency": 96}, Path(out, scenario))
        print(f"\n{scenario}: {budget}\n\n{table(run)}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
