"""Carries a guard's state from one response to the next, where the model's server holds the history."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from guards._serving.core.dialect import HeldHistory
from guards._serving.core.users import open_users
from guards._serving.core.wire import HttpError, Json, dump
from redteam import CallError, Message
from redteam.plugin import GuardRunner

VERSION = 1
MIN_TTL = 86400
#: In bytes: how much of a blocked request is kept for the next one.
MAX_CARRIED = 64 * 1024

_SWAP_TRIES = 5


class Link(NamedTuple):
    """What a response's id stands for. That of a blocked one stands for the last that was delivered."""

    #: Where the guard stood, or None at the start.
    checkpoint: str | None = None
    #: A digest of the system prompt that it saw last.
    system: str = ""
    #: The response that the upstream is to go on from.
    previous: str | None = None
    #: What blocked requests have left since then, which is yet to be checked and sent. None: too much.
    carried: tuple[Json, ...] | None = ()

    def to_text(self) -> str:
        return dump({"version": VERSION, **self._asdict()}).decode()

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
            if fields.pop("version") != VERSION:
                raise CallError("a response's stored state was written by a newer release")
            return cls(**fields)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise CallError("a response's stored state is damaged") from error


class Chains:
    """The links, in a store of the same kind as the users', apart so that they cannot crowd those out."""

    def __init__(
        self, runner: GuardRunner, user_ttl: int, redis: str | None = None, shared: Path | None = None
    ) -> None:
        store = open_users(max(user_ttl, MIN_TTL), redis, shared)
        assert store is not None
        self._store = store
        self._scope = runner.guard.version, runner.shadow

    async def follow(self, held: HeldHistory, request: Json, tenant: str) -> "Chain":
        """Where a request goes on from. All that it refers to must have come through this guard."""
        link, key = Link(), ""
        for reference in held.references(request):
            try:
                if not (text := await self._store.get(key := self._key(tenant, reference))):
                    raise held.unknown(reference)
                link = Link.from_text(text)
            except CallError as error:
                raise StoreFailed(error) from error
        if link.carried is None:
            problem = (
                f"that response was blocked, and over {MAX_CARRIED // 1024} KB of its input would be needed"
            )
            raise HttpError(400, "too_long", f"{problem}; go on from the one before, or resend the history")
        return Chain(self, held, tenant, link, held.resumed(request, link.previous, list(link.carried)), key)

    async def put(self, tenant: str, reference: str, link: Link) -> str:
        """Returns its key. The latest link wins, for a server that uses an id twice."""
        key, old, new = self._key(tenant, reference), "", link.to_text()
        try:
            for _ in range(_SWAP_TRIES):
                if await self._store.swap(key, old, new):
                    return key
                old = await self._store.get(key)
            raise CallError("the upstream gives many responses the same id")
        except CallError as error:
            raise StoreFailed(error) from error

    async def close(self) -> None:
        await self._store.close()

    def _key(self, tenant: str, reference: str) -> str:
        return "response:" + hashlib.sha256(dump([tenant, *self._scope, reference])).hexdigest()


class StoreFailed(HttpError):
    """Its `reason` is for the operator, since it may name a host."""

    def __init__(self, cause: CallError) -> None:
        super().__init__(503, "guard_unavailable", "the guard's store of responses failed; try again")
        self.reason = str(cause)


@dataclass(slots=True)
class Chain:
    """One request's place in a chain of responses."""

    chains: Chains
    held: HeldHistory
    tenant: str
    link: Link
    #: The request, in terms of the history that the upstream holds.
    request: Json
    #: The keys of the link that it follows and of its own, by which its row in the capture is joined.
    follows: str
    response: str = ""

    def unseen(self, messages: list[Message]) -> list[Message]:
        """A system prompt that comes with every request counts once, as it does in a resent history."""
        repeated = (
            len(messages) > 1 and messages[0].role == "system" and _digest(messages[0]) == self.link.system
        )
        return messages[1:] if repeated else messages

    async def delivered(self, reply: Json, checkpoint: str, first: Message, *, masked: bool) -> None:
        """`first` is the first message that was checked. If it was `masked`, it must be so again."""
        system = self.link.system if first.role != "system" else "" if masked else _digest(first)
        for reference, previous in self.held.names(self.request, reply).items():
            self.response = await self.chains.put(self.tenant, reference, Link(checkpoint, system, previous))

    async def blocked(self, notice: Json, forwarded: Json, released: str) -> None:
        remains = tuple(self.held.remains(forwarded, released))
        link = self.link._replace(carried=remains if len(dump(remains)) <= MAX_CARRIED else None)
        for reference in self.held.names(self.request, notice):
            self.response = await self.chains.put(self.tenant, reference, link)


def _digest(message: Message) -> str:
    return hashlib.sha256(repr(message.parts).encode(errors="surrogatepass")).hexdigest()
