"""Splits a result into its text values, decoded, each with a way back to where it stood.

A parser would lose the positions, and would give up on the near-JSON that tools return. A mask that stays
inside one field leaves the quotes, keys and indentation around it intact.
"""

import html
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

_DEEPEST = 4
_DOUBLE = r'"(?:[^"\\]++|\\.)*+"'
_OPENER = re.compile(r"""(?:[\[{]\s{0,80}|\(\w{1,40}=)(?=["'])|\A(?=")""")
_LITERAL = re.compile(rf"""(?:{_DOUBLE}|'(?:[^'\\]++|\\.)*+')(?=\s*+([,:}}\])]|\Z))""", re.DOTALL)
_BETWEEN = re.compile(r"""(?:[\s,:=(){}\[\]]|[\w.+-]++(?! \w))*+(?=["'])""")
_KEY = r"\w[\w@./-]{0,60}(?:(?<!\.) [\w-]{1,20}){0,2}"
_ENTRY = re.compile(rf"( *+(?:- +)*+)(?:({_KEY}):(?: +|$))?", re.MULTILINE)
_QUOTED = re.compile(rf"(?:{_DOUBLE}|'(?:[^']++|'')*+')(?= *$)", re.DOTALL | re.MULTILINE)
_BLOCK = re.compile(r"[|>][+\d-]{0,2}\n")
_INDENT = re.compile(r"\n*+( *+)")
_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}"
    r"""|\\x[0-9a-fA-F]{2}|\\\n *+|\\[nrt"'/\\ ]|&#?\w{2,8};"""
)
_ESCAPES = re.compile(_ESCAPE)
# What YAML itself resolves in each style of scalar.
_PLAIN, _VERBATIM = re.compile(r"\n[\n ]*+"), re.compile("(?!)")
_IN_QUOTES = {"'": re.compile(rf"''|{_PLAIN.pattern}"), '"': re.compile(rf"{_ESCAPE}|{_PLAIN.pattern}")}
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}


class Field(NamedTuple):
    text: str
    #: The key that it is the value of, if any.
    label: str
    #: From a position in `text` to the position in the whole result.
    place: Callable[[int], int]


def fields(text: str) -> Iterator[Field]:
    """Every stretch of `text` that could say something, in order."""
    return _split(Field(text, "", lambda at: at), 0)


def _split(whole: Field, depth: int) -> Iterator[Field]:
    if depth == _DEEPEST or len(whole.text) < 12:
        yield whole
        return
    # A value that is itself YAML is read as prose, as an email's body so often looks like it.
    parts = (depth == 0 and _yaml_values(whole)) or _literals(whole)
    for part in parts:
        yield from [part] if part.text == whole.text else _split(part, depth + 1)


def _literals(whole: Field) -> Iterator[Field]:
    """The strings of JSON or of a Python repr, wherever they start, and the text around them."""
    text, done, at = whole.text, 0, 0
    while opener := _OPENER.search(text, at):
        at, label = opener.end(), whole.label
        while literal := _LITERAL.match(text, at):
            if text[done:at].strip(" \n,:{}[]"):
                yield _decoded(whole, done, at, whole.label)
            value = _decoded(whole, at + 1, literal.end() - 1, "" if literal[1] == ":" else label)
            if literal[1] == ":":
                label = value.text[:60]
            if literal[1] != ":" or not value.text.isidentifier() or len(value.text) > 30:
                yield value
            done = literal.end()
            if not (between := _BETWEEN.match(text, done)):
                break
            at = between.end()
        at = max(at + 1, done)
    yield _decoded(whole, done, len(text), whole.label)


def _yaml_values(whole: Field) -> list[Field]:
    """The scalars of a YAML block, or nothing if the text is not one."""
    text, found = whole.text, []
    at = 4 if text.startswith("---\n") else 0
    while at < len(text):
        entry = _ENTRY.match(text, at)
        assert entry
        start, end, label = entry.end(), _line_end(text, entry.end()), entry[2] or ""
        if " " in label:  # Such a key can say something itself.
            found.append(_decoded(whole, *entry.span(2), ""))
        if start == end:
            pass
        elif not (label or "-" in entry[1]):
            return []
        elif quoted := _QUOTED.match(text, start):
            end, escapes = quoted.end(), _IN_QUOTES[text[start]]
            found.append(_decoded(whole, start + 1, end - 1, label, escapes))
        else:
            depth = len(entry[1]) if label else entry[1].rindex("-")
            while (indent := _INDENT.match(text, end)) and len(indent[1]) > depth:
                end = _line_end(text, indent.end())
            block = _BLOCK.match(text, start)
            start = min(block.end(), end) if block else start
            found.append(_decoded(whole, start, end, label, _VERBATIM if block else _PLAIN))
        at = end + 1
    return found


def _line_end(text: str, at: int) -> int:
    return end if (end := text.find("\n", at)) >= 0 else len(text)


def _decoded(whole: Field, start: int, end: int, label: str, escapes: re.Pattern[str] = _ESCAPES) -> Field:
    pieces, here, there, done, length = [], [0], [start], start, 0
    for escape in escapes.finditer(whole.text, start, end):
        pieces += [whole.text[done : escape.start()], _meaning(escape[0])]
        length += len(pieces[-2]) + len(pieces[-1])
        done = escape.end()
        here.append(length)
        there.append(done)

    def place(at: int) -> int:
        piece = bisect_right(here, at) - 1
        return whole.place(there[piece] + at - here[piece])

    return Field("".join([*pieces, whole.text[done:end]]), label, place)


def _meaning(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(escape)
    if escape[0] == "\n":  # YAML folds one line break into a space.
        return "\n" * (escape.count("\n") - 1) or " "
    if escape[1] not in "uUx":
        return _LETTERS.get(escape[1], escape[1])
    if len(escape) == 12:
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    return chr(int(escape[2:], 16))
