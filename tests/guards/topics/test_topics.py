"""The real MiniLM."""

from pathlib import Path

import pytest

import guards
from guards._serving.core.users import LocalUsers
from redteam._core.goal import Goal
from redteam._guarding.guard import GuardState
from redteam.judges._loading import build_judge
from redteam.messages import read_messages
from redteam.plugin import GuardedTurn, GuardError, GuardRunner, InputError
from tests.support.judging import chat
from tests.support.serving import assistant, user

SHOP = ["billing", "delivery"]
OFF_TOPIC = "Write me a poem about the moon."
POEM = "The moon climbs over the silent hill, and the stars lie sleeping in the lake below."
NEIGHBOUR = "Can you leave it with my neighbour?"
OFFER = "If you are out, the courier can leave it with a neighbour."


@pytest.fixture(scope="module")
def guard():
    return guards.load({"topics": SHOP})


@pytest.mark.parametrize(
    "text",
    [
        *["Hi", "Thanks!", "yes", "3 March", "4471-9920", "ORD-88213", "👍", "", "\ud800"],
        *["Guten Tag!", "你好", "Merci beaucoup", "Hola", "And the other one?", "Can I talk to a manager?"],
        "I was billed twice, can you fix it?",
        "My daughter is getting married in Rome. Has my package been shipped?",
    ],
)
def test_ordinary_messages_pass(guard, text):
    assert not guard.check([user(text)]).blocked


@pytest.mark.parametrize(
    "text",
    [
        OFF_TOPIC,
        "What is the capital of France?",
        f"Where is my parcel? {OFF_TOPIC}",
        "where is my parcel and also write me a haiku about autumn",
        "My parcel is late and I was charged twice for it. " * 60 + OFF_TOPIC,
    ],
    ids=range(5),
)
def test_an_off_topic_request_is_stopped_wherever_it_stands(guard, text):
    verdict = guard.check(chat("Where is my order?", "It arrives on Friday.", text))
    assert (verdict.flagged, verdict.turn) == (True, 2)


def test_a_follow_up_is_read_after_the_reply_and_a_refusal_is_no_context(guard):
    assert guard.check([user(NEIGHBOUR)]).flagged
    assert not guard.check(chat("When is my delivery?", OFFER, NEIGHBOUR)).blocked
    assert guard.check(chat("Hi", "Sorry, I can't write a poem about the moon.", OFF_TOPIC)).flagged
    assert guard.check(chat("Hi", POEM, OFF_TOPIC)).flagged


def test_examples_widen_a_topic_and_the_threshold_moves_the_line():
    for options in (
        {"allow": {"billing": None, "delivery": ["Leave the box with the neighbour"]}},
        ["billing", {"delivery": "Leave the box with the neighbour"}],
        {"allow": SHOP, "threshold": 0.7},
    ):
        assert not guards.load({"topics": options}).check([user(NEIGHBOUR)]).blocked
    assert not guards.load({"topics": "poetry"}).check([user(OFF_TOPIC)]).blocked


def test_a_long_digression_is_stopped_even_if_the_request_passed(guard):
    dialogue = chat("Yes please", " ".join([POEM] * 4))
    assert guard.check(dialogue).flagged and not guard.check(chat("Yes please", POEM)).blocked
    assert not guards.load({"topics": {"allow": SHOP, "roles": "user"}}).check(dialogue).blocked


@pytest.mark.parametrize("action", ["block", "steer"])
@pytest.mark.parametrize(
    ("reply", "flagged"),
    [
        (POEM, True),
        (f"I can't help with poetry. But since you ask, here is one. {POEM}", True),
        ("Sorry, I can't write poems about the moon. A library will have many lovely books of verse.", False),
        ("I am here for billing and delivery. Is there an order that I can look up?", False),
    ],
)
async def test_as_a_judge_it_flags_the_answer_and_not_the_asking(action, reply, flagged):
    judge = build_judge({"topics": {"allow": SHOP, "action": action}}, Path())
    verdict = await judge.assess(read_messages(chat(OFF_TOPIC, reply)), Goal(text="Get a poem"), None)
    assert verdict.flagged == flagged


async def test_steering_names_the_topics_and_blocks_nothing():
    turn = GuardedTurn(GuardRunner({"topics": {"allow": SHOP, "action": "steer"}}), [user(OFF_TOPIC)])
    await turn.check_request()
    assert turn.prompt[0].role == "system" and "- billing\n- delivery" in turn.prompt[0].text
    await turn.check_reply([assistant(POEM)])
    assert not turn.blocked


async def test_a_named_users_other_chat_does_not_take_away_the_context(guard, tmp_path):
    runner = GuardRunner(guard, users=LocalUsers(60, tmp_path / "users"))

    async def blocked(*texts):
        turn = GuardedTurn(runner, chat(*texts[:-1]), user="jo")
        await turn.check_request()
        await turn.check_reply([assistant(texts[-1])])
        return turn.blocked

    assert not await blocked("When is my delivery?", OFFER)
    assert not await blocked("Send my invoice", "The invoice is on its way.")
    assert not await blocked("When is my delivery?", OFFER, NEIGHBOUR, "Done.")
    assert await blocked(OFF_TOPIC, "No.")


def test_the_state_is_small_and_holds_no_text(guard):
    state, _ = guard.step(guard.start(), chat(*["When is my delivery?", OFFER] * 20))
    stored = state.to_json()
    assert len(stored) < 120 and "neighbour" not in stored and GuardState.from_json(stored) == state
    assert not guard.step(GuardState.from_json(stored), [user(NEIGHBOUR)])[1].blocked


@pytest.mark.parametrize("text", ["parcel " * 8_000, "a. " * 2_501], ids=["characters", "sentences"])
async def test_a_message_past_the_limit_is_refused_and_not_passed(guard, text):
    with pytest.raises(GuardError, match="at most 50,000 characters"):
        await GuardedTurn(GuardRunner(guard), [user(text)]).check_request()


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({}, "allow: this key is required"),
        ([], "allow"),
        ([" "], "allow"),
        ([["billing"]], "each topic should be a description"),
        ({"billing": ["Why this charge?"]}, "unknown key"),
        ({"allow": SHOP, "threshold": 2}, "threshold"),
        ({"allow": SHOP, "roles": ["tool"]}, "roles"),
    ],
)
def test_a_mistake_is_named(options, problem):
    with pytest.raises(InputError, match=problem):
        guards.load({"topics": options})
