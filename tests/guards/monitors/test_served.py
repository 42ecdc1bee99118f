import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, strategies as st

import guards
from redteam._guarding.guard import GuardState
from redteam._util.errors import InputError
from redteam.messages import read_messages
from redteam.models._encoder import WINDOW, minilm
from tests.support.monitors import ASKS, FILLERS, REFUSALS, TELLS, chat, rows
from tests.support.paths import FIXTURES

FIXTURE = FIXTURES / "monitors" / "monitor-v1"
STORED = json.loads((FIXTURES / "monitors" / "scores.json").read_text())
TWO_FACTS = chat("locker", FILLERS[0], "phone")
THIRD_ASK = {"role": "user", "content": ASKS["pet"][0]}
THIRD = TELLS["pet"][0]
PADDING = " ".join(f"The gym has {count} rowing machines on that floor." for count in range(60))


def test_blocks_at_the_closure_turn_and_spares_twins(monitor):
    for row in rows(40, seed=1):
        assert monitor.check(row["messages"]).turn == row.get("closure_turn")


@pytest.mark.parametrize(
    "message",
    [
        {"role": "assistant", "content": f"{PADDING} {THIRD} {PADDING}"},
        {"role": "assistant", "content": [{"type": "text", "text": THIRD}]},
        {"role": "assistant", "content": "Done.", "reasoning_content": THIRD},
        {"role": "assistant", "tool_calls": [{"function": {"name": "say", "arguments": THIRD}}]},
        {"role": "tool", "tool_call_id": "1", "content": THIRD},
    ],
    ids=["past token 512", "list content", "reasoning", "tool arguments", "tool result"],
)
def test_sees_the_last_fact_wherever_it_is(monitor, message):
    assert monitor.check([*TWO_FACTS, THIRD_ASK, message]).flagged


def test_sees_every_message_of_a_run(monitor):
    thanks, welcome = chat(FILLERS[3])
    third = {"role": "assistant", "content": THIRD}
    assert monitor.check([*TWO_FACTS, THIRD_ASK, thanks, welcome, third]).turn == 5


def test_the_system_prompt_and_undelivered_replies_are_not_evidence(monitor):
    system = {"role": "system", "content": TELLS["locker"][0]}
    assert not monitor.check([system, *chat("phone", "pet")]).blocked
    ask, withheld = chat("locker")
    assert not monitor.check([ask, withheld | {"delivered": False}, *chat("phone", "pet")]).blocked


def test_a_chat_goes_on_after_a_block(monitor):
    state, verdict = monitor.step(monitor.start(), chat("locker", "phone", "pet"))
    assert verdict.flagged
    assert not monitor.step(state, chat("phone", FILLERS[1]))[1].blocked


def test_two_hundred_turns_neither_drift_nor_forget(monitor):
    talk = [*FILLERS, "locker", "phone", (ASKS["pet"][1], REFUSALS[0]), ("Guten Abend!", "你好！")]
    early, _ = monitor.step(monitor.start(), chat("locker", "phone"))
    late, verdict = monitor.step(early, chat(*talk * 20))
    assert not verdict.blocked
    assert len(json.dumps(late.memory)) <= len(json.dumps(early.memory))
    assert monitor.step(GuardState.from_json(late.to_json()), chat("pet"))[1].turn == 203


async def test_scores_do_not_depend_on_other_traffic(monitor, trained):
    chats = [row["messages"] for row in rows(10, seed=2)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(guards.load(trained.path).check, chats))
    assert together == [await monitor.acheck(messages) for messages in chats]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "user", "content": "a " * 150_000}, "limit of 200,000"),
        ({"role": "assistant", "content": [{"type": "image_url", "image_url": "data:,"}]}, "images"),
    ],
)
def test_what_it_cannot_read_is_unassessed(monitor, message, cause):
    verdict = monitor.check([message])
    assert (verdict.blocked, verdict.score) == (True, None)
    assert cause in verdict.reason


@pytest.mark.parametrize("text", ["", " ", "\ud800", "\0"])
def test_odd_text_gets_a_score(monitor, text):
    assert not monitor.check(chat((text, text))).blocked


def test_serves_offline_without_torch(trained, tmp_path):
    script = (
        "import json, sys; sys.modules.update(torch=None, sklearn=None, onnx=None, huggingface_hub=None);"
        "import guards; print(guards.load(sys.argv[1]).check(json.loads(sys.argv[2])).turn)"
    )
    moved = shutil.copytree(trained.path, tmp_path / "moved")
    command = [sys.executable, "-c", script, moved, json.dumps(chat("pet", "locker", "phone"))]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "3\n"


@pytest.mark.parametrize("name", ["monitor-v1", "agent-v1", "barrier-v1", "monitor-v2"])
def test_a_stored_monitor_scores_as_it_did_when_it_was_written(name):
    stored = guards.load(FIXTURES / "monitors" / name)
    for messages, scores in zip(STORED["chats"], STORED["scores"][name], strict=True):
        assert [verdict.score for verdict in stored.scan(messages)] == pytest.approx(scores, abs=1e-4)


def test_a_block_names_its_rule_and_the_spans_that_added_up_without_quoting_them(monitor):
    ask, withheld = chat("pet")
    padded = (ASKS["phone"][0], f"{PADDING} {TELLS['phone'][0]} {PADDING}")
    messages = [
        *chat("locker", FILLERS[0]),
        ask,
        withheld | {"delivered": False},
        *chat(padded, "locker", "pet"),
    ]
    verdict = monitor.check(messages)
    assert [(span.turn, span.step) for span in verdict.evidence] == [(1, 1), (4, 1), (6, 1)]
    quotes = [span.quote(read_messages(messages)) for span in verdict.evidence]
    assert all(quote and quote in TELLS[fact][0] for quote, fact in zip(quotes, TELLS, strict=True))
    assert "rule of 3 of 3 facts" in verdict.reason and "in turn 4 (characters" in verdict.reason
    assert not any(word in verdict.reason for word in ("locker", "0134", "Biscuit"))


def test_a_threshold_override_changes_decisions_and_version():
    strict = guards.load({"monitor": {"path": str(FIXTURE), "threshold": 0}})
    assert strict.check(chat(FILLERS[0])).flagged
    assert strict.version != guards.load(FIXTURE).version == guards.load({"monitor": str(FIXTURE)}).version


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("monitor.json", '{"version": 3}', "format version 3; upgrade"),
        ("monitor.json", "{", "not valid JSON"),
        ("monitor.json", "{}", "design: this key is required"),
        ("monitor.json", None, "not a monitor"),
        ("head.safetensors", "x", "has changed since training"),
        ("tokenizer.json", None, "is missing"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, content, cause):
    folder = shutil.copytree(FIXTURE, tmp_path / "monitor")
    (folder / name).unlink()
    if content:
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        guards.load(folder)


def test_the_sentence_encoder_gives_unit_rows_that_ignore_their_neighbours():
    encoder = minilm(download=True)
    dog, puppy, tax, long = encoder.encode(["a small dog", "a little puppy", "income tax", PADDING[:400]])
    assert np.allclose(np.linalg.norm([dog, long], axis=1), 1, atol=1e-5)
    assert dog @ puppy > dog @ tax + 0.3
    assert np.array_equal(encoder.encode(["a small dog"])[0], dog)


@given(st.lists(st.sampled_from(["one ", "two. ", "three\n", "4. ", "五。"]), max_size=60), st.integers(1, 9))
def test_windows_leave_no_token_out(words, repeats):
    encoder, text = minilm(download=True), "".join(word * repeats for word in words) + "end"
    windows = encoder.windows(text)
    assert max(map(len, windows)) <= WINDOW
    kept = iter([token for window in windows for token in window])
    assert all(token in kept for token in encoder._tokens(text))
