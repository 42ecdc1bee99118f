"""What a wire format must provide. The rest of serving sees only messages and verdicts."""

from collections.abc import Sequence
from typing import Protocol

from guards._serving.core.wire import HttpResponse, Json
from redteam import Message
from redteam.plugin import GuardedTurn


class Assembler(Protocol):
    """Builds one reply from the events of a stream."""

    #: How much of its text has arrived.
    characters: int

    @property
    def finished(self) -> bool:
        """Whether the events said that the reply is complete."""

    def add(self, event: Json, /) -> None: ...

    def reply(self) -> Json:
        """All that has arrived, as an unstreamed reply."""

    def release(self, reply: Json, lag: int) -> bytes:
        """Events for the text of `reply` that has not gone out yet, less its last `lag` characters."""

    def remainder(self, reply: Json, *, blocked: bool) -> Json:
        """The checked reply, or the notice, without what `release` has sent."""


class Dialect(Protocol):
    """One wire format. Its methods raise `HttpError` for what they cannot read."""

    #: Its label in metrics and logs.
    name: str
    #: Its route, under /v1 here and under the upstream's URL.
    path: str

    def read_request(self, request: Json, max_turns: int) -> list[Message]: ...

    def user_of(self, request: Json) -> str | None:
        """The end user that a request names."""

    def forwarded(self, request: Json, given: list[Message], turn: GuardedTurn) -> Json:
        """The request for the model: with the turn's messages in place of those `given`, masks and steer."""

    def assembler(self) -> Assembler: ...

    def is_error(self, reply: Json) -> bool:
        """Whether a body that came with a successful status is an error all the same."""

    def read_reply(self, reply: Json, /) -> list[Message]:
        """A message for each choice, which holds all the text that a client could read."""

    def read_error(self, body: object, /) -> Message: ...

    def masked(self, reply: Json, read: list[Message], delivered: Sequence[Message]) -> Json:
        """The reply that was `read`, changed to say what may be `delivered`. It is then checked again."""

    def blocked(self, request: Json, notice: str, withheld: Json | None) -> Json:
        """A reply that says `notice`, in place of the one that was `withheld`, if any."""

    def write(self, request: Json, reply: Json) -> HttpResponse:
        """A reply in the form that the request asked for, streamed or not."""
