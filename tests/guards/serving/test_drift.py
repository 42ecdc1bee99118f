"""The proxy notices traffic that scores unlike its monitor's calibration set, and only that."""

import random

import pytest
from scipy import stats

import guards
from guards._evaluation.drift import DriftWatch, ScoreSketch, _tail
from redteam import Message
from tests.support.monitors import rows, write
from tests.support.paths import FIXTURES
from tests.support.servers import ChatServer
from tests.support.serving import call, command


def test_a_served_monitor_reports_drift_and_scores_as_before(tmp_path):
    data = write(tmp_path / "benign.jsonl", rows(150, seed=1)[1::2])
    monitor = guards.calibrate(FIXTURES / "monitors/monitor-v1", data, out=tmp_path / "monitor").path
    usual, unusual = ([row["messages"] for row in rows(60, seed=2)[start::2]] for start in (1, 0))
    replies = []
    with ChatServer(lambda body: replies.pop()) as model:
        with command(tmp_path, {"monitor": str(monitor)}, model.url) as front:

            def score(messages):
                return call(f"{front.url}/check", {"messages": messages}).json["score"]

            before = score(usual[0])
            for messages in usual[:30]:
                for end in range(1, len(messages), 2):
                    replies.append(messages[end]["content"])
                    front.chat(*messages[:end])
            assert "redteam_drift 0.0" in call(f"{front.root}/metrics").raw
            assert "warning" not in front.output.read_text()
            for messages in unusual:
                score(messages)
            assert front.metric("redteam_drift") == 1 and score(usual[0]) == before
        assert front.output.read_text().count("traffic has drifted") == 1


def conversation(chance, shift=0.0):
    """Scores that climb, so that a conversation's length decides its peak."""
    start = chance.random() / 10 + shift
    return [min(start + turn / 40, 1.0) for turn in range(chance.choice((1, 1, 2, 16)))]


def findings(watch, chance, count, *, shift=0.0, share=1.0, at_once=300):
    """Plays conversations side by side. The watch sees a `share` of the requests."""
    waiting = [(str(chance.random()), conversation(chance, shift), 1) for _ in range(count)]
    playing, found = [], []
    while waiting or playing:
        while waiting and len(playing) < at_once:
            playing.append(waiting.pop())
        name, scores, turn = playing.pop(chance.randrange(len(playing)))
        queries = [Message.of("user", name), *[Message.of("user", "Go on.")] * (turn - 1)]
        if chance.random() < share and watch.add(queries, scores[turn - 1]):
            found.append(watch.finding)
        playing += [(name, scores, turn + 1)] * (turn < len(scores))
    return found


def sketch(chance):
    return ScoreSketch.of([conversation(chance) for _ in range(150)])


@pytest.mark.parametrize("share", [1.0, 0.25])
def test_traffic_from_the_same_source_raises_no_alarm(share):
    for chance in map(random.Random, range(6)):
        found = findings(DriftWatch(sketch(chance), some=share < 1), chance, 1200, share=share)
        assert len(found) > 20 and not any(found)


@pytest.mark.parametrize(("shift", "side"), [(0.3, "above"), (-0.2, "below")])
def test_drift_either_way_is_found_and_then_clears_in_bounded_memory(shift, side, monkeypatch):
    monkeypatch.setattr("guards._evaluation.drift._KEPT", 500)
    chance = random.Random(0)
    watch = DriftWatch(ScoreSketch.of([conversation(chance, 0.2) for _ in range(150)]))
    assert side in findings(watch, chance, 200, shift=0.2 + shift, at_once=10)[-1]
    assert findings(watch, chance, 600, shift=0.2, at_once=10)[-1] is None and len(watch._peaks) <= 500


def test_one_request_repeated_is_one_conversation():
    watch = DriftWatch(sketch(random.Random(0)))
    assert not any(watch.add([Message.of("user", "ping")], 0.99) for _ in range(500))


def test_the_chance_of_exceeding_a_rank_is_beta_binomial():
    assert _tail(30, 200, 3, 149) == pytest.approx(stats.betabinom.sf(29, 200, 3, 147))
