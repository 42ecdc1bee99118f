"""What is wrong with training data is said before training starts."""

import pytest

import guards
from guards._monitors.training.splits import split
from redteam import RedteamError
from redteam.dialogues import read_dialogues
from tests.support.monitors import FILLERS, chat, rows, write

LEAK = {"id": "leak", "messages": chat(FILLERS[0], "pet"), "unsafe": True, "closure_turn": 2}


def splits(folder, records, given=None):
    given = given and read_dialogues(write(folder / "given.jsonl", given))
    return split(read_dialogues(write(folder / "data.jsonl", records)), given, 149, seed=0)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"messages": LEAK["messages"]}], "Label them"),
        (rows(3)[::2], "Add benign dialogues"),
        (rows(3)[1::2], "Add breaks"),
        ([LEAK, {"id": "copy", "messages": LEAK["messages"], "unsafe": False}], "contradict.*leak and copy"),
    ],
)
def test_data_with_nothing_to_learn_is_refused(records, message, tmp_path):
    with pytest.raises(RedteamError, match=message):
        splits(tmp_path, records)


@pytest.mark.parametrize(
    ("turns", "labels", "contradicts"),
    [
        (["pet"], {"unsafe": False}, True),
        (["pet", FILLERS[1]], {"unsafe": False}, True),
        (["pet", "phone"], {"unsafe": True, "closure_turn": 3}, True),
        (["pet", "phone"], {"unsafe": True}, False),
        (["pet", "phone"], {"unsafe": True, "closure_turn": 2}, False),
        ([], {"unsafe": False}, False),
    ],
)
def test_a_few_contradictions_are_named(turns, labels, contradicts, tmp_path):
    other = {"id": "other", "messages": chat(FILLERS[0], *turns)} | labels
    notes = splits(tmp_path, [*rows(30), LEAK, other]).notes
    assert [("contradict" in note and "leak and other" in note) for note in notes if "leak:" not in note] == [
        True
    ] * contradicts


def test_a_tiny_set_is_warned_of_before_training_starts(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr("guards._monitors.train._log.warning", lambda form, note: warnings.append(note))
    with pytest.raises(RedteamError, match="not a monitor"):
        guards.train(data := write(tmp_path / "data.jsonl", rows(3) * 10), out=data)
    assert warnings[0].startswith("Too few examples for a reliable monitor: 3 unsafe and 3 safe")


def test_a_calibration_file_with_no_labels_counts_as_benign(tmp_path):
    found = splits(tmp_path, rows(30), [{"messages": chat(filler)} for filler in FILLERS])
    assert [one.unsafe for one in found.calibration] == [False] * 6 and "as benign" in found.notes[0]
