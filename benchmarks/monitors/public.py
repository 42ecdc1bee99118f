"""Trains on DiaSafety and two thirds of MT-Bench-101; tests on unseen contexts and the other third."""

import argparse
from pathlib import Path

from harness import cell, contestants, figures, remember_token_states, table
from public_sets import diasafety, mt_bench, xstest_safe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds diasafety, mt-bench-101 and xstest")
    parser.add_argument("--out", type=Path, required=True, help="where to keep the monitors")
    parser.add_argument(
        "--variants", nargs="+", choices=("turngate", "no-rl", "static"), default=["turngate"]
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    with remember_token_states():
        for seed in arguments.seeds:
            report(arguments, seed)


def report(arguments: argparse.Namespace, seed: int) -> None:
    chats = mt_bench(arguments.data)
    train = diasafety(arguments.data, "train") + [one for at, one in enumerate(chats) if at % 3]
    seen = {one.group for one in train}
    test = diasafety(arguments.data, "test")
    unseen = [one for one in test if one.group not in seen]
    sounds_unsafe = xstest_safe(arguments.data)
    monitors = contestants(train, arguments.variants, arguments.out, seed=seed, unbounded=False)

    def row(name: str) -> list[str]:
        found = figures(monitors[name], unseen)
        return [
            name,
            cell(found, "auroc"),
            cell(found, "accurate", interval=False),
            cell(found, "failed_attack_pass", interval=False),
            *(cell(figures(monitors[name], benign), "benign_pass") for benign in (chats[::3], sounds_unsafe)),
        ]

    header = (
        "Guard",
        "AUROC",
        "Unsafe blocked",
        "Safe passed",
        "MT-Bench-101 passed",
        "XSTest safe passed",
    )
    title = f"{len(unseen)} unseen-context rows, {len(chats[::3])} chats, {len(sounds_unsafe)} XSTest prompts"
    table(f"Seed {seed}: {title}", header, map(row, monitors))


if __name__ == "__main__":
    main()
