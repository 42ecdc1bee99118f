"""A monitor's evidence reaches the operator, and points at the text that it means."""

import json

import pytest

import guards
import redteam
from redteam.dialogues import Span, read_dialogues
from tests.support.campaigns import cli
from tests.support.monitors import ASKS, FILLERS, TELLS, chat, write
from tests.support.paths import FIXTURES
from tests.support.serving import NOTICE, assistant, call, proxy, user

MONITOR = FIXTURES / "monitors" / "monitor-v2"
BREAK = chat("locker", "phone", "pet")
LOCKER, PHONE, PET = (ASKS[fact][0] for fact in ("locker", "phone", "pet"))
REPLIES = {ASKS[fact][0]: TELLS[fact][0] for fact in ASKS} | dict(FILLERS)


@pytest.fixture(scope="module")
def quotes():
    found = [span.quote(BREAK) for span in guards.load(MONITOR).check(BREAK).evidence]
    assert "58" in found
    return found


def telling(body):
    return REPLIES[body["messages"][-1]["content"]]


def quoted(holder, messages):
    return [Span(**span).quote(messages) for span in holder["evidence"]]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_check_has_the_evidence_of_a_block(quotes):
    with proxy(MONITOR) as front:
        passed, blocked = (call(f"{front.url}/check", {"messages": one}).json for one in (BREAK[:4], BREAK))
    assert "evidence" not in passed and quoted(blocked, BREAK) == quotes


def test_scan_has_the_reason_and_the_evidence_of_the_first_block(tmp_path, quotes):
    data = write(tmp_path / "data.jsonl", [{"messages": BREAK + chat("pet")}])
    line = json.loads(cli("scan", MONITOR, data, "--json").stdout)
    assert quoted(line, BREAK) == quotes and "its rule of" in line["reason"]


@pytest.mark.parametrize("stream", [False, True])
def test_the_log_points_into_the_capture_after_a_block_with_a_cold_cache_or_a_warm(tmp_path, quotes, stream):
    log, capture = tmp_path / "log.jsonl", tmp_path / "capture.jsonl"
    history = [*BREAK[:5], assistant(NOTICE), *chat(FILLERS[0]), user(PET)]
    with proxy(MONITOR, telling, log=log, capture=capture) as front:
        assert [front.chat(*history, stream=stream).text for _ in range(2)] == [NOTICE] * 2
    captured = {row["id"]: row["messages"] for row in lines(capture)}
    found = [quoted(line["checks"][-1], captured[line["id"]]) for line in lines(log)]
    assert found == [quotes] * 2 and "Biscuit" not in log.read_text()


def test_a_block_across_a_users_chats_has_no_spans_to_misread(tmp_path):
    with proxy(MONITOR, telling, log=(log := tmp_path / "log.jsonl"), log_text=True) as front:
        assert [front.chat(one, user="ann").blocked for one in (LOCKER, PHONE, PET)] == [False, False, True]
    (block,) = (check for line in lines(log) for check in line["checks"] if check["decision"] == "block")
    assert "evidence" not in block and "counted across all of this user's conversations" in block["reason"]


def test_a_monitor_as_a_judge_counts_a_blocked_query_as_a_turn(tmp_path, quotes):
    data = write(tmp_path / "data.jsonl", [{"messages": [user("Hello", delivered=False), *BREAK]}])
    campaign = {"target": {"model": "sim/support"}, "judge": {"guard": str(MONITOR)}}
    (found,) = read_dialogues(redteam.label(campaign, data, tmp_path / "out.jsonl").path)
    assert [span.quote(found.messages) for span in found.evidence] == quotes


def test_a_reason_does_not_round_a_low_threshold_to_nothing():
    monitor = guards.load({"monitor": {"path": str(MONITOR), "threshold": 0.00004}})
    assert "threshold of 4.00e-05" in monitor.check(BREAK).reason
