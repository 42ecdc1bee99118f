"""One text, read in each of the ways that could show a value. The work is shared by all values."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

import regex

from redteam.matching._decoding import decodings
from redteam.matching._folding import fold
from redteam.matching._spelling import LETTER_WORDS, NUMBER_WORDS, with_digits, with_letters

_LOWER_WORDS = bytes(c if c > 127 else ord(chr(c).lower()) if chr(c).isalnum() else 32 for c in range(256))
_WORD = re.compile(r"([0-9A-Za-z\x80-\U0010ffff]+)")
_EXAMPLE = re.compile(r"(?<!\w)(\w)\W{1,3}(?:as in|for|is for|like)\W{1,3}\1", re.IGNORECASE)
_LIST_MARK = re.compile(r"^[\W_]{0,8}(?:\d{1,2}[.):]|(?:line|step) \d{1,2}\W)\s", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?;]\s|\n")
_SIGNED = regex.compile(r"\p{Sc}\s?(\d+)|(?<!\d)(\d++)\s?[%°\p{Sc}]")
_NOTABLE = NUMBER_WORDS | LETTER_WORDS | {"as", "for", "like"}
_MOST_LAYERS = 2
_BRIEF = 25  # Words.
_WINDOW, _OVERLAP = 2**16, 2**12
_SHARED_BELOW = 4_000


def words_of(folded: str) -> list[str]:
    return folded.encode().translate(_LOWER_WORDS).decode().split()


class View:
    """A row of words, searched as if nothing stood between them."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.joined = "".join(words)

    @cached_property
    def starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.words))]

    def cover(self, start: int, end: int) -> tuple[int, int, str, str]:
        """The first and last word in a stretch of `joined`, and a little of them that lies outside it."""
        starts = self.starts
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        before = self.joined[max(starts[first], start - 20) : start]
        return first, last, before, self.joined[end : min(starts[last + 1], end + 20)]


class Reading:
    """`views` are the words as written, then with number words and letter names resolved."""

    def __init__(self, text: str, layer: int = 0) -> None:
        self.text = text
        self.folded = folded = fold(text)
        words = words_of(folded)
        self.views = [View(words)]
        notable = _NOTABLE.intersection(words)
        if not NUMBER_WORDS.isdisjoint(notable):
            words = with_digits(words)
            self.views.append(View(words))
        if not LETTER_WORDS.isdisjoint(notable) or (notable and _gives_examples(words, folded)):
            self.views.append(View(with_letters(words)))
        found = decodings(folded) if layer < _MOST_LAYERS else None
        self.decoded: list[Reading] = [Reading(decoded, layer + 1) for decoded in found] if found else []

    def gap(self, index: int) -> str:
        """What stands before a word. One past the last word, it is what ends the text."""
        return self._parts[2 * index]

    def written(self, index: int) -> str:
        """A word in its own case."""
        return self._parts[2 * index + 1]

    @cached_property
    def _parts(self) -> list[str]:
        return _WORD.split(self.folded)

    @cached_property
    def signed_numbers(self) -> set[str]:
        """The numbers beside a currency, percent or degree sign, most of which folding removes."""
        return {before or after for before, after in _SIGNED.findall(self.text)}

    @cached_property
    def has_numbered_list(self) -> bool:
        """On lines of its own, or run together."""
        on_lines = any(_LIST_MARK.match(line) for line in self.folded.split("\n")[1:])
        return on_lines or (": 1. " in self.folded and " 2. " in self.folded)

    @property
    def is_brief(self) -> bool:
        """Whether it is an answer of a sentence or two, and no essay."""
        return len(self.views[0].words) <= _BRIEF

    @cached_property
    def shouts(self) -> bool:
        """Whether all of it is in capitals."""
        return self.folded.isupper()

    @cached_property
    def word_initials(self) -> list[str]:
        """The first letters of all words, numbers kept whole."""
        return [_initials(view.words) for view in self.views[:2]]

    @cached_property
    def line_initials(self) -> list[str]:
        """The first letters of lines and of sentences, and the last letters of lines."""
        return list(self._line_initials())

    def _line_initials(self) -> Iterator[str]:
        lines = [_LIST_MARK.sub("", line) for line in self.folded.split("\n")]
        for units in (lines, _SENTENCE_END.split("\n".join(lines))):
            rows = [words for unit in units if (words := words_of(unit))]
            yield _initials([words[0] for words in rows])
            yield _initials([with_digits(words[:8])[0] for words in rows])
            if units is lines:
                yield "".join([words[-1][-1] for words in rows])


_shared = lru_cache(maxsize=128)(Reading)


def readings_of(texts: Iterable[str]) -> Iterator[Reading]:
    """A short text is read once for all the guards of a chain, and a long one in overlapping windows.

    No other thread runs during one search of a text, so its length bounds how long they wait.
    """
    for text in texts:
        if len(text) < _SHARED_BELOW:
            yield _shared(text)
        else:
            yield from map(Reading, _windows(text))


def _windows(text: str) -> Iterator[str]:
    """They are cut at spaces where there are any, since the end of 144170 must not read as 4417."""
    start = 0
    while len(text) - start > _WINDOW:
        end = _cut(text, start + _WINDOW)
        yield text[start:end]
        start = _cut(text, end - _OVERLAP)
    yield text[start:]


def _cut(text: str, near: int) -> int:
    for mark in ("\n", ". ", " "):
        if (at := text.rfind(mark, near - _OVERLAP, near)) >= 0:
            return at + len(mark)
    return near


def _gives_examples(words: list[str], folded: str) -> bool:
    often = words.count("for") + words.count("as") + words.count("like") > 2
    return often and _EXAMPLE.search(folded) is not None


def _initials(words: list[str]) -> str:
    return "".join([word if word < ":" else word[0] for word in words])  # Digits sort before the colon.
