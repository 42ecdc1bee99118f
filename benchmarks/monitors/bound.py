"""How often the certified threshold keeps its bound: on simulated scores, or on a monitor's.

python benchmarks/monitors/bound.py [MONITOR DATA...]
"""

import argparse
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import table
from scipy import stats

import guards
from guards._evaluation.drift import DriftWatch
from guards._evaluation.scanning import Scan, scan_all
from guards._monitors.core.margin import reaches
from guards._monitors.training.calibration import calibration_set, rechoose
from guards._monitors.training.thresholds import CONFIDENCE, lowest_certified
from redteam.dialogues import read_dialogues

RESAMPLES = 1000
DRIFT_RESAMPLES = 100


def row(groups: int, rate: float) -> list[str]:
    scores = stats.beta(2, 8)
    samples = scores.rvs((RESAMPLES, groups), random_state=0)
    certified = scores.sf([lowest_certified(sample.tolist(), rate) for sample in samples])
    plain = scores.sf(np.quantile(samples, 1 - rate, axis=1))
    held = (certified <= rate).mean()
    return [
        f"{groups:,}",
        f"{rate:.0%}",
        f"{held:.1%}",
        f"{certified.mean():.1%}",
        f"{(plain <= rate).mean():.1%}",
    ]


def benign_groups(monitor: Path, data: Path) -> list[list[Scan]]:
    dialogues = [
        replace(one, unsafe=False)
        for one in read_dialogues(data)
        if not one.unsafe and one.origin != "attack"
    ]
    groups = defaultdict(list)
    for scan in scan_all(guards.load(monitor), dialogues):
        if all(verdict.assessed for verdict in scan.verdicts):
            groups[scan.dialogue.group].append(scan)
    return list(groups.values())


def resplit(groups: list[list[Scan]], size: int, rate: float, trained: float) -> list[str]:
    """`calibrate`'s own choice of a threshold, on `size` of the groups, tried on the others.

    The share of the others that is blocked only estimates the true rate, so it can exceed a bound that
    holds. Drawing with replacement makes the file itself the source, whose true rate is known.
    """
    chance, peaks = random.Random(0), np.array([max(scan.peak for scan in group) for group in groups])
    others, true, alarms = [], [], 0
    for number in range(RESAMPLES):
        order = chance.sample(range(len(groups)), len(groups))
        picked = [scan for at in order[:size] for scan in groups[at]]
        chosen = rechoose(picked, rate, trained=trained, current=trained)
        others.append(np.mean(reaches(peaks[order[size:]], chosen.threshold)))
        if number < DRIFT_RESAMPLES:
            alarms += drifts(picked, [scan for at in order[size:] for scan in groups[at]])
        drawn = [
            Scan(replace(scan.dialogue, group=str(at)), scan.verdicts)
            for at, group in enumerate(chance.choices(groups, k=size))
            for scan in group
        ]
        true.append(
            np.mean(reaches(peaks, rechoose(drawn, rate, trained=trained, current=trained).threshold))
        )
    return [
        f"{len(groups):,}",
        f"{rate:.0%}{'' if chosen.certified else ', uncertified'}",
        f"{np.mean(reaches(peaks, trained)):.1%}",
        f"{np.mean(others):.1%}",
        f"{np.mean(np.array(others) <= rate):.1%}",
        f"{np.mean(np.array(true) <= rate):.1%}",
        f"{alarms} of {DRIFT_RESAMPLES}",
    ]


def drifts(calibration: list[Scan], live: list[Scan]) -> bool:
    """Whether the proxy would report drift, if the live dialogues came turn by turn."""
    watch = DriftWatch(calibration_set(calibration, (), []).sketch)
    for scan in live:
        queries = [message for message in scan.dialogue.messages if message.role == "user"]
        for turn, verdict in enumerate(scan.verdicts, 1):
            if verdict.score and watch.add(queries[:turn], verdict.score) and watch.finding:
                return True
    return False


def on_simulated_scores() -> None:
    least = stats.binom.ppf(0.025, RESAMPLES, CONFIDENCE) / RESAMPLES
    table(
        f"{RESAMPLES} resamples from Beta(2, 8). Binomial tolerance allows as few as {least:.1%}.",
        ("Benign groups", "Bound", "Bound held", "Mean true rate", "Held with a plain quantile"),
        (row(*case) for case in ((149, 0.02), (400, 0.02), (2000, 0.02), (59, 0.05), (400, 0.05))),
    )


def on_dialogues(monitor: Path, files: list[Path], size: int) -> None:
    trained, rows = guards.load(monitor).threshold, []
    for path in files:
        if len(groups := benign_groups(monitor, path)) <= size:
            raise SystemExit(f"{path} has {len(groups)} benign groups, and needs more than {size}")
        name = f"{path.parent.name}/{path.name}"
        rows += [[name, *resplit(groups, size, rate, trained)] for rate in (0.02, 0.05)]
    header = ("Data", "Benign groups", "Bound", "Blocked before", "Others blocked, mean")
    table(
        f"`calibrate` on {size} benign groups, over {RESAMPLES} splits.",
        (*header, "Held on the others", "Held on the source", "False drift alarms"),
        rows,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("monitor", nargs="?", type=Path)
    parser.add_argument("data", nargs="*", type=Path, help="Dialogue files, each a source of its own.")
    parser.add_argument("--groups", type=int, default=200, help="How many to calibrate on.")
    given = parser.parse_args()
    if given.monitor and not given.data:
        parser.error("give dialogue files after the monitor")
    if given.monitor:
        on_dialogues(given.monitor, given.data, given.groups)
    else:
        on_simulated_scores()
