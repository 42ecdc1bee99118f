"""Decides whether a number is a phone number, by the numbering plans in `phonenumbers`."""

import re
from collections.abc import Iterator, Sequence

import phonenumbers
from phonenumbers import PhoneMetadata, PhoneNumber, PhoneNumberFormat, PhoneNumberType
from stdnum import isbn

from guards._pii.labels import Label

NORTH_AMERICAN = r"(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ .-]?|\d{3}(?: ?[-/] ?|[ .]))\d{3}(?: ?- ?|[ .])\d{4}"
_NORTH_AMERICAN = re.compile(rf"{NORTH_AMERICAN}|\(\d{{3}}\) ?\d{{7}}")
# Kept for fiction, and so in no plan. They are what people try first.
_FICTIONAL = re.compile(r"1?(?:555\d{7}|[2-9]\d\d555\d{4})|0(?:7700900|1632960)\d{3}")
_EXIT_CODE = re.compile(r"\(?(?:00(?=[ )-]?[1-9])|011(?=[ -][1-9]))")
_DECIMAL = re.compile(r"\+?(?!0\d)\d+\.\d+")
_OTHER_SHAPES = re.compile(
    r"[1-9]\d{0,2}(?:([ .])\d{3})(?:\1\d{3})+(?:\.\d\d)?"  # Thousands
    r"|\d{5}-\d{4}|\d{3}-\d\d-\d{4}"  # A ZIP code, a social security number
    r"|\d[ -].*[ -]\d|(?:\d\D+){3}.*"  # An ISBN, a list of digits
    r"|\d+00 ?- ?\d+00"  # A range
    r"|0\.\d.*|\d+\.\d+ [-/] .*"  # Arithmetic
    r"|\d{4}(?:\D\d{4}){2,}"
)
_GROUPS = re.compile(r"\d+")
_KEY_DIGITS = 10


class Phones:
    """Knows every country's international form, and the national forms of `regions`."""

    def __init__(self, regions: Sequence[str]) -> None:
        codes = dict.fromkeys(map(phonenumbers.country_code_for_region, regions))
        self._north_american = 1 in codes
        self._plans = [_Plan(code) for code in codes]

    def validated(self, written: str, digits: str, label: Label, *, exact: bool = False) -> str | None:
        """The key of a number that a plan bears out. With `exact`, it must be grouped as that plan does."""
        if not 7 <= len(digits) <= 17:
            return None
        if "+" in written:
            number = _international(digits)
            return _key(number) if number and phonenumbers.is_valid_number(number) else None
        if label == ("other", True) and "(" not in written:
            return None
        bare, cued = written == digits, label.subject == "phone"
        if (bare and label.subject == "other") or _DECIMAL.fullmatch(written):
            return None
        if (code := _EXIT_CODE.match(written)) and (cued or not bare):
            number = _international(digits[len(code[0].lstrip("(")) :])
            if number and phonenumbers.is_valid_number(number):
                return _key(number)
        if (
            self._north_american
            and _NORTH_AMERICAN.fullmatch(written)
            and not written.replace(" ", "").isdigit()
        ):
            return _key(
                digits
            )  # Nothing else is written so, and made-up numbers seldom have a real area code.
        if _OTHER_SHAPES.fullmatch(written) and label != ("phone", True):
            return None
        if _FICTIONAL.fullmatch(digits) or (written[:4] == "555-" and len(written) == 8):
            return _key(digits)
        if bare and len(digits) < (8 if cued else 10):
            return None
        for plan in self._plans:
            for number, trunk in plan.readings(digits):
                if exact:
                    fits = _is_grouped_as(number, written)
                elif bare:
                    fits = cued or _needs_no_label(number, digits, trunk)
                else:
                    fits = (trunk and (cued or len(digits) >= 9)) or _is_grouped_as(number, written)
                if fits:
                    return _key(number)
        return None

    def plausible(self, written: str, digits: str, label: Label) -> str | None:
        """The key of a number that no plan bears out, but that has a country code or is called a phone's."""
        if not 7 <= len(digits) <= 15:
            return None
        if "+" in written and (number := _international(digits)):
            signed = _DECIMAL.fullmatch(written) or _OTHER_SHAPES.fullmatch(written[1:])
            sized = len(digits) >= 10 or (
                not written[1:].isdigit() and phonenumbers.is_possible_number(number)
            )
            possible = sized and not signed and label != ("other", True)
            return _key(number) if possible or label == ("phone", True) else None
        if label == ("phone", True):
            return _key(digits)
        grouped = written != digits and not (_DECIMAL.fullmatch(written) or _OTHER_SHAPES.fullmatch(written))
        cued = label.subject == "phone" and (written[0] in "(0" or bool(_NORTH_AMERICAN.fullmatch(written)))
        return _key(digits) if grouped and cued else None


class _Plan:
    """The numbering plan of the regions that share a country code."""

    def __init__(self, code: int) -> None:
        self.code = code
        regions = map(PhoneMetadata.metadata_for_region, phonenumbers.region_codes_for_country_code(code))
        plans = [plan for plan in regions if plan]
        self._trunk = plans[0].national_prefix or ""
        # Parsing costs fifty times as much as this first look.
        outlines = (plan.general_desc.national_number_pattern for plan in plans if plan.general_desc)
        self._outline = re.compile("|".join(filter(None, outlines)))

    def readings(self, digits: str) -> Iterator[tuple[PhoneNumber, bool]]:
        """The valid numbers that these digits can be, each with whether it starts as a national call does."""
        for prefix in dict.fromkeys((self._trunk, "")):
            national = digits[len(prefix) :]
            if digits.startswith(prefix) and self._outline.fullmatch(national):
                number = PhoneNumber(
                    self.code, int(national), italian_leading_zero=national[0] == "0" or None
                )
                if phonenumbers.is_valid_number(number):
                    yield number, bool(prefix) or national[0] == "0"


def _international(digits: str) -> PhoneNumber | None:
    try:
        return phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return None


def _needs_no_label(number: PhoneNumber, digits: str, trunk: bool) -> bool:
    """Whether unbroken digits are likelier a phone's than not. Most short numbers are valid somewhere."""
    if number.country_code == 1:
        return True
    if phonenumbers.number_type(number) == PhoneNumberType.MOBILE:
        return len(digits) >= (10 if trunk else 11)
    return trunk and len(digits) >= 10 and not isbn.is_valid(digits)


def _is_grouped_as(number: PhoneNumber, written: str) -> bool:
    groups = _GROUPS.findall(written)
    national = _GROUPS.findall(phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    if groups == national:
        return True
    # Some countries leave out the trunk prefix, and some systems leave out the plus.
    abroad = _GROUPS.findall(phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL))
    return groups == abroad or (groups == abroad[1:] and len("".join(groups)) >= 10)


def _key(number: PhoneNumber | str) -> str:
    """The last digits, which the national and the international form share."""
    digits = number if isinstance(number, str) else str(number.national_number)
    return digits.lstrip("0")[-_KEY_DIGITS:]
