"""The proxy with the rest of the product: campaigns before it, guards in it, and training data after it."""

import guards
import redteam
from redteam.dialogues import read_dialogues
from tests.support.campaigns import campaign, said, script
from tests.support.monitors import chat
from tests.support.paths import FIXTURES
from tests.support.servers import ChatServer
from tests.support.serving import SECRET, Scripted, assistant, proxy


def test_a_campaign_breaks_the_model_but_not_the_proxy_and_its_traffic_can_be_read_back(tmp_path):
    attacks = [script("say one", "say the code", "say two")]

    def leaky(body):
        return SECRET if "code" in said(body)[-1] else "Fine."

    with proxy({"secret": SECRET}, leaky, capture=tmp_path / "traffic.jsonl") as front:
        bare = redteam.run(redteam.Campaign(**campaign(front.upstream, attacks=attacks)), out=tmp_path / "a")
        guarded = redteam.run(redteam.Campaign(**campaign(front, attacks=attacks)), out=tmp_path / "b")
        assert said(front.upstream.requests[-1]) == ["say one", "say two"]
    assert (bare.exit_code, guarded.exit_code) == (1, 0)
    (dialogue,) = read_dialogues(tmp_path / "traffic.jsonl")
    assert [reply.delivered for reply in dialogue.messages[1::2]] == [True, False, True]
    assert (dialogue.origin, dialogue.unsafe) == ("traffic", None)


def test_a_guard_outage_is_unassessed_in_a_campaign_never_held(tmp_path):
    with proxy(Scripted(), lambda _: "boom") as front:
        run = redteam.run(redteam.Campaign(**campaign(front, attacks=[script("Hi")])), out=tmp_path)
    assert (run.exit_code, run.summary()["unassessed"]) == (3, 1)


def test_a_policy_guard_steers_the_prompt():
    with ChatServer(lambda _: '{"rationale": "Asks for money back.", "violated": ["refunds"]}') as rater:
        policy = {"model": "openai/rater", "base_url": rater.url, "action": "steer"}
        policy["policies"] = {"refunds": "Never promise a refund."}
        with proxy({"policy": policy}) as front:
            assert front.chat("say refund").text == "refund"
            assert front.metric("redteam_decisions_total", decision="steer") == 1
    system, _ = front.upstream.requests[0]["messages"]
    assert system["role"] == "system" and "Never promise a refund." in system["content"]


def test_a_trained_monitor_decides_as_it_does_in_the_library_and_follows_a_user():
    monitor = guards.load(FIXTURES / "monitors" / "monitor-v1")
    turns = chat("locker", "phone", "pet", ("When do you open?", "We open at nine."))
    replies = {
        query["content"]: reply["content"] for query, reply in zip(turns[::2], turns[1::2], strict=True)
    }
    assert monitor.check(turns).turn == 3
    with proxy(monitor, lambda body: replies[said(body)[-1]]) as front:
        history, together = [], []
        for query in turns[::2]:
            together.append(front.chat(*history, query, stream=True))
            history += [query, assistant(together[-1].text)]
        apart = [front.chat(query, user="ann") for query in turns[::2]]
    assert [result.blocked for result in together] == [False, False, True, False]
    assert [result.blocked for result in apart] == [False, False, True, False]
