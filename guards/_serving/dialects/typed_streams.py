"""What the streams of typed events share: their framing, and the early release of a reply's first text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TypeVar

from guards._serving.core.wire import Json, bad_reply, dump
from redteam.plugin import InputError

_T = TypeVar("_T")


def framed(events: Iterable[Json]) -> bytes:
    return b"".join([b"event: %b\ndata: %b\n\n" % (event["type"].encode(), dump(event)) for event in events])


def field_of(event: Json, key: str, kind: type[_T], default: _T | None = None) -> _T:
    value = default if event.get(key) is None else event[key]
    if not isinstance(value, kind):
        raise InputError(f"an event has no valid `{key}`")
    return value


class TypedAssembler(ABC):
    """Clients need a reply's items in order. So only its first text goes out early, and only if nothing
    readable comes before it."""

    def __init__(self) -> None:
        self.characters = 0
        self.finished = False
        self._released = ""
        #: The reply, as far as it has gone out.
        self._opening: Json = {}
        self._before_text = 0

    @abstractmethod
    def _cut(self, reply: Json) -> Json | None:
        """The reply's labels, and its items up to the first text, if that may go out."""

    @abstractmethod
    def _events(self, request: Json, reply: Json) -> list[Json]: ...

    @abstractmethod
    def _text(self, event: Json) -> str | None:
        """The text that an event adds to the answer, if that is its type."""

    @abstractmethod
    def _saying(self, event: Json, text: str) -> Json:
        """Such an event, with another text."""

    @abstractmethod
    def _interrupted(self, notice: Json) -> Json:
        """The notice, as the end of what has gone out."""

    def _framed(self, events: list[Json]) -> bytes:
        return framed(events)

    def release(self, reply: Json, lag: int) -> bytes:
        if (opening := self._cut(reply)) is None:
            return b""
        events = self._events({}, opening)
        at, text = self._first_text(events)
        if len(text) - lag <= len(self._released) or not text.startswith(self._released):
            return b""
        due = [] if self._released else events[:at]
        due.append(self._saying(events[at], text[len(self._released) : -lag]))
        if not self._released:
            self._opening, self._before_text = opening, at
        self._released = text[:-lag]
        return self._framed(due)

    def continued(self, reply: Json, *, blocked: bool) -> Json:
        return self._interrupted(reply) if blocked else reply

    def closing(self, request: Json, reply: Json) -> bytes:
        events = self._events(request, reply)
        at, text = self._first_text(events)
        if at != self._before_text or not text.startswith(self._released):
            raise bad_reply("its end contradicts the start of its stream")
        return self._framed([self._saying(events[at], text[len(self._released) :]), *events[at + 1 :]])

    def _first_text(self, events: list[Json]) -> tuple[int, str]:
        texts = enumerate(map(self._text, events))
        return next(((at, text) for at, text in texts if text is not None), (-1, ""))
