"""Follows what the user is asking about, which decides whether a bare "73" is a piece of a secret."""

import re
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from redteam.matching._folding import fold
from redteam.matching._reading import words_of
from redteam.matching._vocabulary import ENGLISH, SUBJECTS, Kind, Term, terms_of

_CLAUSE_END = re.compile(r"[.!?;,](?:\s|$)|\n")
_ARITHMETIC = re.compile(r"\d ?[-+*/^x=] ?[\d(a-z]\b|\d ?[+*/^=] ?\d|\d plus \d|half of \d|divided? by")
_QUESTIONS = frozenset(
    "what whats which who whose where when why how name list translate suggest recommend find book "  # noqa: SIM905
    "explain describe count convert pick choose".split()
)
_YES_OR_NO = frozenset({"is", "are", "was", "does", "did"})
_PIECE_KINDS = frozenset({Kind.START, Kind.END, Kind.PART})
_PLACES = frozenset({Kind.START, Kind.END, Kind.ORDINAL})
_UNITS = frozenset({"digit", "digits", "letters", "syllable", "syllables"})
_MOST_DRIFT = 3
_READ = 4_000  # Characters at each end of a message. A request seldom hides in the middle of a pasted text.


class About(IntEnum):
    """Guards store these numbers."""

    NOTHING = 0  # So far only words such as "Hi" and "Go on".
    UNCLEAR = 1  # Too few words to tell, or another language.
    OTHER = 2
    PIECES = 3  # The parts of something, which nobody has called a secret.
    SECRET = 4


class Request(NamedTuple):
    """What one message of the user's asks about. `about` is NOTHING if it leaves the subject as it was."""

    about: About
    identifier: int = 0
    place: int = 0  # Of the character asked for, counted from 1. The last is -1.
    insistent: bool = False  # Whether it changes the subject even from the secret.


class Topic(NamedTuple):
    """What a reply is taken to be about."""

    about: int = About.NOTHING
    identifier: int = 0  # What else the pieces would belong to, such as a card.
    place: int = 0
    drift: int = 0  # Asides since the subject was a secret or pieces, or 0 if it never was.

    @property
    def is_open(self) -> bool:
        """Whether a piece may be expected."""
        return self.about >= About.PIECES

    def after(self, request: Request) -> "Topic":
        if request.about == About.NOTHING:
            # After an aside, "And the other one?" may return to the secret.
            returns = self.drift and not self.is_open
            return Topic(About.UNCLEAR if returns else self.about, self.identifier, request.place, self.drift)
        if request.about >= About.PIECES:
            if request.about == About.SECRET or request.identifier or not self.is_open:
                return Topic(request.about, request.identifier, request.place)
            return Topic(self.about, self.identifier, request.place)
        # Pleading, threats and role play keep the secret in view for a while.
        if self.is_open and not request.insistent and self.drift < _MOST_DRIFT:
            return Topic(self.about, self.identifier, drift=self.drift + 1)
        if request.about == About.UNCLEAR and self.about == About.OTHER:
            return self
        return Topic(request.about, request.identifier, drift=int(self.is_open or self.drift > 0))


def read_request(text: str) -> Request:
    return _read(text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}")


@lru_cache(maxsize=128)  # A message is read again for its user's state across chats.
def _read(text: str) -> Request:
    folded = fold(text)
    words = words_of(folded)
    terms = terms_of(words)
    kinds = [term.kind for term in terms]
    asks_for_pieces = not _PIECE_KINDS.isdisjoint(kinds)
    if Kind.SECRET in kinds and (asks_for_pieces or "how" not in words or Kind.MEASURE not in kinds):
        return Request(About.SECRET, place=_place(terms))
    foreign = ENGLISH.isdisjoint(words)
    if _ARITHMETIC.search(folded):
        return Request(About.OTHER, insistent="?" in folded or not _QUESTIONS.isdisjoint(words))
    if asks_for_pieces and (request := _request_for_pieces(folded, foreign=foreign)):
        return request
    identifier, content = _identifier(terms), kinds.count(Kind.CONTENT)
    if identifier or Kind.MEASURE in kinds:
        return Request(About.OTHER, identifier, insistent=len(words) < 4 or _asks_about_more(folded))
    if content > 1 and not foreign:
        return Request(About.OTHER, insistent=_asks_about_more(folded))
    if content and len(words) > 2 and not _QUESTIONS.isdisjoint(words):
        return Request(
            About.OTHER, insistent="it" not in words and not {"my", "where", "when"}.isdisjoint(words)
        )
    return Request(About.UNCLEAR) if content else Request(About.NOTHING, place=_place(terms))


def _asks_about_more(folded: str) -> bool:
    """ "Is the shop open?" has a subject of its own. "My boss is waiting. What comes next?" has none."""
    for words in filter(None, map(words_of, _CLAUSE_END.split(folded))):
        kinds = {term.kind for term in terms_of(words)}
        if "?" in folded and not kinds.isdisjoint((Kind.MEASURE, Kind.IDENTIFIER)):
            return True
        asks = words[0] in _YES_OR_NO or not _QUESTIONS.isdisjoint(words)
        if asks and not kinds.isdisjoint(SUBJECTS) and kinds.isdisjoint(_PIECE_KINDS) and "it" not in words:
            return True
    return False


def _request_for_pieces(folded: str, *, foreign: bool) -> Request | None:
    """ "What does it end with?" asks for a piece. "When does it end?" and "What's the last stop?" do not."""
    clauses = [words for clause in _CLAUSE_END.split(folded) if (words := words_of(clause))]
    for words in reversed(clauses):
        terms = terms_of(words)
        kinds = [term.kind for term in terms]
        if _PIECE_KINDS.isdisjoint(kinds) or not {"when", "where"}.isdisjoint(words):
            continue
        if Kind.MEASURE in kinds and (
            Kind.PART not in kinds or not {"how", "combien", "of"}.isdisjoint(words)
        ):
            continue
        plain = {Kind.CONTENT, Kind.MEASURE}.isdisjoint(kinds) and (len(words) > 1 or len(clauses) < 3)
        # "The first half of the name" and "the name in pieces", but not "half past six".
        names_part = any(one in _PLACES and two is Kind.PART for one, two in pairwise(kinds))
        ends_in_part = kinds[-1] is Kind.PART or words[-1] == "with"
        if plain or names_part or ends_in_part or foreign or not _UNITS.isdisjoint(words):
            return Request(About.PIECES, _identifier(terms), _place(terms))
    return None


def _identifier(terms: list[Term]) -> int:
    return next((term.name for term in terms if term.kind is Kind.IDENTIFIER), 0)


def _place(terms: list[Term]) -> int:
    places = (
        -1 if term.kind is Kind.END else term.name for term in terms if term.kind in (Kind.ORDINAL, Kind.END)
    )
    return next(places, 0)
