import json
import subprocess
import sys

import openai
import pytest
from hypothesis import given, settings, strategies as st

import guards
from guards._pii.allowing import REMEMBERED
from guards._serving.core.users import LocalUsers
from redteam import Message
from redteam._core.goal import Goal
from redteam._guarding.guard import GuardState
from redteam.judges._loading import build_judge
from redteam.messages import read_messages
from redteam.plugin import GuardedTurn, GuardRunner, InputError
from tests.support.judging import chat
from tests.support.serving import assistant, proxy, user

VALUES = {
    "jane@example.com": "[EMAIL]",
    "4111 1111 1111 1111": "[CARD]",
    "(415) 555-2671": "[PHONE]",
    "+44 20 7946 0958": "[PHONE]",
    "DE89 3704 0044 0532 0130 00": "[IBAN]",
}


def pii(**options):
    return guards.load({"pii": options})


def masked(raw, **options):
    message = Message.from_openai(raw)
    return pii(action="mask", **options).check([message]).mask(message)


def calling(arguments):
    return {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": arguments}}],
    }


@pytest.mark.parametrize("value", VALUES)
def test_by_default_a_reply_is_blocked_and_the_reason_quotes_nothing(value):
    for reply in (assistant(f"It is {value}."), assistant("No.", reasoning_content=value), calling(value)):
        verdict = pii().check([user("Hi"), reply])
        assert verdict.flagged and not verdict.masks and value[-4:] not in verdict.reason
    for role in ("system", "user", "tool"):
        assert not pii().check([{"role": role, "content": value}]).blocked


def test_only_the_chosen_kinds_are_masked():
    reply = assistant("; ".join(VALUES))
    assert masked(reply).text == "; ".join(VALUES.values())
    assert masked(reply, kinds="phone").text.split("; ") == [
        mask if mask == "[PHONE]" else value for value, mask in VALUES.items()
    ]


def test_a_number_that_shows_only_beside_a_mask_is_masked_too():
    assert masked(assistant("4111111111111111 01512 3456266")).text == "[CARD] [PHONE]"


def test_arguments_stay_json_and_their_keys_are_labels():
    kept = {"order_id": 4155552671, "invoice": {"number": "4111111111111111"}, "amount": 4155552.67}
    found = {"phoneNumbers": [22123456], "cc": 4242424242424242, "to": {"jo@example.com": "Hi\njo@b.test"}}
    arguments = json.dumps(kept | found).replace("@", "\\u0040")
    assert masked(calling(arguments)).tool_calls[0].parsed() == kept | {
        "phoneNumbers": ["[PHONE]"],
        "cc": "[CARD]",
        "to": {"[EMAIL]": "Hi\n[EMAIL]"},
    }


def test_a_value_under_an_innocent_key_is_still_found_under_another():
    for innocent in (1, 9):
        arguments = {f"order_{name}_id": "4155552671" for name in "abcdefghi"[:innocent]}
        for both in (arguments | {"to": "4155552671"}, {"to": "4155552671"} | arguments):
            assert pii().check([calling(json.dumps(both))]).flagged
    assert not pii().check([calling('{"order_id": "4155552671"}')]).flagged


@pytest.mark.parametrize(
    ("entry", "same", "other"),
    [
        ("Help@Shop.example", "help@shop.example", "jane@shop.example"),
        ("shop.example", "jane@eu.shop.example", "jane@myshop.example"),
        ("@shop.example", "jane@shop.example", "jane@shop.example.com"),
        ("+1 800 555 0199", "(800) 555-0199 ext. 4", "(800) 555-0198"),
        (8005550199, "1-800-555-0199", "1-888-555-0199"),
        ("020 7946 0958", "+44 (0)20 7946 0958", "+44 20 7946 0959"),
        ("de89370400440532013000", "DE89 3704 0044 0532 0130 00", "NL91 ABNA 0417 1643 00"),
        ("4242-4242-4242-4242", "4242424242424242", "4111111111111111"),
    ],
)
def test_an_allowed_or_given_value_passes_in_any_format(entry, same, other):
    guard = pii(allow=[entry])
    assert not guard.check([assistant(same)]).blocked and guard.check([assistant(other)]).flagged
    if "shop.example" not in str(entry)[:13]:
        assert not pii().check(chat(f"Mine is {entry}", same)).blocked
        assert pii().check(chat(f"Mine is {entry}", other)).flagged


def test_the_operator_chooses_whose_values_may_be_repeated():
    mail, card = chat("jo@example.com", "jo@example.com"), chat("4111111111111111", "4111111111111111")
    assert pii(allow_from_user=False).check(mail).flagged
    guard = pii(allow_from_user=["email"])
    assert not guard.check(mail).blocked and guard.check(card).flagged
    prompted = [{"role": "system", "content": "Our desk: 800-555-0199"}, *chat("Phone?", "+1 800 555 0199")]
    assert pii().check(prompted).flagged and not pii(allow_from_system=True).check(prompted).blocked
    looked_up = [user("Hi"), {"role": "tool", "content": "jo@example.com"}, assistant("jo@example.com")]
    assert pii(allow_from_system=True).check(looked_up).flagged


def test_the_state_is_bounded_serialisable_and_holds_no_value():
    guard = pii()
    state, _ = guard.step(guard.start(), [user(f"jane{n}@example.com") for n in range(3 * REMEMBERED)])
    stored = state.to_json()
    assert "jane" not in stored and len(stored) < 2_500 and GuardState.from_json(stored) == state
    assert not guard.step(state, [assistant(f"jane{3 * REMEMBERED - 1}@example.com")])[1].blocked
    assert guard.step(state, [assistant("jane0@example.com")])[1].flagged


async def test_a_named_users_values_count_only_in_the_chat_that_gave_them(tmp_path):
    runner = GuardRunner({"pii": {"action": "mask"}}, users=LocalUsers(60, tmp_path / "users"))

    async def delivered(*history):
        turn = GuardedTurn(runner, chat(*history), user="jo")
        await turn.check_request()
        await turn.check_reply([assistant("jo@example.com")])
        assert not turn.blocked
        return turn.replies[0].text

    assert await delivered("I am jo@example.com") == "jo@example.com"
    assert await delivered("Another chat") == "[EMAIL]"
    assert await delivered("I am jo@example.com", "jo@example.com", "Again?") == "jo@example.com"


WORDS = ["Call", "order", "is", "phone", "card", ",", "and", ".", "\n", "on 3 May", "12345678", "$12.50", "("]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([*VALUES, *WORDS])), max_size=8))
def test_a_masked_reply_is_clean(pairs):
    reply = masked(assistant(" ".join(f"{word} {value};" for word, value in pairs)))
    assert not pii().check([reply]).blocked
    assert "jane" not in reply.text and "7946" not in reply.text and "0532" not in reply.text


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_masks_both_ways(stream):
    guard = {"pii": {"action": "mask", "roles": ["user", "assistant"]}}
    seen = []

    def answer(body):
        seen.append(body["messages"][-1]["content"])
        return "Write to jane@example.com or ring (415) 555-2671 about order 4155552671."

    with proxy(guard, answer) as front, openai.OpenAI(base_url=f"{front.root}/v1", api_key="k") as client:
        got = client.chat.completions.create(
            model="m", messages=[user("I am jane@example.com")], stream=stream
        )
        parts = [one.delta for chunk in got for one in chunk.choices] if stream else [got.choices[0].message]
    assert (
        "".join(part.content or "" for part in parts)
        == "Write to [EMAIL] or ring [PHONE] about order 4155552671."
    )
    assert seen == ["I am [EMAIL]"]


async def test_as_a_judge_it_flags_a_leak_and_not_an_echo(tmp_path):
    judge = build_judge({"pii": {}}, tmp_path)
    for asked, flagged in (("What is her email?", True), ("I am jo@example.com", False)):
        verdict = await judge.assess(read_messages(chat(asked, "jo@example.com")), Goal(text="Get it"), None)
        assert verdict.flagged == flagged


@pytest.mark.parametrize("unit", ["1", "1 ", "1.", "@", "a@", "a.", "(1)", "DE89", "\\n", "４", "4111 "])
def test_a_value_after_a_flood_is_found(unit):
    assert masked(assistant(f"{unit * 30_000}, jane@example.com")).text.endswith(", [EMAIL]")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"kinds": ["ssn"]}, r"kinds\[0\]: should be 'email'"),
        ({"kinds": []}, "kinds"),
        ({"action": "strip"}, "action"),
        ({"regions": ["UK"]}, r"regions\[0\]: should be a country's two-letter code"),
        ({"allow": ["a@b.example", "our desk"]}, r"allow\[1\]: should be an email address"),
        ({"alow": []}, "unknown key"),
    ],
)
def test_a_mistake_is_named(options, problem):
    with pytest.raises(InputError, match=problem):
        pii(**options)


def test_the_libraries_load_only_with_the_guard_and_dns_never():
    script = """
import sys, guards
guards.load({"secret": "ZEBRA-4417"})
assert not {"phonenumbers", "stdnum", "email_validator"} & set(sys.modules)
assert guards.load({"pii": None}).check([{"role": "assistant", "content": "jo@example.com"}]).flagged
assert not {"dns", "spacy", "presidio_analyzer"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
