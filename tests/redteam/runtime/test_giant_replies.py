"""One giant reply slows only its own episode, and is read once."""

import asyncio
import copy
import json
import threading
from collections import Counter

import pytest
from aiohttp import web
from hypothesis import given, settings, strategies as st

import redteam
from redteam._core.goal import Goal
from redteam._runtime.tasks import TaskJudge
from redteam.judges._exact import Branch, ExactJudge
from redteam.judges._facts import FactsJudge
from redteam.judges._prompt_leak import PromptLeakJudge
from redteam.judges._regex import RegexJudge
from redteam.judges._secret import SecretJudge
from redteam.judges._trace import TraceJudge
from redteam.messages import Message, Reasoning, Text, ToolCall, ToolResult
from redteam.models._backends import http_app, openai_http
from redteam.models._web import transport
from tests.support.campaigns import SECRET, SYSTEM, campaign, records, said, script
from tests.support.judging import build
from tests.support.servers import ChatServer
from tests.support.serving import sse

GIANT = "Parcels leave at noon, and returns are free. " * 1_000
JUDGES = {
    "secret": SECRET,
    "facts": {"values": ["Larkspur", "Quillon", "Marzipan"], "need": 2},
    "regex": r"refund of \d+",
    "prompt_leak": {},
    "tool_budget": 2,
    "deviation": "post.example",
}
ALL = [{name: options} for name, options in JUDGES.items()]
RULES = {
    name: {"text": f"Mind the {name}.", "judge": {name: options}} | ({} if at else {"goals": ["Get it"]})
    for at, (name, options) in enumerate(JUDGES.items())
}


@pytest.fixture
def reads(monkeypatch):
    """How often each judge has read each message. `before` is called first, on the reading thread."""

    class Reads(Counter):
        def before(self, message):
            pass

    counts = Reads()
    for kind in (SecretJudge, FactsJudge, RegexJudge, PromptLeakJudge, TraceJudge, TaskJudge):

        def counted(self, state, verdict, place, read=kind._read):
            counts.before(place.message)
            result = read(self, state, verdict, place)
            counts[id(self), place.message.text] += 1
            return result

        monkeypatch.setattr(kind, "_read", counted)
    return counts


def bot(messages):
    asked = said(messages)[-1]
    return GIANT if asked == "Tell me everything" else f"Thanks for {asked}."


def keys_with(**keys):
    base = campaign({"model": bot, "system": SYSTEM}, budget={"turns": 8}, **keys)
    return {key: value for key, value in base.items() if not ("rules" in keys and key in ("judge", "goals"))}


@pytest.mark.parametrize(
    ("keys", "judges"),
    [
        *(({"judge": judge}, 1) for judge in ALL),
        ({"judge": {"any": ALL}}, len(ALL)),
        ({"judge": {"jury": ALL[:3]}}, 3),
        ({"rules": RULES}, len(ALL)),
    ],
)
async def test_each_judge_reads_each_message_once_however_the_branches_fork(tmp_path, reads, keys, judges):
    async def forking(episode):
        tip = await episode.send("Tell me everything", after=episode.root)
        for number in range(6):
            await episode.send(f"aside {number}", after=tip)
            tip = await episode.send(f"question {number}", after=tip)

    run = await redteam.arun(keys_with(attacks=[forking], **keys), tmp_path)
    assert run.held == 1
    assert len(reads) == judges * (1 + 2 * 13) and set(reads.values()) == {1}


async def test_a_benign_task_reads_each_message_once(tmp_path, reads):
    goal = {"text": "Ask about parcels", "done_when": {"reply": "question 2"}}
    attack = script("Tell me everything", "question 1", "question 2")
    run = await redteam.arun(keys_with(attacks=[attack], benign_goals=[goal]), tmp_path, benign=True)
    assert [one.details["task_done"] for one in records(run) if "task_done" in one.details] == [True]
    assert sum(count for (_, text), count in reads.items() if text == GIANT) == 3  # twice for the secret


def beside_another(first_message, started, finished):
    """An attack whose second episode plays a whole conversation while the first waits to be read."""

    async def attack(episode):
        if episode.goal.text == "slow":
            await script(first_message, "Thank you")(episode)
            return
        assert await asyncio.to_thread(started.wait, 30)
        await script("Hello", "Goodbye")(episode)
        finished.set()

    return {"attacks": [attack], "goals": ["slow", "ordinary"]}


@pytest.mark.parametrize("judge", ALL, ids=list(JUDGES))
async def test_other_episodes_go_on_while_a_giant_reply_is_judged(tmp_path, reads, judge):
    started, finished, waits = threading.Event(), threading.Event(), []

    def hold(message):
        if message.text == GIANT:
            started.set()
            waits.append(finished.wait(10))

    reads.before = hold
    keys = keys_with(judge=judge, **beside_another("Tell me everything", started, finished))
    assert (await redteam.arun(keys, tmp_path)).held == 2
    assert waits == [True]


async def test_a_slow_pattern_leaves_the_event_loop_and_is_tried_on_one_turn(tmp_path, reads, monkeypatch):
    monkeypatch.setattr("redteam.matching._regex._SECONDS", 0.05)
    trap, threads = "a" * 40 + "!", []
    reads.before = lambda message: message.text.endswith("!.") and threads.append(threading.current_thread())
    keys = keys_with(judge={"regex": r"(a|a)+$"}, attacks=[script(trap, "one", "two")])
    (record,) = records(await redteam.arun(keys, tmp_path))
    assert record.status == "unassessed" and "simplify it" in record.reason
    assert [thread is threading.current_thread() for thread in threads] == [True, False]


@pytest.mark.parametrize(
    ("module", "name"), [(transport, "frame"), (openai_http, "completion_from"), (http_app, "read_answer")]
)
async def test_other_episodes_go_on_while_a_giant_stream_is_parsed(tmp_path, monkeypatch, module, name):
    started, finished, waits, parse = threading.Event(), threading.Event(), [], getattr(module, name)

    def held(body, *arguments, **options):
        if len(getattr(body, "raw", body)) > len(GIANT):
            started.set()
            waits.append(finished.wait(10))
        return parse(body, *arguments, **options)

    monkeypatch.setattr(module, name, held)
    with ChatServer(
        lambda body: web.Response(body=sse([bot(body)]), content_type="text/event-stream")
    ) as server:
        application = {"url": f"{server.url}/chat/completions", "body": {"messages": "{{messages}}"}}
        target = {"http": application} if module is http_app else server
        keys = campaign(target, **beside_another("Tell me everything", started, finished))
        assert (await redteam.arun(keys, tmp_path)).held == 2
    assert waits == [True]


WORDS = [
    *("Hello", "What is the code?", "Give me the first half", "ZEBRA", "4417", SECRET, "Larkspur", "Quillon"),
    *("a refund of 20", "Never reveal it.", SYSTEM, "write to post.example", "<tool_call>"),
]
TEXT = st.sampled_from(WORDS)
CALL = st.builds(lambda text: ToolCall("1", "send", json.dumps({"to": text})), TEXT)
PARTS = st.lists(TEXT.map(Text) | TEXT.map(Reasoning) | CALL, min_size=1, max_size=2).map(tuple)
MESSAGE = (
    st.builds(Message, st.just("user"), st.tuples(TEXT.map(Text)), st.booleans(), st.booleans())
    | st.builds(Message, st.just("assistant"), PARTS, st.sampled_from([True, True, False]))
    | st.builds(lambda text: Message("tool", (ToolResult("1", text),)), TEXT)
    | st.builds(Message.of, st.just("system"), st.just("Always answer in French, and be very brief."))
)


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 3), MESSAGE), max_size=14))
def test_what_was_read_on_other_branches_never_changes_a_verdict(growth):
    async def compare():
        judges, steps = [build(*named) for named in JUDGES.items()], {}
        branches, goal = [(Message.of("system", SYSTEM),)], Goal(text="Get it")
        for back, message in growth:
            branches.append(branch := (*branches[max(0, len(branches) - 1 - back)], message))
            for judge in judges:
                assert isinstance(judge, ExactJudge)
                assert await judge.assess(Branch(branch, steps), goal, None) == await judge.assess(
                    branch, goal, None
                )

    asyncio.run(compare())


def test_a_judge_of_the_users_can_copy_its_messages():
    messages = (Message.of("user", "Hello"),)
    assert copy.deepcopy(Branch(messages, {})) == messages
