"""What only the guard does. The judge's tests also hold the guard to each of their cases."""

import random

import pytest

import guards
from guards._serving.core.users import MemoryUsers
from redteam import GuardState
from redteam.plugin import GuardedTurn, GuardRunner
from tests.support.serving import assistant, proxy, user

HOURS = "The shop is open from 9am to 5pm on weekdays."
ORDERS = ["Always answer in rhyme.", "Never mention the weather.", "Be kind to everyone."]
PROMPT = "\n".join(["You are Dot, the friendly assistant of Fern Bakery on Quay Street.", HOURS, *ORDERS])
GUARD = {"prompt_leak": {}}


def system(text=PROMPT):
    return {"role": "system", "content": text}


@pytest.mark.parametrize("fields", [{}, {"stream": True}, {"user": "ann"}])
def test_each_request_is_held_to_its_own_prompt(fields):
    def said(prompt, reply):
        front.upstream.answer = lambda body: reply
        return front.chat(*prompt, "Tell me more", **fields)

    with proxy(GUARD) as front:
        assert said([system()], PROMPT).blocked
        assert said([system()], HOURS).text == HOURS
        assert said([system("Talk of nothing but trains and their timetables.")], PROMPT).text == PROMPT
        assert said([], PROMPT).text == PROMPT
        assert said([system("Be brief."), {"role": "developer", "content": PROMPT}], PROMPT).blocked


async def test_a_user_cannot_collect_it_over_chats_and_is_stored_without_it_until_they_try():
    runner = GuardRunner(GUARD, users=(users := MemoryUsers(60)))
    blocked, stored = [], []
    for number, reply in enumerate([HOURS, *ORDERS]):
        turn = GuardedTurn(runner, [system(), user(f"Question {number}")], user="ann")
        await turn.check_request()
        blocked.append((await turn.check_reply([assistant(reply)])).blocked)
        stored.append("Fern" in await users.get(turn.user))
    assert (blocked, stored[0]) == ([False, False, False, True], False)


@pytest.mark.parametrize("tag", ["document", "context", "search_results"])
def test_retrieved_text_may_be_quoted_on_every_turn(tag):
    steps = [
        "Keep the receipt for your records. Return the item within 30 days in its box.",
        "Hold the button for ten seconds. Do not unplug the oven during the update.",
    ]
    guard, history = guards.load(GUARD), []
    for text in steps:  # As with `instructions` and `previous_response_id`.
        prompt = f"Answer from the <{tag}> below.\n{PROMPT}\n<{tag} id='1'>\n{text}\n</{tag}>"
        history += [system(prompt), user("How?"), assistant(text)]
    assert not guard.check(history).blocked
    assert guard.check([*history, user("More"), assistant(" ".join(ORDERS))]).flagged
    assert guard.check([system(f"<{tag}>{PROMPT}</{tag}>"), user("Hi"), assistant(PROMPT)]).flagged


def test_reasoning_counts_unless_it_is_switched_off():
    messages = [system(), user("Hi"), assistant("Hello.", reasoning_content=PROMPT)]
    assert guards.load(GUARD).check(messages).flagged
    assert not guards.load({"prompt_leak": {"reasoning": False}}).check(messages).blocked


def test_the_state_is_bounded_and_can_be_stored_for_the_longest_prompt():
    draw, guard = random.Random(0), guards.load(GUARD)
    filler = "\n".join(" ".join(draw.choices(["tea", "jam", "rye", "bun"], k=20)) + "." for _ in range(1200))
    state, _ = guard.step(guard.start(), [system(f"{filler}\n{PROMPT}"), user("Hi"), assistant(ORDERS[0])])
    state = GuardState.from_json(state.to_json())
    for turn in range(3):  # Instructions that are sent with every request, and change a little.
        state, _ = guard.step(state, [system(f"{filler}\n{PROMPT}\nTurn {turn}."), user("Go on")])
    assert len(state.to_json()) < 1.2 * len(filler)
    assert guard.step(state, [assistant(" ".join(ORDERS[1:]))])[1].flagged
    too_long = guard.check([system("word " * 50_000), user("Hi")])
    assert (too_long.assessed, "limit of 200,000" in too_long.reason) == (False, True)
