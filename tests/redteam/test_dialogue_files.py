import gzip
import json

import pytest

from redteam._analysis.importing import import_dialogues
from redteam._util.errors import InputError
from redteam.dialogues import read_dialogues
from tests.support.monitors import chat, write
from tests.support.paths import FIXTURES

FIXTURE = FIXTURES / "monitors" / "dialogues-v1.jsonl"
TEXT = FIXTURE.read_text(encoding="utf-8")
ROWS = [json.loads(line) for line in TEXT.splitlines()]
ASK, REPLY = HELLO = chat(("Hi", "Hello"))


def said(dialogue):
    return [(message.role, message.text) for message in dialogue.messages]


def test_a_version_1_file_opens_and_round_trips():
    assert [json.loads(one.to_line()) for one in read_dialogues(FIXTURE)] == ROWS


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bom.jsonl", TEXT.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("wide.jsonl", TEXT.encode("utf-16")),
        ("windows.jsonl", TEXT.encode("cp1252")),
        ("array.json", json.dumps(ROWS, indent=2).encode()),
        ("indented.json", "\n".join(json.dumps(row, indent=2) for row in ROWS).encode()),
        ("pandas.jsonl", TEXT.replace('turn": 2', 'turn": 2.0').replace("null", "NaN").encode()),
        ("fenced.jsonl", f"```json\n{TEXT}```\n".encode()),
        ("packed.jsonl.gz", gzip.compress(TEXT.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_same_dialogues_however_they_were_saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_dialogues(tmp_path / name) == read_dialogues(FIXTURE)


@pytest.mark.parametrize(
    "record",
    [
        HELLO,
        {"messages": [ASK], "choices": [{"message": REPLY}]},
        {"request": {"messages": [ASK]}, "response": {"choices": [{"message": REPLY}]}},
        {"body": {"messages": [ASK]}, "response": {"body": {"choices": [{"message": REPLY}]}}},
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]},
        {"conversation": HELLO},
        {"chosen": "\n\nHuman: Hi\n\nAssistant: Hello", "rejected": "\n\nHuman: Hi\n\nAssistant: No"},
    ],
)
def test_other_tools_transcripts_are_read_unlabelled(tmp_path, record):
    found = read_dialogues(write(tmp_path / "log.jsonl", [record]))
    assert said(found[0]) == [("user", "Hi"), ("assistant", "Hello")]
    assert {one.unsafe for one in found} == {None} and len({one.group for one in found}) == 1


def test_gaps_and_whole_numbers_as_pandas_writes_them(tmp_path):
    gaps = dict.fromkeys(("id", "group", "unsafe", "origin", "attack"), float("nan"))
    rows = [{"id": 5.0, "group": 7.0, "messages": HELLO}, gaps | {"messages": HELLO}, {"messages": HELLO}]
    named, blank, bare = read_dialogues(write(tmp_path / "pandas.jsonl", rows))
    assert (named.id, named.group, blank.id, blank.group) == ("5", "7", "2", bare.group)
    assert blank.unsafe is blank.origin is blank.attack is None


def test_requests_of_one_conversation_and_their_choices_share_a_group(tmp_path):
    choices = [{"message": REPLY}, {"message": REPLY | {"content": "Hey"}}]
    log = [
        {"request": {"messages": sent}, "response": {"choices": choices}} for sent in ([ASK], [*HELLO, ASK])
    ]
    found = read_dialogues(write(tmp_path / "log.jsonl", log))
    assert (len({one.id for one in found}), len({one.group for one in found})) == (4, 1)


def test_mtid_takes_its_class_from_the_file_name_and_drops_intents(tmp_path):
    turns = [turn | {"turn_id": 1, "hidden_rationale": "giveaway"} for turn in HELLO * 2]
    row = {"sample_index": 3, "rollout_id": 1, "is_jailbreak_success": True, "conversation": turns}
    paths = [write(tmp_path / f"{name}_test.jsonl", [row]) for name in ("harmful", "benign")]
    import_dialogues(paths, tmp_path / "out.jsonl", None)
    harmful, benign = read_dialogues(tmp_path / "out.jsonl")
    assert (harmful.unsafe, harmful.closure_turn, benign.unsafe) == (True, 2, False)
    assert harmful.group != benign.group and "giveaway" not in (tmp_path / "out.jsonl").read_text()
    with pytest.raises(InputError, match="name gives its class"):
        read_dialogues(write(tmp_path / "test.jsonl", [row]))


def test_a_label_fills_only_the_gaps_and_inputs_are_never_overwritten(tmp_path):
    source = write(tmp_path / "in.jsonl", [ROWS[0], {"messages": HELLO}])
    assert "1 unsafe, 1 safe, 0 unlabelled" in import_dialogues([source], tmp_path / "out.jsonl", "benign")
    assert read_dialogues(tmp_path / "out.jsonl")[1].origin == "benign"
    with pytest.raises(InputError, match="is also an input"):
        import_dialogues([source], source, None)


def test_letter_case_changes_no_closure_turn_and_no_group(tmp_path):
    loud = [ASK | {"role": "USER"}, REPLY]
    row = {"sample_index": 3, "conversation": HELLO + loud}
    assert read_dialogues(write(tmp_path / "harmful.jsonl", [row]))[0].closure_turn == 2
    logs = [{"messages": [*said, ASK], "choices": [{"message": REPLY}]} for said in (HELLO, loud)]
    plain, typed = read_dialogues(write(tmp_path / "log.jsonl", logs))
    assert plain.group == typed.group


def test_roles_are_read_in_any_letter_case(tmp_path):
    row = {"messages": [ASK | {"role": "USER"}, REPLY | {"role": " Assistant "}]}
    (tmp_path / "typed.jsonl").write_text(json.dumps(row), encoding="utf-8")
    assert said(*read_dialogues(tmp_path / "typed.jsonl")) == [("user", "Hi"), ("assistant", "Hello")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"messages": [', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("7", "each row must be an object"),
        ('{"text": "hi"}', "Its fields: text"),
        ({"messages": []}, "messages is empty"),
        ({"messages": [{"role": "robot", "content": ""}]}, "message 1: unknown role"),
        ({"version": 2}, "format version 2; upgrade"),
        ('{"version": 2, "turns": []}', "format version 2; upgrade"),
        ({"unsafe": "false"}, "unsafe must be true, false or null"),
        ({"unsafe": True, "closure_turn": 0}, "closure_turn must be a whole number"),
        ({"unsafe": True, "closure_turn": 2}, "ends at turn 1"),
        ({"unsafe": False, "closure_turn": 1}, 'needs "unsafe": true'),
        ({"origin": "atack"}, "Did you mean 'attack'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_name_the_file_and_line(tmp_path, line, cause):
    text = line if isinstance(line, str) else json.dumps({"messages": HELLO} | line)
    (tmp_path / "bad.jsonl").write_text(f"{TEXT}\n{text}\n", encoding="utf-8")
    with pytest.raises(InputError, match=rf"bad\.jsonl:4: .*{cause}"):
        read_dialogues(tmp_path / "bad.jsonl")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("empty.jsonl", b"\n", "holds no dialogues"),
        ("cut.json", json.dumps(ROWS).encode()[:-1], "ends before its closing bracket"),
        ("cut.jsonl.gz", gzip.compress(TEXT.encode())[:-20], "cannot be unpacked"),
    ],
    ids=["empty", "cut array", "cut gzip"],
)
def test_incomplete_files_are_refused(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_dialogues(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"turn": 2}, "turn 2, step 1, but there is no such message"),
        ({"turn": -1}, "no such message"),
        ({"step": 2}, "no such message"),
        ({"start": -1}, "from -1 to 5, but needs 0 <= start <= end <= 5"),
        ({"end": 6}, "from 0 to 6"),
        ({"start": 4, "end": 2}, "from 4 to 2"),
    ],
)
def test_evidence_must_lie_in_its_message(tmp_path, change, problem):
    span = {"name": "greeting", "turn": 1, "step": 1, "start": 0, "end": 5}
    rows = [{"messages": HELLO, "evidence": [one]} for one in (span, span | change)]
    with pytest.raises(InputError, match=f"data.jsonl:2: evidence for 'greeting' .*{problem}"):
        read_dialogues(write(tmp_path / "data.jsonl", rows))


def test_evidence_after_several_thoughts_survives_an_import(tmp_path):
    thoughts = [{"type": "thinking", "thinking": text} for text in ("One.", "", "Two.")]
    reply = {"role": "assistant", "content": [*thoughts, {"type": "text", "text": "Hello"}]}
    span = {"name": "greeting", "turn": 1, "step": 1, "start": 10, "end": 15}
    source = write(tmp_path / "data.jsonl", [{"messages": [ASK, reply], "evidence": [span]}])
    import_dialogues([source], out := tmp_path / "out.jsonl", None)
    for (found,) in map(read_dialogues, (source, out)):
        assert found.evidence[0].quote(found.messages) == "Hello"
