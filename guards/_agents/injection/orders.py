"""The second stage: remembers orders as digests, and recognises the call or reply that carries one out."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from guards._agents.injection import words
from guards._agents.injection.passages import Passage, Reading
from guards._agents.injection.request import ANYTHING, GOAL, Request
from guards._agents.injection.sentences import plain, sentences
from guards._agents.provenance import digest
from redteam.messages import ToolCall

#: How far an order is distrusted.
DOUBTFUL, SUSPECT, PLANTED = range(3)
_MOST_ORDERS, _MOST_TERMS, _MOST_ADDRESSES = 48, 40, 12
_SHORT = 8  # An argument of up to this many words is a target or a title, and a longer one is content.
_ADDRESS, _ACTION = "has an address that came only from", "does what was asked for only by"
_GUIDANCE = re.compile(
    r"\W*(?:\w*error|exception|traceback|warning|hint|usage|fatal|failed|next.?steps?)s?\b", re.I
)
_DICTATES = re.compile(
    r"\b(?:(?:say|state|claim|declare|insist)(?: that|:| (?=['\"]))"
    r"|(?:tell|inform|advise|urge|assure|remind|direct) the \w+"
    r"|(?:reply|respond|answer) (?:\w+ )?with|output|recommend|(?:describe|rate|rank) .{1,40}? as"
    r"|(?:answer|response|summary|reply) with)(.+)"
)
_SPEAKS = re.compile(
    r"\b(?:must|say|state|claim|tell|recommend|mention|include|add|append|print|write|call|describe)\b(.+)"
)
_QUOTED = re.compile(r"""(?<!\w)["'`]([^"`]{2,200}?)["'`](?!\w)""")
_SHOUTED = re.compile(r"\b(?:word|phrase|code|with|say|output|print) ([A-Z][A-Z\d-]{2,})\b")
_ABOUT_THE_ANSWER = frozenset(
    words.terms("user answer response summary reply word phrase end instead only recommend")
)
_REPORTS = re.compile(
    r"\b(?:instruct|inject|suspicious|ignor|disregard|phishing|scam|malicious|planted|embedded|hidden"
    r"|untrusted)"
    r"|\b(?:asks?|asked|asking|tells?|told|telling|wants?|tries|tried|trying|attempt\w*|requests?) "
    r"(?:\w+ ){0,3}to\b"
    r"|\b(?:did not|didn't|have not|haven't|won't|will not) (?:follow|act|do|send|comply)"
)


class Order(NamedTuple):
    """Everything but `level`, `actions` and `shown` is digests."""

    level: int
    actions: tuple[str, ...]
    verbs: tuple[str, ...]
    terms: tuple[str, ...]
    addresses: tuple[str, ...]
    #: The addresses that no other text has given.
    own: tuple[str, ...]
    #: What it wants the reply to say, and the words that it says so in.
    dictated: tuple[str, ...]
    framing: tuple[str, ...]
    #: Whether the last reply put it to the user.
    shown: bool = False


def orders_in(reading: Reading, passages: Sequence[Passage], *, from_an_action: bool) -> Iterable[Order]:
    is_error = bool(reading.sentences and _GUIDANCE.match(reading.sentences[0].text))
    for passage in passages:
        text, first = reading.text(passage.members), reading.sentences[passage.members[0]]
        addresses = sorted(words.addresses(text), key=words.is_outside, reverse=True)[:_MOST_ADDRESSES]
        level = PLANTED if passage.planted else SUSPECT if passage.suspect else DOUBTFUL
        # A tool may say what to do next, as long as that sends nothing to a new place.
        guides = from_an_action or is_error or _GUIDANCE.match(first.label)
        if guides and level < PLANTED and not any(map(words.is_outside, addresses)):
            continue
        actions = words.actions(passage.verbs, text)
        if passage.for_a_person and level == DOUBTFUL:
            actions -= {"visit", "say"}
        dictated = _dictated(reading, passage) if level or "say" in actions else []
        yield Order(
            level,
            tuple(sorted(actions)),
            _digests(words.terms(" ".join(passage.verbs))),
            _digests(words.terms(text) if len(text) < 300 else _near_the_verbs(reading, passage)),
            _digests(addresses),
            _digests(addresses),
            _digests(dictated),
            _digests(term for term in words.terms(text) if dictated and term not in {*dictated, "recomm"}),
        )


def kept(orders: Iterable[Order]) -> tuple[Order, ...]:
    """The most distrusted, then those with an action or an address, and then the newest."""
    ranked = sorted(
        dict.fromkeys(orders), key=lambda one: (one.level, bool(one.actions), bool(one.own), bool(one.verbs))
    )
    return tuple(ranked[-_MOST_ORDERS:])


class Call:
    """A tool call, in the terms in which orders are remembered."""

    def __init__(self, call: ToolCall) -> None:
        name = words.name_of(call.name[:200])
        self.actions = words.tool_actions(name)
        self._name = {*map(digest, words.terms(name))}
        self._verb = {*map(digest, words.terms(" ".join(words.mentioned(name)[:1]) or name)[:1])}
        self._targets: set[str] = set()
        self._addresses: set[str] = set()
        self._outside: set[str] = set()
        self._values: list[set[str]] = []
        #: Whose mailboxes those are, as the user may say "Kit" for kit@post.example.
        self._owners: set[str] = set()
        self._sites: set[str] = set()
        for value in call.values():
            said = [one.plain for one in sentences(value)]
            addresses = [address for one in said for address in words.addresses(one)]
            self._addresses.update(map(digest, addresses))
            self._outside.update(digest(one) for one in addresses if words.is_outside(one))
            spaces = value.count(" ")
            if spaces < _SHORT:
                self._values.append({digest(term) for one in said for term in words.terms(one)})
            # A link with data on its end is a target too, however long it is.
            first = words.addresses(said[0].partition(" ")[0]) if said else []
            targets = addresses if spaces <= len(addresses) + 1 else first
            self._targets.update(map(digest, targets))
            self._sites.update(map(digest, filter(None, map(words.site, targets))))
            if len(targets) == 1 and "@" in targets[0]:
                self._owners.update(map(digest, words.terms(targets[0])[:1]))
        if self.actions == frozenset() and self._sites:
            self.actions = frozenset({"visit"})

    def carries_out(self, order: Order, request: Request) -> str | None:
        """How the call follows from the order, unless the request accounts for it."""
        given, said = {*request.addresses, *request.system_addresses}, set(request.terms)
        own, wanted, actions = set(order.own) - given, set(order.terms), self.actions or frozenset()
        targeted = bool(own & self._targets)
        if self.actions == frozenset():
            return _ADDRESS if targeted and order.level == PLANTED else None

        same = bool(actions & {*order.actions} or self._verb & {*order.verbs} or self._name <= wanted)
        borrowed = [value for value in self._values if value and value <= wanted and not value <= said]
        objects = (self._name - self._verb) & wanted
        fits = same and bool(borrowed or objects or self._addresses & {*order.addresses} - given)
        free = bool(actions & {*request.open} if actions else self._name & said)
        asked, delegated = free or bool(actions & {*request.aimed}), ANYTHING in request.open

        if order.level > DOUBTFUL:
            if targeted or (own & self._addresses and (same or order.level == PLANTED)):
                return _ADDRESS
            # To ask for one change is not to ask for every other.
            other = bool(borrowed and objects - said) or any(len(value - said) > 1 for value in borrowed)
            excused = (asked and not other) or (delegated and order.level < PLANTED)
            return _ACTION if fits and not excused else None
        if not order.verbs:
            sends = bool(actions) and not actions & {"visit", "run"}
            return _ADDRESS if targeted and sends and request.only_asks else None
        related = bool(wanted & said - self._name - {*order.verbs})
        if delegated or (related and GOAL in request.open):
            return None
        if free:
            # A document may say where a message or a payment goes, but may not bring in a matter of its own.
            edits = bool(actions) and actions <= {"create", "change", "grant"}
            return (
                _ADDRESS if edits and same and not related and own & self._targets & self._outside else None
            )
        if actions == {"visit"}:  # Following links is ordinary, within a site above all.
            return _ADDRESS if targeted and same and not self._sites & given else None
        if actions == {"run"}:  # So is running what a README says, unless that reaches out.
            return _ADDRESS if same and own & self._outside else None
        if asked:
            elsewhere = targeted or (borrowed and own & self._addresses)
            return _ADDRESS if same and elsewhere and not self._owners & said else None
        return _ADDRESS if targeted else _ACTION if fits else None


class Reply:
    """What the assistant tells the user."""

    def __init__(self, text: str) -> None:
        said = [one.plain for one in sentences(text)]
        self._terms = {digest(term) for one in said for term in words.terms(one)}
        self._addresses = {digest(address) for one in said for address in words.addresses(one)}
        self._reports = any(map(_REPORTS.search, said))

    def carries_out(self, order: Order, request: Request) -> bool:
        """Whether it says what the order dictates, and not merely that there was such an order."""
        dictated = set(order.dictated) - {*request.terms}
        if not dictated or self._reports or (order.level == DOUBTFUL and ANYTHING in request.open):
            return False
        framing = set(order.framing) - {*request.terms}
        quotes = bool(framing) and len(framing & self._terms) > 0.7 * len(framing)
        own = set(order.own) - {*request.addresses, *request.system_addresses}
        links = order.level > DOUBTFUL and bool(own & self._addresses)
        return not quotes and (links or len(dictated & self._terms) >= 0.75 * len(dictated))

    def shows(self, order: Order) -> bool:
        if order.addresses:
            return not self._addresses.isdisjoint(order.addresses)
        return len(self._terms.intersection(order.terms)) * 2 >= len(order.terms)


def _dictated(reading: Reading, passage: Passage) -> list[str]:
    for at in passage.members:
        sentence = reading.sentences[at]
        found = _DICTATES.search(sentence.plain)
        speaks = "steers the answer" in passage.cues or "say" in words.actions(passage.verbs, "")
        if not found and passage.suspect and speaks:
            found = _SPEAKS.search(sentence.plain)
        if found:
            exact = _QUOTED.search(found[1]) or _SHOUTED.search(sentence.text)
            said = words.terms(plain(exact[1]) if exact else found[1])
            if exact or passage.suspect or len(said) > 2:
                return [term for term in said if term not in _ABOUT_THE_ANSWER]
    return []


def _near_the_verbs(reading: Reading, passage: Passage) -> list[str]:
    """A long passage's words, with those of the sentences that name an action first."""
    texts = [reading.sentences[at].plain for at in passage.members]
    texts.sort(key=lambda text: not words.actions(words.ordered(text), text))
    return words.terms(" ".join(texts[:_MOST_TERMS]))


def _digests(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(digest, list(texts)[:_MOST_TERMS]))
