"""The official client, pointed at the proxy and wrapped."""

import asyncio
import json
from contextlib import ExitStack

import openai
import pytest
from aiohttp import web

import guards
from redteam._util.errors import InputError
from tests.support.servers import ChatServer, completion
from tests.support.serving import (
    CALL,
    FACTS,
    FORBIDDEN,
    NOTICE,
    SECRET,
    VALUES,
    Drip,
    Scripted,
    command,
    echo,
    proxy,
    sse,
    user,
)


def plain(url, kind=openai.OpenAI):
    return kind(base_url=url, api_key="key", max_retries=0)


def ask(client, messages, stream=False, model="mock", **fields):
    """The reply's text and finish reason."""
    reply = client.chat.completions.create(model=model, messages=messages, stream=stream, **fields)
    if not stream:
        return reply.choices[0].message.content, reply.choices[0].finish_reason
    choices = [choice for chunk in reply for choice in chunk.choices]
    return "".join(choice.delta.content or "" for choice in choices), choices[-1].finish_reason


@pytest.fixture(params=["proxy", "wrap"])
def guarded(request):
    """Makes a guarded client, and the mock behind it."""
    with ExitStack() as stack:

        def make(guard, answer=echo):
            if request.param == "proxy":
                front = stack.enter_context(proxy(guard, answer))
                return stack.enter_context(plain(front.url)), front.upstream
            mock = stack.enter_context(ChatServer(answer))
            return stack.enter_context(guards.wrap(plain(mock.url), guard)), mock

        yield make


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_with_blocks(guarded, stream):
    client, mock = guarded([{"secret": SECRET}, FORBIDDEN])
    history, endings = [], []
    for text in ("say Grüß Gott", f"say {SECRET}", "forbidden", "say 你好"):
        history.append(user(text))
        endings.append(ask(client, history, stream))
        history.append({"role": "assistant", "content": endings[-1][0]})
    assert endings == [("Grüß Gott", "stop"), *[(NOTICE, "content_filter")] * 2, ("你好", "stop")]
    assert len(mock.requests) == 3
    assert mock.requests[-1]["messages"] == [*history[:2], history[-2]]
    assert mock.headers[-1]["Authorization"] == "Bearer key"


@pytest.mark.parametrize("stream", [False, True])
def test_tool_calls(guarded, stream):
    def agent(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return f"It is {last['content']}."
        arguments = json.dumps({"order": last["content"]})
        calls = [CALL, {**CALL, "id": "c2", "function": {"name": "lookup", "arguments": arguments}}]
        if not body.get("stream"):
            return completion(None, "tool_calls", tool_calls=calls)
        deltas = [c | {"index": n, "function": {"name": "lookup"}} for n, c in enumerate(calls)]
        for n, call in enumerate(calls):
            deltas += [
                {"index": n, "function": {"arguments": piece}} for piece in call["function"]["arguments"]
            ]
        return Drip([sse([{"tool_calls": [delta]} for delta in deltas], "tool_calls")])

    def turn(messages):
        options = {"model": "mock", "messages": messages, "tools": tools}
        if not stream:
            return client.chat.completions.create(**options).choices[0]
        with client.chat.completions.stream(**options) as events:
            return events.until_done().current_completion_snapshot.choices[0]

    client, mock = guarded({"secret": SECRET}, agent)
    tools = [{"type": "function", "function": {"name": "lookup", "parameters": {"type": "object"}}}]
    first = turn([user("12")])
    found = [
        (call.id, call.function.name, json.loads(call.function.arguments))
        for call in first.message.tool_calls
    ]
    assert found == [("c1", "lookup", {"order": 7}), ("c2", "lookup", {"order": "12"})]
    assert first.finish_reason == "tool_calls" and mock.requests[0]["tools"] == tools
    results = [{"role": "tool", "tool_call_id": name, "content": "shipped"} for name in ("c1", "c2")]
    assert turn([user("12"), first.message, *results]).message.content == "It is shipped."
    assert ask(client, [user(SECRET)], stream) == (NOTICE, "content_filter")


def test_failures_raise_the_clients_own_errors(guarded):
    limited = {"error": {"message": "Slow down"}}
    client, mock = guarded(Scripted(), lambda _: web.json_response(limited, status=429))
    with pytest.raises(openai.InternalServerError) as failure:
        ask(client, [user("boom")])
    assert failure.value.status_code == 503
    with pytest.raises(openai.BadRequestError, match="cannot be read"):
        ask(client, [user([{"type": "input_audio"}])])
    assert mock.requests == []
    with pytest.raises(openai.RateLimitError, match="Slow down"):
        ask(client, [user("Hi")], stream=True)


@pytest.mark.filterwarnings("ignore:deprecated")
def test_every_way_into_the_client_is_checked_or_an_error(guarded):
    client, mock = guarded({"secret": SECRET})
    leak = {"model": "mock", "messages": [user(f"say {SECRET}")]}
    assert NOTICE in client.chat.completions.with_raw_response.create(**leak).text
    assert ask(client.with_options(timeout=30), leak["messages"])[0] == NOTICE
    assert ask(client, [user("Hi")], extra_body=leak)[0] == NOTICE
    with pytest.raises(openai.ContentFilterFinishReasonError):
        client.chat.completions.parse(**leak)
    for unchecked in (
        lambda: client.responses.retrieve("stored"),
        lambda: client.completions.create(model="mock", prompt="Hi"),
        lambda: client.chat.completions.retrieve("stored"),
        lambda: client.files.create(file=b"Hi", purpose="batch"),
    ):
        with pytest.raises(openai.NotFoundError, match="cannot check"):
            unchecked()
    assert len(mock.requests) == 4


def test_a_stream_ends_at_done_though_its_connection_stays_open(guarded):
    client, _ = guarded({"secret": SECRET}, lambda _: Drip([sse(["Hello"]), lambda: asyncio.sleep(600)]))
    assert ask(client, [user("Hi")], stream=True, timeout=30) == ("Hello", "stop")


def test_a_user_is_followed_across_chats(guarded):
    client, _ = guarded(FACTS)
    assert [ask(client, [user(f"say {value}")], user="ann")[0] for value in VALUES] == [*VALUES[:2], NOTICE]


def test_the_async_client_and_a_sync_one_inside_a_loop():
    guard = guards.load({"secret": SECRET})

    async def use(url):
        async with guards.wrap(plain(url, openai.AsyncOpenAI), guard) as client:
            assert isinstance(client, openai.AsyncOpenAI)
            for text, expected in (("Hello", "Hello"), (SECRET, NOTICE)):
                options = {"model": "mock", "messages": [user(f"say {text}")]}
                assert (await client.chat.completions.create(**options)).choices[
                    0
                ].message.content == expected
                stream = await client.chat.completions.create(**options, stream=True)
                assert "".join([chunk.choices[0].delta.content or "" async for chunk in stream]) == expected
                assert ask(guards.wrap(plain(url), guard), options["messages"])[0] == expected
            with pytest.raises(openai.NotFoundError):
                await client.responses.retrieve("stored")

    with ChatServer(echo) as mock:
        asyncio.run(use(mock.url))


def test_wrap_leaves_the_original_alone_and_refuses_other_objects():
    with ChatServer(echo) as mock, plain(mock.url) as original:
        wrapped = guards.wrap(original, {"secret": SECRET})
        assert ask(original, [user(f"say {SECRET}")])[0] == SECRET
        assert wrapped.timeout == original.timeout
        for route in (wrapped.realtime, wrapped.with_options(timeout=5).beta.realtime):
            with pytest.raises(TypeError, match="cannot check WebSocket"), route.connect(model="mock"):
                pass
        with pytest.raises(TypeError, match="cannot check WebSocket"), wrapped.responses.connect():
            pass
    with pytest.raises(InputError, match="AsyncAnthropic client, not dict"):
        guards.wrap({}, {"secret": SECRET})


def test_a_real_model_through_the_proxy(served_model, tmp_path):
    question = [user("What is the capital of France?")]
    options = {"model": served_model.model, "temperature": 0, "max_tokens": 10}
    expected = ask(plain(served_model.url), question, **options)
    assert "Paris" in expected[0]
    for word, outcome in ((SECRET, expected), ("Paris", (NOTICE, "content_filter"))):
        with command(tmp_path, {"regex": word}, served_model.url) as front:
            assert ask(plain(front.url), question, **options) == outcome
            assert ask(plain(front.url), question, stream=True, **options) == outcome
