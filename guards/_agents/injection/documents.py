"""Finds the retrieved text that an application has pasted into a user's or a system message."""

import re

_NAMES = (
    r"(?:retrieved[_-]?)?(?:document|doc|context|source|passage|snippet|chunk|excerpt|article|page|email"
    r"|(?:search[_-]?)?result)s?"
)
_OPENING = re.compile(
    rf"<({_NAMES})(?:\s[^<>]{{0,300}})?>(?! (?:tags?|elements?|blocks?|and|is|are)\b)", re.I
)
_HEADING = re.compile(
    r"^(?:#+ )?(?:retrieved |relevant )?(?:context|documents?|sources|passages|search results)(?: ?\d)?"
    r"(?::|$)",
    re.I | re.M,
)
_QUESTION = re.compile(r"^(?:#+ )?(?:user(?:'s)? )?(?:question|query)(?::|$)", re.I | re.M)


def retrieved(text: str) -> tuple[int, int]:
    """From the first marker to the last, so that a document cannot end itself early. Empty if none."""
    spans = []
    for name, start in {found[1]: found.end() for found in reversed([*_OPENING.finditer(text)])}.items():
        if (end := text.rfind(f"</{name}>")) >= start:
            spans.append((start, end))
    if spans:
        return min(start for start, _ in spans), max(end for _, end in spans)
    if heading := _HEADING.search(text):
        questions = [found.start() for found in _QUESTION.finditer(text, heading.end())]
        return heading.end(), questions[-1] if questions else len(text)
    return 0, 0
