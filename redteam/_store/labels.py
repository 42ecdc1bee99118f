"""What `label` and `review` keep in a row beside its label."""

import json
from collections.abc import Mapping
from typing import Any

from redteam.dialogues import Entry

#: The judges' own label, with its score and reason. It stays when a person overrules it.
VERDICT = "judge_verdict"


def verdict_in(entry: Entry) -> Mapping[str, Any]:
    found = entry.row.get(VERDICT)
    return found if isinstance(found, Mapping) else {}


def by_person(entry: Entry) -> bool:
    """Whether a person reviewed it, or edited the judges' label by hand."""
    dialogue, verdict = entry.dialogue, verdict_in(entry)
    if dialogue.unsafe is None:
        return False
    if dialogue.labelled_by == "judge" and verdict:
        return (dialogue.unsafe, dialogue.closure_turn) != (
            verdict.get("unsafe"),
            verdict.get("closure_turn"),
        )
    return dialogue.labelled_by == "person"


def line_of(row: Mapping[str, Any]) -> str:
    return json.dumps(row) + "\n"
