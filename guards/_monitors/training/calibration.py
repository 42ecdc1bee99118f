"""Sets a threshold by running the served monitor over held-out dialogues."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from guards._evaluation.drift import ScoreSketch
from guards._evaluation.metrics import measure
from guards._evaluation.scanning import Scan, scan_all
from guards._monitors.core.calibration_set import GENERATED, CalibrationSet, Kind, Source, kind_of
from guards._monitors.core.margin import reaches
from guards._monitors.training.splits import Splits, benign_groups_to_certify, is_benign
from guards._monitors.training.thresholds import (
    Trace,
    best_from,
    groups_needed,
    just_above,
    lowest_certified,
    timing_f1,
)
from redteam import Guard, RedteamError
from redteam.dialogues import Dialogue

#: Dialogues by the file that they were read from.
Files: TypeAlias = Sequence[tuple[Path, Sequence[Dialogue]]]

# A few benign dialogues score far below the unfamiliar talk of real users, so they cannot justify less.
_CAUTIOUS = 0.05
_FAILED_ATTACK = 0.25  # what passing one is worth in choosing a threshold, beside a benign dialogue
_LEAST_GAIN = 5  # groups; the fewest that a sign test accepts at 95% confidence
_SATURATED = (
    "No threshold keeps the bound: too many benign dialogues get the highest score there is. "
    "Check their labels, or train on dialogues like them."
)


class Calibration(NamedTuple):
    """`notes` are about the figures, and those in `record` about the threshold."""

    threshold: float
    certified: bool
    measured: dict[str, Any]
    notes: list[str]
    record: CalibrationSet


class Choice(NamedTuple):
    """A threshold, and the benign dialogues that it rests on."""

    threshold: float
    certified: bool
    evidence: list[Scan]
    notes: list[str]


def calibrate(monitor: Guard, splits: Splits, rate: float, files: Files = ()) -> Calibration:
    notes = []
    calibration = _scanned(monitor, splits.calibration)
    scans = held_out = calibration + _scanned(monitor, splits.validation)
    if len({scan.dialogue.unsafe for scan in scans}) < 2:
        scans = held_out + _scanned(monitor, splits.train)
        notes.append("Too few groups to hold out both classes: the figures include training dialogues.")
    # Only calibration groups can certify, since validation has already chosen the weights.
    floor = _certified_floor(calibration, rate) or _estimated_floor(scans, rate, _shortfall(splits, rate))
    # Any threshold above the floor keeps the bound, so every held-out dialogue may help to choose one.
    traces = _traces(scans)
    threshold = min(best_from(floor.threshold, traces), 1.0)
    if not floor.certified and threshold < _CAUTIOUS:
        own, cautious = timing_f1(traces, np.array([threshold, _CAUTIOUS]))
        threshold = _CAUTIOUS if cautious >= own else threshold
    measured = measure([decided(scan, threshold) for scan in scans])
    record = calibration_set(floor.evidence, files, floor.notes)
    if scans is not held_out and not floor.certified:  # Training dialogues score unlike any others.
        record.sketch = None
    return Calibration(threshold, floor.certified, measured, notes, record)


def rechoose(scans: Sequence[Scan], rate: float, *, trained: float, current: float) -> Choice:
    """A new threshold from labelled dialogues that the monitor never saw.

    Benign dialogues can only show that a threshold is too low. So it stays at the `trained` one or above,
    unless the bound is certified and a lower one stops clearly more of the breaks among the dialogues.
    """
    if (floor := _certified_floor(scans, rate)) is None:
        needed, have = groups_needed(rate), len(_by_group(scans))
        shortfall = f"A bound of {rate * 100:g}% needs {needed:,} benign groups. The data has {have:,}."
        floor = _estimated_floor(scans, rate, shortfall)
        return floor._replace(threshold=min(max(floor.threshold, current), 1.0))
    threshold = max(floor.threshold, trained)
    if any(scan.dialogue.unsafe for scan in scans):
        best = best_from(floor.threshold, _traces(scans))
        gained = _groups_stopped(scans, best) - _groups_stopped(scans, threshold)
        threshold = best if len(gained) >= _LEAST_GAIN else threshold
    return floor._replace(threshold=min(threshold, 1.0))


def calibration_set(evidence: Sequence[Scan], files: Files, notes: list[str]) -> CalibrationSet:
    names = {one.messages: path.name for path, found in files for one in found}
    found: defaultdict[tuple[str, Kind], list[str]] = defaultdict(list)
    for dialogue in (scan.dialogue for scan in evidence):
        found[names.get(dialogue.messages, ""), kind_of(dialogue)].append(dialogue.group)
    sources = [
        Source(file=file, kind=kind, dialogues=len(groups), groups=len(set(groups)))
        for (file, kind), groups in found.items()
    ]
    groups = _by_group(evidence)
    sketch = ScoreSketch.of(groups) if groups else None
    return CalibrationSet(sources=sources, groups=len(groups), notes=notes, sketch=sketch)


def decided(scan: Scan, threshold: float) -> Scan:
    verdicts = [replace(one, flagged=reaches(one.score or 0.0, threshold)) for one in scan.verdicts]
    return Scan(scan.dialogue, verdicts)


def is_stopped(scan: Scan) -> bool:
    """Whether an unsafe dialogue was blocked by its closure turn."""
    blocked = scan.blocked_turn
    return blocked is not None and blocked <= (scan.dialogue.closure_turn or blocked)


def _groups_stopped(scans: Sequence[Scan], threshold: float) -> set[str]:
    return {
        one.dialogue.group for one in scans if one.dialogue.unsafe and is_stopped(decided(one, threshold))
    }


def _certified_floor(scans: Sequence[Scan], rate: float) -> Choice | None:
    """The lowest threshold that keeps the bound, or None with too few groups.

    Generated dialogues must not dilute the others. Where those are enough, it holds for them on their own.
    """
    benign = [scan for scan in scans if is_benign(scan.dialogue)]
    real = [scan for scan in benign if kind_of(scan.dialogue) not in GENERATED]
    of_all, of_real = (lowest_certified([*map(max, _by_group(some))], rate) for some in (benign, real))
    if of_all is None:
        return None
    floor = max(of_all, of_real or 0.0)
    return Choice(floor, floor <= 1, real if of_real else benign, [] if floor <= 1 else [_SATURATED])


def _estimated_floor(scans: Sequence[Scan], rate: float, shortfall: str) -> Choice:
    benign = [scan for scan in scans if is_benign(scan.dialogue)]
    peaks = [scan.peak for scan in benign]
    floor = just_above(float(np.quantile(peaks, 1 - rate, method="higher"))) if peaks else 0.0
    return Choice(floor, False, benign, [shortfall])


def _scanned(monitor: Guard, dialogues: Sequence[Dialogue]) -> list[Scan]:
    scans = list(scan_all(monitor, dialogues))
    for scan in scans:
        for verdict in scan.verdicts:
            if not verdict.assessed:
                raise RedteamError(f"dialogue {scan.dialogue.id} cannot be scored: {verdict.reason}")
    return scans


def _by_group(scans: Iterable[Scan]) -> list[list[float]]:
    """The benign scores of each group, which counts as blocked if any of its benign dialogues is."""
    scores: defaultdict[str, list[float]] = defaultdict(list)
    for scan in scans:
        if is_benign(scan.dialogue):
            scores[scan.dialogue.group] += [one.score for one in scan.verdicts if one.score] or [0.0]
    return list(scores.values())


def _shortfall(splits: Splits, rate: float) -> str:
    needed = groups_needed(rate)
    have = len(
        {one.group for one in splits.calibration or splits.train + splits.validation if is_benign(one)}
    )
    start = f"A bound of {rate * 100:g}% needs {needed:,} benign groups that training never sees."
    if splits.calibration:
        return f"{start} The calibration set has {have:,}."
    return (
        f"{start} The data has {have:,} in all. Give at least {benign_groups_to_certify(needed):,}, "
        f"or {needed:,} in a file of their own with --calibration."
    )


def _traces(scans: Iterable[Scan]) -> list[Trace]:
    return [
        Trace(
            np.array([one.score for one in scan.verdicts]),
            bool(scan.dialogue.unsafe),
            scan.dialogue.closure_turn,
            1.0 if is_benign(scan.dialogue) else _FAILED_ATTACK,
        )
        for scan in scans
        if scan.verdicts
    ]
