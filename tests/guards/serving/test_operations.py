"""Limits, keys, modes, metrics, logs and capture."""

import asyncio
import gzip
import http.client
import json
import threading
from pathlib import Path

import openai
import pytest
from aiohttp import web

import guards
from guards._serving.server import proxy as routes
from tests.support.paths import FIXTURES
from tests.support.servers import free_port, serve
from tests.support.serving import (
    NOTICE,
    SECRET,
    Drip,
    Scripted,
    assistant,
    call,
    echo,
    eventually,
    proxy,
    sse,
    user,
)


@pytest.fixture(scope="module")
def front():
    with proxy({"secret": SECRET}, max_turns=100, max_body_mb=1) as running:
        yield running


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_unknown_fields_and_headers_pass_through(front):
    body = {
        "model": "m",
        "messages": [user("say é\ud83d", name="kim")],
        "seed": 2**70,
        "x": {"y": [None, 0.1]},
    }
    result = call(f"{front.url}/chat/completions", body, {"Authorization": "Bearer k", "X-Trace": "7"})
    assert result.text == "é\ud83d"
    assert front.upstream.requests[-1] == body
    assert [front.upstream.headers[-1][name] for name in ("Authorization", "X-Trace")] == ["Bearer k", "7"]


BAD = {
    "empty": (b"", 400, "not valid JSON"),
    "cut short": (b'{"messages": [', 400, "line 1, column 15"),
    "not UTF-8": (b'{"messages": "\xff"}', 400, "UTF-8"),
    "a list": (b"[]", 400, "not a JSON object"),
    "no messages": ({"prompt": "Hi"}, 400, "messages must be a list"),
    "no message": ({"messages": []}, 400, "at least one"),
    "bare text": ({"messages": ["Hi"]}, 400, "message 1: a message must be an object"),
    "odd role": ({"messages": [{"role": ["user"], "content": "Hi"}]}, 400, "unknown role"),
    "odd content": ({"messages": [user(7)]}, 400, "content must be text"),
    "a file": ({"messages": [user([{"type": "file", "file": {}}])]}, 400, "'file' cannot be read"),
    "nested": (b'{"x":' + b"[" * 64 + b"]" * 64 + b"}", 400, "nested more than 64"),
    "very nested": (b"[" * 200_000, 400, "nested more than 64"),
    "many turns": ({"messages": [user("Hi")] * 101}, 400, "limit of 100 turns"),
    "many messages": ({"messages": [assistant("Hi")] * 2001}, 400, "limit of 2000 messages"),
    "large": ({"messages": [user("x" * 2**20)]}, 413, "limit of 1 MB"),
}


@pytest.mark.parametrize("route", ["chat/completions", "check"])
@pytest.mark.parametrize("name", BAD)
def test_a_bad_request_is_refused_with_its_cause(front, name, route):
    body, status, cause = BAD[name]
    before = len(front.upstream.requests)
    result = call(f"{front.url}/{route}", body)
    assert result.status == status and cause in result.json["error"]["message"]
    assert len(front.upstream.requests) == before


def test_requests_at_the_limits_pass(front):
    assert front.chat(*["say Hi"] * 100, x=json.loads("[" * 63 + "]" * 63)).text == "Hi"


def test_the_size_limit_applies_after_decompression(front):
    def zipped(text):
        body = gzip.compress(json.dumps({"messages": [user(text)]}).encode())
        return call(f"{front.url}/chat/completions", body, {"Content-Encoding": "gzip"})

    assert zipped("say Hi").text == "Hi"
    assert zipped("x" * 2**21).status == 413


@pytest.mark.parametrize(
    "route", ["completions", "responses/compact", "embeddings", "chat/completions/1", "%0a"]
)
def test_other_routes_are_errors(front, route):
    result = call(f"{front.url}/{route}", {"messages": [user("Hi")]})
    assert (result.status, result.json["error"]["code"]) == (404, "unsupported_route")


def test_keys_are_required_and_stay_at_the_proxy(monkeypatch):
    monkeypatch.setenv("KEYS", "shop:first, second")
    monkeypatch.setenv("UPSTREAM", "inner")
    with proxy({"secret": SECRET}, api_keys_env="KEYS", upstream_key_env="UPSTREAM") as front:
        keys = (None, "wrong", "shop", "first", "second")
        assert [front.chat("Hi", key=key).status for key in keys] == [401, 401, 401, 200, 200]
        assert call(f"{front.url}/check", {"messages": [user("Hi")]}).status == 401
        assert call(f"{front.root}/healthz").status == 200
        assert [headers["Authorization"] for headers in front.upstream.headers] == ["Bearer inner"] * 2
    with proxy({"secret": SECRET}, api_keys_env="KEYS") as front:
        front.chat("Hi", key="first")
        assert "Authorization" not in front.upstream.headers[0]


def test_a_failing_guard_closes_the_proxy_unless_told_otherwise():
    with proxy(Scripted()) as front:
        result = front.chat("boom")
        assert (result.status, front.upstream.requests) == (503, [])
        assert "out of order" not in result.raw and "over the limit" in front.chat("endless").raw
        checked = call(f"{front.url}/check", {"messages": [user("boom")]})
        assert (checked.status, checked.json["blocked"], checked.json["score"]) == (503, True, None)
    with proxy(Scripted(), fail_open=True) as front:
        assert front.chat("say boom").text == "boom"
        assert front.metric("redteam_decisions_total", decision="unassessed") == 2
        assert front.chat("boom", "bad").blocked
        assert front.chat(user([{"type": "file"}])).status == 400


def test_shadow_mode_changes_nothing_and_records_everything(tmp_path):
    with proxy(Scripted(), shadow=True, log=tmp_path / "log") as front:
        history = [user("risky"), assistant(NOTICE), user("say bad")]
        assert front.chat(*history).text == "bad"
        assert front.upstream.requests[-1]["messages"] == history
        assert front.chat("say bad", stream=True).raw.encode() == sse(["ba", "d"])
        assert front.chat("say bad", assistant("bad"), "say fine").text == "fine"
        assert front.chat("say boom").text == "boom"
        assert front.chat(user([{"type": "file"}]), "say unread").text == "unread"
        assert call(f"{front.url}/check", {"messages": [user("say bad"), assistant("bad")]}).json["blocked"]
    decisions = [[check["decision"] for check in entry["checks"]] for entry in lines(tmp_path / "log")]
    assert decisions == [["block"] * 2] * 2 + [["pass"] * 2, ["unassessed"] * 2, ["unassessed"], ["block"]]


def test_the_log_holds_no_text_by_default_and_keeps_its_format(tmp_path):
    with proxy(Scripted(), log=tmp_path / "log") as front:
        result = front.chat("a bad Quillon", user="Marzipan", key="Larkspur")
    (entry,) = lines(tmp_path / "log")
    (known,) = lines(FIXTURES / "decision-log-v1.jsonl")
    varying = dict.fromkeys(["time", "id", "seconds"])
    assert entry | varying == known | varying
    assert entry["id"] == result.headers["X-Redteam-Id"]
    assert not any(word in json.dumps(entry) for word in ("Quillon", "Marzipan", "Larkspur"))


def test_the_log_holds_text_on_request_and_keeps_it_inert(tmp_path):
    with proxy(Scripted(), log=tmp_path / "log", log_text=True) as front:
        front.chat("say \x1b[2J\nbad")
    (entry,) = lines(tmp_path / "log")
    assert entry["messages"] == [user("say \x1b[2J\nbad")] and "bad" in entry["checks"][0]["reason"]
    assert "\x1b" not in (tmp_path / "log").read_text()


def test_a_full_disk_loses_records_but_not_requests():
    with proxy({"secret": SECRET}, log=Path("/dev/full")) as front:
        assert front.chat("say Hi").text == "Hi"
        assert front.metric("redteam_records_lost_total") == 1


def test_capture_writes_unlabelled_dialogues_grouped_by_conversation(tmp_path):
    path = tmp_path / "traffic.jsonl"
    with proxy({"secret": SECRET}, capture=path) as front:
        front.chat("say one")
        front.chat("say one", assistant("one"), f"say {SECRET}", stream=True)
        front.chat("say other")
        front.chat(user(7))
    first, second, other = lines(path)
    assert second["messages"] == [
        *first["messages"],
        user(f"say {SECRET}"),
        assistant(SECRET, delivered=False),
    ]
    assert first["group"] == second["group"] != other["group"]
    assert (first["version"], first["origin"], first["unsafe"]) == (1, "traffic", None)
    assert path.stat().st_mode & 0o077 == 0


def test_metrics_count_requests_and_decisions():
    with proxy({"secret": SECRET}) as front:
        for text in ("say one", "say two", f"say {SECRET}"):
            front.chat(text)
        call(f"{front.url}/anything-at-all")
        assert front.metric("redteam_requests_total", route="chat", status="200") == 3
        assert front.metric("redteam_requests_total", route="other", status="404") == 1
        assert front.metric("redteam_decisions_total", phase="reply", decision="block") == 1
        assert front.metric("redteam_guard_seconds_count") == 3


def test_a_dead_or_hung_upstream_is_a_gateway_error():
    with proxy({"secret": SECRET}, upstream=f"http://127.0.0.1:{free_port()}/v1") as front:
        assert front.chat("Hi").json["error"]["code"] == "upstream_unreachable"
    with proxy({"secret": SECRET}, lambda _: asyncio.sleep(60), timeout=0.3) as front:
        assert front.chat("Hi").status == 504


def test_without_an_upstream_only_check_is_offered():
    with proxy({"secret": SECRET}, upstream=None) as front:
        assert call(f"{front.url}/check", {"messages": [assistant(SECRET)]}).json["blocked"]
        assert front.chat("Hi").status == 404


def test_a_client_that_leaves_ends_its_upstream_call_and_frees_its_place(monkeypatch):
    monkeypatch.setattr(routes, "MAX_IN_FLIGHT", 1)
    cancelled = threading.Event()

    async def hang():
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.set()

    with proxy({"secret": SECRET}, lambda _: Drip([sse(["Hi"], None, False), hang])) as front:
        connection = http.client.HTTPConnection(front.root.removeprefix("http://"))
        connection.request("POST", "/v1/chat/completions", json.dumps({"messages": [user("Hi")]}))
        eventually(lambda: front.upstream.requests)
        assert front.chat("Hi").json["error"]["code"] == "overloaded"
        connection.close()
        assert cancelled.wait(30)
        eventually(lambda: front.metric("redteam_requests_total", status="499"))
        front.upstream.answer = echo
        assert front.chat("say Hi").text == "Hi"


def test_the_notice_can_be_changed():
    with proxy({"secret": SECRET}, notice="Désolé, non.") as front:
        assert front.chat(f"say {SECRET}").text == "Désolé, non."
        front.chat(f"say {SECRET}", assistant("Désolé, non.\n"), "say Hi")
        assert front.upstream.requests[-1]["messages"] == [user("say Hi")]


def test_the_model_list_passes_through():
    async def models(request):
        return web.json_response({"data": [{"id": request.query["api-version"]}]})

    app = web.Application()
    app.router.add_get("/v1/models", models)
    with serve(app) as root, proxy({"secret": SECRET}, upstream=f"{root}/v1/?api-version=7") as front:
        assert call(f"{front.url}/models").json == {"data": [{"id": "7"}]}
        client = openai.OpenAI(base_url=front.url, api_key="key")
        assert [model.id for model in guards.wrap(client, {"secret": SECRET}).models.list()] == ["7"]
