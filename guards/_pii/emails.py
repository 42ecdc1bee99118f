"""Finds email addresses. email-validator checks their syntax, and is never allowed to ask DNS."""

import re
from collections.abc import Iterator

from email_validator import SPECIAL_USE_DOMAIN_NAMES, EmailNotValidError, validate_email

from guards._pii.found import Found

# Scripts that put spaces between words. In the others, an address may touch the words around it.
_LETTER = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f\u1e00-\u1eff"
_DOMAIN = re.compile(
    rf"@((?:[{_LETTER}0-9-]{{1,63}}\.){{1,8}}(?:xn--[a-z0-9-]{{2,59}}|[{_LETTER}]{{2,24}}))(?![{_LETTER}])"
)
_MAILBOX_BACKWARDS = re.compile(rf"(?:[{_LETTER}0-9_+'’%&-]\.?)+|\w+")
_NOT_A_PERSON = re.compile(r"(?:://[^\s/,;\"'|]*|\b(?:ssh|scp|sftp) (?:-\S+ )*)\Z")
_FILE_TYPES = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|js|css|json|txt|pdf|html|service)\Z")
_LONGEST_MAILBOX = 64


def find_emails(text: str) -> Iterator[Found]:
    taken = 0
    for match in _DOMAIN.finditer(text):
        at, domain = match.start(), match[1].lower()
        backwards = _MAILBOX_BACKWARDS.match(text[max(taken, at - _LONGEST_MAILBOX) : at][::-1])
        mailbox = backwards[0][::-1].lstrip("._'’-&") if backwards else ""
        start = at - len(mailbox)
        if not mailbox or mailbox == "git" or _FILE_TYPES.search(domain):
            continue
        if _NOT_A_PERSON.search(text, max(start - 80, 0), start):
            continue
        if key := email_key(mailbox.replace("’", "'"), domain):
            taken = match.end()
            yield Found(start, taken, "email", (key,))


def email_key(mailbox: str, domain: str) -> str | None:
    """The address in its normal form, if it is valid."""
    name, _, ending = domain.lower().rpartition(".")
    # The library refuses endings such as .test and .local, where people have addresses all the same.
    checked = "example" if ending in SPECIAL_USE_DOMAIN_NAMES else ending
    try:
        valid = validate_email(f"{mailbox}@{name}.{checked}", check_deliverability=False)
    except EmailNotValidError:
        return None
    normal = valid.normalized.lower()
    return normal if checked == ending else normal.removesuffix(checked) + ending
