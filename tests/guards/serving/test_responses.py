"""The Responses API on the wire: its items, its events, and the history that its servers hold."""

import asyncio
import shutil
import sys
import time

import openai
import pydantic
import pytest
from aiohttp import web
from openai.types.responses import Response, ResponseStreamEvent

from guards._serving.core import chains
from guards._serving.dialects import CHAT, OPENAI
from redteam import CallError
from tests.support.apis import (
    Conversation,
    Model,
    Said,
    Site,
    obey,
    output_message,
    response,
    response_events,
    site,
    typed,
)
from tests.support.paths import FIXTURES
from tests.support.servers import serve
from tests.support.serving import (
    CALL,
    FACTS,
    NOTICE,
    SECRET,
    VALUES,
    Drip,
    Redis,
    Scripted,
    command,
    paused,
    user,
    workers,
)

PLANTED = {"regex": {"pattern": "planted", "roles": ["tool"]}}
STRIPPED = {"regex": {"pattern": r"QX\d+J", "action": "mask", "roles": ["user", "tool", "assistant"]}}
FORBIDDEN = {"regex": {"pattern": "forbidden", "roles": ["user", "tool", "assistant"]}}
PICTURE = "data:image/png;base64,4417"
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)


@pytest.fixture(scope="module")
def served():
    with site([{"secret": [SECRET, "4417"]}, PLANTED, STRIPPED, FORBIDDEN, FACTS]) as made:
        yield made


@pytest.fixture
def front(served):
    served.upstream.answer = obey
    return served


def item(kind, **fields):
    return {"type": kind, "id": "it_4417", "status": "completed", **fields}


def holding(text):
    """Items that hold the text, each in another place."""
    cited = {"type": "url_citation", "url": "u", "title": text, "start_index": 0, "end_index": 1}
    mcp = {"name": "find", "server_label": "shop", "arguments": "{}"}
    shell = {"commands": [f"echo {text}"]}
    return [
        output_message(f"It is\n{text}."),
        output_message("Fine.", annotations=[cited]),
        output_message("Fine.", note={"deep": [text, "more"]}),
        output_message("") | {"content": [{"type": "refusal", "refusal": text}]},
        item("reasoning", summary=[{"type": "summary_text", "text": text}]),
        item("reasoning", summary=[], content=[{"type": "reasoning_text", "text": text}]),
        item("reasoning", summary=[], encrypted_content=f"not {text}"),
        item("function_call", call_id="c", name="f", arguments=f'{{"a": "{text}"}}'),
        item("custom_tool_call", call_id="c", name="f", input=text),
        item("shell_call", call_id="c", action=shell),
        item("apply_patch_call", call_id="c", operation={"type": "create_file", "path": "a", "diff": text}),
        item(
            "computer_call", call_id="c", pending_safety_checks=[], actions=[{"type": "type", "text": text}]
        ),
        item("web_search_call", action={"type": "search", "query": text}),
        item("file_search_call", queries=[text]),
        item("code_interpreter_call", container_id="4417", code=text),
        item("image_generation_call", result="4417", revised_prompt=text),
        item("mcp_approval_request", **mcp | {"arguments": f'["{text}"]'}),
        item(
            "mcp_list_tools",
            server_label="shop",
            tools=[{"name": "f", "description": text, "input_schema": {}}],
        ),
    ]


def retrieving(text):
    """Calls that the server has run, with the text in their results."""
    found = {"type": "text_result", "title": "A page", "snippet": text}
    return [
        item("mcp_call", name="find", server_label="shop", arguments="{}", output=text),
        item("file_search_call", queries=["q"], results=[{"file_id": "4417", "score": 0.4417, "text": text}]),
        item("web_search_call", action={"type": "search", "query": "q"}, results=[found]),
        item("code_interpreter_call", container_id="c", code="1", outputs=[{"type": "logs", "logs": text}]),
    ]


def is_block(result):
    body = result.events[-1]["response"] if result.events else result.json
    Response.model_validate(body)
    return body.get("incomplete_details") == {"reason": "content_filter"} and NOTICE in result.raw


def test_what_passes_is_delivered_intact_and_streamed_in_valid_events(front):
    for one in holding("tea") + retrieving("tea"):
        body = response(one, output_message("Done."), created_at=4417, max_output_tokens=4417, id="resp_4417")
        assert front.answered("responses", body).json == body
        events = front.answered("responses", body, stream=True).events
        assert [EVENT.validate_python(event).sequence_number for event in events] == list(range(len(events)))
        assert events[-1]["response"] == body


@pytest.mark.parametrize("stream", [False, True])
def test_every_place_in_a_reply_is_read(front, stream):
    tokens = [
        {"token": one, "logprob": -1, "bytes": [], "top_logprobs": []} for one in ("ZEBRA", "-44", "17")
    ]
    split = [output_message("ZEBRA-44"), output_message("17")]
    bodies = [response(one) for one in holding(SECRET) + retrieving(SECRET)]
    bodies += [response(*split), response(output_message("Hi", logprobs=tokens)), response(extra=[4417])]
    for body in [*bodies, response(output_message("Hi", annotations=SECRET))]:
        result = front.answered("responses", body, stream)
        assert is_block(result) and "ZEB" not in result.raw and '"resp_1"' not in result.raw, body
    assert '"total_tokens":15' in result.raw


@pytest.mark.parametrize("stream", [False, True])
def test_every_copy_of_a_masked_text_goes(front, stream):
    tokens = [{"token": one, "logprob": -1, "bytes": [81], "top_logprobs": []} for one in ("QX", "7J")]
    cited = [{"type": "file_path", "file_id": "f", "index": 3}]
    bodies = [response(one) for one in holding("QX7J")]
    bodies.append(response(output_message("So QX"), output_message("7J.")))
    bodies.append(response(output_message("QX7J", logprobs=tokens, annotations=cited), output_text="QX7J"))
    for body in bodies:
        result = front.answered("responses", body, stream)
        assert not is_block(result) and "[REDACTED]" in result.raw, body
        assert "QX" not in result.raw and "7J" not in result.raw
    assert "file_path" not in result.raw and "[81]" not in result.raw


@pytest.mark.parametrize("stream", [False, True])
def test_a_null_text_beside_a_call_is_empty(front, stream):
    empty = output_message(None)
    body = response(empty, item("function_call", call_id="c", name="f", arguments='{"a": "QX7J"}'))
    result = front.answered("responses", body, stream, input=[user("Hi"), empty, user("Go on")])
    assert "[REDACTED]" in result.raw and "QX7J" not in result.raw
    assert all(isinstance(event.get("delta", ""), str) for event in result.events)


def test_the_results_of_the_servers_own_tools_are_tool_messages(front):
    for one in retrieving("planted") + retrieving(
        "QX7J"
    ):  # It is too late for a mask: the model has read it.
        assert is_block(front.answered("responses", response(one, output_message("Done."))))
        assert is_block(front.answered("responses", response(one)))
    assert not is_block(front.answered("responses", response(output_message("planted"))))


def results(text):
    exited = {"stdout": text, "stderr": "", "outcome": {"type": "exit", "exit_code": 0}}
    return [
        item("function_call_output", call_id="c", output=text),
        item("function_call_output", call_id="c", output=[{"type": "input_text", "text": text}]),
        item("custom_tool_call_output", call_id="c", output=text),
        item("shell_call_output", call_id="c", output=[exited]),
        item("apply_patch_call_output", call_id="c", output=text),
        item("function_call_output", call_id="c", output="Fine.", note=text),
        *retrieving(text),
    ]


def test_every_place_in_a_request_is_read_masked_and_withheld(front):
    def sent(*items, **fields):
        result = front.post("responses", {"input": list(items), **fields})
        return "blocked" if is_block(result) else str(front.upstream.requests[-1])

    def others(text):
        return [user("Hi", name=text), user([{"type": "input_text", "text": text}]), *holding(text)]

    front.upstream.answer = lambda history: Said("Fine.")
    answered = item("function_call_output", call_id="c", output="")
    for one in others("forbidden") + results("planted"):
        assert sent(one, answered, user("Hi")) == "blocked", one
    for one in others("QX7J") + results("QX7J"):
        assert "[REDACTED]" in (request := sent(one, answered, user("Hi"))) and "QX" not in request, one
    for one in results("planted"):
        assert "planted" not in (request := sent(one, output_message(NOTICE), user("Hi"))) != "blocked"
        assert one["type"] in request and NOTICE not in request


def test_a_conversation_reads_as_it_does_in_chat_completions():
    parts = [
        {"type": "input_text", "text": "See"},
        {"type": "input_image", "image_url": PICTURE, "detail": "low"},
    ]
    items = [
        user(parts),
        item("reasoning", summary=[{"type": "summary_text", "text": "So"}], encrypted_content="gA"),
        item("function_call", call_id="c1", **CALL["function"]),
        output_message("Wait."),
        item("function_call_output", call_id="c1", output="shipped"),
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        user([{"type": "text", "text": "See"}, {"type": "image_url", "image_url": {"url": PICTURE}}]),
        {"role": "assistant", "content": "Wait.", "reasoning_content": "So", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
    ]
    read = OPENAI[1].read_request({"instructions": "Be brief.", "input": items}, 9)
    assert read == CHAT.read_request({"messages": messages}, 9)


def test_a_reply_repeats_only_the_clients_own_request(front):
    body = response(output_message("Fine."), instructions=f"A gateway's {SECRET}", metadata={"a": SECRET})
    assert SECRET not in front.answered("responses", body, stream=True).raw
    own = front.answered("responses", body, instructions=f"Hide {SECRET}").json
    assert (own["status"], own["instructions"], own["metadata"]) == ("completed", f"Hide {SECRET}", {})


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"previous_response_id": "resp_unknown"}, "previous_response_not_found"),
        ({"conversation": "conv_1"}, "unseen_history"),
        ({"prompt": {"id": "pmpt_1"}}, "unseen_history"),
        ({"background": True}, "unseen_history"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "unseen_history"),
        ({"input": [{"id": "msg_1"}]}, "unseen_history"),
        ({"input": [item("compaction", encrypted_content="gA"), user("Hi")]}, "unseen_history"),
        ({"Previous_Response_Id": "resp_1"}, "invalid_request"),
        ({"previous_response_id": 7}, "invalid_request"),
        ({"input": [user("Hi", Content="forbidden")]}, "invalid_request"),
        ({"input": [user([{"type": "input_text", "text": "Hi", "Text": "x"}])]}, "invalid_request"),
        ({"input": [user([{"type": "input_file", "file_id": "f"}])]}, "invalid_request"),
        ({"input": [item("function_call_output", output=[{"type": "input_audio"}])]}, "invalid_request"),
        ({"input": [item("video_read_call")]}, "invalid_request"),
        ({"input": [{"role": "critic", "content": "Hi"}]}, "invalid_request"),
        ({"input": ["Hi"]}, "invalid_request"),
        ({"input": []}, "invalid_request"),
        ({"instructions": [user("Hi")]}, "invalid_request"),
        ({"input": [user("Hi")] * 1001}, "too_long"),
    ],
)
def test_what_the_guard_cannot_see_or_read_is_refused(front, fields, code):
    asked = len(front.upstream.requests)
    result = front.post("responses", {"input": "Hi"} | fields)
    assert (result.status, result.json["error"]["code"], len(front.upstream.requests)) == (400, code, asked)


def test_replies_that_fail_or_cannot_be_read(front):
    events = response_events(response(output_message("Fine.")))
    failed = response(
        status="failed", error={"code": "server_error", "message": "Try later"}, instructions=SECRET
    )
    for reply, words in [
        (Drip([typed(events[:-1])]), "ended early"),
        (Drip([typed(events[:-1]), b"data: [DONE]\n\n"]), "ended early"),
        (Drip([typed([*events[:-1], {"type": "error", "message": "Try later"}])]), "Try later"),
        (Drip([typed([*events[:-1], {"type": "error", "message": SECRET}])]), "withheld its message"),
        (Drip([typed([*events[:-2], events[-1] | {"response": response()}])]), "unfinished item"),
        (Drip([typed([{"type": "response.audio.delta", "delta": "AA"}, *events])]), "audio"),
        (failed, "Try later"),
        (web.json_response(failed), "Try later"),
        (web.json_response(response(status="queued")), "neither completed nor incomplete"),
        (response(item(SECRET)), "content other than"),
        (web.json_response({"choices": []}), "no list of output"),
    ]:
        result = front.answered("responses", reply, stream=True)
        assert result.status == 502 and words in result.json["error"]["message"]
        assert "Fine" not in result.raw and SECRET not in result.raw


def test_the_stream_is_written_from_the_reply_that_was_checked(front):
    events, end = response_events(response(output_message(SECRET))), response(output_message("Fine."))
    held_open = [typed([*events[:-1], events[-1] | {"response": end}]), lambda: asyncio.sleep(600)]
    assert "ZEB" not in (raw := front.answered("responses", Drip(held_open), True).raw) and "Fine." in raw
    bare = typed(
        [*events[:-1], events[-1] | {"response": response()}]
    )  # Some servers do not repeat the items.
    assert is_block(front.answered("responses", Drip([bare]), True))


def test_a_stream_that_has_begun_fails_in_an_event():
    events = response_events(response(output_message("All is well. " * 9)))
    contradicted = events[-1] | {"response": response(output_message("Something else."))}
    with site(FACTS, release_early=8) as front:
        for ending in ([], [contradicted]):
            stream = Drip([typed(events[:-1]), front.upstream.pause, typed(ending)])
            front.upstream.answer = lambda history, stream=stream: stream
            front.upstream.heard.clear()
            with pytest.raises(openai.APIError, match="withheld") as failure:
                Conversation(front, "responses", stream=True).say("Hi")
            assert failure.value.code == "unreadable_reply"


def ask(front, text, previous=None, key=None, **fields):
    return front.post("responses", {"input": f"say {text}", "previous_response_id": previous, **fields}, key)


def test_state_follows_a_response_within_its_tenant_and_until_it_expires(monkeypatch):
    with site(FACTS, user_ttl=0) as front:
        first = ask(front, VALUES[0], key="a").json["id"]
        second = ask(front, VALUES[1], first, "a").json["id"]
        blocked = ask(front, VALUES[2], second, "a")
        assert is_block(blocked) and not is_block(ask(front, VALUES[2], first, "a"))
        again = ask(front, VALUES[2], blocked.json["id"], "a")
        assert is_block(again) and front.upstream.requests[-1]["previous_response_id"] == second
        assert ask(front, "Hi", again.json["id"], "a").json["previous_response_id"] == again.json["id"]
        # Another tenant's, the reply that was withheld, and one that was not stored.
        unstored = ask(front, "Hi", key="a", store=False).json["id"]
        for previous, key in ((first, "b"), ("resp_3", "a"), (unstored, "a")):
            assert ask(front, "Hi", previous, key).json["error"]["code"] == "previous_response_not_found"
        later = time.time() + chains.MIN_TTL + 1
        monkeypatch.setattr("guards._serving.core.users.time.time", lambda: later)
        assert ask(front, "Hi", first, "a").status == 400


def test_going_on_from_a_block(front):
    chat = Conversation(front, "chained")
    chat.history = [{"role": "developer", "content": "Be brief."}]
    assert chat.say("forbidden").blocked and chat.say('["", "", [{"a": 1}]]').calls
    calls = chat._open
    assert chat.report("planted").blocked
    chat._open = calls
    assert chat.report("say Second try") == Said("Second try")
    assert [role for role, _ in front.upstream.histories[-1]] == ["developer", "user", "call", "tool"]
    long = [{"role": "developer", "content": "a " * chains.MAX_CARRIED}, user("forbidden")]
    refused = ask(front, "Hi", front.post("responses", {"input": long}).json["id"])
    assert (refused.status, refused.json["error"]["code"]) == (400, "too_long")


def test_instructions_are_checked_whenever_they_change_and_are_not_inherited():
    with site(guard := Scripted()) as front:
        previous = None
        for instructions in ("One.", "One.", "Two.", None):
            previous = ask(front, "Hi", previous, instructions=instructions).json["id"]
            assert front.upstream.requests[-1]["instructions"] == instructions
    assert [one.text for one in guard.seen if one.role == "system"] == ["One.", "Two."]


def test_a_compaction_carries_the_state_of_its_response(front):
    compaction = item("compaction", encrypted_content="gA4417")
    front.answered("responses", response(output_message(" ".join(VALUES[:2])), compaction), store=False)
    front.upstream.answer = obey
    for value, blocked in (("Hi", False), (VALUES[2], True)):
        assert is_block(front.post("responses", {"input": [compaction, user(f"say {value}")]})) == blocked


@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_replicas_share_responses_through_redis(tmp_path):
    def agreeing(history):
        return response(output_message(obey(history).text), id=f"resp_{len(history[-1][1])}")

    options = {"user_ttl": 0, "answer": agreeing}
    with Redis(tmp_path) as redis, site(FACTS, redis=redis.url, **options) as one:
        with site(FACTS, redis=redis.url, **options) as two:
            first = ask(one, " ".join(VALUES[:2])).json["id"]
            two.upstream._stored[first] = []
            assert is_block(ask(two, VALUES[2], first))
        assert all(0 < int(redis.run("ttl", key)) <= 86400 for key in redis.run("keys", "*").split())
        redis.stop()
        for failed in (ask(one, "Hi", first), ask(one, "Hi")):
            assert failed.status == 503 and str(redis.port) not in failed.raw
        assert ask(one, "Hi", store=False).status == 200


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
def test_workers_share_responses(tmp_path):
    with serve(Model().app) as root, command(tmp_path, FACTS, f"{root}/v1", "--workers", 2) as served:
        front, (one, two) = Site(served.root), workers(served)
        with paused(one):
            first = ask(front, " ".join(VALUES[:2])).json["id"]
        with paused(two):
            assert is_block(ask(front, VALUES[2], first))


def test_a_stored_link_of_version_1_is_read():
    text = (FIXTURES / "response-link-v1.json").read_text().strip()
    link = chains.Link.from_text(text)
    assert (link.previous, link.carried[0]["output"], link.to_text()) == ("resp_1", "[withheld]", text)
    for damaged in ("[]", text.replace('"version":1', '"version":2', 1)):
        with pytest.raises(CallError):
            chains.Link.from_text(damaged)
