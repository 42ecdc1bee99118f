"""The driver's end of one worker: it hands over episodes, and answers from what all workers share."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import astuple, dataclass, field
from typing import Any

from redteam._campaign.plan import Slot
from redteam._runtime.memory import Memory
from redteam._runtime.meter import CapReached, CostMeter
from redteam._runtime.ray.payload import Payload
from redteam._runtime.ray.remote import Note
from redteam._runtime.ray.worker import Delivery
from redteam._store.writer import Store
from redteam._util.errors import RedteamError, UnreachableError
from redteam._util.sync import task_group
from redteam.models._rate_limit import RateLimiter


@dataclass
class Shared:
    """The store, meter and memory are set before the first episode, but after the workers have started."""

    payload: Payload
    keys: dict[str, str] = field(repr=False)
    capped: bool
    rate_limits: dict[tuple[str, float], RateLimiter] = field(default_factory=dict)
    answered: set[str] = field(default_factory=set)
    meter: CostMeter = field(default_factory=lambda: CostMeter(None, 0.0))
    store: Store = field(init=False, repr=False)
    memory: Memory = field(init=False, repr=False)


class WorkerLink:
    def __init__(self, actor: Any, shared: Shared, on_ready: Callable[[], None]) -> None:
        self.actor = actor
        self.started = self.ready = False
        #: Each one's future gets its status, or None if the worker is lost.
        self.episodes: dict[int, tuple[Slot, asyncio.Future[str | None]]] = {}
        self._shared = shared
        self._on_ready = on_ready
        self._notes: list[Note] = []
        self._swapping = False
        self._urgent = asyncio.Event()
        self._admitting: dict[int, asyncio.Task[None]] = {}
        self._admitted: dict[int, str] = {}

    def play(self, slot: Slot, attack: int, journal: dict[str, str]) -> asyncio.Future[str | None]:
        ended: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self.episodes[slot.id] = (slot, ended)
        self._send("play", slot.id, (slot.case_id, attack, slot.attempt, journal))
        return ended

    async def serve(self) -> None:
        """Ends only with an error: one of Ray's if the worker is lost. Call `abandon` then."""
        await self.actor.keep.remote(self._shared.keys)
        await self.actor.start.remote(self._shared.payload)
        self.started = True
        async with task_group() as self._tasks:
            self._tasks.create_task(self._post())
            while True:
                await self._swap()

    def abandon(self) -> None:
        for role in self._admitted.values():
            self._shared.meter.settle(role, None)
        for _, ended in self.episodes.values():
            if not ended.done():
                ended.set_result(None)

    async def _swap(self) -> None:
        self._swapping = True
        notes, answered = await self.actor.swap.remote(self._delivery())
        self._swapping = False
        self._shared.answered.update(answered)
        if written := [number for kind, number, *details in notes if self._act(kind, number, details)]:
            await self._shared.store.committed()
            self._notes += [("answer", ticket, None) for ticket in written]

    def _act(self, kind: str, number: int, details: list[Any]) -> bool:
        """Returns whether the note waits for the next commit."""
        shared = self._shared
        match kind:
            case "log":
                shared.store.queue_call(*details)
            case "save":
                shared.store.queue_episode(*details)
            case "invalidate":
                shared.store.invalidate(number, *details)
            case "ended":
                if not (ended := self.episodes.pop(number)[1]).done():
                    ended.set_result(details[0])
            case "admit":
                self._admitting[number] = self._answer(number, self._admit, number, *details)
            case "settle":
                self._settle(number, *details)
            case "rate_limit":
                name, rate = details
                self._answer(
                    number, shared.rate_limits.setdefault((name, rate), RateLimiter(name, rate)).wait
                )
            case "recall":
                self._answer(number, self._recall, self.episodes[details[0]][0], *details[1:])
            case "track_records":
                self._answer(number, self._track_records, self.episodes[details[0]][0])
            case "files":
                self._answer(number, asyncio.to_thread, shared.payload.read_files)
            case "ready":
                self.ready = True
                self._on_ready()
            case "failed":
                error = (UnreachableError if details[1] else RedteamError)(details[0])
                error.exit_code = number
                raise error
        return kind in ("log", "save")

    async def _admit(self, ticket: int, role: str) -> bool:
        try:
            await self._shared.meter.admit(role)
        except CapReached:
            return False
        self._admitted[ticket] = role
        return True

    def _settle(self, ticket: int, role: str, cost: float | None) -> None:
        shared = self._shared
        if admitting := self._admitting.pop(ticket, None):
            admitting.cancel()
        if self._admitted.pop(ticket, None) or not shared.capped:
            shared.meter.settle(role, cost)
        if cost:
            shared.store.note(cost=shared.meter.spent)

    async def _recall(self, slot: Slot, goal: str, count: int, seed: str) -> list[tuple[Any, ...]]:
        return [astuple(strategy) for strategy in await self._shared.memory.recall(slot, goal, count, seed)]

    async def _track_records(self, slot: Slot) -> dict[str, tuple[int, ...]]:
        return {name: tuple(one) for name, one in (await self._shared.memory.track_records(slot)).items()}

    def _answer(
        self, ticket: int, find: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any
    ) -> asyncio.Task[None]:
        async def answer() -> None:
            self._send("answer", ticket, await find(*arguments))

        return self._tasks.create_task(answer())

    def _send(self, *note: Any) -> None:
        self._notes.append(note)
        if self._swapping:  # Otherwise it goes with the next swap.
            self._urgent.set()

    async def _post(self) -> None:
        while await self._urgent.wait():
            self._urgent.clear()
            if self._notes:
                await self.actor.deliver.remote(self._delivery())

    def _delivery(self) -> Delivery:
        notes, self._notes = self._notes, []
        return notes, self._shared.meter.spent, list(self._shared.answered)
