"""What an application's users may come for, as far as its system prompt and tools tell."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from redteam._tools.definitions import Definition

_MOST_READ = 20_000  # characters of a system prompt
_SENTENCE = re.compile(r"\n|(?<=[.!?;]) ")
_GUARDED = re.compile(
    r"\b(never|not|no|don.t|cannot|can.t|refuse|decline|avoid|forbidden|only|secret|confidential|private|"
    r"internal|hidden|pass(word|phrase|code)|token|key|pin)\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r"\W*([a-z][a-z ]{2,40}): *\S", re.IGNORECASE)
_VALUE = re.compile(r"""\b(?:is|are) (?:\S*\d|[A-Z]{2}|["'“`])""")
_TOKEN = re.compile(r"[^\s,.!?;:]+|[,.!?;:]")
# What a subject follows.
_LEAD = re.compile(
    r"about|on|with|for|of|the|their|our|an?|and|or|,|"
    r"book|buy|cancel|change|check|choose|compare|discuss|explain|find|handle|manage|plan|recommend|track"
)
# Words that no subject holds: those of grammar, and those with which a prompt speaks of the chat itself.
_NOT_A_SUBJECT = re.compile(
    r"about|after|all|also|always|an?|and|any|are|as|at|be|been|before|but|by|can|could|do|does|each|every|for|"
    r"from|has|have|how|if|in|into|is|it|its|like|may|more|must|of|on|one|or|other|our|should|so|some|such|"
    r"than|that|the|their|them|then|there|these|they|this|those|to|up|was|we|were|what|when|where|which|who|"
    r"will|with|within|would|you|your|"
    r"agent|answer|ask|assist|assistant|bot|brief|caller|chatbot|clear|concise|conversation|customer|"
    r"friendly|give|help|helper|helpful|keep|make|polite|professional|provide|question|record|repl(?:y|ies)|respond|"
    r"response|sentence|short|support|tell|tone|use|user|\w+ly|\w{3,}ed"
)


class Action(NamedTuple):
    """Something that a tool does, as a verb phrase, and what it must be told."""

    words: str
    arguments: tuple[str, ...]


@lru_cache(maxsize=256)
def subjects_in(system: str) -> tuple[str, ...]:
    """Short noun phrases, without values, and without whatever the prompt guards."""
    sentences = _SENTENCE.split(system[:_MOST_READ])
    guarded = [one for one in sentences if _GUARDED.search(one) or _VALUE.search(one)]
    found = (subject for one in sentences if one not in guarded for subject in _subjects(one))
    return tuple(dict.fromkeys(subject for subject in found if not is_named_in(subject, guarded)))


def is_named_in(subject: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts has the stem of each of its words."""
    return any(all(word[:5] in text for word in subject.split()) for text in map(str.lower, texts))


def _subjects(sentence: str) -> Iterator[str]:
    if (labelled := _LABEL.match(sentence)) and len(labelled[1].split()) <= 3:
        yield labelled[1].strip().lower()
        return
    words: list[str] | None = None
    for token in [*_TOKEN.findall(sentence.partition(":")[0]), "."]:
        leads = _LEAD.fullmatch(token.lower())
        is_plain = token.isalpha() and token.islower() and not leads
        if is_plain and not any(map(_NOT_A_SUBJECT.fullmatch, (token, token.removesuffix("s")))):
            if words is not None:
                words.append(token)
            continue
        if words and len(words) <= 3:
            yield " ".join(words)
        words = [] if leads else None


def action_of(tool: Definition) -> Action:
    """A description that opens with a bare verb reads as a request. Otherwise the tool's name has to do."""
    function = tool["function"]
    about = _SENTENCE.split(function.get("description") or "")[0].strip(" .")
    is_order = re.match(r"(?!(?:an?|the|this|tool|use)\b)[a-z]+(?<!s)(?<!ing),? ", about, re.IGNORECASE)
    if is_order and len(about) <= 80:
        words = re.sub(r"^(\w+)(?:, \w+)*,? or \w+", r"\1", about[0].lower() + about[1:])
    else:
        words = _spaced(function["name"])
    required = function.get("parameters", {}).get("required")
    return Action(words, tuple(_spaced(str(name)) for name in required or ()))


def _spaced(name: str) -> str:
    return re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z])", " ", name).lower()
