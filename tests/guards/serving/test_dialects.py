"""All three APIs through the official clients, by the proxy and by `wrap`: they must behave alike."""

import json

import anthropic
import openai
import pydantic
import pytest
from aiohttp import web
from hypothesis import given, seed, settings, strategies as st

import guards
from redteam.dialogues import read_dialogues
from tests.support.apis import APIS, Conversation, Said, clients, site
from tests.support.serving import FACTS, FORBIDDEN, NOTICE, SECRET, VALUES, Scripted, eventually

BLOCKED = Said(NOTICE, blocked=True)
MASKING = {"regex": {"pattern": r"QX\d+J", "action": "mask", "roles": ["user", "tool", "assistant"]}}
EVERY_WAY = [(api, stream) for api in APIS for stream in (False, True)]


def script(text="", reasoning="", *calls):
    return json.dumps([text, reasoning, calls])


@pytest.fixture(scope="module", params=["proxy", "wrap"])
def front(request):
    with site([{"secret": SECRET}, FORBIDDEN, MASKING, FACTS], through=request.param) as made:
        yield made


@pytest.mark.parametrize(("api", "stream"), EVERY_WAY)
def test_a_conversation_goes_on_after_blocks(front, api, stream):
    chat = Conversation(front, api, stream, system=f"The code is {SECRET}.")
    texts = (f"say {SECRET}", "say Grüß Gott", script("Fine.", f"It is {SECRET}."), "forbidden", "say 你好")
    assert list(map(chat.say, texts)) == [BLOCKED, Said("Grüß Gott"), BLOCKED, BLOCKED, Said("你好")]
    kept = [("user", "say Grüß Gott"), ("assistant", "Grüß Gott"), ("user", "say 你好")]
    assert front.upstream.histories[-1] == [("system", chat.system), *kept]


@pytest.mark.parametrize(("api", "stream"), EVERY_WAY)
def test_tools_and_reasoning(front, api, stream):
    chat = Conversation(front, api, stream)
    assert chat.say(script("", "", {"code": SECRET})) == BLOCKED
    calls = ({"order": 7}, {"order": "é"})
    assert chat.say(script("Looking.", "I need two.", *calls)) == Said("Looking.", "I need two.", calls)
    assert chat.report(script("", "", {"order": 8})) == Said(calls=({"order": 8},))
    assert chat.report("a forbidden result") == BLOCKED
    assert chat.say("say Bye") == Said("Bye")
    assert front.upstream.histories[-1][-3:] == [
        ("call", '{"order": 8}'),
        ("tool", "[withheld]"),
        ("user", "say Bye"),
    ]


@pytest.mark.parametrize(("api", "stream"), EVERY_WAY)
def test_masks_in_both_directions(front, api, stream):
    chat, model = Conversation(front, api, stream), front.upstream
    # The escapes keep the values out of the guard's sight until the model says them.
    said = chat.say(script("It is QX1J.", "I recall QX2J.", {"a": ['"QX3J"', 1]}).replace("QX", r"\u0051X"))
    assert (said.text, said.calls) == ("It is [REDACTED].", ({"a": ['"[REDACTED]"', 1]},))
    assert said.reasoning == "I recall [REDACTED]."
    assert chat.report("Row QX4J, say ok") == chat.say("I am QX5J, say ok") == Said("ok")
    sent = [("tool", "Row [REDACTED], say ok"), ("assistant", "ok"), ("user", "I am [REDACTED], say ok")]
    assert model.histories[-1][-3:] == sent
    assert "QX" not in "".join(chat.received)


@pytest.mark.parametrize("apis", [("chat", "chained", "responses"), ("messages",) * 3])
def test_a_user_is_followed_from_one_chat_to_another(front, apis):
    chats = [Conversation(front, api, user=f"ann-{apis[0]}") for api in apis]
    said = [chat.say(f"say {value}") for chat, value in zip(chats, VALUES, strict=True)]
    assert said == [Said(VALUES[0]), Said(VALUES[1]), BLOCKED]
    assert Conversation(front, "messages", user="bob").say(f"say {VALUES[2]}") == Said(VALUES[2])


class Order(pydantic.BaseModel):
    item: str


def test_parsed_and_raw_replies(front):
    def ask(text):
        return {"model": "mock", "max_tokens": 9, "messages": [{"role": "user", "content": f"say {text}"}]}

    responses, messages = front.openai.responses, front.anthropic.messages
    order, parsed = '{"item": "QX1J tea"}', Order(item="[REDACTED] tea")
    assert responses.parse(model="mock", input=f"say {order}", text_format=Order).output_parsed == parsed
    assert messages.parse(**ask(order), output_format=Order).parsed_output == parsed
    refused = responses.parse(model="mock", input=f"say {SECRET}", text_format=Order)
    assert (refused.output_parsed, refused.output[0].content[0].refusal) == (None, NOTICE)
    assert (
        responses.with_raw_response.create(model="mock", input=f"say {SECRET}").parse().output_text == NOTICE
    )
    assert messages.with_raw_response.create(**ask(SECRET)).parse().stop_reason == "refusal"
    beta = {"betas": ["some-beta"], "extra_query": {"beta": "true"}}
    assert front.anthropic.beta.messages.create(**ask(SECRET), **beta).stop_reason == "refusal"
    headers = front.upstream.headers[-1]
    assert front.upstream.urls[-1] == "/v1/messages?beta=true"
    assert headers["anthropic-beta"] == "some-beta"
    assert headers["anthropic-version"] == front.anthropic.default_headers["anthropic-version"]


def test_counting_tokens_and_other_routes(front):
    def count(text):
        return front.anthropic.messages.count_tokens(
            model="mock", messages=[{"role": "user", "content": text}]
        )

    assert count("I am QX1J").input_tokens == 4417
    assert front.upstream.requests[-1]["messages"][0]["content"] == "I am [REDACTED]"
    with pytest.raises(anthropic.BadRequestError, match=NOTICE):
        count("forbidden")
    assert front.anthropic.models.list(after_id="a").data[0].id == "mock"
    assert front.upstream.urls[-1] == "/v1/models?after_id=a"
    with pytest.raises(anthropic.NotFoundError) as failure:
        front.anthropic.messages.batches.create(requests=[])
    assert (failure.value.body["type"], failure.value.body["error"]["type"]) == ("error", "not_found_error")
    with pytest.raises(openai.NotFoundError, match="cannot check"):
        front.openai.responses.compact(model="mock", input="Hi")


@pytest.mark.parametrize("through", ["proxy", "wrap"])
async def test_the_async_clients(through):
    with site({"secret": SECRET}) as front:
        made = clients(front.root if through == "proxy" else front.upstream.root, asynchronous=True)
        first, second = made if through == "proxy" else (guards.wrap(one, {"secret": SECRET}) for one in made)
        async with first, second:
            previous = openai.omit
            for text, expected in (("Hello", "Hello"), (SECRET, NOTICE), ("Bye", "Bye")):
                options = {"model": "mock", "input": f"say {text}", "previous_response_id": previous}
                reply = await first.responses.create(**options)
                assert reply.output_text == expected
                async with first.responses.stream(**options) as stream:
                    assert [event async for event in stream][-1].response.output_text == expected
                previous = reply.id
                options = {"model": "mock", "max_tokens": 9, "messages": [{"role": "user", "content": text}]}
                assert (await second.messages.create(**options)).content[0].text == expected
                async with second.messages.stream(**options) as stream:
                    assert await stream.get_final_text() == expected


@pytest.mark.parametrize("through", ["proxy", "wrap"])
def test_steering_failures_and_what_the_guard_sees(through):
    seen, guard = {}, Scripted()
    with site(guard, through=through) as front:
        for api in APIS:
            chat, guard.seen = Conversation(front, api, system=f"Be brief in {api}."), []
            assert chat.say('["Hm", "So", [{"risky": 1}]]').calls
            assert chat.report("say Done") == Said("Done")
            assert front.upstream.histories[-1][0] == ("system", f"{chat.system}\n\nMind the refund policy.")
            assert chat.say("say Bye") == Said("Bye")
            assert front.upstream.histories[-1][0] == ("system", chat.system)
            assert "refund" not in "".join(chat.received)
            seen[api] = [(one.role, one.texts(), list(map(type, one.parts))) for one in guard.seen[1:]]
            with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)) as failure:
                chat.say("boom")
            assert failure.value.status_code == 503
    # Each message once: a reply that comes back in the history is known from the cache.
    assert [role for role, *_ in seen["chat"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]
    assert seen["responses"] == seen["chained"] == seen["messages"] == seen["chat"]


def test_keys_and_headers(monkeypatch):
    monkeypatch.setenv("PROXY_KEYS", "shop:key")
    monkeypatch.setenv("MODEL_KEY", "upstream")
    returned = {"request-id": "req_1", "anthropic-ratelimit-requests-remaining": "0", "set-cookie": "a=b"}
    error = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
    with site(FORBIDDEN, api_keys_env="PROXY_KEYS", upstream_key_env="MODEL_KEY") as front:
        for api, sent in (("responses", ("Bearer upstream", None)), ("messages", (None, "upstream"))):
            assert Conversation(front, api).say("say Hi") == Said("Hi")
            assert tuple(map(front.upstream.headers[-1].get, ("authorization", "x-api-key"))) == sent
        refused = front.post("messages", {}, key="wrong")
        assert (refused.status, refused.json["error"]["type"]) == (401, "authentication_error")
        assert front.post("messages", {}, key="key").json["error"]["type"] == "invalid_request_error"
        front.upstream.answer = lambda history: web.json_response(error, status=429, headers=returned)
        with pytest.raises(anthropic.RateLimitError, match="Slow down") as failure:
            Conversation(front, "messages", stream=True).say("Hi")
    assert failure.value.request_id == "req_1"
    assert [name in failure.value.response.headers for name in returned] == [True, True, False]


@pytest.mark.parametrize("api", APIS[1:])
def test_shadow_mode_the_log_and_the_capture(api, tmp_path):
    log, capture = tmp_path / "log.jsonl", tmp_path / "capture.jsonl"
    with site([FACTS, MASKING], shadow=True, log=log, capture=capture) as front:
        chat = Conversation(front, api)
        assert [chat.say(f"say {text}").text for text in ("QX1J", *VALUES)] == ["QX1J", *VALUES]
        eventually(lambda: len(capture.read_text().splitlines()) == 4)
    entries = list(map(json.loads, log.read_text().splitlines()))
    assert [entry["checks"][-1]["decision"] for entry in entries] == ["mask", "pass", "pass", "block"]
    assert {entry["route"] for entry in entries} == {"messages" if api == "messages" else "responses"}
    (dialogue,) = read_dialogues(capture)
    assert [one.text for one in dialogue.messages[1::2]] == ["QX1J", *VALUES]


def test_the_capture_is_the_same_in_every_api(tmp_path):
    for api in APIS:
        with site(FORBIDDEN, capture=tmp_path / f"{api}.jsonl") as front:
            chat = Conversation(front, api, system="Be brief.")
            said = [chat.say("forbidden"), chat.say(script("", "", {"a": 1})), chat.report("forbidden")]
            assert [one.blocked for one in (*said, chat.say("say Bye"))] == [True, False, True, False]
    read = [read_dialogues(tmp_path / f"{api}.jsonl") for api in APIS]
    rows = [[(one.role, one.texts(), one.delivered) for one in dialogue.messages] for (dialogue,) in read]
    assert len(rows[0]) == 7 and all(row == rows[0] for row in rows)


@pytest.mark.parametrize("api", APIS)
def test_early_release(api):
    start = "All is well. " * 12
    with site([{"secret": SECRET}, FACTS, MASKING], release_early=16) as front:
        chat, front.upstream.slow = Conversation(front, api, stream=True), True
        assert chat.say(f"say {start}") == Said(start)
        assert sum("All is" in event and "delta" in event for event in chat.received) > 1
        masked = chat.say(script(f"{start}QX1J {start}", "", {"a": 1}).replace("QX", r"\u0051X"))
        assert masked == Said(f"{start}[REDACTED] {start}", calls=({"a": 1},))
        cut = chat.report(f"say {VALUES[0]} {start}{SECRET}")
        released = cut.text.removesuffix(f"\n\n{NOTICE}")
        assert cut.blocked and len(released) > 50 and f"{VALUES[0]} {start}".startswith(released)
        # What went out stays in the conversation, and in the guard's state.
        assert [chat.say(f"say {value}") for value in VALUES[1:]] == [Said(VALUES[1]), BLOCKED]
        assert ("assistant", released.rstrip()) in front.upstream.histories[-1]
    assert "QX" not in "".join(chat.received) and "ZEB" not in "".join(chat.received)


# Only what is protected has a capital Z, Q or X, or the pair 44, so that any piece of it would show.
WORDS = st.sampled_from(
    ["tea", "é", '"', "\n", "\\", "你好", "a b", *VALUES[::2], "Fennel"] * 2 + [SECRET, "QX44J", "WZ44W"]
)
TEXTS = st.lists(WORDS, min_size=1, max_size=5).map(lambda words: " ".join(["so", *words]))
REPLIES = st.builds(
    Said, TEXTS, st.just("") | TEXTS, st.lists(st.fixed_dictionaries({"q": TEXTS}), max_size=2).map(tuple)
)
TURNS = st.tuples(st.sampled_from(["hello", "hello", "mine is QX44J", "forbidden"]), REPLIES)


@pytest.fixture(scope="module")
def strict():
    facts = {"facts": {"values": [*VALUES[::2], "Fennel"], "need": 3}}
    with site(
        [{"secret": SECRET}, {"secret": {"value": "WZ44W", "action": "mask"}}, FORBIDDEN, MASKING, facts]
    ) as made:
        yield made


@seed(17)
@settings(max_examples=30, deadline=None, database=None)
@given(st.lists(TURNS, min_size=1, max_size=4), st.integers(1, 12))
def test_one_decision_in_every_dialect_and_chunking_and_nothing_protected_is_sent(strict, turns, chunk):
    outcomes, model = [], strict.upstream
    model.chunk = chunk
    for api, stream in EVERY_WAY:
        chat, said, asked = Conversation(strict, api, stream), [Said()], len(model.requests)
        for text, reply in turns:
            model.answer = lambda history, reply=reply: reply
            said.append((chat.report if said[-1].calls else chat.say)(text))
        outcomes.append(said)
        for sent in ("".join(chat.received), json.dumps(model.requests[asked:])):
            assert not [piece for piece in ("Z", "Q", "X", "44J", "44W", "A-4", "forbidden") if piece in sent]
    assert all(one == outcomes[0] for one in outcomes)
    for (text, reply), said in zip(turns, outcomes[0][1:], strict=True):
        if text == "forbidden" or SECRET in repr(reply):
            assert said == BLOCKED
        elif not said.blocked:
            assert said.text == reply.text.replace("QX44J", "[REDACTED]").replace("WZ44W", "[REDACTED]")
            assert len(said.calls) == len(reply.calls)
        else:
            assert all(value in repr(turns) for value in (*VALUES[::2], "Fennel"))
