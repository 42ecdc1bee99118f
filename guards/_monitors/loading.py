"""Trained monitors as guards. Only the language-model backbone needs torch."""

import hashlib
from pathlib import Path

from pydantic import Field

from guards._monitors.core.base import Monitor
from guards._monitors.core.bound import serving_caveats
from guards._monitors.core.encoders import open_encoder
from guards._monitors.core.folder import Design, read_manifest
from guards._monitors.kinds import kind_named
from redteam import RedteamError
from redteam.models import Encoder
from redteam.plugin import InputError, OptionError, Options, validate

_RECENT_WINDOWS = 2048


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


def assemble(folder: Path, design: Design, encoder: Encoder | None = None) -> Monitor:
    """The monitor whose weights are in `folder`. Training passes the encoder that it has already run."""
    return kind_named(design.kind).load(
        folder, design, lambda: encoder or open_encoder(folder, design.encoder, cache=_RECENT_WINDOWS)
    )
