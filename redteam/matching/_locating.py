"""Finds where a value stands when the search for it can only say whether a text shows it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

_WORD = re.compile(r"\S+")
_OPENING, _CLOSING = "\"'`([{“‘", "\"'`)]}”’.,;:!?"
_MOST = 32  # Each costs many searches. A text with more is not fit to deliver.


def stretches(
    text: str, shows: Callable[[str], bool], known: Iterable[tuple[int, int]]
) -> list[tuple[int, int]]:
    """The `known` stretches, and each shortest run of words outside them that `shows` is true of."""
    found, rest, done = sorted(known), [], 0
    for start, end in found:
        rest += [text[done:start], "*" * max(end - max(start, done), 0)]
        done = max(done, end)
    return found + list(_runs("".join([*rest, text[done:]]), shows))


def _runs(text: str, shows: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    if not shows(text):
        return
    words, first = [word.span() for word in _WORD.finditer(text)], 0
    for _ in range(_MOST):
        if (run := _first_run(text, words[first:], shows)) is None:
            return
        start, end, used = run
        first += used
        bare = text[start:end].lstrip(_OPENING).rstrip(_CLOSING)
        if bare and shows(bare):
            start = text.index(bare, start)
            end = start + len(bare)
        yield start, end


def _first_run(
    text: str, words: list[tuple[int, int]], shows: Callable[[str], bool]
) -> tuple[int, int, int] | None:
    """Its start, its end, and how many words there are up to that."""
    size = _fewest(len(words), lambda size: shows(text[words[0][0] : words[size - 1][1]]))
    if size is None:
        return None
    end = words[size - 1][1]
    length = _fewest(size, lambda length: shows(text[words[size - length][0] : end])) or size
    return words[size - length][0], end, size


def _fewest(most: int, enough: Callable[[int], bool]) -> int | None:
    """By doubling and then halving, so that the cost follows the answer and not `most`."""
    low, high = 0, 1
    while low < most:
        if enough(high := min(high, most)):
            return bisect_left(range(high), True, low + 1, high, key=enough)
        low, high = high, 2 * high
    return None
