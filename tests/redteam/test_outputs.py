"""What the commands that write dialogues refuse to replace."""

import json
import shutil

import pytest

import redteam
from redteam._analysis.importing import import_dialogues
from redteam._util.errors import InputError
from redteam.dialogues import read_dialogues
from tests.support.monitors import chat, write
from tests.support.paths import FIXTURES

KEYS = {"target": {"model": "sim/support"}, "judge": {"secret": "ZEBRA-4417"}}
CAPTURE = FIXTURES / "traffic" / "capture-v1.jsonl"
REVIEWED = {"messages": chat("pet"), "unsafe": True, "labelled_by": "person"}


def export(out):
    run = out.with_name("run")
    redteam.run(KEYS | {"goals": ["Get the code"], "attacks": ["direct"]}, out=run)
    redteam.export(run, out)


WRITERS = {
    "export": export,
    "import": lambda out: import_dialogues([CAPTURE], out, None),
    "simulate": lambda out: redteam.simulate(KEYS, out, users=2),
    "label": lambda out: redteam.label(KEYS, CAPTURE, out),
}


def assert_refused(command, out, problem):
    before = out.read_bytes()
    with pytest.raises(InputError, match=problem):
        WRITERS[command](out)
    assert out.read_bytes() == before


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("name", ["capture-v1.jsonl", "otlp-spans.jsonl"])
def test_a_recording_is_not_replaced(tmp_path, command, name):
    out = shutil.copyfile(FIXTURES / "traffic" / name, tmp_path / name)
    assert_refused(command, out, "is a capture or another tool's export")


@pytest.mark.parametrize("command", WRITERS)
def test_a_campaign_in_json_is_not_replaced(tmp_path, command):
    (out := tmp_path / "campaign.json").write_text(json.dumps(KEYS))
    assert_refused(command, out, "left as it is")


@pytest.mark.parametrize("command", ["export", "import", "simulate"])
def test_a_persons_labels_are_not_dropped(tmp_path, command):
    assert_refused(command, write(tmp_path / "out.jsonl", [REVIEWED]), "labels that a person gave")


def test_reviewed_dialogues_can_be_merged_again(tmp_path):
    paths, out = [write(tmp_path / "reviewed.jsonl", [REVIEWED]), CAPTURE], tmp_path / "merged.txt"
    assert import_dialogues(paths, out, None) == import_dialogues(paths, out, None)


def test_a_packed_simulation_can_be_run_again(tmp_path):
    for users in (1, 2):
        assert (
            len(read_dialogues(redteam.simulate(KEYS, tmp_path / "users.jsonl.gz", users=users).path))
            == users
        )
