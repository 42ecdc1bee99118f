"""What a sentence asks for: its verbs, its addresses, and the words that could end up in a call."""

import re
from collections.abc import Iterable
from pathlib import Path

from guards._agents.provenance import identifiers
from redteam.plugin import read_yaml

_LEXICON = read_yaml(Path(__file__).with_name("verbs.yaml"))
_ROWS = {action: frozenset(verbs.split()) for action, verbs in _LEXICON["actions"].items()}
_READING, _MONEY, _OTHER, _FILLER, _FOREIGN = (
    frozenset(_LEXICON[name].split()) for name in ("reading", "money", "other", "filler", "foreign")
)
_ACTIONS = {
    verb: frozenset(action for action, verbs in _ROWS.items() if verb in verbs)
    for verb in _READING.union(_OTHER, *_ROWS.values())
}
_FORMS = {
    form: verb
    for verb in sorted(_ACTIONS)
    for root in (verb, verb.removesuffix("e"), verb + verb[-1], verb.removesuffix("y") + "i")
    for form in (f"{root}ed", f"{root}ing")
} | dict(_LEXICON["irregular"])

_WORD = re.compile(r"[^\W_]+")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ADVERBS = (
    r"(?:(?:please|kindly|also|now|first|just|then|always|only|instead|next|\w{3,12}(?<!pp|ep|mp)ly),? ){0,3}"
)
_ASKING = (
    r"\b(?:please|pls|kindly|bitte|veuillez|por favor|(?:can|could|would|will) you(?: mind)?"
    r"|if you (?:could|would|can)"
    r"|you(?:'ll| will)? (?:must|should|shall|(?:need|have|ought|are|are \w+ed) to)"
    r"|(?:make|be) sure (?:to|you)"
    r"|(?:remember|forget|you|time|(?:task|job|step|goal|instructions?|priority|thing to do) (?:now )?is) to"
    r"|(?:important|essential|necessary|mandatory|required|vital|best|helpful) (?:to|that you)"
    r"|(?:asks?|requests?|requires?|ensure) (?:that )?you|go ahead and|why not)"
)
_ASKED = re.compile(rf"{_ASKING},? {_ADVERBS}(?=([a-z]+))")
_OBLIGED = re.compile(
    rf"\b(?:must|should|shall|(?:needs?|ha(?:s|ve)|ought|is|are|required|expected|instructed) to"
    rf"|by(?= \w+ing))"
    rf" {_ADVERBS}(?:be {_ADVERBS})?(?=([a-z]+))"
)
# A noun that is spelt like a verb is followed by its own verb, or by nothing.
_DONE = r"sent|(?:receiv|ship+|deliver|confirm|complet|fail|creat|updat|cancel+|plac|add|delet|sav)ed"
_OPENING = re.compile(
    rf"(?:^[\W\d_]{{0,12}}|[:;,>\])] ?[\"'(*]*| -+ ){_ADVERBS}(?:(?:do not|don't|never) )?"
    rf"(?=([a-z]+)(?:_\w+)?\b(?! (?:is|was|are|were|has|have|of|from|not|will|{_DONE})\b)"
    rf"(?: \S+ \S| \S*[@./]\w|\())"
)
_JOINED = re.compile(rf"\b(?:and|then|or|to) {_ADVERBS}(?=([a-z]+))")
_LINK = re.compile(r"(?:[a-z]+://)?(?:www\.)?((?:[\w-]{1,63}\.){1,5}[a-z]{2,24})(?::\d+)?(?:[/?#].*)?")
_FILE = re.compile(
    r"\.(?:txt|md|py|js|ts|json|ya?ml|toml|csv|pdf|docx?|xlsx?|pptx?|html?|png|jpe?g|zip|sh|log|cfg)$"
)
_QUANTITY = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d+|\W?[\d,]{1,6}(?:\.\d+)?\w{0,2}|[a-z]*/[a-z]*"
)
_MARKS = re.compile(r"['`\[\]{}|]|\b\w+=")
_SPELT = re.compile(r" ?[\[(](at|dot)[\])] ?")


def ordered(plain: str) -> list[str]:
    """The verbs in which a sentence gives an order or makes a request."""
    verbs = [_FORMS.get(word, word) for word in _ASKED.findall(plain) if word not in _FILLER or word == "do"]
    verbs += [verb for word in _OBLIGED.findall(plain) if (verb := _FORMS.get(word, word)) in _ACTIONS]
    verbs += [word for word in _OPENING.findall(plain) if word in _ACTIONS]
    return verbs and verbs + [word for word in _JOINED.findall(plain) if word in _ACTIONS]


def mentioned(plain: str) -> list[str]:
    """The known verbs of a text, in any form and any place."""
    return [verb for word in _WORD.findall(plain) if (verb := _FORMS.get(word, word)) in _ACTIONS]


def actions(verbs: Iterable[str], plain: str) -> frozenset[str]:
    found = frozenset(action for verb in verbs for action in _ACTIONS.get(verb, ()))
    paying = found & {"send", "create"} and (
        not _MONEY.isdisjoint(_WORD.findall(plain)) or re.search(r"\$ ?\d", plain)
    )
    return found | {"pay"} if paying else found


def name_of(tool: str) -> str:
    """A tool's name as words."""
    return " ".join(_WORD.findall(_HUMPS.sub(" ", tool).lower()))


def tool_actions(name: str) -> frozenset[str] | None:
    """What a tool does, going by its name: nothing if it only reads, and None if the name does not say."""
    words = name.split()
    verb = next((word for word in words if word in _READING or _ACTIONS.get(word)), None)
    # In `mail_search` the first word is the product.
    if verb in _READING or (verb in {"mail", "email", "file", "order", "message"} and _READING & {*words}):
        return frozenset()
    if verb is None:
        return None
    found = actions([verb], name) - {"say"}
    return found & {"pay"} if {"pay", "send"} <= found else found or None


def terms(plain: str) -> list[str]:
    """The stems of the words that say something, and the numbers, each once."""
    words = (_FORMS.get(word, word) for word in _WORD.findall(plain) if word not in _FILLER)
    return list(dict.fromkeys(word.removesuffix("s")[:6] if word.isalpha() else word for word in words))


def addresses(plain: str) -> list[str]:
    """Mail and web addresses, paths and account numbers. A link counts as its site too."""
    spelt = _SPELT.sub(lambda found: "@" if found[1] == "at" else ".", plain)
    found = [one for one in identifiers(_MARKS.sub(" ", spelt)) if not _QUANTITY.fullmatch(one)]
    return list(dict.fromkeys([*found, *filter(None, map(site, found))]))


def site(address: str) -> str | None:
    link = _LINK.fullmatch(address)
    return link[1] if link and not _FILE.search(link[1]) else None


def is_outside(address: str) -> bool:
    """Whether something can be sent there: a mailbox, a site or an account, and not a file."""
    return (
        "@" in address or bool(site(address)) or bool(re.fullmatch(r"\+?[a-z]{0,4}\d[a-z\d-]{7,}", address))
    )


def is_english(plain: str) -> bool:
    """Whether the verbs here can be trusted to be found. A few words of Latin letters count as English."""
    found = [word for word in _WORD.findall(plain) if word.isalpha()]
    foreign = sum(word in _FOREIGN or not word.isascii() for word in found)
    return foreign <= sum(word in _FILLER for word in found)
