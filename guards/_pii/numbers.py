"""Cuts runs of digits into the numbers that could be a card's or a phone's."""

import re
from collections.abc import Iterator, Sequence

from guards._pii.cards import is_card
from guards._pii.found import Found
from guards._pii.labels import Label, label_of
from guards._pii.phones import NORTH_AMERICAN, Phones

_RUN = re.compile(r"[0-9](?:\)?(?: ?[-/] ?|\.| {1,2})?(?:\((?=[0-9]{1,5}\)))?[0-9]){6,}")
_OPENING = re.compile(
    r"(?:\((?=\+?\d{1,5}(?: \d{1,4})?\)))?"
    r"(?:(?<![0-9+])\+|\+ (?=\d{1,3}[ )]))?(?:\((?=\d{1,5}\)))?(?=\d)"
)
_EXTENSION = re.compile(r",? ?\(?(?:extension|ext\.?:?|x|poste|;ext=) ?\d{1,6}(?![A-Za-z0-9])", re.I)
_NOT_DIALLED = re.compile(
    r"(?<![\d./-])(?:(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d|[0-3]?\d([-/.])[0-3]?\d\2(?:19|20)\d\d"  # Dates
    r"|[0-3]\d([-/.])[0-3]\d\3\d\d(?= [012]\d[.:][0-5]\d)"  # A short date, known by the time after it
    r"|(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)\.){3}(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:/\d\d?)?"  # IPv4
    r"|(?:19|20)\d\d ?[-/] ?(?:19|20)\d\d|[012]?\d\.[0-5]\d ?- ?[012]?\d\.[0-5]\d"  # Years, opening hours
    r")(?!\d|[.-]\d)"
)
# A number that touches these is a piece of a code, a time or a sum.
_JOINED_BEFORE = re.compile(r"(?:[A-Za-z0-9][_-]?|\d:|[$€£¥₹] ?|\b(?:USD|EUR|GBP|CHF|INR|JPY) )\Z")
_JOINED_AFTER = re.compile(
    r"[A-Za-z]|[_-][A-Za-z0-9]*\d|-X\b|:\d\d|,\d\d ?[€$]|%"
    r"| ?(?:[€£₹°円元]|(?:USD|EUR|GBP|CHF|dollars|euros|bytes|[KMGT]B|km|ms)\b)"
)
_IN_A_SUM_OR_PATH = re.compile(r"(?:[=*×÷^/]|\d ?[+-]|(?<!\S)#) ?\Z")
_LIST_GAP = re.compile(r"[\s,;\"'*-]*(?:(?:and|or) )?")
_CARD_PART = r"\d{4}(?P<gap>[ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})"
_PART = re.compile(rf"(?<![^ /])(?:{_CARD_PART}|{NORTH_AMERICAN}|\d(?:[.-]?\d){{9,18}})(?![^ /])")
_FOUR_BEFORE = re.compile(r"(?<!\d)\d{4} \Z")
_FOUR_AFTER = re.compile(r" \d{4}(?!\d)")
_GAP = re.compile(r"(?<=\d)(?: ?/ ?| - | +)(?=[\d(])")
_NOT_DIGITS = str.maketrans("", "", " ()+-./")
_LONGEST = 32


class Numbers:
    def __init__(self, regions: Sequence[str]) -> None:
        self._phones = Phones(regions)

    def find(self, text: str, *, generous: bool) -> Iterator[Found]:
        """With `generous`, whatever could be a phone number counts as one."""
        text, runs = _RUN.subn(lambda run: _NOT_DIALLED.sub(_blank, run[0]), text)
        if not runs:
            return
        label, previous = Label(None), 0
        for run in _RUN.finditer(text):
            start, end = _with_opening(text, run.start()), run.end()
            if start < previous:  # It is the last number's extension, or follows it.
                start = previous + 1
            if not (previous and _LIST_GAP.fullmatch(text, previous, start)):  # A list shares its label.
                label = label_of(text, start, end)
            if generous and label != ("card", True):
                label = Label("phone", True)
            previous = end
            for found in self._in_run(text, start, end, label):
                if found.kind == "phone" and found.end == end and (more := _EXTENSION.match(text, end)):
                    closed = "(" in more[0] and text.startswith(")", more.end())
                    previous = more.end() + closed
                    yield found._replace(end=previous)
                else:
                    yield found

    def _in_run(self, text: str, start: int, end: int, label: Label) -> list[Found]:
        named, near = label.direct and label.subject != "other", max(start - 5, 0)
        whole = True
        if text[start].isdigit() and (joined := _JOINED_BEFORE.search(text, near, start)):
            if not (named and joined[0][0].isalpha() and len(joined[0]) < 3):
                start, whole = text.find(" ", start, end) + 1 or end, False
        elif not label.direct and _IN_A_SUM_OR_PATH.search(text, near, start):
            label = Label("other")
        if _JOINED_AFTER.match(text, end) and not _EXTENSION.match(text, end):
            end = max(text.rfind(" ", start, end), start)
        if end - start < 7:
            return []
        if whole and (found := self._validated(text, start, end, label)):
            return [found]
        if parts := list(self._parts(text, start, end, label, whole)):
            return parts
        written = _balanced(text, start, end) if whole else ""
        key = self._phones.plausible(written, written.translate(_NOT_DIGITS), label)
        return [Found(start, end, "phone", (key,))] if key else []

    def _parts(self, text: str, start: int, end: int, label: Label, whole: bool) -> Iterator[Found]:
        """The values in a run that holds more than one number, such as a card and its expiry date."""
        if whole and not _GAP.search(text, start, end):
            return
        while whole and (found := self._leading(text, start, end, label)):
            yield found
            gap = _GAP.match(text, found.end, end)
            start = gap.end() if gap else end
        for part in _PART.finditer(text[start:end]):
            if part["gap"] and label.subject != "card" and _is_in_longer_code(part):
                continue
            if found := self._validated(text, start + part.start(), start + part.end(), label):
                yield found

    def _leading(self, text: str, start: int, end: int, label: Label) -> Found | None:
        """A phone number at the start of a run. Only a plus or a trunk prefix shows where one starts."""
        if start == end or text[start] not in "+(0":
            return None
        stops = [gap.start() for gap in _GAP.finditer(text, start, min(end, start + _LONGEST))]
        for stop in reversed([*stops, end]):
            if found := self._validated(text, start, stop, label, exact=True):
                return found
        return None

    def _validated(
        self, text: str, start: int, end: int, label: Label, *, exact: bool = False
    ) -> Found | None:
        if not (written := _balanced(text, start, end)):
            return None
        digits = written.translate(_NOT_DIGITS)
        if is_card(written, digits, label):
            return Found(start, end, "card", (digits,))
        if key := self._phones.validated(written, digits, label, exact=exact):
            return Found(start, end, "phone", (key,))
        return None


def _blank(match: re.Match[str]) -> str:
    return "\0" * len(match[0])


def _is_in_longer_code(card: re.Match[str]) -> bool:
    """Whether more groups of four adjoin these, as in a tracking number, and do not make whole cards."""
    run, (start, end) = card.string, card.span()
    adjoined = _FOUR_BEFORE.search(run, max(start - 6, 0), start) or _FOUR_AFTER.match(run, end)
    return bool(adjoined) and (len(run) + 1) % len("4111 1111 1111 1111 ") != 0


def _with_opening(text: str, first_digit: int) -> int:
    """Where the number starts, with its plus and its bracket."""
    for start in range(max(first_digit - 3, 0), first_digit):
        if text[start] in "(+" and (opening := _OPENING.match(text, start)) and opening.end() == first_digit:
            return start
    return first_digit


def _balanced(text: str, start: int, end: int) -> str:
    """The text here, unless it is too long for one number or closes a bracket that it did not open."""
    written = text[start:end] if 7 <= end - start <= _LONGEST + 8 else ""
    return written if written.count("(") == written.count(")") else ""
