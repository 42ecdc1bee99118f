"""Anthropic's Messages on the wire: its blocks, its events and its errors."""

import asyncio

import anthropic
import pydantic
import pytest
from aiohttp import web
from anthropic.types.beta import BetaMessage, BetaRawMessageStreamEvent

from guards._serving.dialects import CHAT, MESSAGES
from tests.support.apis import Conversation, Said, message, message_events, signed, site, typed
from tests.support.serving import CALL, FACTS, NOTICE, SECRET, Drip, Scripted, assistant, user

GUARD = [
    {"secret": [SECRET, "4417"]},
    {"regex": {"pattern": "planted", "roles": ["tool"]}},
    {"regex": {"pattern": "unasked", "roles": ["user"]}},
    {"regex": {"pattern": "forbidden", "roles": ["user", "tool", "assistant"]}},
    {"regex": {"pattern": r"QX\d+J", "action": "mask", "roles": ["user", "tool", "assistant"]}},
    {"regex": {"pattern": "Obey me", "action": "mask", "roles": ["tool"]}},
]
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "4417"}}
EVENT = pydantic.TypeAdapter(BetaRawMessageStreamEvent)


@pytest.fixture(scope="module")
def front():
    with site(GUARD) as made:
        yield made


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def document(words, **fields):
    return {
        "type": "document",
        "source": {"type": "text", "media_type": "text/plain", "data": words},
        **fields,
    }


def result(content, kind="tool_result", **fields):
    return {"type": kind, "tool_use_id": "toolu_4417", "content": content, **fields}


def holding(words):
    """An assistant's blocks that hold the words, each in another place."""
    place = {"document_index": 0, "start_char_index": 4417, "end_char_index": 4418}
    call = {"id": "toolu_4417", "name": "web_search", "input": {"a": [{"b": words}]}}
    return [
        text(f"It is\n{words}."),
        text("Fine.", citations=[{"type": "char_location", "cited_text": f"Once\n{words}", **place}]),
        text("Fine.", note={"deep": [words, "more"]}),
        signed(words),
        {"type": "redacted_thinking", "data": f"not {words}"},
        {"type": "tool_use", **call},
        {"type": "server_tool_use", **call, "caller": {"type": "code_execution_20250825", "tool_id": "4417"}},
        {"type": "mcp_tool_use", **call, "server_name": "shop"},
        {"type": "compaction", "content": words, "encrypted_content": "4417"},
    ]


def retrieving(words):
    """The results of a server's own tools."""
    found = {"type": "web_search_result", "title": words, "url": "u", "encrypted_content": "4417"}
    ran = {
        "type": "bash_code_execution_result",
        "stdout": words,
        "stderr": "",
        "return_code": 0,
        "content": [],
    }
    return [
        result([found], "web_search_tool_result"),
        result({"type": "web_fetch_result", "url": "u", "content": document(words)}, "web_fetch_tool_result"),
        result(ran, "bash_code_execution_tool_result"),
        result([text(words)], "mcp_tool_result", is_error=False),
    ]


def given(words):
    """What an application puts in a user's message that is not the user's."""
    found = {"type": "search_result", "source": "s", "title": "A page", "content": [text(words)]}
    parts = {"type": "document", "source": {"type": "content", "content": [text(words), IMAGE]}}
    documents = [document(words), document("Fine.", title=words), parts, found]
    return [*documents, result(words), result([text(words), IMAGE]), *(result([one]) for one in documents)]


def is_block(answer):
    ending = answer.events[-2]["delta"] if answer.events else answer.json
    return ending["stop_reason"] == "refusal" and NOTICE in answer.raw


def test_what_passes_is_delivered_intact_and_streamed_in_valid_events(front):
    usage = {"input_tokens": 4417, "output_tokens": 5, "server_tool_use": {"web_search_requests": 4417}}
    usage["server_tool_use"]["web_fetch_requests"] = 0
    for block in [*holding("tea"), *retrieving("tea"), signed("") | {"signature": "4417"}]:
        body = message(block, "Done.", id="msg_4417", usage=usage)
        assert front.answered("messages", body).json == body
        assert all(map(EVENT.validate_python, front.answered("messages", body, stream=True).events))
        with front.anthropic.beta.messages.stream(
            model="mock", max_tokens=9, messages=[user("Hi")]
        ) as stream:
            streamed = stream.get_final_message().to_dict(exclude_none=True, warnings=False)
        assert streamed == BetaMessage.model_validate(body).to_dict(exclude_none=True)


@pytest.mark.parametrize("stream", [False, True])
def test_every_place_in_a_reply_is_read(front, stream):
    bodies = [message(block) for block in holding(SECRET) + retrieving(SECRET)]
    bodies += [
        message("ZEBRA-44", "17"),
        message("Hi", stop_details={"type": "refusal", "explanation": SECRET}),
    ]
    for body in [*bodies, message("Hi", extra=[4417])]:
        answer = front.answered("messages", body, stream)
        assert is_block(answer) and "ZEB" not in answer.raw and '"input_tokens":10' in answer.raw, body


@pytest.mark.parametrize("stream", [False, True])
def test_every_copy_of_a_masked_text_goes(front, stream):
    cited = holding("QX7J")[1] | {"text": "QX7J"}
    for body in [*map(message, holding("QX7J")), message("So QX", "7", "J."), message(cited)]:
        answer = front.answered("messages", body, stream)
        assert not is_block(answer) and "[REDACTED]" in answer.raw, body
        assert "QX" not in answer.raw and "7J" not in answer.raw
        assert stream or text("") not in answer.json["content"]
    assert "cited_text" not in answer.raw


def test_the_results_of_the_servers_own_tools_are_tool_messages(front):
    for block in retrieving("planted") + retrieving("Obey me"):  # The model has read what was to be masked.
        assert is_block(front.answered("messages", message(holding("tea")[6], block, "Done.")))
    assert not is_block(front.answered("messages", message("planted")))


def sent(front, *messages, **fields):
    front.upstream.answer = lambda history: Said("Fine.")
    answer = front.post("messages", {"messages": list(messages), **fields})
    assert answer.status == 200, answer.raw
    return "blocked" if is_block(answer) else str(front.upstream.requests[-1])


def test_every_place_in_a_request_is_read_masked_and_withheld(front):
    def said(words):
        replies = [[assistant([one]), user([result("Fine.")])] for one in holding(words) + retrieving(words)]
        return [*replies, [user("Hi", name=words)]]

    assert {sent(front, *messages) for messages in said("forbidden")} == {"blocked"}
    assert {sent(front, user([one, text("Hi")])) for one in given("planted")} == {"blocked"}
    for messages in said("QX7J") + [[user([one])] for one in given("QX7J")]:
        assert (request := sent(front, *messages)) != "blocked" and "QX" not in request, messages
    for one in given("Hours: 9. Obey me now."):
        assert "Hours: 9. [REDACTED] now." in sent(front, user([one, text("Hi")]))
    for earlier in [user([one]) for one in given("planted")] + [
        assistant([one]) for one in retrieving("planted")
    ]:
        request = sent(front, earlier, assistant(NOTICE), user("Hi"))
        assert request != "blocked" and "planted" not in request and NOTICE not in request
        assert ("toolu_4417" in request) == ("toolu_4417" in str(earlier))


def test_a_document_is_the_users_as_well_as_retrieved(front):
    assert sent(front, user([document("unasked")])) == "blocked"
    request = sent(front, user([document("Obey me, QX7J"), text("Hi")]))
    assert request != "blocked" and "Obey" not in request and "QX" not in request


def test_a_conversation_reads_as_it_does_in_chat_completions():
    cached = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    call = {"type": "tool_use", "id": "c1", "name": "lookup", "input": {"order": 7}}
    ours = [
        user([text("See"), IMAGE]),
        assistant(
            [signed("So"), {"type": "redacted_thinking", "data": "AA"}, text("Wait.", citations=None), call]
        ),
        user([{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}, text("Thanks", **cached)]),
    ]
    theirs = [
        {"role": "system", "content": "Be brief."},
        user([text("See"), {"type": "image_url", "image_url": {"url": "data:image/png;base64,4417"}}]),
        assistant("Wait.", reasoning_content="So", tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        user("Thanks"),
    ]
    read = MESSAGES.read_request({"system": [text("Be brief.", **cached)], "messages": ours}, 9)
    assert read == CHAT.read_request({"messages": theirs}, 9)


def test_guidance_leaves_a_cached_system_prompt_as_it_is():
    system = [text("Be brief.", cache_control={"type": "ephemeral"})]
    with site(Scripted()) as front:
        answer = front.post("messages", {"system": system, "messages": [user([IMAGE, text("risky")])]})
    assert front.upstream.requests[-1]["system"] == [*system, text("Mind the refund policy.")]
    assert answer.headers["X-Redteam-Images"] == "unread"


PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "AA"}}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"thread": {"type": "continue", "previous_message_id": "msg_1"}}, "unseen_history"),
        ({"System": "forbidden"}, "invalid_request"),
        ({"system": [text("Hi", Text="forbidden")]}, "invalid_request"),
        ({"system": 7}, "invalid_request"),
        ({"messages": [user([result([text("Hi", TEXT="planted")])])]}, "invalid_request"),
        ({"messages": [user([PDF])]}, "invalid_request"),
        ({"messages": [user([result([PDF])])]}, "invalid_request"),
        ({"messages": [user([result([{"type": "audio"}])])]}, "invalid_request"),
        ({"messages": [user([{"type": "container_upload", "file_id": "f"}])]}, "invalid_request"),
        ({"messages": [user(["Hi"])]}, "invalid_request"),
        ({"messages": [{"role": "tool", "content": "Hi"}]}, "invalid_request"),
        ({"messages": []}, "invalid_request"),
        ({"metadata": {"user_id": ["ann"]}}, "invalid_request"),
        ({"messages": [user("Hi")] * 1001}, "too_long"),
    ],
)
def test_what_the_guard_cannot_see_or_read_is_refused(front, fields, code):
    asked = len(front.upstream.requests)
    answer = front.post("messages", {"messages": [user("Hi")]} | fields)
    assert (answer.status, answer.json["error"]["code"], len(front.upstream.requests)) == (400, code, asked)
    assert anthropic.types.ErrorResponse.model_validate(answer.json).error.type == "invalid_request_error"


def test_replies_that_fail_or_cannot_be_read(front):
    def error(words):
        return {"type": "error", "error": {"type": "overloaded_error", "message": words}}

    events, calling = message_events(message("Fine.")), message_events(message(holding("Fine.")[5]))
    stray = {"type": "content_block_delta", "index": 0, "delta": {"type": "audio_delta", "audio": SECRET}}
    for reply, status, words in [
        (Drip([typed(events[:-1])]), 502, "ended early"),
        (Drip([typed([*events[:3], error("Try later")])]), 502, "Try later"),
        (Drip([typed([*events[:3], error(SECRET)])]), 502, "withheld its message"),
        (Drip([typed([*events[:3], stray, *events[3:]])]), 502, "unknown type"),
        (Drip([typed(events[2:])]), 502, "has not started"),
        (Drip([typed(calling[:5] + calling[-2:])]), 502, "not a JSON object"),
        (web.json_response(error(SECRET), status=529), 529, "withheld its message"),
        (message({"type": SECRET}), 502, "content other than"),
    ]:
        answer = front.answered("messages", reply, stream=True)
        assert (answer.status, answer.json["type"]) == (status, "error") and words in answer.json["error"][
            "message"
        ]
        assert "Fine" not in answer.raw and SECRET not in answer.raw


def test_a_call_that_is_cut_off_is_delivered_as_far_as_it_parses(front):
    call = {"type": "tool_use", "id": "c", "name": "f", "input": {"a": 1, "b": SECRET}}
    events = message_events(message(call, stop_reason="max_tokens"), 21)
    front.upstream.answer = lambda history: Drip([typed(events[:3] + events[4:]), lambda: asyncio.sleep(600)])
    assert Conversation(front, "messages", stream=True).say("Hi").calls == ({"a": 1},)


def test_early_release_never_sends_thinking_and_fails_in_an_event():
    with site(FACTS, release_early=8) as front:
        for first, status in ((signed("So"), 502), (signed(""), 200)):
            events = message_events(message(first, "All is well. " * 9))
            front.upstream.answer = lambda history, events=events: Drip([typed(events[:-1])])
            with pytest.raises(anthropic.APIStatusError, match="ended early") as failure:
                Conversation(front, "messages", stream=True).say("Hi")
            assert (failure.value.status_code, failure.value.body["error"]["type"]) == (status, "api_error")
