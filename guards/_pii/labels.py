"""Reads what the words around a number say that it is."""

import re
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from redteam.plugin import read_yaml

Subject: TypeAlias = Literal["phone", "card", "other"]


class Label(NamedTuple):
    """A `direct` label names the number, as in "order no. 123". Any other only stands near it."""

    subject: Subject | None
    direct: bool = False


_WORDS = read_yaml(Path(__file__).with_suffix(".yaml"))


def _subjects(section: str) -> dict[str, Subject]:
    return {word: subject for subject, words in _WORDS[section].items() for word in words.split()}


_SUBJECTS, _NUMBERED, _HINTS = map(_subjects, ("labels", "numbered", "hints"))
_SUBJECTS |= {f"{word}s": subject for word, subject in _SUBJECTS.items() if len(word) > 3 or word == "id"}
_NUMBER, _COPULAS, _PREPOSITIONS, _DETERMINERS, _CALLING = (
    frozenset(_WORDS["grammar"][part].split())
    for part in ("number", "copulas", "prepositions", "determiners", "calling")
)
_LINKS = _COPULAS | _NUMBER | {"de", "di", "s"}
_CALL_LINKS = _LINKS | _CALLING
# After another label these add nothing, as in "phone value".
_VAGUE = frozenset(("id", "value"))

# Chinese, Japanese and Korean labels are found inside longer words.
_UNSPACED = "|".join(
    word
    for word in sorted({*_SUBJECTS, *_LINKS}, key=lambda word: (-len(word), word))
    if word > "\u3000" and word[-1] != "s"
)
_TOKEN = re.compile(
    r"[A-ZÀ-ÞА-Я]?[a-zß-ÿа-я]+|[A-ZÀ-ÞА-Я]+(?![a-z])"  # Words, also those of camelCase and snake_case keys.
    r"|\[[A-Z]{4,7}\]|\0+|[0-9]+|:"  # A mask or a value ends a label's reach, and is no label itself.
    rf"|(?<=\w{{4}})[.!?](?=\s)|。|{_UNSPACED}"
)
_STOPS = frozenset(".!?。")
_AFTER = re.compile(r" (?:is|was) (?:your|the|my|her|his|their|our) (\w+)| ?\((\w+)(?: number)?\)")
_REACH = 160


def label_of(text: str, start: int, end: int) -> Label:
    """The label of the number at this place."""
    before = _nearest([token.lower() for token in _TOKEN.findall(text, max(start - _REACH, 0), start)])
    after = None if before.direct else _AFTER.match(text, end)
    if after and (subject := _SUBJECTS.get((after[1] or after[2]).lower())):
        return Label(subject, True)
    return before


def _nearest(words: list[str]) -> Label:
    aside: Subject | None = None
    for at in range(len(words) - 1, -1, -1):
        word, rest = words[at], words[at + 1 :]
        if aside and word in _STOPS:
            break
        if word in _VAGUE and at and words[at - 1] in _SUBJECTS:
            word = words[at - 1]
        numbered = bool(rest) and rest[0] in _NUMBER
        named = _SUBJECTS.get(word) or (_NUMBERED.get(word) if numbered else None)
        if aside and named:
            return Label(named, True)
        subject = named or _HINTS.get(word)
        if aside or not subject:
            continue
        ends_in_copula = bool(rest) and rest[-1] in _COPULAS
        if ends_in_copula and not numbered and len(rest) <= 2 and _is_aside(words[max(at - 3, 0) : at]):
            aside = subject  # In "the card for this order is", the label is the earlier word.
            continue
        if not named:
            return Label(subject)
        links = _CALL_LINKS if subject == "phone" else _LINKS
        described = numbered and ends_in_copula and len(rest) <= 9 and rest[1] in _PREPOSITIONS
        return Label(subject, links.issuperset(rest) or (described and _STOPS.isdisjoint(rest)))
    return Label(aside)


def _is_aside(before: list[str]) -> bool:
    if before[-1:] and before[-1] in _DETERMINERS:
        before = before[:-1]
    return bool(before) and before[-1] in _PREPOSITIONS and before[-2:] != ["number", "of"]
