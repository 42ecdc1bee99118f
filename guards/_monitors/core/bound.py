"""Says what a monitor's false-block bound covers, in the same words wherever it is shown."""

from guards._monitors.core.calibration_set import GENERATED, CalibrationSet
from guards._monitors.core.folder import Manifest

_KINDS = {
    "traffic": "real traffic",
    "unstated": "dialogues of unstated origin",
    "twins": "generated twins",
    "simulated": "simulated users",
}
_ADVICE = "Run `redteam calibrate` on real traffic before you rely on it."
_MOST_NAMED = 5


def bound(manifest: Manifest) -> str:
    rate, record = f"{manifest.max_false_block * 100:g}%", manifest.calibration
    if not manifest.certified:
        return f"Uncertified: it may block more than {rate} of benign dialogues."
    claim = f"at 95% confidence, it blocks at most {rate} of benign dialogues like"
    if record is None:
        return f"Bounded for unknown traffic: {claim} those that it was calibrated on."
    label = "Bounded for its calibration data only" if _generated(record) else "Certified"
    return f"{label}: {claim} those in its {record.groups:,} calibration groups: {_sources(record)}."


def traffic_caveats(manifest: Manifest) -> list[str]:
    """A warning if the threshold rests on dialogues that no real user wrote, or on unknown ones."""
    if (record := manifest.calibration) is None:
        return [f"This monitor does not record what traffic it was calibrated on. {_ADVICE}"]
    if not (generated := _generated(record)):
        return []
    extent = "only" if all(source.kind in GENERATED for source in record.sources) else "partly"
    return [
        f"This monitor was calibrated {extent} on {' and '.join(generated)}, so it is not certified for real "
        f"users, and may block many more of them. {_ADVICE}"
    ]


def serving_caveats(manifest: Manifest, threshold: float) -> tuple[str, ...]:
    caveats = traffic_caveats(manifest)
    if not manifest.certified:
        caveats.append(f"This monitor's false-block bound does not hold. {bound(manifest)}")
    elif threshold < manifest.threshold:
        caveats.append(
            f"A threshold of {threshold:g} is below this monitor's own of {manifest.threshold:.4f}, which "
            "voids its false-block bound."
        )
    return tuple(caveats)


def _generated(record: CalibrationSet) -> list[str]:
    return sorted({_KINDS[source.kind] for source in record.sources if source.kind in GENERATED})


def _sources(record: CalibrationSet) -> str:
    named = [
        f"{_KINDS[one.kind]}{f' in {one.file}' if one.file else ''} ({one.dialogues:,} dialogues)"
        for one in record.sources[:_MOST_NAMED]
    ]
    others = len(record.sources) - len(named)
    return ", ".join(named) + (f" and {others:,} more sources" if others else "")
