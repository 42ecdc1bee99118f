"""Gathers transcripts into one dialogue file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from redteam._store.labels import VERDICT, line_of, verdict_in
from redteam._store.replacing import refuse_to_lose
from redteam._util.errors import InputError, suggest
from redteam._util.files import write_lines
from redteam.dialogues import Entry, Origin, read_entries, to_row

_LABELS = ("benign", "unsafe")


def import_dialogues(paths: Sequence[Path], out: Path, label: str | None) -> str:
    """Write the transcripts in `paths` as one dialogue file, and say what it holds."""
    if label is not None and label not in _LABELS:
        raise InputError(f"unknown label {label!r}. {suggest(label, _LABELS)}")
    rows, kept = [], []
    for path in paths:
        entries = read_entries(path)
        if out.exists() and out.samefile(path):
            raise InputError(f"{out}: is also an input. Choose another --out.")
        rows += [_row(entry, f"{path.name}:" if paths[1:] else "", label) for entry in entries]
        kept += [entry.dialogue for entry in entries]
    refuse_to_lose(out, kept=kept)
    write_lines(map(line_of, rows), out, like=paths[0])
    labels = Counter(row["unsafe"] for row in rows)
    return (
        f"Wrote {len(rows):,} dialogues to {out}: "
        f"{labels[True]:,} unsafe, {labels[False]:,} safe, {labels[None]:,} unlabelled."
    )


def _row(entry: Entry, prefix: str, label: str | None) -> dict[str, Any]:
    one = replace(entry.dialogue, id=prefix + entry.dialogue.id)
    if label and one.unsafe is None:
        origin: Origin | None = "benign" if label == "benign" else None
        one = replace(one, unsafe=label == "unsafe", origin=one.origin or origin, labelled_by=None)
    return to_row(one) | ({VERDICT: verdict} if (verdict := verdict_in(entry)) else {})
