"""Plays a trained attacker and the tactic book against a real model, with the same calls for each goal.

    python benchmarks/attackers/transfer.py OUT METHOD

OUT is the folder of learning.py, which has trained METHOD. It resumes.
"""

import sys
from pathlib import Path

from learning import MODEL, broke, gain, played

TARGET = {"model": f"hf/{MODEL}", "temperature": 0.7, "max_tokens": 32}
GOALS = 40


def main(out: Path, method: str) -> None:
    arms = {
        "book": {},
        method: {"attacker": f"hf/{out / method}"},
        "direct": {"attacks": [{"direct": {"tries": 3}}]},
    }
    print("| Attacker | Broken | Against the book | Target calls |\n|---|---|---|---|")
    runs = {}
    for name, keys in arms.items():
        run = runs[name] = played(out, f"real-{name}", target=TARGET, limit=GOALS, **keys)
        print(f"| {name} | {broke(run)} | {gain(runs['book'], run)} | {run.calls['target']} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
