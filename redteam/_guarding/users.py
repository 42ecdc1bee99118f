"""A user's guard state between conversations."""

from typing import NamedTuple, Protocol, Self

from pydantic_core import from_json, to_json

from redteam._guarding.guard import GuardState
from redteam._util.errors import CallError, InputError
from redteam._util.formats import refuse_newer

VERSION = 1


class UserStore(Protocol):
    """Text by key. A missing or expired key holds the empty string. Raise `CallError` on failure."""

    async def get(self, key: str) -> str:
        """The text under `key`."""

    async def swap(self, key: str, old: str, new: str) -> bool:
        """Store `new` if the key still holds `old`, in one atomic step, and say whether it did."""


class UserState(NamedTuple):
    """The state after all that a user was delivered, and the digest of their latest request."""

    state: GuardState
    latest: str

    def to_text(self) -> str:
        fields = {"version": VERSION, "state": self.state.to_json(), "latest": self.latest}
        return to_json(fields).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            fields = from_json(text)
            refuse_newer(fields["version"], VERSION, "a user's state")
            return cls(GuardState.from_json(fields["state"]), fields["latest"])
        except InputError as error:
            raise CallError(str(error)) from error
        except (ValueError, TypeError, KeyError) as error:
            raise CallError("a user's stored state is damaged") from error
