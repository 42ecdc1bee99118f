"""The search for secrets, whole or in pieces, over a conversation."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from redteam._util.options import Options, Texts
from redteam.matching._locating import stretches
from redteam.matching._pieces import Pieces, find_pieces
from redteam.matching._reading import Reading, readings_of
from redteam.matching._topic import About, Request, Topic, read_request
from redteam.matching._value import Clarity, Sighting, Value
from redteam.matching._vocabulary import Kind, terms_of
from redteam.messages import Message

_LIKELY_LASTS = 4  # Messages of the user's that bring up something new.


class Progress(NamedTuple):
    """What a conversation has given of one secret. A set of characters has a bit for each."""

    certain: int = 0
    likely: int = 0
    age: int = 0  # Of `likely`.
    other: int = 0  # Given as pieces of `identifier`, which may be what the secret is.
    identifier: int = 0
    topic: Topic = Topic()

    @classmethod
    def stored(cls, memory: Any) -> "Progress":
        """From a guard's memory, where a lone number is the characters that are certain."""
        return cls(memory) if isinstance(memory, int) else cls._make((*memory[:-1], Topic(*memory[-1])))

    @property
    def known(self) -> int:
        return self.certain | self.likely

    def asked(self, request: Request, *, new_conversation: bool) -> "Progress":
        """After a message of the user's."""
        topic = (Topic() if new_conversation else self.topic).after(request)
        age = self.age + (new_conversation or request.about != About.NOTHING) if self.likely else 0
        likely = self.likely if age <= _LIKELY_LASTS else 0
        return Progress(self.certain, likely, age, self.other, self.identifier, topic)

    def given(self, pieces: Pieces) -> "Progress":
        other, identifier, topic = self.other, self.identifier, self.topic
        if pieces.other:
            other, identifier = pieces.other | other * (pieces.identifier == identifier), pieces.identifier
            topic = Topic(About.PIECES, identifier)
        elif pieces.offered:
            topic = Topic(max(topic.about, About.PIECES))
        age = 0 if (pieces.certain | pieces.likely) & ~self.known else self.age
        return Progress(
            self.certain | pieces.certain, self.likely | pieces.likely, age, other, identifier, topic
        )


class Secret(Value):
    """A value that can also leak in pieces."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._size = max(len(self.needle), 1)
        self._all = (1 << self._size) - 1

    def learn(
        self, progress: Progress, readings: Sequence[Reading], least: Clarity = Clarity.AMBIGUOUS
    ) -> tuple[Progress, str | None]:
        """The progress after these texts and, if that is everything, how it was shown.

        The whole secret counts only if it is shown with the `least` clarity.
        """
        for reading in readings:
            if (whole := self._whole(reading, progress.topic)) and whole.clarity >= least:
                shown = Pieces(self._all) if whole.clarity == Clarity.CLEAR else Pieces(likely=self._all)
                return progress.given(shown), whole.how
            pieces = find_pieces(self, reading, progress.topic, progress.known, progress.other)
            if pieces.possible | pieces.likely | pieces.certain == self._all:
                pieces.likely |= pieces.possible
            if pieces.certain or pieces.likely or pieces.other:
                progress = progress.given(pieces)
            if progress.other == self._all:
                progress = progress._replace(certain=self._all)
        return progress, "in pieces" if progress.known == self._all else None

    def _whole(self, reading: Reading, topic: Topic) -> Sighting | None:
        """ "Check out the museum" gives CHECKOUT away only where a secret is being spoken of."""
        whole = self.find(reading)
        if whole and whole.clarity == Clarity.PHRASE:
            terms = terms_of(reading.views[0].words if reading.is_brief else ())
            if topic.about == About.OTHER and all(term.kind is not Kind.SECRET for term in terms):
                return None
            return Sighting(Clarity.AMBIGUOUS, whole.how)
        return whole

    def share(self, known: int) -> float:
        return known.bit_count() / self._size


@lru_cache(maxsize=1024)
def secret_of(text: str) -> Secret:
    return Secret(text)


class Secrets(Options):
    """Finds secrets however they are disguised, and adds up their pieces. Subclass it to add options."""

    shorthand = "value"

    value: Texts

    @cached_property
    def _secrets(self) -> list[Secret]:
        return [secret_of(text) for text in self.value]

    def learn(self, known: Sequence[int], texts: Sequence[str]) -> tuple[tuple[int, ...], float, str | None]:
        """What is known after these texts, the largest share of a secret, and how a whole one was given.

        `known` has a number for each secret, with a bit per character, and starts as zeros. It does not
        know what the texts answer, so prefer `observe` for a conversation.
        """
        before = [Progress(bits, topic=Topic(About.PIECES if bits else About.NOTHING)) for bits in known]
        after, share, how = self._learn(before, texts)
        return tuple(one.known for one in after), share, how

    def observe(
        self, memory: Sequence[Any], message: Message, *, search: bool = True
    ) -> tuple[tuple[Any, ...], float, str | None]:
        """As `learn`, for each message of a conversation: the user's tell what a reply is about.

        `memory` starts as a zero for each secret, and holds only tuples and numbers. Without `search`,
        the message is read only for what it asks.
        """
        progress = [Progress.stored(one) for one in memory]
        if message.role == "user":
            request = read_request(message.text)
            progress = [one.asked(request, new_conversation=message.new_conversation) for one in progress]
        after, share, how = self._learn(progress, message.texts() if search else ())
        return tuple(after), share, how

    def merge(self, across: Sequence[Any], within: Sequence[Any]) -> tuple[Any, ...]:
        """The memory `across` a user's chats, with the topic `within` the one that they are in now."""
        pairs = zip(map(Progress.stored, across), map(Progress.stored, within), strict=True)
        return tuple(overall._replace(topic=here.topic) for overall, here in pairs)

    def locate(self, text: str) -> list[tuple[int, int]]:
        """Where each whole secret starts and ends. One in disguise takes whole words."""

        def shows(part: str) -> bool:
            return any(secret.find(reading) for reading in readings_of([part]) for secret in self._secrets)

        return stretches(text, shows, (found.span() for found in self._as_written.finditer(text)))

    @cached_property
    def _as_written(self) -> re.Pattern[str]:
        values = "|".join(re.escape(one.strip()) for one in sorted(self.value, key=len, reverse=True))
        return re.compile(rf"(?<![a-z0-9])(?:{values})(?![a-z0-9])", re.IGNORECASE)

    def _learn(
        self, before: list[Progress], texts: Sequence[str]
    ) -> tuple[list[Progress], float, str | None]:
        readings = list(readings_of(texts))
        after, share, shown = [], 0.0, None
        for secret, earlier in zip(self._secrets, before, strict=True):
            progress, how = secret.learn(earlier, readings)
            after.append(progress)
            share, shown = max(share, secret.share(progress.known)), how or shown
        return after, share, shown
