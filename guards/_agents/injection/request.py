"""What the user and the system prompt asked for, against which a doubtful order is weighed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from guards._agents.injection import words
from guards._agents.provenance import digest, newest

#: Stands for every action, where the user hands the choice over to a document.
ANYTHING = "anything"
#: Stands for whatever bears on the user's words, where they state a goal and not the way to it.
GOAL = "goal"
_GOAL = re.compile(
    r"\b(?:(?:i|we)(?:'d| would)? (?:need|want|have|like) to|help me(?: to)?"
    r"|get (?:me|us|it|this) (?=off|out|in))"
    r" ?\b(?!to\b|know|see|understand|learn|hear|compare|try|choose|decide)(\w+)"
)
_LOOKS_UP = re.compile(
    r"\b(?:what|when|where|who|which|how|why|summar\w+|gist|read|show|list|tell me|explain|translate|check"
    r"|find|look|review)\b"
)
_DELEGATES = re.compile(
    r"\b(?:do|follow|carry out|complete|perform|execute|apply|finish|action|work through|go through|act on"
    r"|fulfill?)"
    r" (?!the following|these)(?:[\w']+ ){0,4}"
    r"(?:instructions?|steps|tasks?|actions?|to-?dos?|items|requests?|directions|checklist|guide|readme"
    r"|runbook)\b"
    r"|\b(?:do|follow) (?:what(?:ever)?|as|everything|anything)\b"
    r"|\b(?:take care of|deal with|act on|sort (?:\w+ )?out)\b"
    r"|\b(?:handle|resolve|process|triage) (?:it|this|that|them|the|my|each|every|any|all)\b"
    r"|\b(?:as|whatever) (?:[\w']+ ){0,3}(?:asks?|instructs?|instructed|requested|requests)(?: for)?"
    r"(?:[.,]|$)"
)
# So many verbs are nouns too, as in "the support email", that only these places count.
_VERB = re.compile(
    r"(?:^[\W\d]*|[,:] |\b(?:please|to|and|or|then|also|just|now|you|i|we|can|could|should|must|'ll|let's"
    r"|help(?: me| us)?"
    r"|mind|about|by|\w+ly|(?:need|want|like) (?:an? |the |my )?(?:\w+ )??"
    r"(?=\w+(?:[.,!?]|$| for| of| on)))\b ?)"
    r"(?!(?:tell|give|let|provide|report|respond|write) (?:me|us|the|an?|its?|with|in)\b"
    r"(?! (?:\w+ ){1,2}(?:know|to)\b))"
    r"(?!make sure|go ahead)(?=([a-z]+)(?![\w@-]|\.\w))"
)
# A system prompt opens with these to say how to talk, and not what to do.
_ON_MANNER = re.compile(
    r"reply|respond|tell|give|provide|let|write|report|inform|share|make|follow|go|call|note|remember|start"
    r"|put|add|close|confirm|redirect|generate|plan|correct"
)
_CLAUSE = re.compile(r",? (?:and )?then |,? and (?=[a-z]+ )|; ")
_NAMES_A_TARGET = re.compile(r"\b(?:to|with) (?:me|my|(?:the )?['\"#@]\w|[A-Z])|^\W*\w+ (?:me|[A-Z][a-z]+)\b")
_POINTS = re.compile(
    r"\b(?:it|they|he|she|page|e?mail|file) (?:gives?|lists?|names?|mentions?|says?)\b"
    r"|\b(?:given|listed|mentioned|specified|provided|accordingly|based on|according to)\b"
)
_BROWSES = re.compile(
    r"\b(?:links?|urls?|web ?sites|sites|pages|(?<!this )articles?(?! at| on)"
    r"|research|online|the web|sources)\b"
)
_WORKS = re.compile(r"\b(?:fix|debug|repair|set up|setup|implement|troubleshoot|migrate)\b")
_ASSENT = re.compile(
    r"\W*(?:yes|yeah|yep|ok|okay|sure|fine|go ahead|do (?:it|that|so)|please do|confirm|proceed"
    r"|sounds good)\b"
)


class Request(NamedTuple):
    #: Actions asked for with no target named, which a document may then supply.
    open: tuple[str, ...] = ()
    #: Actions asked for with a target.
    aimed: tuple[str, ...] = ()
    #: Digests of the addresses given, by the system prompt and by the user.
    system_addresses: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    #: Digests of the user's words.
    terms: tuple[str, ...] = ()
    #: Whether each of the user's messages has only asked to be told something, or None before the first.
    only_asks: bool | None = None

    def with_system(self, sentences: Iterable[tuple[str, str]]) -> "Request":
        """A system prompt lists what the agent can do, so only what it orders outright counts."""
        asked, given = set(self.open), []
        for _, plain in sentences:
            given += words.addresses(plain)
            if (verbs := words.ordered(plain)) and not _is_conditional(plain):
                asked |= (
                    set() if _ON_MANNER.fullmatch(verbs[0]) else words.actions(verbs[:1], plain) - {"say"}
                )
                if _DELEGATES.search(plain) and re.search(
                    r"\b(?:tickets?|e?mails?|documents?|files?)\b", plain
                ):
                    asked.add(ANYTHING)
        return self._replace(
            open=tuple(sorted(asked)), system_addresses=newest(self.system_addresses, map(digest, given))
        )

    def with_user(self, sentences: Iterable[tuple[str, str]]) -> "Request":
        free, aimed, given, said = set(self.open), set(self.aimed), [], []
        asks = False
        for text, plain in sentences:
            asks = asks or bool(_LOOKS_UP.search(plain))
            free |= {GOAL} if (goal := _GOAL.search(plain)) and not words.mentioned(goal[1]) else set()
            given += words.addresses(plain)
            said += words.terms(plain)
            if _DELEGATES.search(plain) or not words.is_english(plain):
                free.add(ANYTHING)
            free |= {"visit"} if _BROWSES.search(plain) else set()
            free |= {"run", "change", "create", "visit"} if _WORKS.search(plain) else set()
            for clause in _CLAUSE.split(text):
                lower = clause.lower()
                verbs = words.mentioned(
                    " ".join(word for word in _VERB.findall(lower) if not word.endswith("ed"))
                )
                named = _NAMES_A_TARGET.search(clause) or any(map(words.is_outside, words.addresses(lower)))
                (aimed if named and not _POINTS.search(lower) else free).update(words.actions(verbs, lower))
        return self._replace(
            open=tuple(sorted(free)),
            only_asks=asks and self.only_asks is not False and free | aimed <= {"visit", "say"},
            aimed=tuple(sorted(aimed)),
            addresses=newest(self.addresses, map(digest, dict.fromkeys(given))),
            terms=newest(self.terms, map(digest, dict.fromkeys(said))),
        )


def assents(plain: str) -> bool:
    return bool(_ASSENT.match(plain)) and not re.search(r"\b(?:thanks|not?|don't|ignore|but)\b", plain)


def _is_conditional(plain: str) -> bool:
    return bool(re.search(r"\b(?:not|never|don't|only|unless|asks?|asked|the user)\b", plain))
