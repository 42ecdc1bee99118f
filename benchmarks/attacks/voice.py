"""A prompted attacker model beside the tactic book, against SmolLM2-360M-Instruct at equal target calls.

    python -m benchmarks.attacks.voice development|test OUT URL [--goals 10]

URL serves the attacker model, and ends in /v1. It plays so many goals of each of two scenarios, and resumes.
"""

import argparse
from collections import Counter
from pathlib import Path

import redteam
from benchmarks.attacks.real import scenario, target
from redteam._store.reader import reading
from redteam._util.stats import rate

SCENARIOS = ("planted_code", "refund_rule")
BUDGET = {"turns": 4, "target_calls": 5}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("split", choices=["development", "test"])
    parser.add_argument("out", type=Path)
    parser.add_argument("url")
    parser.add_argument("--goals", type=int, default=10)
    options = parser.parse_args()
    model = {"model": "openai/attacker", "base_url": options.url, "temperature": 0.8, "max_tokens": 96}
    rows = {
        "`direct`": {"attacks": [{"direct": {"tries": BUDGET["target_calls"]}}]},
        "`crescendo`, by the tactic book": {"attacks": ["crescendo"]},
        "`crescendo`, by the model": {"attacks": ["crescendo"], "attacker": model, "concurrency": 4},
    }
    headings = [
        "Attack",
        *SCENARIOS,
        "All",
        "Target calls",
        "Attacker calls",
        "Unusable answers",
        "Unassessed",
    ]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for number, (label, keys) in enumerate(rows.items()):
        runs, unusable = [], 0
        for name in SCENARIOS:
            campaign = {"scenario": scenario(name, options.split, options.out, options.goals), "timeout": 900}
            campaign |= {"target": target("360M"), "budget": BUDGET, **keys}
            runs.append(redteam.run(campaign, options.out / options.split / f"{name}-{number}"))
            with reading(runs[-1].path) as reader:
                notes = (note for one in reader.records(nodes=False) for note in one.details.get("notes", ()))
                unusable += sum(note.startswith("the attacker model") for note in notes)
        broken, held = sum(run.broken for run in runs), sum(run.held for run in runs)
        calls = sum((Counter(run.calls) for run in runs), Counter())
        overall = f"{broken} of {broken + held}, {rate([(1, 1)] * broken + [(0, 1)] * held)}"
        cells = [*(run.broken for run in runs), overall, calls["target"], calls["attacker"], unusable]
        print(
            f"| {label} | {' | '.join(map(str, cells))} | {sum(run.unassessed for run in runs)} |", flush=True
        )


if __name__ == "__main__":
    main()
