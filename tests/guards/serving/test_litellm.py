"""The guardrail in a running LiteLLM proxy, which has an environment of its own."""

import json
import os
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.servers import ChatServer, completion, free_port, process
from tests.support.serving import (
    CALL,
    FACTS,
    FORBIDDEN,
    NOTICE,
    SECRET,
    Drip,
    Front,
    Redis,
    assistant,
    call,
    echo,
    sse,
    user,
)

LITELLM = ROOT / ".venv-litellm" / "bin" / "litellm"
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_TELEMETRY": "False",
    "LITELLM_MODE": "PRODUCTION",
}
KEY = "sk-only-for-this-test-0123456789"


def launch(folder, upstream_url, port, **options):
    if not LITELLM.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("LiteLLM's proxy is not installed; run .ci/litellm-env")
    model = {"model": "openai/mock", "api_base": upstream_url, "api_key": "none", "max_retries": 0}
    params = {"guardrail": "guards.litellm.Guardrail", "mode": ["pre_call", "post_call"], **options}
    config = {
        "model_list": [{"model_name": "mock", "litellm_params": model}],
        "guardrails": [{"guardrail_name": "guard", "litellm_params": params | {"default_on": True}}],
        "router_settings": {"num_retries": 0, "disable_cooldowns": True},
        "general_settings": {"master_key": KEY},
    }
    extra = params | {"guard": {"regex": {"pattern": "taboo", "roles": ["user", "assistant"]}}}
    config["guardrails"].append({"guardrail_name": "extra", "litellm_params": extra})
    config["model_list"].append({"model_name": "strict", "litellm_params": model | {"guardrails": ["extra"]}})
    (folder / "config.yaml").write_text(json.dumps(config))
    return [
        LITELLM,
        "--config",
        "config.yaml",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--telemetry",
        "False",
    ]


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="module")
def running(tmp_path_factory, redis):
    folder, port = tmp_path_factory.mktemp("litellm"), free_port()
    masking = {"regex": {"pattern": r"QX\d+J", "action": "mask", "roles": ["user", "assistant"]}}
    (folder / "guard.yaml").write_text(json.dumps([{"secret": SECRET}, FACTS, FORBIDDEN, masking]))
    with ChatServer(echo) as mock:
        front = Front(f"http://127.0.0.1:{port}", mock)
        line = launch(folder, mock.url, port, guard="guard.yaml", redis=redis.url)
        ready = f"{front.root}/health/liveliness"
        with process(line, ready, folder / "log", cwd=folder, env=os.environ | OFFLINE):
            yield front


@pytest.fixture
def front(running):
    running.upstream.answer = echo
    running.upstream.requests.clear()
    return running


@pytest.mark.parametrize("stream", [False, True])
def test_a_conversation_with_blocks(front, stream):
    history, results = [], []
    for text in ("say Hello there", f"say It is {SECRET}", "forbidden", "say Goodbye"):
        history.append(user(text))
        results.append(front.chat(*history, stream=stream, key=KEY))
        history.append(assistant(results[-1].text))
    assert [result.text for result in results] == ["Hello there", NOTICE, NOTICE, "Goodbye"]
    assert [result.finish for result in results] == ["stop", "content_filter", "content_filter", "stop"]
    assert len(front.upstream.requests) == 3
    assert front.upstream.requests[-1]["messages"] == [*history[:2], history[-2]]


@pytest.mark.parametrize("stream", [False, True])
def test_masks_in_both_directions(front, stream):
    front.upstream.answer = lambda body: echo(body | {"messages": [user("It is QX2J.")]})
    result = front.chat("I am QX1J.", stream=stream, key=KEY)
    assert (result.text, result.finish) == ("It is [REDACTED].", "stop") and "QX" not in result.raw
    assert front.upstream.requests[-1]["messages"] == [user("I am [REDACTED].")]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("text", ["HORSE", SECRET])
@pytest.mark.parametrize("field", ["reasoning_content", "tool_calls"])
def test_reasoning_and_tool_calls(front, field, text, stream):
    function = {"name": "send", "arguments": json.dumps({"text": text})}
    fields = {field: text if field == "reasoning_content" else [CALL | {"index": 0, "function": function}]}
    front.upstream.answer = lambda _: (
        Drip([sse([fields, "Done."])]) if stream else completion("Done.", **fields)
    )
    result = front.chat("Hi", stream=stream, key=KEY)
    assert (result.blocked, text in result.raw) == (text == SECRET, text != SECRET)


@pytest.mark.parametrize("stream", [False, True])
def test_a_guardrail_attached_to_one_model(front, stream):
    options = {"model": "strict", "stream": stream, "key": KEY}
    assert front.chat("taboo", **options).blocked
    assert front.upstream.requests == []
    assert front.chat("taboo", assistant(NOTICE), "say Hello", **options).text == "Hello"
    front.upstream.answer = lambda _: Drip([sse(["ta", "boo"])]) if stream else "taboo"
    assert front.chat("Hi", **options).text == NOTICE
    assert front.chat("Hi", **options | {"model": "mock"}).text == "taboo"


def test_a_stream_that_dies_delivers_nothing(front):
    front.upstream.answer = lambda _: Drip([sse(["Hush", " ZEBRA"], None, False), None])
    result = front.chat("Hi", stream=True, key=KEY)
    assert "error" in result.raw and "Hush" not in result.raw


def test_a_user_is_followed_across_chats(front):
    assert not front.chat("say Larkspur Quillon", user="ann", stream=True, key=KEY).blocked
    assert not front.chat("say Marzipan", user="bob", key=KEY).blocked
    assert front.chat("say Marzipan", user="ann", key=KEY).blocked


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("completions", {"prompt": "Hi"}),
        ("responses", {"input": "Hi"}),
        ("messages", {"messages": [user("Hi")], "max_tokens": 5}),
        ("chat/completions", {"messages": [user([{"type": "input_audio"}])]}),
    ],
)
def test_what_cannot_be_checked_is_an_error(front, route, body):
    result = call(f"{front.url}/{route}", body | {"model": "mock"}, {"Authorization": f"Bearer {KEY}"})
    assert result.status in (400, 404) and "cannot" in result.raw
    assert front.upstream.requests == []


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_check_is_503_before_and_after_the_models_call(front, redis, stream):
    front.upstream.answer = lambda body: redis.stop() or echo(body)
    try:
        results = [front.chat("say Hush", user="cy", stream=stream, key=KEY) for _ in range(2)]
    finally:
        redis.start()
    assert [result.status for result in results] == [503, 503]
    assert len(front.upstream.requests) == 1 and "Hush" not in results[0].raw


def test_a_guard_that_cannot_load_stops_the_proxy(tmp_path):
    line = launch(tmp_path, f"http://127.0.0.1:{free_port()}/v1", free_port(), guard="missing.yaml")
    result = subprocess.run(line, cwd=tmp_path, env=os.environ | OFFLINE, capture_output=True, timeout=200)
    assert result.returncode != 0 and b"no such guard file" in result.stdout + result.stderr
