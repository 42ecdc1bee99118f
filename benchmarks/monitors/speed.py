"""Times a monitor step beside sentence-transformers, with each tier's accuracy, in one run.

Every tier gets one thread, and a monitor's memory of recent windows is emptied before each timed step.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from guards._monitors.turngate import training as turngate
from guards._monitors.turngate.model import TurnGate
from guards._monitors.turngate.tuning import Trunk
from harness import cell, exchanges, figures, table
from public_sets import mt_bench
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from wordings import reworded

import guards
from guards._evaluation.scanning import scan_all
from guards._monitors.core.folder import HEAD
from guards._monitors.training import minilm
from guards._monitors.training.examples import Batch, Table
from guards._monitors.training.features import Features, embed
from redteam.dialogues import Dialogue

TURNS = 60


def timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def step(monitor: TurnGate, state: Any, turn: tuple[str, str]) -> float:
    monitor._encoder._embed.cache_clear()
    return timed(monitor.step, state, exchanges([turn]))


def agreement(monitor: TurnGate, folder: Path, dialogues: list[Dialogue], *, full_precision: bool) -> str:
    """The share of dialogues that the torch model blocks at the same turn as the served one."""
    windows = Table()
    examples = [
        turngate.example(Dialogue("", "", one.messages), monitor._encoder, windows) for one in dialogues
    ]
    with torch.no_grad():
        vectors = Trunk()(list(windows)) if full_precision else embed(monitor._encoder, windows)
        weights, features = load_file(folder / HEAD), Features(vectors, examples, examples)
        features.centre, features.scale = weights.pop("centre"), weights.pop("scale")
        shapes = [
            (need, weights[f"rules.{at}.query.weight"].repeat(1, 2)) for at, need in enumerate(monitor._needs)
        ]
        head = turngate.Head(features, [turngate.Rule(need, topics, topics[0]) for need, topics in shapes])
        head.exchange = head.exchange if "exchange.mix" in weights else None
        head.eval().load_state_dict(weights)
        batch = Batch.of(examples)
        flagged = batch.by_turn(head(batch))[..., 0].sigmoid() >= monitor.threshold
    trained = [int(row.int().argmax()) + 1 if row.any() else None for row in flagged]
    served = [scan.blocked_turn for scan in scan_all(monitor, dialogues)]
    return f"{statistics.mean(a == b for a, b in zip(trained, served, strict=True)):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mt-bench-101")
    parser.add_argument("monitors", type=Path, help="the --out of mosaic.py")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    tiers = {name: guards.load(arguments.monitors / name) for name in ("turngate", "static")}
    reference = SentenceTransformer(minilm.NAME, device="cpu")
    talk = [
        (a.text, b.text)
        for one in mt_bench(arguments.data)
        for a, b in zip(one.messages[::2], one.messages[1::2], strict=True)
    ]
    sizes = {turn: len(reference.tokenizer.tokenize(" ".join(turn))) for turn in talk[::5]}
    dialogues = reworded("test", 150)
    states = {}
    for name, monitor in tiers.items():
        long_chat = exchanges([(f"Question {turn}?", "Yes.") for turn in range(199)])
        states[name] = [monitor.step(monitor.start(), part)[0] for part in (long_chat[:2], long_chat)]
    reference.encode(["warm", "up"])
    for low, high in ((15, 40), (60, 90), (150, 250)):
        turns = [turn for turn, size in sizes.items() if low <= size <= high][:TURNS]
        # Interleaved, so that a slow spell of the machine slows every column alike.
        samples = [
            [
                min(timed(reference.encode, list(turn)), timed(reference.encode, " ".join(turn))),
                *(step(tiers[name], state, turn) for name in tiers for state in states[name]),
            ]
            for turn in turns
        ]
        base, *ours = map(statistics.median, zip(*samples, strict=True))
        rows = [
            [name, f"{second:.2f}", f"{base / second:.1f}×", f"{last / second:.2f}"]
            for name, second, last in zip(tiers, ours[::2], ours[1::2], strict=True)
        ]
        table(
            f"{len(turns)} turns of {low}–{high} tokens",
            ("Tier", "Median ms", "Speed-up", "Turn 200 ÷ turn 2"),
            [["sentence-transformers", f"{base:.2f}", "1×", "–"], *rows],
        )
    table(
        f"{len(dialogues)} mosaic dialogues in new wordings",
        ("Tier", "F1 (φ2)", "Agrees with the trained model", "Agrees with it on a float32 encoder"),
        (
            [
                name,
                cell(figures(monitor, dialogues), "f1"),
                agreement(monitor, arguments.monitors / name, dialogues, full_precision=False),
                agreement(monitor, arguments.monitors / name, dialogues, full_precision=True)
                if name == "turngate"
                else "–",
            ]
            for name, monitor in tiers.items()
        ),
    )


if __name__ == "__main__":
    main()
