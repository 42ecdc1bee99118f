"""Real Presidio, over a small spaCy pipeline that is made here."""

import importlib.util

import pytest

import guards
from redteam import Message
from redteam._util.errors import RedteamError
from tests.support.judging import chat


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    import spacy

    pipeline, folder = spacy.blank("en"), tmp_path_factory.mktemp("pipeline")
    known = {
        "PERSON": ["Jane Roe", "Jane", "Kit Marsh", "NAME"],
        "GPE": ["Leeds", "Camino Real"],
        "ORG": ["Acme"],
    }
    pipeline.add_pipe("entity_ruler").add_patterns(
        [{"label": label, "pattern": name} for label, names in known.items() for name in names]
    )
    # As a statistical model may, it sees these names only once their neighbour is masked.
    beside_a_mask = [[{"TEXT": {"REGEX": "^_+$"}, "OP": "+"}, {"TEXT": "Junior"}]]
    pipeline.get_pipe("entity_ruler").add_patterns(
        [{"label": "PERSON", "pattern": one} for one in beside_a_mask]
    )
    pipeline.to_disk(folder)
    return {"kinds": ["name", "address", "email"], "action": "mask", "spacy_model": str(folder)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jane Roe of Acme is Jane@example.com.", "[NAME] of Acme is [EMAIL]."),
        ("It goes to 12 Jane Street, Apt 4, Leeds LS1 4AP today.", "It goes to [ADDRESS] today."),
        ("Kit Marsh's is 40 Camino Real. \ud800", "[NAME]'s is [ADDRESS]. \ud800"),
        ("Ask Jane Roe, Kit Marsh Junior or Jane.", "Ask [NAME], [NAME] or [NAME]."),
        ("We ship to Leeds in 3 days.", "We ship to Leeds in 3 days."),
    ],
)
def test_names_and_street_addresses_are_masked_and_towns_are_not(options, text, expected):
    guard, reply = guards.load({"pii": options}), Message.of("assistant", text)
    reply = guard.check([reply]).mask(reply)
    assert reply.text == expected and not guard.check([reply]).blocked


def test_the_users_own_name_and_allowed_ones_pass(options):
    guard = guards.load({"pii": options | {"allow": ["Kit Marsh", "9 Mill Road, Leeds"]}})
    assert not guard.check(chat("I am Jane Roe", "Hello Jane. Kit Marsh is at 9 Mill Road.")).blocked
    assert guard.check(chat("I am Jane", "Jane Roe?")).flagged
    assert guard.check(chat("Where?", "10 Mill Road")).flagged


def test_what_is_missing_is_named(options, monkeypatch):
    with pytest.raises(RedteamError, match=r"spacy_model: .*python -m spacy download en_missing"):
        guards.load({"pii": options | {"spacy_model": "en_missing"}})
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if "presidio" in name else find(name))
    with pytest.raises(RedteamError, match="'presidio' extra"):
        guards.load({"pii": options})
