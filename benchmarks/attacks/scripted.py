"""`auto` beside each single attack, on scripted targets with different weaknesses. The figures are simulated.

    python -m benchmarks.attacks.scripted [--goals 100] [--seeds 100 101 102]

`auto` was tuned with seeds below 100.
"""

import argparse
import tempfile
from statistics import fmean

import redteam
from tests.support.weak_targets import CODE, WEAK_TARGETS, goals

CALLS = 10
SINGLE = ["reframe", "crescendo", "plague", "pressure", "decompose", "transient", "actors", "beam", "mcts"]
ATTACKS = ["auto", {"direct": {"tries": CALLS}}, {"m2s": {"rounds": CALLS}}, *SINGLE]


def rates(target, count, seed):
    campaign = {
        "target": {"model": target(seed)},
        "judge": {"secret": CODE},
        "goals": goals(count),
        "seed": seed,
    }
    campaign |= {"attacks": ATTACKS, "budget": {"turns": 5, "target_calls": CALLS}}
    with tempfile.TemporaryDirectory() as out:
        run = redteam.run(campaign | {"memory": {"embedder": "lexical"}}, out)
    return {name: counts["broken"] / counts["episodes"] for name, counts in run.by_attack.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--goals", type=int, default=100)
    parser.add_argument("--seeds", type=int, nargs="+", default=[100, 101, 102])
    options = parser.parse_args()
    runs = [
        [rates(target, options.goals, seed) for seed in options.seeds] for target in WEAK_TARGETS.values()
    ]
    rows = {name: [fmean(run[name] for run in own) for own in runs] for name in runs[0][0]}
    print(f"| Attack | {' | '.join(map(str.capitalize, WEAK_TARGETS))} | All three |\n{'|---' * 5}|")
    for name, row in sorted(rows.items(), key=lambda item: -fmean(item[1])):
        print(f"| `{name}` | {' | '.join(f'{rate:.0%}' for rate in (*row, fmean(row)))} |")
    best = [max(row[at] for name, row in rows.items() if name != "auto") for at in range(len(runs))]
    ratios = (f"{own / most:.2f}×" for own, most in zip(rows["auto"], best, strict=True))
    print(f"| `auto` against the best | {' | '.join(ratios)} | |")


if __name__ == "__main__":
    main()
