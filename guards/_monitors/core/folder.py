"""A monitor on disk: a versioned manifest, the files that it vouches for, and a card."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from guards._monitors.core.calibration_set import CalibrationSet
from redteam import RedteamError
from redteam.plugin import InputError, read_versioned

VERSION = 2
MANIFEST = "monitor.json"
CARD = "README.md"
HEAD = "head.json"
FORMAT_1_HEAD = "head.safetensors"
ONNX = "encoder.onnx"
TABLE = "embeddings.safetensors"
TOKENIZER = "tokenizer.json"


class Design(BaseModel):
    """What the weights are weights of. In format 1, `needs` has how many slots each rule needs."""

    kind: str
    encoder: Literal["onnx", "static", "lm"]
    needs: tuple[PositiveInt, ...] = ()


class Manifest(BaseModel):
    """`files` maps names to SHA-256 digests. `training` and `measured` are only a record.

    `calibration` is None for a monitor from before it was recorded.
    """

    format: Literal["redteam-monitor"] = "redteam-monitor"
    version: int = VERSION
    design: Design
    threshold: float = Field(ge=0, le=1)
    certified: bool
    max_false_block: float
    files: dict[str, str]
    training: dict[str, Any]
    measured: dict[str, Any]
    calibration: CalibrationSet | None = None


def read_manifest(folder: Path) -> Manifest:
    """The manifest of a folder whose files are all present and as they were written."""
    manifest = _manifest(folder)
    found = {path.name for path in folder.iterdir() if path.is_file()}
    for name, expected in manifest.files.items():
        if name not in found or _digest(folder / name) != expected:
            state = "has changed since training" if name in found else "is missing"
            raise InputError(f"{folder / name}: {state}. Copy the monitor's folder again.")
    return manifest


def digests(folder: Path) -> dict[str, str]:
    return {path.name: _digest(path) for path in sorted(folder.iterdir())}


@contextmanager
def replacing_folder(out: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `out` once it is complete."""
    target = out.resolve()
    draft, old = (target.parent / f".{target.name}.{uuid.uuid4().hex[:8]}" for _ in range(2))
    try:
        _check_replaceable(out)
        draft.mkdir(parents=True)
        yield draft
        for (
            path
        ) in draft.iterdir():  # safetensors writes for its owner only, and a server may run as another.
            shutil.copymode(draft / MANIFEST, path)
        _check_replaceable(out)
        if target.exists():
            target.rename(old)
        try:
            draft.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise RedteamError(f"cannot write {out}: {(error.strerror or str(error)).lower()}") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _check_replaceable(out: Path) -> None:
    if out.resolve() == Path.cwd():
        raise InputError(f"{out}: is the working directory. Give the monitor a folder of its own.")
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        ours = {MANIFEST, CARD, *_manifest(out).files}
    except InputError as error:
        raise InputError(
            f"{out}: exists and is not a monitor, so it is left alone. Choose another."
        ) from error
    if others := sorted(path.name for path in out.iterdir() if path.name not in ours):
        raise InputError(f"{out}: also holds {others[0]}, which would be lost. Move it or choose another.")


def _manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        problem = f"not a monitor: it has no {MANIFEST}" if folder.exists() else "no such monitor folder"
        raise InputError(f"{folder}: {problem}")
    return read_versioned(path, Manifest, VERSION)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
