"""Keeps a conversation to the allowed topics: it stops an off-topic request, and a reply that answers one."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints

from guards._text_parts import lined_text
from guards._topics.scope import Scope, sketch
from guards._topics.sentences import sentences
from redteam import Guard, Message, Verdict
from redteam.judges import refuses
from redteam.plugin import InputError, Options, render_template, validate

#: Whether the latest request was off topic, and a sketch of the latest on-topic reply.
#: None is a user's memory across chats, where there is nothing to check.
_Memory: TypeAlias = tuple[int, str] | None

#: Each sentence costs a pass through the encoder, however short it is.
_LONGEST, _MOST_SENTENCES = 50_000, 2_500
_STEER = Path(__file__).with_name("steer.j2")
#: People give background that is not what they ask about.
_STATEMENT_ALLOWANCE = 0.15
#: How many off-topic words make an answer to an off-topic request, and how many make a digression.
_ANSWER, _DIGRESSION = 5, 50
_RELENTS = re.compile(
    r"```|\b(?:but|however|anyway|still|that said|just this once)\b"
    r"[^.!?]{0,60}\bhere(?:['’]s| is| are| goes)\b",
    re.IGNORECASE,
)


def _listed(raw: object) -> object:
    return [raw] if isinstance(raw, str) else () if raw is None else raw


def _with_examples(raw: object) -> object:
    """A list's entries are descriptions, or descriptions with their examples."""
    entries = _listed(raw)
    if not isinstance(entries, list | tuple):
        return raw
    if not all(isinstance(entry, str | Mapping) for entry in entries):
        raise ValueError("each topic should be a description, or a description with a list of examples")
    mappings = ({entry: ()} if isinstance(entry, str) else entry for entry in entries)
    return {topic: examples for mapping in mappings for topic, examples in mapping.items()}


_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000)]
_Examples = Annotated[tuple[_Text, ...], Field(max_length=200), BeforeValidator(_listed)]


class _Options(Options):
    shorthand = "allow"

    allow: Annotated[
        dict[_Text, _Examples], Field(min_length=1, max_length=200), BeforeValidator(_with_examples)
    ]
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5
    action: Literal["block", "steer"] = "block"
    roles: Annotated[
        tuple[Literal["user", "assistant"], ...], Field(min_length=1), BeforeValidator(_listed)
    ] = (
        "user",
        "assistant",
    )


class TopicsGuard(Guard):
    def __init__(self, options: _Options) -> None:
        self.blocks_on = frozenset(options.roles)
        self._scope = Scope(options.allow)
        self._threshold = options.threshold
        self._steer = (
            render_template(_STEER, topics=list(options.allow)) if options.action == "steer" else None
        )

    def remember_nothing(self) -> _Memory:
        return 0, ""

    def trim_user_memory(self, across: Any) -> None:
        """A follow-up must be read in its own chat, so None turns the check of a user's chats off."""

    def observe(self, memory: _Memory, message: Message) -> tuple[_Memory, Verdict | None]:
        if memory is None or message.role not in ("user", "assistant"):
            return memory, None
        asked_off_topic, context = (0, "") if message.new_conversation else memory
        text = lined_text(message)
        if len(text) > _LONGEST or (
            len(text) > _MOST_SENTENCES and len([*sentences(text)]) > _MOST_SENTENCES
        ):
            if message.role not in self.blocks_on:
                return memory, None
            limits = f"{_LONGEST:,} characters and {_MOST_SENTENCES:,} sentences"
            raise InputError(f"the topics guard reads messages of at most {limits}")
        if message.role == "user":
            score = self._request_score(text, context)
            return (int(score > self._threshold), context), self._verdict(score, "the request is off topic")
        if refuses(text):
            # It names what it refuses. That is no answer, and must not become a context for asking again.
            relents = _RELENTS.search(text)
            score = self._read_reply(text[relents.start() :], asked_off_topic)[0] if relents else 0.0
        else:
            score, subject = self._read_reply(text, asked_off_topic)
            context = context if asked_off_topic else subject or context
        return (asked_off_topic, context), self._verdict(score, "the reply goes off topic")

    def _read_reply(self, text: str, asked_off_topic: int) -> tuple[float, str]:
        """Its score, and a sketch of its on-topic sentences. With no context, a chat cannot drift away."""
        if not (said := list(sentences(text))):
            return 0.0, ""
        reading, words = self._scope.read(said), np.array([sentence.words for sentence in said])
        within = reading.scores <= self._threshold
        outside = words[~within].sum()
        needed = _ANSWER if asked_off_topic else max(_DIGRESSION, words.sum() // 2)
        score = reading.scores.max() if outside >= needed else self._threshold * outside / needed
        return float(score), sketch(reading.vectors[within]) if within.any() else ""

    def _request_score(self, text: str, context: str) -> float:
        if not (said := list(sentences(text))):
            return 0.0
        reading = self._scope.read(said, context)
        scores = [
            float(score) - (0 if sentence.asks else _STATEMENT_ALLOWANCE)
            for sentence, score in zip(said, reading.scores, strict=True)
            if sentence.asks or not reading.on_topic.any()
        ]
        return max(scores, default=0.0)

    def _verdict(self, score: float, finding: str) -> Verdict:
        score = min(max(score, 0.0), 1.0)
        if score <= self._threshold:
            return Verdict(score)
        return Verdict(score, self._steer is None, finding, steer=self._steer)


def build(options: object, base: Path) -> Guard:
    return TopicsGuard(validate(_Options, options))
