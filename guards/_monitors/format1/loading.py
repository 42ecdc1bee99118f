"""Opens a head of format 1."""

from pathlib import Path

from safetensors.numpy import load_file

from guards._monitors.core.base import Monitor
from guards._monitors.core.encoders import open_encoder
from guards._monitors.core.folder import FORMAT_1_HEAD, Design
from guards._monitors.format1.actions import ActionGate
from guards._monitors.format1.barrier import Barrier
from guards._monitors.format1.turngate import TurnGate

_RECENT_WINDOWS = 2048


def load(folder: Path, design: Design) -> Monitor:
    weights = load_file(folder / FORMAT_1_HEAD)
    encoder = open_encoder(folder, design.encoder, cache=_RECENT_WINDOWS)
    if design.kind == "barrier":
        return Barrier(encoder, weights)
    return (ActionGate if "action.gate" in weights else TurnGate)(encoder, weights, design.needs)
