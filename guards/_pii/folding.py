"""Rewrites escapes and typographic variants as plain characters, and maps places back."""

import re
import unicodedata
from bisect import bisect_right
from functools import cache
from urllib.parse import unquote

_ESCAPE = re.compile(
    r"\\u[0-9a-fA-F]{4}|\\[\\nrt/_.+@()-]"  # JSON in a tool's result, and Markdown.
    r"|%(?:40|2[0BbCc89]|3[AaDd])|&nbsp;"
    r"|[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]+"
    r"| ?[\[(](?:at|dot|AT|DOT)[\])] ?"
)
_HINTS = ("\\", "%", "&nbsp;", "at]", "at)", "AT]", "AT)")
_VARIANT = re.compile(
    r"[^\x00-\x7f\D]|[\t\u00a0\u2000-\u200a\u2010-\u2013\u202f\u2212\u3000\uff01-\uff5e]|(?<=\d)ー"
)


class Folded:
    """`text` is the plain form."""

    def __init__(self, original: str) -> None:
        self._places = [0]
        self._shifts = [0]
        text, plain = original, original.isascii()
        if not plain or any(hint in text for hint in _HINTS):
            text = _ESCAPE.sub(self._unescape, text)
            plain = text.isascii()
        self.text = text.replace("\t", " ") if plain else _VARIANT.sub(lambda one: _plain(one[0]), text)

    def original(self, place: int) -> int:
        """Where a place in `text` is in the original."""
        return place + self._shifts[bisect_right(self._places, place) - 1]

    def _unescape(self, match: re.Match[str]) -> str:
        plain = _meaning(match[0])
        shift = self._shifts[-1] + len(match[0]) - len(plain)
        self._places.append(match.end() - shift)
        self._shifts.append(shift)
        return plain


def _meaning(escape: str) -> str:
    match escape[0]:
        case "\\" if escape[1] == "u":
            return chr(int(escape[2:], 16))
        case "\\":
            return "\n" if escape[1] in "nrt" else escape[1]
        case "%":
            return unquote(escape)
        case "&":
            return " "
        case " " | "[" | "(":
            return "@" if "at" in escape.lower() else "."
    return ""


@cache
def _plain(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    if character.isspace():
        return " "
    return unicodedata.normalize("NFKC", character) if character >= "\uff01" else "-"
