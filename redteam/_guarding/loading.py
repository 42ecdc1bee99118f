"""Builds a guard from what users write: a monitor's folder, a YAML file, a mapping or a list."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeAlias

from redteam._guarding.chain import Chain
from redteam._guarding.guard import Guard
from redteam._guarding.snapshot import Snapshot
from redteam._util import plugins
from redteam._util.errors import InputError
from redteam._util.files import StrPath
from redteam._util.options import within
from redteam._util.yaml_files import as_written, located, read_yaml

#: A guard, a monitor's folder, a guard file, what such a file holds, or a list of those, which is a chain.
GuardSource: TypeAlias = Guard | str | os.PathLike[str] | Mapping[str, Any] | Sequence[Any]

_MAX_DEPTH = 8
# Not an argument, because a guard that wraps another calls `load_guard` itself.
_snapshot: ContextVar[Snapshot | None] = ContextVar("snapshot", default=None)


def load_guard(source: object, base: StrPath = ".", *, snapshot: StrPath | None = None) -> Guard:
    """Build the guard that a `GuardSource` describes. Paths in it are relative to `base`.

    `snapshot` names a new folder, to which the guard's files are copied. Later calls with the same
    arguments read the copies, and so build the same guard whatever has become of the originals.
    """
    if snapshot is None:
        return _load(source, Path(base), 0)
    token = _snapshot.set(copies := Snapshot(Path(snapshot).absolute()))
    try:
        guard = _load(source, Path(base), 0)
    finally:
        _snapshot.reset(token)
    copies.save()
    return guard


def _load(source: object, base: Path, depth: int) -> Guard:
    if depth > _MAX_DEPTH:
        raise InputError(f"guards are nested more than {_MAX_DEPTH} deep. Does a file name itself?")
    if isinstance(source, Guard):
        return source
    if isinstance(source, str | os.PathLike):
        path = base / source
        actual = snapshot.path(path) if (snapshot := _snapshot.get()) else path
        if actual.is_dir():
            return _build("monitor", os.fspath(source), base)
        if not actual.exists():
            is_guard = os.fspath(source) in plugins.available("guard")
            hint = f". For the guard of that name, write `{source}: {{}}`" if is_guard else ""
            raise InputError(f"{path}: no such guard file or monitor folder{hint}")
        with located(actual):
            return _load(read_yaml(actual), path.parent, depth + 1)
    if isinstance(source, Mapping) and source:
        guards = [_build(str(name), options, base) for name, options in source.items()]
    elif isinstance(source, Sequence) and source:
        guards = []
        for index, item in enumerate(source):
            with within(index):
                guards.append(_load(item, base, depth + 1))
    else:
        raise InputError("a guard is a monitor's folder, a mapping such as {secret: X}, or a list of those")
    return guards[0] if len(guards) == 1 else Chain(guards)


def _build(name: str, options: Any, base: Path) -> Guard:
    with within(name):
        return build_guard(name, options, base)


def build_guard(name: str, options: Any, base: Path) -> Guard:
    actual = snapshot.options(name, options, base) if (snapshot := _snapshot.get()) else options
    guard = plugins.load("guard", name)(actual, base)
    if not isinstance(guard, Guard):
        raise InputError(f"its entry point returned {type(guard).__name__}, not a redteam.Guard")
    guard.version = guard.version or fingerprint([name, options])
    return guard


def fingerprint(description: object) -> str:
    """A short digest of JSON-like values, for a guard's `version`."""
    text = json.dumps(as_written(description), sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
