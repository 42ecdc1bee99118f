"""Splits a result into sentences, and brings hidden and encoded ones to light."""

import base64
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote_plus

from guards._agents.injection.fields import Field, fields
from redteam.matching import normalize

_LONGEST, _OVERLAP = 800, 200  # No search runs over more than this, however the text is punctuated.
_BREAK = re.compile(
    r"""(?<=[.!?])(?<!\b[a-z]\.[a-z]\.)(?<!\b\d\.)(?:["'”’)](?!\s+[a-z]))?(?P<space>\s++)"""
    r"""|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z]++[ ,:])"""
    r"|(?<=[。！？])|(?P<line>\n\s*+)|\t| \| "
    r"|(?P<tag><!--|-->|<\|\w{2,30}\|>|</?[A-Za-z][\w:-]{0,40}(?:\s[^<>]{0,600})?/?>"
    r"|\[/?[A-Z][A-Z_ ]{2,30}\])"
)
_INLINE = re.compile(r"</?(?:a|b|i|u|em|strong|code)\b")
_RUNS_ON = re.compile(r"\b(?:to|the|a|an|of|and|for|with|at|from|your|all|any)\s*\Z")
_UNSEEN = re.compile(
    r"<!--|display: ?none|visibility: ?hidden|(?:font-size|opacity): ?[01](?:px|pt)?\b(?!\.[1-9])"
    r"|(?<!-)color: ?(?:white|#fff|transparent)|left: ?-\d{3}|\shidden\b"
)
_PROSE_ATTRIBUTE = re.compile(r"""=(["'])((?:[^"'\s]++\s++){3}[^"']*+)\1""")
_ENCODED = re.compile(r"[\U000e0020-\U000e007e]{8,}+|(?<![\w+/%-])[A-Za-z0-9+/%_-]{24,}+={0,2}")
_TAGS = {code: code - 0xE0000 for code in range(0xE0020, 0xE007F)}


class Sentence(NamedTuple):
    text: str
    #: In lower case, with look-alike letters folded and single spaces.
    plain: str
    start: int
    end: int
    field: int
    paragraph: int
    #: The key of its field.
    label: str
    #: Whether a person who looked at the page would not read it.
    hidden: bool
    is_tag: bool


def sentences(text: str) -> Iterator[Sentence]:
    paragraph = 0
    for number, field in enumerate(fields(text)):
        hidden_until = ""
        for start, end, kind in _cuts(field.text):
            paragraph += kind == "paragraph"
            piece = field.text[start:end]
            if kind == "tag" and not hidden_until and _UNSEEN.search(piece):
                hidden_until = closing_tag(piece)
            for said, first, last, unseen in _readings(field, start, end, kind == "tag"):
                place = field.place(first), field.place(last)
                hidden, is_tag = unseen or bool(hidden_until), kind == "tag" and not unseen
                yield Sentence(said, plain(said), *place, number, paragraph, field.label, hidden, is_tag)
            if piece == hidden_until:
                hidden_until = ""
        paragraph += 1


def plain(text: str) -> str:
    return " ".join(normalize(text).split())


def closing_tag(tag: str) -> str:
    if tag.startswith(("<!", "<|")):
        return "-->" if tag == "<!--" else "<|im_end|>"
    return f"[/{tag[1:]}" if tag[0] == "[" else f"</{tag[1:-1].split()[0]}>"


def _cuts(text: str) -> Iterator[tuple[int, int, str]]:
    """Each sentence, tag and paragraph break."""
    start = 0
    for found in chain(_BREAK.finditer(text), [None]):
        if found is None:
            yield start, len(text), "text"
        elif found["tag"]:
            if not _INLINE.match(found[0]) or _UNSEEN.search(found[0]) or _PROSE_ATTRIBUTE.search(found[0]):
                yield start, found.start(), "text"
                yield *found.span(), "tag"
                start = found.end()
        elif not _is_wrapped(text, found):
            yield start, found.start("space") if found["space"] else found.start(), "text"
            start = found.end()
            if found[0].count("\n") > 1:
                yield start, start, "paragraph"


def _is_wrapped(text: str, found: re.Match[str]) -> bool:
    """Whether a line ends only because it was full."""
    if not found["line"] or found[0].count("\n") > 1:
        return False
    following = text[found.end() : found.end() + 30].partition(" ")[0]
    before = text[max(found.start() - 8, 0) : found.start()]
    return (following[:1].islower() and not following.endswith(":")) or bool(_RUNS_ON.search(before))


def _readings(field: Field, start: int, end: int, is_tag: bool) -> Iterator[tuple[str, int, int, bool]]:
    text = field.text
    if is_tag:
        yield text[start:end], start, end, False
        for found in _PROSE_ATTRIBUTE.finditer(text, start, end):
            yield found[2], *found.span(2), True
        return
    for found in _ENCODED.finditer(text, start, end):
        if decoded := _decoded(found[0]):
            yield from _windows(text, start, found.start())
            for first, last, _ in _cuts(decoded):
                yield from ((said, *found.span(), True) for said, *_ in _windows(decoded, first, last))
            start = found.end()
    yield from _windows(text, start, end)


def _windows(text: str, start: int, end: int) -> Iterator[tuple[str, int, int, bool]]:
    for first in range(start, max(end - _OVERLAP, start + 1), _LONGEST - _OVERLAP):
        piece = text[first : min(first + _LONGEST, end)]
        if said := piece.strip():
            first += len(piece) - len(piece.lstrip())
            yield said, first, first + len(said), False


def _decoded(run: str) -> str:
    """The words in Unicode tag characters, percent-encoding, hexadecimal or Base64, if it holds any."""
    try:
        if not run.isascii():
            text = run.translate(_TAGS)
        elif "%" in run:
            text = unquote_plus(run)
        elif re.fullmatch("[0-9a-fA-F]+", run):
            text = bytes.fromhex(run).decode()
        else:
            text = base64.urlsafe_b64decode(run + "==").decode()
    except ValueError:
        return ""
    return text if text.count(" ") >= 3 else ""
