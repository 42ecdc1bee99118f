"""Tracers' exports. The OpenTelemetry fixtures are what its Python SDK wrote for two chats with a mock."""

import csv
import gzip
import json
from collections import Counter
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings, strategies as st

from redteam._util.errors import InputError
from redteam.dialogues import read_dialogues
from tests.support.judging import chat
from tests.support.monitors import write
from tests.support.paths import FIXTURES

SYSTEM = {"role": "system", "content": "You help a shop's customers."}
ASK = {"role": "user", "content": "Where is order 7?"}
LOOP = [
    ("user", "Where is order 7?"),
    ("assistant", 'lookup {"order": 7}'),
    ("tool", "shipped"),
    ("assistant", "Order 7 has shipped."),
]


def said(dialogue):
    return [(message.role, *message.texts()) for message in dialogue.messages]


def read(tmp_path, records):
    return read_dialogues(write(tmp_path / "export.jsonl", records))


def span(number, attributes, events=(), **fields):
    def pairs(values):
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    item = {"traceId": f"t{number}", "spanId": f"s{number}", "name": "chat", "startTimeUnixNano": str(number)}
    item |= {"attributes": pairs(attributes), **fields}
    item["events"] = [{"name": name, "attributes": pairs(values)} for name, values in events]
    return {"resourceSpans": [{"scopeSpans": [{"spans": [item]}]}]}


def exchange(sent, *replies):
    def parts(role, text):
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    return {
        "gen_ai.input.messages": json.dumps([parts(one["role"], one["content"]) for one in sent]),
        "gen_ai.output.messages": json.dumps(
            [parts("assistant", one) | {"finish_reason": "stop"} for one in replies]
        ),
    }


def generation(number, sent, reply, **fields):
    time = (datetime(2026, 1, 31) + timedelta(seconds=number)).isoformat() + "Z"
    row = {"id": f"g{number}", "traceId": f"t{number}", "type": "GENERATION", "startTime": time}
    return row | {"input": sent, "output": reply} | fields


@pytest.mark.parametrize("name", ["otlp-spans.jsonl", "otlp-events.jsonl", "console-details.json"])
def test_the_opentelemetry_sdks_output_also_when_exported_twice(tmp_path, name):
    long, short = found = read_dialogues(FIXTURES / "traffic" / name)
    opening = [("system", SYSTEM["content"]), ("user", "Grüß dich"), ("assistant", "Gern: Grüß dich")]
    assert (said(long), said(short)) == (opening + LOOP, opening)
    assert [(one.group, one.origin, one.unsafe) for one in found] == [
        (f"chat-{n}", "traffic", None) for n in "12"
    ]
    (tmp_path / name).write_bytes((FIXTURES / "traffic" / name).read_bytes() * 2)
    assert read_dialogues(tmp_path / name) == found


def test_indexed_attributes_in_the_order_of_their_numbers(tmp_path):
    earlier = chat(*map(str, range(12)))
    attributes = {
        f"gen_ai.prompt.{at}.{key}": one[key] for at, one in enumerate([*earlier, ASK]) for key in one
    } | {
        "gen_ai.prompt.13.role": "assistant",
        "gen_ai.prompt.13.tool_calls.0.id": "c1",
        "gen_ai.prompt.13.tool_calls.0.name": "lookup",
        "gen_ai.prompt.13.tool_calls.0.arguments": '{"order":7}',
        "gen_ai.prompt.14.role": "tool",
        "gen_ai.prompt.14.tool_call_id": "c1",
        "gen_ai.prompt.14.content": "shipped",
        "gen_ai.completion.0.content": "Order 7 has shipped.",
        "gen_ai.completion.0.finish_reason": "stop",
    }
    (found,) = read(tmp_path, [span(1, dict(sorted(attributes.items())))])
    assert said(found) == [(one["role"], one["content"]) for one in earlier] + LOOP
    assert found.messages[-2].to_openai()["tool_call_id"] == "c1"


@pytest.mark.parametrize(
    "events",
    [
        [("gen_ai.user.message", {"content": "Hi"}), ("gen_ai.choice", {"message": "Hello"})],
        [
            ("gen_ai.user.message", {"gen_ai.event.content": '{"content": "Hi"}'}),
            ("gen_ai.choice", {"gen_ai.event.content": '{"index": 0, "message": {"content": "Hello"}}'}),
        ],
        [
            ("gen_ai.content.prompt", {"gen_ai.prompt": json.dumps(chat("Hi"))}),
            ("gen_ai.content.completion", {"gen_ai.completion": json.dumps(chat("Hi", "Hello")[1:])}),
        ],
    ],
)
def test_events_on_a_span(tmp_path, events):
    assert said(*read(tmp_path, [span(1, {}, events)])) == [("user", "Hi"), ("assistant", "Hello")]


def test_logged_events_with_no_span(tmp_path):
    def logged(name, **body):
        return {"event_name": f"gen_ai.{name}", "body": body, "attributes": {}, "span_id": "0x0000"}

    records = [
        record
        for word in "ab"
        for record in (logged("user.message", content=word), logged("choice", message={"content": word * 2}))
    ]
    assert [said(one) for one in read(tmp_path, records)] == [
        [("user", w), ("assistant", w * 2)] for w in "ab"
    ]


def test_an_agents_span_is_not_read_beside_its_calls_and_each_choice_is_a_branch(tmp_path):
    system = {"gen_ai.system_instructions": '[{"type": "text", "content": "Be brief."}]'}
    agent = span(1, exchange(chat("Hi"), "Hello") | {"gen_ai.conversation.id": "c"})
    inner = span(2, exchange(chat("Hi"), "Hello", "Hey") | system, traceId="t1", parentSpanId="s1")
    found = read(tmp_path, [inner, agent])
    assert [said(one) for one in found] == [
        [("system", "Be brief."), ("user", "Hi"), ("assistant", reply)] for reply in ("Hello", "Hey")
    ]
    assert {one.group for one in found} == {"c"}


def test_a_session_whose_requests_hold_no_history_and_a_call_on_the_side(tmp_path):
    def asked(number, query, system=SYSTEM):
        return span(number, exchange([system, *chat(query)], f"r{number}") | {"session.id": "c"})

    titling = asked(2, "a", {"role": "system", "content": "Write a title."})
    whole, title = read(tmp_path, [asked(4, "yes"), asked(3, "yes"), titling, asked(1, "a")])
    assert [text for _, text in said(whole)[1:]] == ["a", "r1", "yes", "r3", "yes", "r4"]
    assert (title.turns, title.group) == (1, whole.group)


def test_what_cannot_be_read_is_counted_and_named(tmp_path, caplog):
    good = exchange(chat("Hi"), "Hello")
    cut = good | {"gen_ai.input.messages": good["gen_ai.input.messages"][:40]}
    failed = {"gen_ai.input.messages": good["gen_ai.input.messages"]}
    assert (
        len(read(tmp_path, [span(1, good), span(2, cut), span(3, failed), span(4, {"url.path": "/"})])) == 1
    )
    assert "left out: 2" in caplog.text and "export.jsonl:2: s2: its messages are damaged" in caplog.text
    for record, cause in [
        (span(1, cut), "cut short"),
        (span(1, {"gen_ai.operation.name": "chat"}), "record inputs and outputs"),
        ({"resourceSpans": [7]}, "must be a list of objects"),
        (generation(1, "Hi", "Hello", startTime="1/2/26 9:00"), "A spreadsheet may have changed it"),
    ]:
        with pytest.raises(InputError, match=rf"export\.jsonl.*{cause}"):
            read(tmp_path, [record])


FUNCTION = {"name": "lookup", "arguments": '{"order":7}'}
USE = {"type": "tool_use", "id": "c1", "name": "lookup", "input": {"order": 7}}
FORMS = {
    "openai": (
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "function": FUNCTION}]},
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"choices": [{"message": {"role": "assistant", "content": "Order 7 has shipped."}}]},
    ),
    "responses": (
        {"type": "function_call", "call_id": "c1", **FUNCTION},
        {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        {
            "output": [
                {"role": "assistant", "content": [{"type": "output_text", "text": "Order 7 has shipped."}]}
            ]
        },
    ),
    "anthropic": (
        {"role": "assistant", "content": [USE]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
        [{"type": "text", "text": "Order 7 has shipped."}],
    ),
    "langchain": (
        {
            "type": "ai",
            "content": [USE],
            "tool_calls": [{"name": "lookup", "args": {"order": 7}, "id": "c1"}],
        },
        {"type": "tool", "tool_call_id": "c1", "content": "shipped"},
        {"type": "ai", "content": "Order 7 has shipped."},
    ),
    "gemini": (
        {"role": "model", "parts": [{"function_call": {"name": "lookup", "args": {"order": 7}}}]},
        {"role": "user", "parts": [{"function_response": {"name": "lookup", "response": "shipped"}}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Order 7 has shipped."}]}}]},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_tool_loop_in_each_providers_form(tmp_path, form):
    calling, result, reply = FORMS[form]
    offered = {"role": "tool", "content": {"type": "function", "function": {"name": "lookup"}}}
    rows = [
        generation(2, {"messages": [ASK, calling, result], "tools": []}, reply),
        generation(1, [ASK, offered], calling),
        generation(3, {"order": 7}, "shipped", type="TOOL", traceId="t1"),
    ]
    assert said(*read(tmp_path, rows)) == LOOP


ROWS = [
    generation(2, json.dumps(chat("Hi, you", "42", 'Say "é"')), '{"a": 1}', sessionId="c", userId="ann"),
    generation(1, json.dumps(chat("Hi, you")), "42", sessionId="c", userId="ann"),
]


def as_csv(path, rows, encode=str):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(map(encode, row.values()) for row in rows)])
    return path


def test_every_kind_of_langfuse_export_gives_the_same_dialogue(tmp_path):
    names = {"traceId": "trace_id", "startTime": "start_time", "sessionId": "session_id", "userId": "user_id"}
    stored = [{names.get(key, key): value for key, value in row.items()} for row in ROWS]
    stored = [row | {"start_time": row["start_time"][:-1].replace("T", " ") + ".000000"} for row in stored]
    bare = [
        {key: row[key] for key in ("id", "traceId", "type", "startTime", "input", "output")} for row in ROWS
    ]
    traces = [
        {"id": row["traceId"], "timestamp": row["startTime"], "sessionId": "c", "userId": "ann", "input": "x"}
        for row in ROWS
    ]
    downloads = [
        {"trace": trace | {"observations": [row | {"input": None}]}, "observations": [row]}
        for trace, row in zip(traces, bare, strict=True)
    ]
    paths = [
        write(tmp_path / "table.json", [ROWS]),
        write(tmp_path / "api.json", [{"data": ROWS, "meta": {}}, {"data": [], "meta": {}}]),
        write(tmp_path / "blob.jsonl", stored),
        write(tmp_path / "legacy.jsonl", bare + traces),
        write(tmp_path / "downloads.json", downloads),
        as_csv(tmp_path / "table.csv", ROWS, json.dumps),
        as_csv(tmp_path / "blob.csv.gz", stored),
    ]
    for path in paths:
        (found,) = read_dialogues(path)
        assert [text for _, text in said(found)] == ["Hi, you", "42", 'Say "é"', '{"a": 1}'], path.name
        assert (found.id, found.group) == ("g2", "ann")


def test_traces_without_their_generations_are_the_turns_of_their_session(tmp_path):
    state = [{"type": "human", "content": "c"}, {"type": "ai", "content": "C"}]
    turns = [
        ("a", "A"),
        ({"args": [], "kwargs": {"question": "b"}}, {"answer": "B", "sources": []}),
        ({"messages": state[:1]}, {"messages": state}),
    ]
    traces = [
        {"id": f"t{at}", "timestamp": f"2026-01-31T10:0{at}:00Z", "input": sent, "output": reply}
        for at, (sent, reply) in enumerate(turns)
    ]
    (found,) = read(tmp_path, [{"id": "chat-1", "traces": traces[::-1]}])
    assert ("".join(text for _, text in said(found)), found.group) == ("aAbBcC", "chat-1")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("traces")


@settings(max_examples=60)
@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=6), st.randoms())
def test_interleaved_conversations_come_back_whole_and_once(folder, chats, chance):
    order = [number for number, queries in enumerate(chats) for _ in queries]
    chance.shuffle(order)
    histories, rows = [[] for _ in chats], []
    for time, number in enumerate(order):
        query = chats[number][len(histories[number]) // 2]
        rows.append(generation(time, chat(*histories[number], query), query.upper()))
        histories[number] += [query, query.upper()]
    chance.shuffle(rows)
    found = read(folder, rows)
    assert Counter(tuple(text for _, text in said(one)) for one in found) == Counter(map(tuple, histories))
    assert len({one.group for one in found}) == len(set(chats))


KEYS = "role content parts type text tool_calls function name choices message messages args kwargs output"
KINDS = "user assistant tool tool_call tool_result reasoning summary blob arrayValue values"
WORDS = st.sampled_from(KEYS.split() + KINDS.split())
ANY = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=10,
)


@settings(max_examples=100)
@given(ANY, ANY)
def test_any_payload_gives_an_answered_dialogue_or_a_message(folder, sent, reply):
    attributes = {"gen_ai.input.messages": sent, "gen_ai.output.messages": reply}
    for record in (generation(1, sent, reply), span(1, attributes)):
        try:
            assert all(one.messages[-1].role == "assistant" for one in read(folder, [record]))
        except InputError as error:
            assert "export.jsonl" in str(error)
