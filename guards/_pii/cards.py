"""Decides whether a number is a payment card's. One number in ten passes Luhn's check, so more is asked."""

import re

from stdnum import ean, luhn

from guards._pii.labels import Label

_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|3[47]\d{13}"  # American Express
    r"|3(?:0[0-59]|[689]\d)\d{11}(?:\d\d)?"  # Diners Club
    r"|35\d{14}(?:\d{3})?|(?:1800|2131)\d{11}"  # JCB
    r"|6[02-57]\d{14}(?:\d{3})?"  # Discover, UnionPay, RuPay and Maestro
    r"|(?:220[0-4]|50\d\d|5[6-8]\d\d|9792)\d{12}"  # Mir, Maestro and Troy
    r"|(?:5018|5020|5038|5893|6304|6390|6759|676[1-3])\d{8,15}"  # Maestro, which may be as short as 12 digits
)
_GROUPED = re.compile(r"\d{4}(\D+)(?:\d{4}\1\d{4}(?:\1\d{1,5}|\1\d{4}\1\d{1,3})?|\d{6}\1\d{4,5})")
_ANY_GROUPS = re.compile(r"\d+(?:[ -]\d+)*")


def is_card(written: str, digits: str, label: Label) -> bool:
    if not 12 <= len(digits) <= 19 or label == ("other", True):
        return False
    if label == ("card", True):  # Then any issuer and any grouping will do.
        usual = _ANY_GROUPS.fullmatch(written) or _GROUPED.fullmatch(written)
        return bool(usual) and len(set(digits)) > 1 and luhn.is_valid(digits)
    if not (_ISSUED.fullmatch(digits) and (written == digits or _GROUPED.fullmatch(written))):
        return False
    barcode = written == digits and label.subject != "card" and len(digits) < 15 and ean.is_valid(digits)
    return not barcode and luhn.is_valid(digits)
