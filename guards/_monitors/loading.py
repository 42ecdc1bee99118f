"""Trained monitors as guards. Only the language-model backbone needs torch."""

import hashlib
from pathlib import Path

from pydantic import Field

from guards._monitors.core.base import Monitor
from guards._monitors.core.bound import serving_caveats
from guards._monitors.core.folder import FORMAT_1_HEAD, Design, read_manifest
from guards._monitors.core.passages import PassageEncoder
from guards._monitors.format1 import loading as format1
from guards._monitors.gate.monitor import Gate
from guards._monitors.kinds import kind_named
from redteam import RedteamError
from redteam.plugin import InputError, OptionError, Options, validate


class _Options(Options):
    shorthand = "path"

    path: Path
    threshold: float | None = Field(default=None, ge=0, le=1)


def build(options: object, base: Path) -> Monitor:
    """A trained monitor: its folder, or `{path: FOLDER, threshold: X}`."""
    chosen = validate(_Options, options)
    folder = base / chosen.path
    manifest = read_manifest(folder)
    try:
        monitor = assemble(folder, manifest.design)
    except OptionError as error:
        raise InputError(f"{folder}: {error}") from error
    except RedteamError:
        raise
    except Exception as error:  # Each library has its own errors for a file that it cannot use.
        raise InputError(f"{folder}: cannot be loaded: {type(error).__name__}: {error}") from error
    monitor.threshold = manifest.threshold if chosen.threshold is None else chosen.threshold
    monitor.caveats = serving_caveats(manifest, monitor.threshold)
    monitor.score_sketch = manifest.calibration.sketch if manifest.calibration else None
    identity = repr((manifest.design, manifest.files.items(), monitor.threshold))
    monitor.version = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return monitor


def assemble(folder: Path, design: Design, encoder: PassageEncoder | None = None) -> Monitor:
    """The monitor whose weights are in `folder`. Training passes the encoder that it has already run."""
    kind = kind_named(design.kind)
    if design.encoder == "lm":
        from guards._monitors.lm.model import LanguageModelGate

        return LanguageModelGate(folder)
    if (folder / FORMAT_1_HEAD).exists():
        return format1.load(folder, design)
    return Gate(folder, encoder or PassageEncoder(folder, design.encoder), kind.blocks_on)
