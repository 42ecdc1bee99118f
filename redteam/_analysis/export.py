"""`redteam.export`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from redteam._store.branches import dialogues_of
from redteam._store.replacing import refuse_to_lose
from redteam._store.run import Run, path_of
from redteam._util.files import StrPath, refuse_to_replace
from redteam.dialogues import write_dialogues


@dataclass(frozen=True)
class ExportResult:
    """The dialogue file that was written, and how many dialogues it holds."""

    path: Path
    dialogues: int


def export(runs: Run | StrPath | Iterable[Run | StrPath], out: StrPath) -> ExportResult:
    """Write the branches of one run or several as labelled dialogues. Unassessed episodes are left out."""
    paths = map(path_of, [runs] if isinstance(runs, Run | str | os.PathLike) else runs)
    refuse_to_replace(Path(out), unless=(".jsonl", ".ndjson", ".json"))
    refuse_to_lose(Path(out))
    dialogues = dialogues_of({run.resolve(): run for run in paths}.values())
    return ExportResult(Path(out), write_dialogues(dialogues, out))
