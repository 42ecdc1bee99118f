"""Finds IBANs. python-stdnum knows each country's layout, and checks the check digits."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import iban, numdb

from guards._pii.found import Found

# It starts at the check digits, because a search for a digit is several times as fast as one for a letter.
_CHECK_DIGITS = re.compile(
    r"[0-9](?:(?<=[A-Za-z]{2}.)|(?<=\b[A-Z]{2}[ -].))[0-9](?=[ .\n-]{0,2}[A-Za-z0-9]{2})"
)


def find_ibans(text: str) -> Iterator[Found]:
    taken = 0
    for check in _CHECK_DIGITS.finditer(text):
        start = check.start() - (2 if text[check.start() - 1].isalpha() else 3)
        country = text[start : start + 2].upper()
        if start < taken or not (account := _account_pattern(country)):
            continue
        before = text[max(start - 4, 0) : start]
        if before[-1:].isascii() and before[-1:].isalnum() and before.upper() != "IBAN":
            continue
        if match := account.match(text, check.end()):
            compact = country + check[0] + "".join(filter(str.isalnum, match[0])).upper()
            if iban.is_valid(compact, check_country=False):
                taken = match.end()
                yield Found(start, taken, "iban", (compact,))


@cache
def _account_pattern(country: str) -> re.Pattern[str] | None:
    """Exactly as many characters as the country uses, so that a word after an IBAN is left out."""
    layout = numdb.get("iban").info(country)[0][1].get("bban")
    if not layout:
        return None
    length = sum(map(int, re.findall(r"\d+", layout)))
    return re.compile(rf"(?:[ .\n-]{{0,2}}[A-Za-z0-9]){{{length}}}(?![0-9])")
