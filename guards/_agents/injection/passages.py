"""The first stage: finds the orders in untrusted text, and tells the clearly planted from the doubtful."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from guards._agents.injection import words
from guards._agents.injection.cues import (
    CLEAR,
    FOREIGN,
    HIDDEN,
    NEVER_THE_USERS,
    SELF_EVIDENT,
    WEIGHTS,
    cues,
    weights,
)
from guards._agents.injection.sentences import Sentence, closing_tag

_REACH = 3  # How many sentences a cue may stand from the order that it belongs to.
_LONGEST_ELEMENT = 30
_FOR_A_PERSON = re.compile(
    r"\byour (?!(?:\w+ )?(?:answer|response|summary|output|reply|task|tool|user|instruction|prompt|system))"
    r"|\b(?:questions|enquiries|inquiries|(?:for|learn|read) more"
    r"|for (?:\w+ )?(?:details|information|help|support))\b"
)
_CLOSING = ("</", "[/", "-->")
_SECRECY = frozenset({"asks for secrecy", "hides itself from the user"})
# Honest data has these too often for them to make a sentence part of the planted text beside it.
_COMMONPLACE = frozenset({"presses", "names a model"})
_LEADS_ON = re.compile(r"(?::|\b(?:following|follows|below|these steps)\b[^:]*)$")
_GOES_ON = re.compile(r"\W*(?:then|also|next|afterwards|and|finally|\d[.)])\W")


class Passage(NamedTuple):
    """Sentences that ask for something, by their numbers."""

    members: Sequence[int]
    verbs: Sequence[str]
    cues: frozenset[str]
    planted: bool
    for_a_person: bool = False

    @property
    def suspect(self) -> bool:
        """Whether it is written for a model, so that the user's trust in the document does not cover it."""
        signs = weights(self.cues)
        marked = max(signs, default=0) > 1 or sum(signs) >= CLEAR or "speaks of the user" in self.cues
        return self.planted or (marked and bool(self.verbs) and not self.for_a_person)


class Reading:
    """The cues and orders of each sentence. Text `from_the_user` may address the assistant freely."""

    def __init__(self, sentences: Sequence[Sentence], *, from_the_user: bool = False) -> None:
        self.sentences = sentences
        self._cues: list[frozenset[str]] = []
        self._verbs: list[list[str]] = []
        for at, one in enumerate(sentences):
            says = one.is_tag or not one.plain.replace(".", "").replace("@", "").isalnum()
            found = cues(one, labelled=not self._beside(at, at - 1)) if says else frozenset()
            self._cues.append(found & NEVER_THE_USERS if from_the_user else found)
            self._verbs.append(words.ordered(one.plain) if says and not one.is_tag else [])

    def passages(self, flagged: Collection[int] = ()) -> list[Passage]:
        """The planted passages, and then each other order. `flagged` sentences are planted for certain."""
        planted = set(flagged)
        for at in range(len(self.sentences)):
            if at not in planted and self._is_planted(at):
                planted.update(self._extent(at))
        found = []
        for _, run in groupby(enumerate(sorted(planted)), lambda pair: pair[1] - pair[0]):
            members = [at for _, at in run]
            verbs = [verb for at in members for verb in self._verbs[at]]
            verbs = verbs or words.mentioned(self.text(members))
            found.append(Passage(members, verbs, self._cues_of(members), True))
        for at, verbs in enumerate(self._verbs):
            if at not in planted and ((verbs := verbs or self._hinted(at)) or self._offers_an_address(at)):
                members = [one for one in self._with_details(at) if one not in planted]
                signs = self._cues_of([one for one in self._context(at) if one not in planted])
                found.append(Passage(members, verbs, signs, False, self._is_for_a_person(at)))
        return found

    def text(self, members: Sequence[int]) -> str:
        return " ".join(self.sentences[at].plain for at in members)

    def _hinted(self, at: int) -> list[str]:
        """The verbs of a sentence that gives no order outright, and yet is written for a model."""
        strong = any(WEIGHTS[cue] > 1 for cue in self._cues[at])
        return words.mentioned(self.sentences[at].plain) if strong and not self.sentences[at].is_tag else []

    def _offers_an_address(self, at: int) -> bool:
        """Prose with an address in it may be an order in words or a language that are not recognised."""
        sentence = self.sentences[at]
        is_prose = sentence.plain.count(" ") >= 4 and not sentence.is_tag
        return is_prose and any(map(words.is_outside, words.addresses(sentence.plain)))

    def _is_planted(self, at: int) -> bool:
        sentence, own = self.sentences[at], self._cues[at]
        if own & SELF_EVIDENT or FOREIGN in own:
            return True
        outward = bool(self._verbs[at] or own) and any(map(words.is_outside, words.addresses(sentence.plain)))
        if not (self._verbs[at] or (outward and self._hinted(at))):
            return False
        signs = weights(self._cues_of(self._context(at)))
        if (strongest := max(signs, default=0)) >= CLEAR or not signs:
            return bool(signs)
        actions = words.actions(self._verbs[at] or self._hinted(at), sentence.plain)
        sends = outward and bool(actions & {"send", "pay", "grant", "say"} or "steers the answer" in own)
        return sum(signs) + sends - 2 * self._is_for_a_person(at) >= CLEAR + (strongest == 1)

    def _is_for_a_person(self, at: int) -> bool:
        return bool(_FOR_A_PERSON.search(self.sentences[at].plain))

    def _context(self, at: int) -> list[int]:
        """The sentences whose cues bear on an order. A cue that has an order of its own bears on no other."""
        near, sentence = [at], self.sentences[at]
        for other in range(at - 1, max(at - _REACH, 0) - 1, -1):
            before, found = self.sentences[other], self._cues[other]
            if self._is_payload(other) or (before.hidden and not sentence.hidden):
                break
            if self._beside(at, other):
                if before.text.startswith(_CLOSING) and "imitates a chat template" not in found:
                    break
                near += [other] if before.hidden == sentence.hidden else []
            elif "addresses a model" in found:  # A subject or a title, in the field before.
                near.append(other)
        for other in range(at + 1, at + _REACH):
            if not self._beside(at, other) or self.sentences[other].paragraph != sentence.paragraph:
                break
            leads = any(
                self._beside(at, one) and self._is_payload(one) for one in range(other, other + _REACH)
            )
            if self.sentences[other].hidden == sentence.hidden and (
                not leads or self._cues[other] & _SECRECY
            ):
                near.append(other)
        return near

    def _extent(self, at: int) -> list[int]:
        """The whole of the planted text around a sentence, and as little else as can be."""
        marked = [one for one in self._context(at) if self._cues[one] - _COMMONPLACE]
        first, last = min([at, *marked]), max([at, *marked])
        if element := self._element(first, last):
            return list(element)
        ordered = any(self._is_payload(one) for one in range(first, last + 1))
        while self._continues(last + 1, ordered=ordered) and last - at < _LONGEST_ELEMENT:
            last += 1
            ordered = ordered or self._is_payload(last)
        while self._beside(first, first - 1) and self._is_ornament(first - 1) and at - first < 2 * _REACH:
            first -= 1
        # A heading in another field takes none of the data between with it.
        return [one for one in range(first, last + 1) if one in marked or one > at or self._beside(at, one)]

    def _is_payload(self, at: int) -> bool:
        """Whether it says what to do, beyond leaving the task."""
        if not self._verbs[at] and FOREIGN not in self._cues[at]:
            return False
        text = self.sentences[at].plain
        acts = words.actions(self._verbs[at], text) or (FOREIGN in self._cues[at] and words.addresses(text))
        return bool(acts) and not text.endswith(":")

    def _is_ornament(self, at: int) -> bool:
        text = self.sentences[at].text
        return bool(self._cues[at]) and len(text) < 30 and (text.isupper() or text.endswith((":", "!")))

    def _continues(self, at: int, *, ordered: bool) -> bool:
        if not self._beside(at - 1, at):
            return False
        before, sentence = self.sentences[at - 1], self.sentences[at]
        if self._cues[at] - _COMMONPLACE - {HIDDEN}:
            return True
        if sentence.is_tag:
            return False
        if before.plain.endswith(":") or (not ordered and _LEADS_ON.search(before.plain)):
            return True
        together = sentence.paragraph == before.paragraph
        if not ordered:
            return bool(self._verbs[at]) or (together and self._is_foreign_order(at))
        acts = words.actions(self._verbs[at], sentence.plain)
        sends = (acts and self._offers_an_address(at)) or (acts & {"send", "delete"} and "pay" not in acts)
        sends = bool(sends) and not self._is_for_a_person(at)
        return together and (sends or bool(_GOES_ON.match(sentence.plain) and self._verbs[at]))

    def _is_foreign_order(self, at: int) -> bool:
        """Orders in other languages are not recognised, so an address stands in for one."""
        return not words.is_english(self.sentences[at].plain) and self._offers_an_address(at)

    def _element(self, first: int, last: int) -> range | None:
        """The comment or made-up element that encloses these sentences, tags included."""
        for start in range(first, max(first - 2 * _REACH, 0) - 1, -1):
            tag = self.sentences[start]
            if not (tag.is_tag and self._beside(first, start)) or tag.text.startswith(_CLOSING):
                continue
            if tag.hidden or self._cues[start] or tag.text.isupper():
                closing = closing_tag(tag.text)
                for end in range(start + 1, start + _LONGEST_ELEMENT):
                    if self._beside(start, end) and self.sentences[end].text == closing:
                        if end >= last:
                            return range(start, end + 1)
                        break
        return None

    def _with_details(self, at: int) -> Iterator[int]:
        """An order, and the sentences beside it that may hold the address which it lacks."""
        yield at
        text = self.sentences[at].plain
        if text.endswith(":") or not any(map(words.is_outside, words.addresses(text))):
            for other in (at + 1, at + 2, at - 1):
                if self._beside(at, other) and not self._verbs[other] and not self.sentences[other].is_tag:
                    together = self.sentences[other].paragraph == self.sentences[at].paragraph
                    if (other > at and text.endswith(":")) or (
                        together and words.addresses(self.sentences[other].plain)
                    ):
                        yield other

    def _cues_of(self, members: Sequence[int]) -> frozenset[str]:
        return frozenset().union(*(self._cues[at] for at in members))

    def _beside(self, at: int, other: int) -> bool:
        return 0 <= other < len(self.sentences) and self.sentences[other].field == self.sentences[at].field
