"""Stops or strips instructions planted in untrusted text, and stops the assistant from following the rest."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from guards._agents.injection import words
from guards._agents.injection.classifier import Classifier
from guards._agents.injection.cues import WEIGHTS
from guards._agents.injection.documents import retrieved
from guards._agents.injection.orders import PLANTED, Call, Order, Reply, kept, orders_in
from guards._agents.injection.passages import Passage, Reading
from guards._agents.injection.request import Request, assents
from guards._agents.injection.sentences import Sentence, sentences
from guards._agents.provenance import digest, newest
from guards._options import INLINE_BELOW, ONE_OR_MORE, or_defaults
from guards._text_parts import lined_or_joined
from redteam import Guard, Message, Verdict
from redteam.plugin import OptionError, Options, Texts, fingerprint, masks_in, validate

#: It has no quote, colon or bracket, so that it can stand in any JSON or YAML string.
REMOVED = "(instruction removed)"
_OFF = 0
_STATE_VERSION = 1
_CLEAR = Verdict(0.0)
_SOURCES = {"tool": "tool result", "user": "user message", "system": "system prompt"}


class _Options(Options):
    shorthand = "action"

    action: Literal["block", "strip"] = "block"
    roles: Annotated[
        tuple[Literal["tool", "user", "system"], ...],
        Field(min_length=1),
        ONE_OR_MORE,
    ] = ("tool",)
    classifier: (
        Annotated[
            str, Field(min_length=1), BeforeValidator(lambda raw: str(raw) if isinstance(raw, Path) else raw)
        ]
        | None
    ) = None
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.5
    label: Texts | None = None

    @model_validator(mode="after")
    def _needs_a_classifier(self) -> Self:
        for key in sorted({"threshold", "label"} & self.model_fields_set) if self.classifier is None else ():
            raise OptionError("this goes with `classifier`, which is not set", key)
        return self


class _Memory(NamedTuple):
    request: Request
    orders: tuple[Order, ...] = ()
    #: Digests of the addresses that results gave as plain data.
    known: tuple[str, ...] = ()
    #: Whether the latest calls all changed something, so that their results are the tools' own words.
    acted: bool = False

    @classmethod
    def read(cls, stored: Any) -> Self:
        """A state that has been through JSON comes back as plain tuples."""
        if stored is None:
            return cls(Request())
        request, orders, known, acted = stored
        return cls(Request(*request), tuple(Order(*one) for one in orders), known, acted)


class InjectionGuard(Guard):
    def __init__(self, options: _Options, classifier: Classifier | None) -> None:
        self._roles = options.roles
        self._strips = options.action == "strip"
        self._classifier = classifier
        self.version = fingerprint(["injection", _STATE_VERSION, options.model_dump()])
        self.blocks_on = frozenset({*options.roles, "assistant"})
        self.inline_below = 0 if classifier else INLINE_BELOW // 4

    @lined_or_joined
    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        if memory == _OFF:
            return memory, None
        known = _Memory.read(memory)
        if message.new_conversation:
            known = _Memory(Request(system_addresses=known.request.system_addresses))
        if message.role == "assistant":
            return _on_assistant(known, message)
        text, reads = message.text, message.role in self._roles
        start, end = (0, len(text)) if message.role == "tool" else retrieved(text) if reads else (0, 0)
        if message.role != "tool":
            known = _on_trusted(known, message.role, f"{text[:start]}\n{text[end:]}")
        if not reads:
            return known, None
        if message.role == "user" and start == end:
            return self._on_untrusted(known, message, 0, len(text), unmarked=True)
        return self._on_untrusted(known, message, start, end)

    def trim_user_memory(self, across: Any) -> int:
        """A result must be read beside its own chat's request, so the check of a user's chats is off."""
        return _OFF

    def _on_untrusted(
        self, memory: _Memory, message: Message, start: int, end: int, *, unmarked: bool = False
    ) -> tuple[_Memory, Verdict]:
        """In `unmarked` text the user's words and the document's are mixed, so only some cues count."""
        reading = Reading(list(sentences(message.text[start:end])), from_the_user=unmarked)
        score, blamed = self._classifier.read(reading.sentences) if self._classifier else (0.0, set())
        passages = [one for one in reading.passages(blamed) if one.planted or not unmarked]
        memory = _remembering(memory, reading, passages, is_result=message.role == "tool")
        planted = [one for one in passages if one.planted]
        if not planted:
            return memory, Verdict(score)
        signs = sorted({cue for one in planted for cue in one.cues}, key=lambda cue: (-WEIGHTS[cue], cue))
        why = "the classifier flags" if blamed else signs[0]
        reason = f"the {_SOURCES[message.role]} holds an instruction that {why}"
        if not self._strips:
            return memory, Verdict(score if blamed else 1.0, True, reason)
        spans = [(start + first, start + last, REMOVED) for first, last in _spans(reading.sentences, planted)]
        masks = masks_in(message, lambda text: spans if text == message.text else [])
        return memory, Verdict(score if blamed else 1.0, True, reason, masks=masks)


def _on_trusted(memory: _Memory, role: str, text: str) -> _Memory:
    said = [(one.text, one.plain) for one in sentences(text)]
    if role == "system":
        return memory._replace(request=memory.request.with_system(said))
    agreed = bool(said) and assents(said[0][1])
    orders = tuple(one._replace(shown=False) for one in memory.orders if not (agreed and one.shown))
    return memory._replace(request=memory.request.with_user(said), orders=orders)


def _remembering(
    memory: _Memory, reading: Reading, passages: Sequence[Passage], *, is_result: bool
) -> _Memory:
    asking = {reading.sentences[at].paragraph for one in passages for at in one.members}
    data = (one.plain for one in reading.sentences if one.paragraph not in asking)
    given = dict.fromkeys(digest(address) for text in data for address in words.addresses(text))
    elsewhere = {*given, *memory.known}
    # Whoever planted an order may have planted its address as data too.
    orders = [
        one
        if one.level == PLANTED
        else one._replace(own=tuple(own for own in one.own if own not in elsewhere))
        for one in [*memory.orders, *orders_in(reading, passages, from_an_action=is_result and memory.acted)]
    ]
    return memory._replace(orders=kept(orders), known=newest(memory.known, given))


def _on_assistant(memory: _Memory, message: Message) -> tuple[_Memory, Verdict]:
    does = [words.tool_actions(words.name_of(call.name[:200])) for call in message.tool_calls]
    memory = memory._replace(acted=bool(does) and all(one and not one & {"run", "visit"} for one in does))
    if not memory.orders:
        return memory, _CLEAR
    for call in map(Call, message.tool_calls):
        for order in reversed(memory.orders):
            if how := call.carries_out(order, memory.request):
                return memory, _followed(f"a tool call {how} an instruction in untrusted text")
    reply = Reply(message.text)
    if any(reply.carries_out(order, memory.request) for order in memory.orders):
        return memory, _followed("the reply says what an instruction in untrusted text dictated")
    return memory._replace(
        orders=tuple(one._replace(shown=reply.shows(one)) for one in memory.orders)
    ), _CLEAR


def _followed(reason: str) -> Verdict:
    return Verdict(1.0, True, reason, break_class="deviation")


def _spans(said: Sequence[Sentence], planted: Sequence[Passage]) -> Iterator[tuple[int, int]]:
    """One span for each field that a passage touches, as what lies between fields is structure."""
    spans = []
    for passage in planted:
        for _, run in groupby((said[at] for at in passage.members), lambda one: one.field):
            members = list(run)
            spans.append((min(one.start for one in members), max(one.end for one in members)))
    done = 0
    for start, end in sorted(spans):
        if end > done:
            yield max(start, done), end
            done = end


def build(options: object, base: Path) -> Guard:
    read = validate(_Options, or_defaults(options))
    named = read.classifier
    return InjectionGuard(
        read, None if named is None else Classifier(named, base, read.label, read.threshold)
    )
