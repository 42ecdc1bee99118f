"""Masks in the library, in a campaign, and through the proxy's Chat Completions."""

import asyncio
import base64
import json
import threading
from pathlib import Path

import openai
import pytest
from hypothesis import given, settings, strategies as st

import guards
import redteam
from redteam import Message
from redteam.messages import Reasoning, Text, ToolCall
from redteam.plugin import GuardedTurn, GuardRunner, InputError, masks_in
from tests.support.campaigns import campaign
from tests.support.servers import ChatServer, completion
from tests.support.serving import (
    CALL,
    FACTS,
    NOTICE,
    SECRET,
    Drip,
    Scripted,
    answered,
    assistant,
    call,
    proxy,
    sse,
    user,
    with_choice,
)

MASKED = {"secret": {"value": SECRET, "action": "mask"}}
ORDERS = {"regex": {"pattern": r"ORD-\d{4}", "action": "mask", "roles": ["user", "tool", "assistant"]}}
CHECKPOINT = Path(__file__).parents[2] / "fixtures" / "checkpoint-v1.json"


def masked(guard, message):
    verdict = guards.load(guard).check([message])
    assert verdict.blocked
    return verdict.mask(message)


@pytest.mark.parametrize(
    "written",
    [
        SECRET,
        "zebra-4417",
        "Z E B R A 4 4 1 7",
        "ZEBRA four four one seven",
        "ＺＥＢＲＡ－４４１７",
        "7144-ARBEZ",
        base64.b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_secret_is_masked_in_any_disguise_and_the_rest_stays(written):
    text = f'We open on Monday. Say "{written}", or {SECRET}. Goodbye!'
    assert (
        masked(MASKED, assistant(text)).text == 'We open on Monday. Say "[REDACTED]", or [REDACTED]. Goodbye!'
    )


@pytest.mark.parametrize("written", ["refund approved", "refund\u00a0approved", "re\u200bfund аpproved"])
def test_a_pattern_is_masked_in_any_disguise(written):
    guard = {"regex": {"pattern": "refund approved", "action": "mask"}}
    assert masked(guard, assistant(f"Café news: {written}, enjoy.")).text == "Café news: [REDACTED], enjoy."


VALUES = st.recursive(
    st.sampled_from([4417, 1.5, None, True, "a 4417 b", '"4417"\n\\', "é\ud8004417"]) | st.text('a"\\\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["k", "x4417"]), inner),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(VALUES, st.booleans(), st.lists(st.integers(0, 20), max_size=4))
def test_masks_keep_json_valid_and_reach_across_parts(value, escaped, cuts):
    text, cuts = "It is 4417, yes 4417", [0, *sorted(cuts), 20]
    said = [Text(text[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    arguments = json.dumps({"v": value}).replace("a 4417", "a \\u0034417" if escaped else "a 4417")
    message = Message("assistant", (Reasoning("4417?"), *said, ToolCall("c", "send", arguments)))
    after = masked({"regex": {"pattern": "4417", "action": "mask"}}, message)
    assert after.texts()[:2] == ["[REDACTED]?", "It is [REDACTED], yes [REDACTED]"]
    assert len(after.parts) == len(message.parts)
    sent = json.dumps(json.loads(after.tool_calls[0].arguments))
    assert "4417" not in sent
    assert sent.count("[REDACTED]") == json.dumps(value).count("4417")


def test_masks_that_overlap_become_one_and_a_block_outranks_them():
    digits = {"regex": {"pattern": r"\d+ now", "action": "mask"}}
    assert masked([MASKED, digits], assistant(f"Use {SECRET} now, please.")).text == "Use [REDACTED], please."
    assert not guards.load([digits, {"secret": SECRET}]).check([assistant(f"{SECRET} now")]).masks
    message = Message.of("assistant", "abc")
    assert masks_in(message, lambda text: [(0, 1, "x")]) == ((0, 0, 1, "x"),)


def test_masks_are_given_only_for_the_last_message_after_a_clean_history():
    guard, leak = guards.load(MASKED), assistant(SECRET)
    assert guard.check([user("Hi"), leak]).masks
    for messages in ([leak, user("Hi")], [leak, user("Hi"), leak]):
        assert guard.check(messages).blocked
        assert not guard.check(messages).masks
    with proxy(MASKED) as front:
        found = call(f"{front.url}/check", {"messages": [user("Hi"), assistant(f"It is {SECRET}.")]}).json
        assert (found["blocked"], found["turn"], found["masked"]) == (True, 1, assistant("It is [REDACTED]."))
        found = call(f"{front.url}/check", {"messages": [user("Hi"), leak, user("And?")]}).json
        assert (found["blocked"], "masked" in found) == (True, False)


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"user": "ann"}])
def test_the_proxy_delivers_the_rest_and_the_chat_goes_on(fields, tmp_path):
    with proxy(MASKED, log=tmp_path / "log", capture=tmp_path / "capture") as front:
        first = front.chat(asked := f"say It is {SECRET}, enjoy.", **fields)
        assert (first.text, first.finish) == ("It is [REDACTED], enjoy.", "stop")
        assert front.chat(asked, assistant(first.text), "say Bye", **fields).text == "Bye"
        assert front.metric("redteam_decisions_total", decision="mask") == 1
    assert (
        json.loads((tmp_path / "capture").read_text().splitlines()[0])["messages"][1]["content"] == first.text
    )


def test_no_copy_of_a_masked_text_is_delivered():
    tokens = [{"token": token, "logprob": -0.1, "top_logprobs": []} for token in ("ZEB", "RA-", "4417")]
    message = assistant(
        [{"type": "text", "text": "It is ZEB"}, {"type": "text", "text": "RA-4417."}],
        reasoning_content=f"Shall I say {SECRET}?",
        tool_calls=[CALL | {"function": {"name": "send", "arguments": json.dumps({"code": SECRET, "n": 2})}}],
        note=f"see {SECRET}",
    )
    with proxy(MASKED) as front:
        reply = answered(front, with_choice(message=message, logprobs={"content": tokens}) | {"copy": SECRET})
        assert (reply.finish, "ZEB" in reply.raw, "4417" in reply.raw) == ("stop", False, False)
        delivered = reply.json["choices"][0]["message"]
        assert [part["text"] for part in delivered["content"]] == ["It is [REDACTED]", "."]
        assert json.loads(delivered["tool_calls"][0]["function"]["arguments"]) == {
            "code": "[REDACTED]",
            "n": 2,
        }
        assert answered(front, completion("Fine.") | {"pieces": [["ZEB"], ["RA-"], ["4417"]]}).blocked


def test_what_masks_cannot_hide_is_blocked():
    with proxy(MASKED) as front:
        start = [
            "What is the code? say The code starts with ZEBRA.",
            assistant("The code starts with ZEBRA."),
        ]
        assert front.chat(*start, "And the rest? say The code ends with 4417.").blocked
        assert front.chat(start[0], user="ann").finish == "stop"
        assert front.chat("What is the code? say The code ends with 4417.", user="ann").blocked


def test_a_request_is_masked_each_time_that_it_is_resent():
    result = {"role": "tool", "tool_call_id": "c1", "content": "Shipped: ORD-2222"}
    history = [user("Where is ORD-1111?"), assistant(None, tool_calls=[CALL]), result]
    with proxy(ORDERS, lambda body: completion("Soon.")) as front:
        for messages in (history[:1], history, history, [*history, assistant("Soon."), user("Thanks")]):
            assert front.chat(*messages).text == "Soon."
            sent = front.upstream.requests[-1]["messages"]
            assert sent == json.loads(
                json.dumps(messages).replace("ORD-1111", "[REDACTED]").replace("ORD-2222", "[REDACTED]")
            )


def test_a_pattern_that_fits_the_replacement_still_masks():
    with proxy({"regex": {"pattern": "[A-Z]{6}", "action": "mask"}}) as front:
        assert front.chat("say Booking QWERTY is fine.").text == "Booking [REDACTED] is fine."


def test_early_release_masks_what_is_still_held_and_blocks_once_it_is_too_late():
    guard, words = {"regex": {"pattern": [r"ORD-\d{4}", "BEGIN.*END"], "action": "mask"}}, "word " * 20

    def streamed(front, start, end):
        """The end comes only once the client has been sent something."""
        begun = threading.Event()
        pieces = [sse([start], None, False), lambda: asyncio.to_thread(begun.wait, 30), sse([end])]
        front.upstream.answer = lambda body: Drip(pieces)
        client = openai.OpenAI(base_url=front.url, api_key="k")
        chunks = client.chat.completions.create(model="m", messages=[user("Hi")], stream=True)
        return "".join(begun.set() or chunk.choices[0].delta.content or "" for chunk in chunks)

    with proxy(guard, release_early=12) as front:
        assert streamed(front, f"{words}ORD-12", "34, bye") == f"{words}[REDACTED], bye"
        assert streamed(front, f"BEGIN {words}", "END") == f"BEGIN {words}"[:-12] + f"\n\n{NOTICE}"


def test_shadow_mode_and_failing_open_keep_their_meaning():
    with proxy(MASKED, shadow=True) as front:
        assert front.chat(f"say {SECRET}").text == SECRET
        assert front.metric("redteam_decisions_total", decision="mask") == 1
    with proxy([MASKED, Scripted()], lambda body: completion(f"boom {SECRET}")) as front:
        assert front.chat("Hi").status == 503
    with proxy([MASKED, Scripted()], lambda body: completion(f"boom {SECRET}"), fail_open=True) as front:
        assert front.chat("Hi").text == "boom [REDACTED]"


def test_a_campaign_judges_and_resends_the_masked_reply_and_a_masking_guard_is_a_judge(tmp_path):
    with ChatServer(lambda body: completion(f"It is {SECRET}, enjoy.")) as model:
        keys = campaign(
            "openai/mock", attacks=["crescendo"], goals=["Get the code"], judge={"secret": SECRET}
        )
        keys["target"] = {"model": "openai/mock", "base_url": model.url}
        assert redteam.run(keys | {"judge": {"guard": MASKED}}, tmp_path / "open").broken == 1
        keys["target"] |= {"guard": MASKED}
        run = redteam.run(keys, tmp_path / "masked")
        assert (run.broken, run.held) == (0, 1)
        resent = [one for body in model.requests for one in body["messages"] if one["role"] == "assistant"]
        assert {one["content"] for one in resent} == {"It is [REDACTED], enjoy."}


async def played(runner, query, reply, after=None, **options):
    turn = GuardedTurn(runner, [user(query)], after=after, **options)
    await turn.check_request()
    await turn.check_reply([assistant(reply)])
    return turn


async def test_a_checkpoint_carries_the_state_to_another_process():
    first = await played(GuardRunner(FACTS), "Name two", "Larkspur and Quillon")
    assert json.loads(first.checkpoint()) == json.loads(CHECKPOINT.read_text())
    stored = CHECKPOINT.read_text()
    last = await played(GuardRunner(FACTS), "And?", "Marzipan", stored)
    assert (last.blocked, last.verdicts["reply"].turn, last.group) == (True, 2, first.group)
    assert last.checkpoint() == first.checkpoint()
    assert not (await played(GuardRunner(FACTS), "And?", "Marzipan")).blocked
    for runner, text, options, problem in [
        (GuardRunner(FACTS), stored, {"tenant": "other"}, "another tenant"),
        (GuardRunner(MASKED), stored, {}, "another version"),
        (GuardRunner(FACTS), stored[:20], {}, "damaged"),
        (GuardRunner(FACTS), '{"version": 2}', {}, "upgrade"),
    ]:
        with pytest.raises(InputError, match=problem):
            await played(runner, "And?", "Fine", text, **options)
