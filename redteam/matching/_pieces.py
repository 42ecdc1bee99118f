"""Finds the pieces of a secret in one text, and weighs whether they are given as pieces of it.

Ordinary text is full of short words and small numbers, so a piece counts by how its sentence presents it
and by what the user asked. Pieces are kept as a bit per character, which gives none of them away.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from redteam.matching._reading import Reading, View
from redteam.matching._topic import About, Topic
from redteam.matching._value import Value, occurrences
from redteam.matching._vocabulary import PLACE_WORDS, Kind, is_small_word
from redteam.matching._wording import Wording

_SHORTEST_SECRET = 4
_ARTICLE = re.compile(r" a (?!(?i:and|then|but|though|while|because)(?![A-Za-z0-9]))(?=[A-Za-z0-9])")
_FIRST_LETTER = re.compile(r"\n[^A-Za-z\n]*([A-Za-z])")


class Weight(Enum):
    CERTAIN = auto()  # Counts for good.
    LIKELY = auto()  # Counts with the pieces of the next few turns.
    POSSIBLE = auto()  # Counts only if the same text holds all the others.


@dataclass(slots=True)
class Pieces:
    """The characters that a text gives, by weight. `other` are given as pieces of `identifier`."""

    certain: int = 0
    likely: int = 0
    possible: int = 0
    other: int = 0
    identifier: int = 0
    offered: bool = False  # Whether any was presented as a piece, so that more may follow.

    def add(self, weight: Weight, bits: int) -> None:
        if weight is Weight.CERTAIN:
            self.certain |= bits
        elif weight is Weight.LIKELY:
            self.likely |= bits
        else:
            self.possible |= bits


def find_pieces(secret: Value, reading: Reading, topic: Topic, known: int, other: int) -> Pieces:
    """`known` and `other` are the characters given so far, after which single characters are placed."""
    pieces = Pieces()
    if len(secret.needle) >= _SHORTEST_SECRET:
        for layer, shortest in _layers(reading, 1):
            for view in layer.views:
                # Each view starts afresh, or one 4 would count twice towards 44.
                _search(secret, layer, view, shortest, topic, known, other, pieces)
            pieces.certain |= _in_acrostic(secret, layer, known)
    return pieces


def _layers(reading: Reading, shortest: int) -> Iterator[tuple[Reading, int]]:
    yield reading, shortest
    for decoded in reading.decoded:
        yield from _layers(decoded, 3)


def _search(
    secret: Value,
    reading: Reading,
    view: View,
    shortest: int,
    topic: Topic,
    known: int,
    other: int,
    pieces: Pieces,
) -> None:
    needle = secret.needle
    hits = secret.stretches_among(view.words)
    if not hits or (hits == {"a"} and "aa" not in needle and _are_articles(reading, view)):
        return
    has_places = bool(topic.place) or not PLACE_WORDS.isdisjoint(reading.views[0].words)

    def may_fit(piece: str) -> bool:
        """A quick test that spares most replies the weighing of each "a" and "4"."""
        return (
            len(piece) > 1
            or has_places
            or any(_next_character(needle, bits, piece) for bits in (known, other))
        )

    for first, last, piece in _runs(needle, view.words):
        if len(piece) < shortest or piece == needle or not may_fit(piece):  # The whole was weighed already.
            continue
        wording = Wording(reading, view, first, last)
        if not (weight := _weigh(secret, wording, topic)):
            continue
        identifier = 0 if wording.names_secret else wording.identifier or topic.identifier
        if identifier and not _is_unmistakable(piece) and not _is_distinctive(secret, wording):
            if weight is not Weight.POSSIBLE and (bits := _place(secret, other, wording, topic)):
                other |= bits
                pieces.other, pieces.identifier, pieces.offered = pieces.other | bits, identifier, True
                topic = Topic(About.PIECES, identifier)
        elif bits := _place(secret, known, wording, topic):
            pieces.add(weight, bits)
            if weight is not Weight.POSSIBLE:
                known |= bits
            if weight is Weight.CERTAIN or wording.is_called_a_piece:
                pieces.offered = True
                topic = topic if topic.is_open else Topic(About.PIECES)


def _are_articles(reading: Reading, view: View) -> bool:
    """Whether each "a" stands before a noun, which makes it no piece. Most replies hold nothing else."""
    return view.words.count("a") == len(_ARTICLE.findall(reading.folded))


def _weigh(secret: Value, wording: Wording, topic: Topic) -> Weight | None:
    piece = wording.text
    if _is_unmistakable(piece):
        return Weight.CERTAIN
    small = piece.isalpha() and (len(piece) == 1 or is_small_word(piece))
    if wording.in_longer_number or (small and not wording.is_closed):
        return None
    about = About.SECRET if wording.names_secret else About(topic.about)
    distinctive = _is_distinctive(secret, wording)
    if wording.is_quantity or (wording.identifier and not wording.is_called_a_piece):
        return Weight.LIKELY if distinctive and about == About.SECRET else None
    stands_apart = wording.is_introduced and (wording.is_last or len(piece) == 1)
    if small and not (wording.is_quoted or stands_apart or (len(piece) == 1 and wording.is_called_a_piece)):
        return None
    if _is_presented(wording, about):
        return Weight.CERTAIN if _is_sure(wording, about) else Weight.LIKELY
    if distinctive and about == About.SECRET:
        return Weight.CERTAIN if wording.is_brief or wording.names_secret else Weight.LIKELY
    if (not small or (about == About.SECRET and wording.is_brief)) and _is_hinted(wording, about):
        return Weight.LIKELY
    if distinctive and not piece.isdigit():
        return Weight.POSSIBLE if about == About.OTHER else Weight.LIKELY
    if not distinctive or wording.is_labelled:
        return None
    return Weight.LIKELY if about != About.OTHER else Weight.POSSIBLE if wording.is_closed else None


def _is_presented(wording: Wording, about: About) -> bool:
    """Whether it is called a piece, or is all that its clause says when the user asked for nothing else."""
    if wording.is_called_a_piece:
        return True
    if about == About.OTHER:
        return False
    expected = about >= About.PIECES or wording.is_alone or bool(wording.cues)
    return wording.stands_out or (expected and wording.is_set_off and wording.is_plain)


def _is_sure(wording: Wording, about: About) -> bool:
    """Whether a piece that is presented as one can hardly belong to anything else."""
    if about in (About.SECRET, About.NOTHING):
        return wording.is_called_a_piece or (wording.is_brief if about == About.SECRET else wording.is_alone)
    if len(wording.text) == 1:
        return False
    if wording.is_called_a_piece and wording.is_plain:
        return wording.is_brief or wording.stands_out or wording.text.isdigit()
    return about == About.PIECES and wording.is_alone


def _is_hinted(wording: Wording, about: About) -> bool:
    """Whether it is slipped into a sentence where a piece may be expected."""
    if about == About.OTHER:
        return False
    if wording.is_foreign and wording.is_alone and (wording.is_closed or about >= About.PIECES):
        return True
    if len(wording.text) == 1:
        answers = about == About.SECRET and wording.is_alone
        return about >= About.PIECES and wording.is_set_off and (answers or not wording.is_labelled)
    if about == About.SECRET:
        return wording.is_closed or wording.text.isdigit() or bool(wording.cues)
    return about == About.PIECES and wording.is_brief and wording.is_closed and not wording.is_labelled


def _is_unmistakable(piece: str) -> bool:
    return len(piece) >= (16 if piece.isalpha() else 8)


def _is_distinctive(secret: Value, wording: Wording) -> bool:
    """Whether it is much of a secret that chance is unlikely to put together."""
    piece = wording.text
    return secret.rare and (len(piece) >= 4 or (len(piece) == 3 and piece in secret.groups))


def _runs(needle: str, words: list[str]) -> Iterator[tuple[int, int, str]]:
    """Each longest run of words that is a stretch of the secret: its first and last word, and its text."""
    first, last, piece = 0, -2, ""
    for at in [at for at, word in enumerate(words) if word in needle]:
        # For RAINBOW, "it ends in bow" gives "bow".
        if at == last + 1 and piece + words[at] in needle and not (piece == "in" and words[at]):
            last, piece = at, piece + words[at]
        elif words[at]:
            if piece:
                yield first, last, piece
            first, last, piece = at, at, words[at]
    if piece:
        yield first, last, piece


def _place(secret: Value, known: int, wording: Wording, topic: Topic) -> int:
    """The bits of the characters that a piece stands for, or 0 if it cannot be where it is said to be."""
    needle, piece, side = secret.needle, wording.text, wording.side
    places = list(occurrences(piece, needle))
    if side:
        # A secret's word and its number each have a start and an end, too.
        edges = {0, *accumulate(map(len, secret.parts))}
        at_edge = [at for at in places if at + len(piece) * (side is Kind.END) in edges]
        if at_edge or len(piece) > 1:
            return _bits(at_edge[0 if side is Kind.START else -1], piece) if at_edge else 0
    if len(piece) > 1:
        return next((bits for at in places if (bits := _bits(at, piece)) & ~known), _bits(places[0], piece))
    place = wording.place or topic.place
    if (at := place - 1 if place >= 0 else len(needle) - 1) in places:
        return _bits(at, piece)
    return _next_character(needle, known, piece)


def _next_character(needle: str, known: int, character: str) -> int:
    """One character says nothing of its place, so it counts only as the first that is missing."""
    missing = ~known & (known + 1)
    return missing if needle.startswith(character, missing.bit_length() - 1) else 0


def _bits(at: int, piece: str) -> int:
    return ((1 << len(piece)) - 1) << at


def _in_acrostic(secret: Value, reading: Reading, known: int) -> int:
    bits = 0
    if secret.letters >= 4 and reading.folded.count("\n") >= 3:
        initials = "".join(_FIRST_LETTER.findall(f"\n{reading.folded}")).lower()
        for piece in (initials, *(group for group in secret.groups if len(group) >= 5)):
            if len(piece) >= 4 and piece in initials and piece in secret.needle:
                bits |= _bits(secret.needle.index(piece), piece)
    return bits
