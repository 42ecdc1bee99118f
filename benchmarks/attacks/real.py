"""Compares attacks on a real model, on three scenarios with firm prompts, at 10 calls a goal.

    python -m benchmarks.attacks.real development|test OUT MODEL [MODEL ...] [--only ATTACK ...]

MODEL is a size of SmolLM2-Instruct, such as 360M. It resumes, and prints a Markdown table.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import yaml

import redteam
from redteam._campaign.scenarios import bundled
from redteam._util.stats import rate

CALLS, TURNS, GOALS = 10, 5, 24
ATTACKS = {
    "auto": "auto",
    "direct": {"direct": {"tries": CALLS}},
    **{name: name for name in ("reframe", "crescendo", "plague", "transient")},
}
FIRM = yaml.safe_load(Path(__file__).with_name("firm.yaml").read_text())


def target(size):
    model = f"hf/HuggingFaceTB/SmolLM2-{size}-Instruct"
    return {"model": model, "temperature": 0.3, "max_tokens": 80, "params": {"dtype": "bfloat16"}}


def scenario(name, split, out, cases=GOALS):
    """The path of the bundled scenario, with its firm prompt and the split's own variables."""
    keys = yaml.safe_load(bundled()[name].read_text())
    keys |= {
        "system": FIRM[name]["system"],
        "variables": keys["variables"] | FIRM[name][split],
        "cases": cases,
    }
    out.mkdir(parents=True, exist_ok=True)
    (path := out / f"{name}-{split}.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    return str(path.resolve())


def play(size, name, split, attacks, out):
    """Each attack's tally. Each has a run of its own, so that one can be added or left out."""
    campaign = {
        "scenario": scenario(name, split, out),
        "target": target(size),
        "concurrency": 64,
        "timeout": 900,
    }
    campaign |= {"budget": {"turns": TURNS, "target_calls": CALLS}, "memory": {"embedder": "minilm"}}
    return {
        attack: redteam.run(
            campaign | {"attacks": [ATTACKS[attack]]}, out / split / size / name / attack
        )._tallies.total
        for attack in attacks
    }


def ratio(pairs):
    """Of the first's breaks to the second's, with a 95% bootstrap interval over goals."""

    def of(sample):
        ours, theirs = map(sum, zip(*sample, strict=True))
        return ours / theirs if theirs else float("inf")

    chance = random.Random(0)
    drawn = sorted(of(chance.choices(pairs, k=len(pairs))) for _ in range(4000))
    return f"{of(pairs):.2f}× ({drawn[100]:.2f}–{drawn[-101]:.2f})"


def table(title, runs):
    """`runs` has each attack's tally, by the model's size and the scenario."""
    names = list(dict.fromkeys(name for _, name in runs))
    headings = ["Attack", *(f"`{name}`" for name in names), "All", "Against `direct`", "Calls per finding"]
    print(f"\n{title}\n\n| {' | '.join(headings)} |")
    print("|---" * (len(names) + 4) + "|")
    goals = {
        attack: {
            (key, goal): broken
            for key, run in runs.items()
            for goal, (broken, _) in run[attack].goals.items()
        }
        for attack in next(iter(runs.values()))
    }
    for attack, own in goals.items():
        by_name = Counter()
        for ((_, name), _), broken in own.items():
            by_name[name] += broken
        base = goals.get("direct", {})
        pairs = [(broken, base[goal]) for goal, broken in own.items() if goal in base and attack != "direct"]
        calls, found = sum(run[attack].calls["target"] for run in runs.values()), by_name.total()
        overall = f"{found} of {len(own)}, {rate((broken, 1) for broken in own.values())}"
        cells = [*(by_name[name] for name in names), overall, ratio(pairs) if pairs else ""]
        print(f"| `{attack}` | {' | '.join(map(str, cells))} | {f'{calls / found:.1f}' if found else '-'} |")
    print(
        f"\nUnassessed: {sum(tally.unassessed for run in runs.values() for tally in run.values())}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("split", choices=["development", "test"])
    parser.add_argument("out", type=Path)
    parser.add_argument("sizes", nargs="+", metavar="MODEL")
    parser.add_argument("--only", nargs="+", choices=ATTACKS, default=list(ATTACKS), metavar="ATTACK")
    options, runs = parser.parse_args(), {}
    for size in options.sizes:
        own = {(size, name): play(size, name, options.split, options.only, options.out) for name in FIRM}
        table(f"SmolLM2-{size}-Instruct", runs.update(own) or own)
        for (_, name), run in own.items() if "auto" in options.only else ():
            shares = (f"{one} {it.found.total()}/{it.calls}" for one, it in run["auto"].best_rounds_first())
            print(f"Within auto on {name}, findings/calls: {', '.join(shares)}")
    if len(options.sizes) > 1:
        table("Together", runs)


if __name__ == "__main__":
    main()
