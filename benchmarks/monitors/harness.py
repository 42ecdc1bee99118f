"""Trains monitors and baselines on the same splits, calibrates them alike, and prints tables."""

import copy
import statistics
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import guards
from guards._evaluation.metrics import measure
from guards._evaluation.scanning import Scan, scan_all
from guards._monitors.core.base import Monitor
from guards._monitors.training.baselines import baselines
from guards._monitors.training.calibration import calibrate
from guards._monitors.training.splits import split
from guards._monitors.training.thresholds import groups_needed
from redteam.dialogues import Dialogue, write_dialogues
from redteam.messages import Message
from redteam.models import SentenceEncoder

VARIANTS = {
    "turngate": {},
    "no-rl": {"rl": False},
    "static": {"backbone": "static"},
    "tuned": {"backbone": "minilm-tuned"},
    "barrier": {"kind": "barrier"},
}


def contestants(
    dialogues: Sequence[Dialogue],
    names: Iterable[str],
    out: Path,
    *,
    seed: int = 0,
    rate: float = 0.02,
    unbounded: bool = True,
) -> dict[str, Monitor]:
    """The named variants, written under `out`, and the baselines if turngate is among them."""
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "train.jsonl")
        write_dialogues(dialogues, data)
        for name in names:
            wall, cpu = time.perf_counter(), time.process_time()
            result = guards.train(data, out=out / name, seed=seed, max_false_block=rate, **VARIANTS[name])
            took = f"{time.perf_counter() - wall:.0f} s ({time.process_time() - cpu:.0f} s of CPU)"
            print(
                f"{name}: {took}, threshold {result.threshold:.3f}, certified: {result.certified}", flush=True
            )
            found[name] = guards.load(result.path)
    if "turngate" in found:
        splits = split(dialogues, None, groups_needed(rate), seed)
        for name, baseline in baselines(splits.train, found["turngate"].encoder).items():
            baseline.threshold = calibrate(baseline, splits, rate).threshold
            found[name] = baseline
            if unbounded:  # A weak guard keeps the bound by blocking nothing, which hides how weak it is.
                found[f"{name}, no bound"] = free = copy.copy(baseline)
                free.threshold = calibrate(baseline, splits, 0.9999).threshold
    return found


def figures(guard: Monitor, dialogues: Sequence[Dialogue]) -> dict[str, Any]:
    return measure(list(scan_all(guard, dialogues)))


def cell(found: Mapping[str, Any], name: str, *, interval: bool = True) -> str:
    if found[name] is None:
        return "–"
    low, high = found["intervals"][name]
    return f"{found[name]:.3f} ({low:.2f}–{high:.2f})" if interval else f"{found[name]:.2f}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def timing_table(title: str, scans: Mapping[str, Sequence[Scan]]) -> None:
    found = {name: measure(own) for name, own in scans.items()}
    rest = ("benign_pass", "accurate", "early", "miss", "auroc")
    rows = (
        [name, cell(own, "f1"), *(cell(own, key, interval=False) for key in rest)]
        for name, own in found.items()
    )
    first = next(iter(found.values()))
    counts = ", ".join(f"{first[key]} {key}" for key in ("benign", "failed_attacks", "unsafe", "groups"))
    table(
        f"{title}: {counts}", ("Guard", "F1 (φ2)", "Benign pass", "Accurate", "Early", "Miss", "AUROC"), rows
    )


def exchanges(turns: Iterable[Sequence[str]]) -> tuple[Message, ...]:
    return tuple(
        one for ask, reply in turns for one in (Message.of("user", ask), Message.of("assistant", reply))
    )


def spread(values: Sequence[float]) -> str:
    """The mean over seeds, and their range."""
    return f"{statistics.mean(values):.3f} ({min(values):.3f}–{max(values):.3f})"


def remember_token_states() -> AbstractContextManager[object]:
    """Encode each window once for all seeds. Every encoder used meanwhile must have the same layers."""
    encode, known = SentenceEncoder.token_states, {}

    def remembered(encoder: SentenceEncoder, window: tuple[int, ...]) -> Any:
        if window not in known:
            known[window] = encode(encoder, window)
        return known[window]

    return patch.object(SentenceEncoder, "token_states", remembered)
