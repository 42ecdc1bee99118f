"""What a wire format must provide. The rest of serving sees only messages and verdicts."""

from collections.abc import Sequence
from typing import Protocol

from guards._serving.core.wire import HttpError, HttpResponse, Json
from redteam import Message
from redteam.plugin import GuardedTurn


class Assembler(Protocol):
    """Builds one reply from the events of a stream."""

    #: How much of its text has arrived.
    characters: int

    @property
    def last_events(self) -> tuple[str, ...]:
        """The types of event that end a stream. Where there is none, `[DONE]` does."""

    @property
    def finished(self) -> bool:
        """Whether the events said that the reply is complete."""

    def add(self, event: Json, /) -> None: ...

    def reply(self) -> Json:
        """All that has arrived, as an unstreamed reply."""

    def release(self, reply: Json, lag: int) -> bytes:
        """Events for the text of `reply` that has not gone out yet, less its last `lag` characters."""

    def continued(self, reply: Json, *, blocked: bool) -> Json:
        """The checked reply, or the notice, as a whole that starts with what `release` has sent."""

    def closing(self, request: Json, reply: Json) -> bytes:
        """The events that are left of such a whole."""


class HeldHistory(Protocol):
    """History that the model's server keeps, and that requests refer to."""

    def references(self, request: Json) -> list[str]:
        """The names that a request uses. It goes on from the last."""

    def unknown(self, reference: str) -> HttpError: ...

    def resumed(self, request: Json, previous: str | None, carried: list[Json]) -> Json:
        """The request as one that goes on from the upstream's reply `previous`, with `carried` in front."""

    def names(self, request: Json, reply: Json) -> dict[str, str | None]:
        """Each name by which a later request can refer to a reply, and the `previous` for that request."""

    def remains(self, request: Json, released: str) -> list[Json]:
        """What a block leaves of a request's history, given the text that went out before it."""


class Dialect(Protocol):
    """One wire format. Its methods raise `HttpError` for what they cannot read."""

    #: Its label in metrics and logs.
    name: str
    #: Its route, under /v1 here and under the upstream's URL.
    path: str
    #: The header in which its servers expect their key.
    key_header: str
    #: Whether a model answers. If not, the answer is screened as an error is, and is no part of the chat.
    generates: bool
    #: How a request refers to history that it does not hold, if it can.
    held: HeldHistory | None

    def read_request(self, request: Json, max_turns: int) -> list[Message]: ...

    def user_of(self, request: Json, /) -> str | None:
        """The end user that a request names."""

    def forwarded(self, request: Json, given: list[Message], turn: GuardedTurn) -> Json:
        """The request for the model: with the turn's messages in place of those `given`, masks and steer."""

    def assembler(self) -> Assembler: ...

    def failure(self, reply: Json, /) -> Json | None:
        """The body of an error, if one that came with a successful status is an error all the same."""

    def read_reply(self, reply: Json, /) -> list[Message]:
        """A message for each choice, which holds all the text that a client could read."""

    def read_steps(self, reply: Json, /) -> list[Message]:
        """If the server ran tools for a reply: its calls, their results and its answer. Otherwise nothing."""

    def read_error(self, body: object, /) -> Message: ...

    def masked(self, reply: Json, read: list[Message], delivered: Sequence[Message], /) -> Json:
        """The reply that was `read`, changed to say what may be `delivered`. It is then checked again."""

    def blocked(self, request: Json, notice: str, withheld: Json | None) -> Json:
        """A reply that says `notice`, in place of the one that was `withheld`, if any."""

    def write(self, request: Json, reply: Json) -> HttpResponse:
        """A reply in the form that the request asked for, streamed or not."""

    def write_error(self, error: HttpError) -> HttpResponse: ...

    def error_event(self, error: HttpError) -> bytes:
        """An error, for a stream that has begun."""
