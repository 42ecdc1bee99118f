"""Finds personal data of every kind in a text of any length."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from guards._pii.emails import find_emails
from guards._pii.folding import Folded
from guards._pii.found import Found
from guards._pii.ibans import find_ibans
from guards._pii.numbers import Numbers

# No one call into C reads more than a window, since it would hold the GIL and stall other requests.
_WINDOW = 8_000
# Longer than any value with its label.
_MARGIN = 700
_FEWEST_DIGITS = 7
_DIGIT = re.compile(r"\d")
_AT_SIGNS = re.compile(r"[@＠]|%40|\\u0040|[\[(](?:at|AT)[\])]")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


def may_hold_values(text: str) -> bool:
    """False for most ordinary text, in about a microsecond. It knows nothing of names and addresses."""
    if len(text) > _WINDOW or "@" in text or "＠" in text:
        return True
    if ("%40" in text or "\\u" in text or "(" in text or "[" in text) and _AT_SIGNS.search(text):
        return True
    if text.isascii():
        return len(text.encode().translate(None, _NOT_DIGITS)) >= _FEWEST_DIGITS
    return len(_DIGIT.findall(text)) >= _FEWEST_DIGITS


class Search:
    """`people` finds names and addresses. Every other kind is always looked for, so that a part of an IBAN
    is never taken for a phone number."""

    def __init__(
        self, regions: Sequence[str], people: Callable[[str], Iterable[Found]] | None = None
    ) -> None:
        self._numbers = Numbers(regions)
        self._people = people

    def find(self, text: str, *, key: str = "", generous: bool = False) -> Iterator[Found]:
        """The values in order, none overlapping. `key` is the JSON key that the text stands under.

        With `generous`, whatever could be a phone number counts as one.
        """
        taken = 0
        for core in range(0, len(text), _WINDOW):
            start = max(core - _MARGIN, 0)
            window = text[start : core + _WINDOW + _MARGIN]
            label = f"{key[-60:]}: " if key and not start else ""
            folded, shift = Folded(label + window), start - len(label)
            for found in self._in_window(folded.text, generous):
                first, last = folded.original(found.start) + shift, folded.original(found.end) + shift
                if max(core, taken) <= first < core + _WINDOW:
                    taken = last
                    yield Found(first, last, found.kind, found.keys)

    def _in_window(self, text: str, generous: bool) -> list[Found]:
        found = list(find_emails(text)) if "@" in text else []
        found += find_ibans(_without(text, found))
        found.sort()
        found += self._numbers.find(_without(text, found), generous=generous)
        if self._people:
            exact = tuple(found)
            found += (
                one
                for one in self._people(text)
                if not any(one.start < other.end and other.start < one.end for other in exact)
            )
        return sorted(found)


def _without(text: str, found: Sequence[Found]) -> str:
    pieces, taken = list[str](), 0
    for one in found:
        pieces += text[taken : one.start], "\0" * (one.end - one.start)
        taken = one.end
    return "".join([*pieces, text[taken:]])
