"""Keeps an output from replacing a file that no command can write again."""

from collections.abc import Iterable
from pathlib import Path

from redteam._store.labels import by_person
from redteam._util.errors import InputError
from redteam.dialogues import Dialogue, Entry, read_entries


def refuse_to_lose(out: Path, *, kept: Iterable[Dialogue] = ()) -> None:
    """`out` may hold earlier dialogues, but no recording, and no person's label that is not among `kept`."""
    if not (out.is_file() and out.stat().st_size):
        return
    try:
        earlier = read_entries(out)
    except InputError as error:
        if out.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")):
            return
        raise InputError(
            f"{out} already exists and is not a dialogue file, so it was left as it is"
        ) from error
    refuse_recording(out, earlier)
    staying = {(one.messages, one.unsafe) for one in kept}
    if any(by_person(one) and (one.dialogue.messages, one.dialogue.unsafe) not in staying for one in earlier):
        raise InputError(
            f"{out} holds labels that a person gave, so it was left as it is. Choose another file."
        )


def refuse_recording(out: Path, earlier: Iterable[Entry]) -> None:
    if any(entry.place is None for entry in earlier):
        raise InputError(
            f"{out} is a capture or another tool's export, so it was left as it is. Choose another file."
        )
