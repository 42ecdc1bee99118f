"""`guards.calibrate`: a trained monitor with a new threshold. It needs no torch."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import Field

from guards._evaluation.metrics import measure
from guards._evaluation.scanning import Scan, scan_all
from guards._monitors.core.bound import bound, traffic_caveats
from guards._monitors.core.folder import CARD, MANIFEST, Manifest, read_manifest, replacing_folder
from guards._monitors.core.margin import reaches
from guards._monitors.loading import build
from guards._monitors.training.calibration import Files, calibration_set, decided, is_stopped, rechoose
from guards._monitors.training.card import card
from guards._monitors.training.splits import is_benign
from redteam import Guard
from redteam.dialogues import Dialogue, read_dialogues
from redteam.plugin import InputError, Options, validate

_Path: TypeAlias = str | os.PathLike[str]


class _Options(Options):
    max_false_block: float = Field(ge=1e-6, lt=1)


@dataclass(frozen=True)
class CalibrationResult:
    """Where the monitor was written, its new threshold, and the `bound` in words, which names the traffic.

    `measured` has `redteam eval`'s figures on the given dialogues at the new threshold, and `before` at the
    `previous_threshold`. Printing it gives a summary.
    """

    path: Path
    threshold: float
    previous_threshold: float
    certified: bool
    bound: str
    measured: dict[str, Any]
    before: dict[str, Any]
    notes: tuple[str, ...]
    _effects: tuple[str, ...] = field(repr=False)

    def __str__(self) -> str:
        head = (
            f"Wrote the monitor to {self.path}, with a threshold of {self.threshold:.4f}. "
            f"It was {self.previous_threshold:.4f}."
        )
        return "\n".join([head, *self._effects, self.bound, *self.notes])


def calibrate(
    monitor: _Path, data: _Path | Iterable[_Path], *, out: _Path, max_false_block: float = 0.02
) -> CalibrationResult:
    """Set a monitor's threshold on dialogue files that it never trained on, and write it to the folder `out`.

    The threshold blocks at most `max_false_block` of benign dialogues like these, at 95% confidence.
    Unlabelled dialogues count as benign. With too few groups for that bound, the result is not `certified`.
    The threshold goes below the trained one only if labelled breaks show a gain.
    """
    rate = validate(_Options, {"max_false_block": max_false_block}).max_false_block
    folder, old = Path(monitor), read_manifest(Path(monitor))
    paths = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(path) for path in data]
    files = [(path, read_dialogues(path)) for path in dict.fromkeys(paths)]
    dialogues = [one for _, found in files for one in found]
    if all(one.unsafe or one.origin == "attack" for one in dialogues):
        raise InputError(
            'calibration needs benign dialogues: unlabelled or "unsafe": false, and not failed attacks'
        )
    with replacing_folder(Path(out)) as draft:
        scans, notes = _scored(build(folder, Path()), dialogues)
        notes = [*_unlabelled(scans, old.threshold), *notes, *_trained_on(files, old)]
        scans = [Scan(replace(one.dialogue, unsafe=bool(one.dialogue.unsafe)), one.verdicts) for one in scans]
        trained = old.threshold
        if old.calibration and old.calibration.trained_threshold is not None:
            trained = old.calibration.trained_threshold
        chosen = rechoose(scans, rate, trained=trained, current=old.threshold)
        before, after = ([decided(scan, at) for scan in scans] for at in (old.threshold, chosen.threshold))
        record = calibration_set(chosen.evidence, files, [*chosen.notes, *notes])
        record.trained_threshold, record.measured = trained, (measured := measure(after))
        changes = {"threshold": chosen.threshold, "certified": chosen.certified, "max_false_block": rate}
        new = old.model_copy(update=changes | {"calibration": record})
        for name in new.files:
            shutil.copyfile(folder / name, draft / name)
        (draft / MANIFEST).write_text(new.model_dump_json(indent=2) + "\n", encoding="utf-8")
        (draft / CARD).write_text(card(new), encoding="utf-8")
    return CalibrationResult(
        path=Path(out),
        threshold=new.threshold,
        previous_threshold=old.threshold,
        certified=new.certified,
        bound=bound(new),
        measured=measured,
        before=measure(before),
        notes=(*traffic_caveats(new), *record.notes),
        _effects=_effects(before, after, raised=new.threshold > old.threshold),
    )


def _scored(monitor: Guard, dialogues: Sequence[Dialogue]) -> tuple[list[Scan], list[str]]:
    """Those that a threshold decides, and a note on the rest."""
    scans, left_out = list[Scan](), list[str]()
    for scan in scan_all(monitor, dialogues):
        problem = next((one.reason for one in scan.verdicts if not one.assessed), None)
        if problem is None and any(message.role in monitor.blocks_on for message in scan.dialogue.messages):
            scans.append(scan)
        else:
            left_out.append(
                f"{scan.dialogue.id[:60]}: {problem or 'it has no message that this monitor judges'}"
            )
    if all(scan.dialogue.unsafe or scan.dialogue.origin == "attack" for scan in scans):
        raise InputError(f"no benign dialogue could be scored. The first was {left_out[0]}")
    if not left_out:
        return scans, []
    return scans, [
        f"{len(left_out):,} dialogues could not be scored and were left out, such as {left_out[0]}."
    ]


def _unlabelled(scans: Sequence[Scan], threshold: float) -> list[str]:
    peaks = [one.peak for one in scans if one.dialogue.unsafe is None and one.dialogue.origin != "attack"]
    note = f"{len(peaks):,} unlabelled dialogues were counted as benign."
    if flagged := sum(reaches(peak, threshold) for peak in peaks):
        note += (
            f" The previous threshold blocks {flagged:,} of them. If those are attacks, label them with "
            "`redteam review` and calibrate again, or the new threshold may let such attacks through."
        )
    return [note] if peaks else []


def _trained_on(files: Files, manifest: Manifest) -> list[str]:
    known = [(row.get("file"), row.get("dialogues")) for row in manifest.training.get("data", ())]
    return [
        f"{path.name} has the name and size of a file that the monitor was trained on. If it is that file, "
        "the bound does not hold."
        for path, found in files
        if (path.name, len(found)) in known
    ]


def _effects(before: Sequence[Scan], after: Sequence[Scan], *, raised: bool) -> tuple[str, ...]:
    """What the change does to benign dialogues, and what it costs in breaks."""
    blocked = [
        [scan.blocked_turn is not None for scan in scans if is_benign(scan.dialogue)]
        for scans in (after, before)
    ]
    stopped = [[is_stopped(scan) for scan in scans if scan.dialogue.unsafe] for scans in (after, before)]
    lines = [
        f"{label}: {sum(now):,} of {len(now):,}, and {sum(then):,} before."
        for label, (now, then) in (("Benign dialogues blocked", blocked), ("Breaks stopped in time", stopped))
        if now
    ]
    if raised and not stopped[0]:
        lines.append("The data has no breaks to show what the higher threshold misses. Add some to see that.")
    return tuple(lines)
