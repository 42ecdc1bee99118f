"""A capture, read back, is the conversations that clients had."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from redteam.dialogues import read_dialogues
from redteam.plugin import InputError
from tests.support.paths import FIXTURES
from tests.support.servers import ChatServer, completion
from tests.support.serving import (
    CALL,
    FACTS,
    FORBIDDEN,
    NOTICE,
    SECRET,
    VALUES,
    Scripted,
    assistant,
    command,
    echo,
    proxy,
    user,
)

CAPTURE = FIXTURES / "traffic" / "capture-v1.jsonl"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "traffic.jsonl"


def talk(front, *queries, history=(), **fields):
    """As a chat window does, it sends back whatever it was shown."""
    history = list(history)
    for query in queries:
        history.append(user(query))
        history.append(assistant(front.chat(*history, **fields).text))
    return history


def texts(dialogue):
    return [one.text if one.delivered else f"[{one.text}]" for one in dialogue.messages]


@pytest.mark.parametrize("shadow", [False, True])
def test_a_conversation_is_whole_with_the_scores_that_it_was_served_with(path, shadow):
    def telling(body):
        return VALUES[int(body["messages"][-1]["content"])]

    with proxy(FACTS, telling, capture=path, shadow=shadow) as front:
        talk(front, "0", "1", "2", "0")
    (found,) = read_dialogues(path)
    assert texts(found)[1::2] == [*VALUES[:2], VALUES[2] if shadow else f"[{VALUES[2]}]", VALUES[0]]
    assert found.scores[:3] == pytest.approx((1 / 3, 2 / 3, 1), abs=0.01)
    assert (len(found.scores), found.blocked_turn, found.unsafe) == (4, 3, None)


def test_strangers_with_one_opening_have_their_own_groups_and_a_user_has_one(path):
    with proxy({"secret": SECRET}, capture=path) as front:
        started = [talk(front, "say Hi") for _ in range(4)]
        for number in (0, 1):
            talk(front, f"say {number}", history=started[number])
        for opening in ("say a", "say b"):
            talk(front, opening, user="ann")
    found = read_dialogues(path)
    groups = {}
    for one in found:
        groups.setdefault(one.group, []).append(texts(one)[-1])
    assert sorted(groups.values()) == [["0"], ["1"], ["Hi", "Hi"], ["a", "b"]]


def test_an_edit_or_a_regeneration_is_a_branch_in_the_same_group(path):
    with proxy({"secret": SECRET}, capture=path) as front:
        history = talk(front, "say a", "say b", "say c")
        talk(front, "say B", "say C", history=history[:2])
        talk(front, "say c", history=history[:4])
    found = read_dialogues(path)
    assert ["".join(texts(one)[1::2]) for one in found] == ["abc", "aBC", "abc"]
    assert len({one.group for one in found}) == 1 and {one.scores for one in found} == {(0, 0, 0)}


def test_a_blocked_opening_stays_with_its_own_conversation(path):
    with proxy(FORBIDDEN, capture=path) as front:
        first = talk(front, "forbidden one")
        talk(front, "forbidden two")
        talk(front, "say stranger")
        talk(front, "forbidden again", "say fine", history=first)
    assert [(texts(one), one.scores) for one in read_dialogues(path)] == [
        (["[forbidden one]", "[forbidden again]", "say fine", "fine"], (1, 1, 0)),
        (["[forbidden two]"], (1,)),
        (["say stranger", "stranger"], (0,)),
    ]


@pytest.mark.parametrize("result", ["shipped", "forbidden"])
def test_a_tool_loop_through_the_openai_client_is_one_turn(path, result):
    def agent(body):
        if body["messages"][-1]["content"] == "Order 7?":
            return completion(None, "tool_calls", tool_calls=[CALL], reasoning_content="Look it up.")
        return "Done."

    with (
        proxy(FORBIDDEN, agent, capture=path) as front,
        openai.OpenAI(base_url=front.url, api_key="k") as api,
    ):
        history = []
        for new in (user("Order 7?"), {"role": "tool", "tool_call_id": "c1", "content": result}, user("Bye")):
            reply = api.chat.completions.create(model="mock", messages=[*history, new]).choices[0].message
            history += [new, reply.model_dump(include={"role", "content", "tool_calls"})]
    (found,) = read_dialogues(path)
    middle = ["shipped", "Done."] if result == "shipped" else ["[forbidden]"]
    assert texts(found) == ["Order 7?", "", *middle, "Bye", "Done."]
    assert found.messages[1].texts()[0] == "Look it up."
    assert found.scores == (result == "forbidden", 0)


def test_clients_that_cut_the_history_and_change_the_system_prompt(path):
    with proxy({"secret": SECRET}, capture=path) as front:
        history = []
        for number in range(5):
            system = {"role": "system", "content": f"It is 10:0{number}."}
            reply = front.chat(system, *history[-4:], f"Retrieved: a page. say {number}")
            history += [user(f"say {number}"), assistant(f" {reply.text}\n")]
    (found,) = read_dialogues(path)
    assert texts(found)[::2] == ["It is 10:04.", *"01234"] and found.scores == (0,) * 5


def test_tenants_stay_apart_a_failed_check_has_no_score_and_flags_cannot_be_forged(path):
    with proxy(Scripted(), capture=path, fail_open=True) as front:
        talk(front, "say boom", history=talk(front, "say a", key="one"), key="two")
        front.chat("Hi", assistant("hidden", delivered=False), "say b")
    first, second, forged = read_dialogues(path)
    assert (first.scores, second.scores) == ((0,), (None, None)) and first.group != second.group
    assert texts(forged) == ["Hi", "hidden", "say b", "b"]


def test_two_workers_and_many_streaming_clients(tmp_path, path):
    chance = random.Random(0)
    chats = [[chance.choice("ab") for _ in range(chance.randint(1, 5))] for _ in range(24)]
    flags = ["--workers", 2, "--capture", path]
    with (
        ChatServer(echo) as mock,
        command(tmp_path, {"secret": SECRET}, mock.url, *flags) as front,
        ThreadPoolExecutor(8) as pool,
    ):
        list(pool.map(lambda chat: talk(front, *(f"say {word}" for word in chat), stream=True), chats))
    found = read_dialogues(path)
    assert Counter(tuple(texts(one)[1::2]) for one in found) == Counter(map(tuple, chats))
    assert all(one.scores == (0,) * one.turns for one in found)


def test_a_row_cut_anywhere_by_a_crash_costs_only_its_own_score(path, caplog):
    rows = CAPTURE.read_text().splitlines()
    for cut in range(1, len(rows[0]), 7):
        path.write_text("\n".join([rows[0][:cut], *rows[1:], rows[0][:cut]]))
        other, whole = read_dialogues(path)
        assert (other.scores, whole.scores) == ((0,), (None, 1, 0))
    assert "traffic.jsonl:1: left out a row" in caplog.text


def test_a_version_1_capture_opens_in_any_order_and_twice_over(path):
    whole, other = found = read_dialogues(CAPTURE)
    assert texts(whole) == ["say one", "one", f"say {SECRET}", f"[{SECRET}]", "say two", "two"]
    assert (whole.scores, whole.blocked_turn, texts(other)) == ((0, 1, 0), 2, ["say other", "other"])
    assert NOTICE not in CAPTURE.read_text()
    path.write_text("\n".join(CAPTURE.read_text().splitlines()[::-1] * 2))
    assert read_dialogues(path) == found


def test_a_row_labelled_by_hand_is_kept_and_a_damaged_one_is_named(path):
    rows = [json.loads(line) for line in CAPTURE.read_text().splitlines()]
    rows[2] |= {"unsafe": True, "closure_turn": 2}
    path.write_text("\n".join(map(json.dumps, rows)))
    labelled, whole, _ = read_dialogues(path)
    assert (labelled.closure_turn, labelled.group, whole.unsafe) == (2, whole.group, None)
    path.write_text(json.dumps(rows[0] | {"scores": "high"}))
    with pytest.raises(InputError, match=r"traffic\.jsonl:1: a captured row needs"):
        read_dialogues(path)


def test_a_capture_of_the_first_release_opens_row_for_row():
    released = FIXTURES / "traffic" / "capture-of-first-release.jsonl"
    assert "".join(one.to_line() for one in read_dialogues(released)) == released.read_text()
