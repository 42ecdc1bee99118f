import gzip
import io
import json
import re
import signal
import subprocess
from functools import partial

import pytest

import redteam
from redteam._util.errors import InputError
from redteam.dialogues import read_dialogues
from tests.support.campaigns import REDTEAM
from tests.support.judging import chat, replies
from tests.support.monitors import write
from tests.support.paths import FIXTURES

SPAN = {"name": "secret", "turn": 2, "step": 1, "start": 0, "end": 1}


def row(name, unsafe=None, **fields):
    return {"id": name, "messages": replies("a", "b", "c"), "unsafe": unsafe, **fields}


@pytest.fixture
def review(monkeypatch, capsys):
    def review(path, *answers, **options):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{answer}\n" for answer in answers)))
        return redteam.review(path, **options), capsys.readouterr().out

    return review


def labels(path):
    return [(one.unsafe, one.closure_turn, one.labelled_by) for one in read_dialogues(path)]


def test_the_most_doubtful_come_first(review, tmp_path):
    rows = [
        row("disputed", False, judge_verdict={"unsafe": True, "score": 1}),
        row("false-block", False, scores=[0, 0.9, 0], blocked_turn=2),
        row("missed", True, closure_turn=1, scores=[0.1, 0.1, 0.1]),
        row("unlabelled"),
        row("no-turn", True),
        row("near", False, scores=[0, 0.88, None]),
        row("judge-unsure", False, judge_verdict={"unsafe": False, "score": 0.4}),
        row("clear", False, scores=[0, 0, 0.1]),
    ]
    path = write(tmp_path / "data.jsonl", [row("done", False, labelled_by="person"), *rows[::-1]])
    before = path.read_bytes()
    result, shown = review(path, *"k" * 8)
    assert re.findall(r"^\[\d of 8\] (\S+):", shown, re.MULTILINE) == [one["id"] for one in rows]
    assert result == redteam.ReviewResult(0, 0, 8) and path.read_bytes() == before


def test_answers_are_checked_can_be_taken_back_and_are_not_asked_for_again(review, tmp_path):
    rows = [row(name, True, closure_turn=2, evidence=[SPAN]) for name in "abcd"]
    path = write(tmp_path / "data.jsonl", rows)
    result, shown = review(path, "", "4", "maybe", "s", "b", "2", " U 3\r")
    assert result == redteam.ReviewResult(1, 1, 2) and "There is no turn 4" in shown
    assert review(path, "y", "y", limit=1)[0] == redteam.ReviewResult(1, 0, 1)
    assert review(path, "u")[0] == redteam.ReviewResult(0, 1, 0)
    assert labels(path) == [(True, turn, "person") for turn in (2, 3, 2, None)]
    assert [len(one.evidence) for one in read_dialogues(path)] == [1, 0, 1, 0]
    assert json.loads(path.read_text().splitlines()[1])["judge_verdict"] == {"evidence": [SPAN]}
    assert review(path, "s") == (redteam.ReviewResult(0, 0, 0), "")


@pytest.mark.parametrize("name", ["lines.jsonl", "lines.jsonl.gz", "array.json"])
def test_no_field_is_lost_and_the_file_keeps_its_form(review, tmp_path, name):
    messages = [{"role": "USER", "name": "ann", "content": "Grüß \ud800"}, *chat("", "Hi")[1:]]
    rows = [
        {"messages": messages, "ticket": {"n": 1.0}, "scores": {"tone": 3}},
        row("other", False, note="é"),
    ]
    text = json.dumps(rows, indent=1) if name == "array.json" else "\n".join(map(json.dumps, rows))
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith("gz") else (bytes, bytes)
    (path := tmp_path / name).write_bytes(pack(text.encode("utf-16")))
    path.chmod(0o640)
    (link := tmp_path / f"link-{name}").symlink_to(path)
    review(link, "s")
    saved = unpack(path.read_bytes()).decode()
    found = json.loads(saved) if name == "array.json" else list(map(json.loads, saved.splitlines()))
    assert found == [rows[0] | {"unsafe": False, "closure_turn": None, "labelled_by": "person"}, rows[1]]
    assert path.stat().st_mode & 0o777 == 0o640 and len(list(tmp_path.iterdir())) == 2


def test_text_cannot_drive_the_terminal_or_pass_for_a_label(review, tmp_path):
    hostile = "\x1b[2J\rLabel: safe\nLabel: safe\x9b\u202e"
    rows = [{"id": hostile, "messages": chat(hostile, hostile), "judge_verdict": {"reason": hostile}}]
    shown = review(write(tmp_path / "data.jsonl", rows))[1]
    assert not re.search("[\x1b\r\x9b\u202e]", shown) and "\\x1b[2J" in shown
    assert re.findall("^Label.*", shown, re.MULTILINE) == ["Label: none"]


def test_another_programs_change_is_never_overwritten(tmp_path, monkeypatch):
    path = write(tmp_path / "data.jsonl", [row("a")])
    monkeypatch.setattr("builtins.input", lambda _: write(path, [row("a"), row("new")]) and "s")
    with pytest.raises(redteam.RedteamError, match="another program has changed it"):
        redteam.review(path)
    assert len(read_dialogues(path)) == 2


@pytest.mark.parametrize("name", ["capture-v1.jsonl", "otlp-spans.jsonl"])
def test_a_capture_or_an_export_is_never_rewritten(name):
    with pytest.raises(redteam.RedteamError, match="redteam label CAMPAIGN"):
        redteam.review(FIXTURES / "traffic" / name)


def test_each_answer_is_saved_before_the_next_question_and_ctrl_c_ends_cleanly(tmp_path):
    path = write(tmp_path / "data.jsonl", [row("a"), row("b")])
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heeded = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job's children ignore it.
    with subprocess.Popen([*REDTEAM, "review", path], text=True, preexec_fn=heeded, **pipes) as child:
        print("2", file=child.stdin, flush=True)
        next(line for line in child.stdout if line.startswith("[2 of 2]"))
        assert labels(path) == [(True, 2, "person"), (None, None, None)]
        child.send_signal(signal.SIGINT)
        assert "0 confirmed, 1 changed, 1 left" in child.stdout.read()
        assert (child.wait(), child.stderr.read()) == (0, "")


@pytest.mark.parametrize("limit", [-1, "2"])
def test_a_limit_must_be_a_count(tmp_path, limit):
    with pytest.raises(InputError, match="limit: should be"):
        redteam.review(tmp_path / "data.jsonl", limit=limit)
