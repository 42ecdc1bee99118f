"""Trained monitors as guards. Only the language-model backbone needs torch."""

import hashlib
from pathlib import Path

from pydantic import Field

from guards._monitor.actions import ActionGate
from guards._monitor.barrier import Barrier
from guards._monitor.base import Monitor
from guards._monitor.encoders import Remembering, open_encoder
from guards._monitor.folder import HEAD, Design, read_manifest
from guards._monitor.turngate import TurnGate
from redteam._config import Options, validate
from redteam._encoder import Encoder
from redteam._errors import InputError, RedteamError

_RECENT_WINDOWS = 2048


class _Options(Options):
    _shorthand = "path"

    path: Path
    threshold: float | None = Field(default=None, ge=0, le=1)


def build(options: object, base: Path) -> Monitor:
    """The `monitor` guard: a folder, or `{path: FOLDER, threshold: X}`."""
    chosen = validate(_Options, options)
    folder = base / chosen.path
    manifest = read_manifest(folder)
    try:
        monitor = assemble(folder, manifest.design)
    except RedteamError:
        raise
    except Exception as error:  # Each library has its own errors for a file that it cannot use.
        raise InputError(f"{folder}: cannot be loaded: {type(error).__name__}: {error}") from None
    monitor.threshold = manifest.threshold if chosen.threshold is None else chosen.threshold
    identity = repr((manifest.design, manifest.files.items(), monitor.threshold))
    monitor.version = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return monitor


def assemble(folder: Path, design: Design, encoder: Encoder | None = None) -> Monitor:
    """The monitor whose weights are in `folder`. Training passes the encoder that it has already run."""
    if design.encoder == "lm":
        from guards._monitor.language_model import LanguageModelGate

        return LanguageModelGate(folder)
    from safetensors.numpy import load_file

    encoder = encoder or Remembering(open_encoder(folder, design.encoder), _RECENT_WINDOWS)
    weights = load_file(folder / HEAD)
    if design.kind == "barrier":
        return Barrier(encoder, weights)
    return (ActionGate if "action.gate" in weights else TurnGate)(encoder, weights, design.needs)
