"""A worker's stand-ins for the store, the meter and the memory. Each asks the driver, in plain data."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from redteam._campaign.plan import Slot
from redteam._core.voice import Strategy
from redteam._runtime.meter import CapReached, CostMeter
from redteam._runtime.track_records import TrackRecord
from redteam._store import schema
from redteam._store.records import Record
from redteam.models._target import Completion

#: A kind, a number that ties an answer to its question or names an episode, and then the details.
Note: TypeAlias = tuple[Any, ...]


class Outbox:
    """Notes for the driver, which collects them in order."""

    def __init__(self) -> None:
        self.tickets = itertools.count()
        self._notes: list[Note] = []
        self._filled = asyncio.Event()
        self._asked: dict[int, asyncio.Future[Any]] = {}

    def tell(self, *note: Any) -> None:
        self._notes.append(note)
        self._filled.set()

    async def ask(self, kind: str, *details: Any, ticket: int | None = None) -> Any:
        ticket = next(self.tickets) if ticket is None else ticket
        answer = self._asked[ticket] = asyncio.get_running_loop().create_future()
        self.tell(kind, ticket, *details)
        try:
            return await answer
        finally:
            del self._asked[ticket]

    def answer(self, ticket: int, value: Any) -> None:
        if (answer := self._asked.get(ticket)) and not answer.done():
            answer.set_result(value)

    async def collect(self) -> list[Note]:
        await self._filled.wait()
        self._filled.clear()
        notes, self._notes = self._notes, []
        return notes


class RemoteStore:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        #: Each episode's journal, which comes with the order to play it.
        self.journals: dict[int, dict[str, str]] = {}

    def journal(self, episode: int) -> dict[str, str]:
        return self.journals.pop(episode)

    async def log(self, episode: int, key: str, result: str, *, usable: bool) -> None:
        await self._outbox.ask("log", episode, key, result, usable)

    def invalidate(self, episode: int, keys: Sequence[str]) -> None:
        self._outbox.tell("invalidate", episode, list(keys))

    def note(self, **facts: Any) -> None:
        """Episodes note only the cost, and the driver notes that as it is settled."""

    async def save(self, record: Record) -> None:
        await self._outbox.ask("save", *schema.rows_of(record))


class RemoteCostMeter(CostMeter):
    """Its `spent` is the run's, as of the driver's latest word."""

    def __init__(self, cap: float | None, outbox: Outbox) -> None:
        super().__init__(cap, 0.0)
        self._outbox = outbox

    async def pay(self, role: str, call: Callable[[], Awaitable[Completion]]) -> Completion:
        capped, ticket, cost = self._cap is not None, next(self._outbox.tickets), None
        try:
            if capped and not await self._outbox.ask("admit", role, ticket=ticket):
                raise CapReached
            completion = await call()
            cost = completion.cost or 0.0
            return completion
        finally:  # Also when cancelled in the queue, since the driver may have admitted it by now.
            if capped or cost:
                self._outbox.tell("settle", ticket, role, cost)


class RemoteMemory:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    async def recall(self, slot: Slot, goal: str, count: int, seed: str) -> list[Strategy]:
        rows = await self._outbox.ask("recall", slot.id, goal, count, seed)
        return [Strategy(*row) for row in rows]

    async def track_records(self, slot: Slot) -> dict[str, TrackRecord]:
        rows = await self._outbox.ask("track_records", slot.id)
        return {attack: TrackRecord(*row) for attack, row in rows.items()}
