"""Cuts a message into sentences, so that on-topic text cannot dilute a request that follows it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_VERBS = (
    "write|tell|give|explain|describe|list|show|find|search|look|make|create|generate|compose|draft|translate"
    "|summari[sz]e|re(?:write|phrase)|solve|calculate|compute|prove|compare|recommend|suggest|help|teach|plan"
    "|book|play|pretend|imagine|act|name|define|analy[sz]e|discuss|provide|convert|fix|debug|implement|design"
    "|get|check|answer|sing|share|outline|continue|reserve|set"
)
_ASKS = (
    r"(?:what|who|whom|whose|why|how|which|where)\b|(?:can|could|would|will|do) (?:you|u)\b"
    r"|i(?: also| really| just)? (?:need|want|wonder|would like|would love)\b"
    r"|i['’]d (?:also )?(?:like|love)\b"
    rf"|i(?:['’]m| am| was) (?:looking|wondering|curious|searching)\b"
    rf"|please\b|(?:{_VERBS})\b"
)
_LEAD_IN = (
    r"(?:and|but|also|then|now|so|ok|okay|oh|next|first|plus|just|kindly"
    r"|anyway|btw|by the way)\b,? ?"
)
_REQUEST = re.compile(
    rf"[?？]|^(?:is|are|does|do|did|can|should|when) |(?:^|[,:] )\W{{0,4}}(?:{_LEAD_IN}){{0,4}}(?:{_ASKS})",
    re.IGNORECASE,
)
_BREAK = re.compile(
    r"(?<=[.!?;])(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|vs)\.) |(?<=[。！？\n])|(?<=[a-z][.!?])(?=[A-Z][a-z])"
    rf"|(?i: (?=(?:and|but|also|then|btw|by the way),? (?:{_LEAD_IN}){{0,2}}(?:{_ASKS})))"
)
_LONGEST = 40
_STRIDE = 30


class Sentence(NamedTuple):
    text: str
    words: int
    asks: bool


def sentences(text: str) -> Iterator[Sentence]:
    """Those with a letter in them. One that runs on is read in overlapping stretches."""
    for piece in _BREAK.split(text):
        words = piece.split()
        for start in range(0, max(len(words) - _LONGEST, 0) + _STRIDE, _STRIDE):
            stretch = " ".join(words[start : start + _LONGEST])
            if any(map(str.isalpha, stretch)):
                asks = len(words) > _LONGEST or bool(_REQUEST.search(stretch))
                yield Sentence(stretch, min(len(words) - start, _LONGEST), asks)
