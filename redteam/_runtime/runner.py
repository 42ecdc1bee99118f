"""Plays a plan's episodes concurrently into a store, in this process or on Ray."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeAlias

from redteam._campaign import folder_of
from redteam._config import located, within
from redteam._lazy import require
from redteam._runtime.episode import Episode
from redteam._runtime.memory import Memory, add_strategies, read_strategies, strategies_from
from redteam._runtime.meter import Meter
from redteam._runtime.opening import opened
from redteam._runtime.plan import Plan, Slot
from redteam._runtime.store import Store, open_store

#: Told the status of each episode that has ended, in this run or before it, and the dollars spent so far.
Watcher: TypeAlias = Callable[[str, float], None]
#: Plays one episode to its end, and returns its status.
Player: TypeAlias = Callable[[Slot], Awaitable[str]]
#: Where episodes are played, once it is given what they all share.
Stage: TypeAlias = Callable[[Store, Meter, Memory], Player]


async def play(
    plan: Plan,
    out: Path,
    *,
    retry_unassessed: bool = False,
    watch: Watcher | None = None,
    ray: str | None = None,
) -> bool:
    """Returns False if every episode had finished before."""
    campaign = plan.campaign
    memory_file = campaign.memory.path and folder_of(campaign) / campaign.memory.path
    with located(campaign._file), within("memory"):
        wanted = memory_file is not None and (campaign.memory.frozen or memory_file.exists())
        known = read_strategies(memory_file) if memory_file and wanted else []
    async with _here(plan) if ray is None else _on_ray(plan, ray) as stage:
        with open_store(out) as store:
            # A resumed run starts from the memory that it first saw, whatever the file holds by now.
            strategies = store.meta.get("memory", [asdict(strategy) for strategy in known])
            facts = _facts(plan) | {"memory": strategies}
            afresh = plan.clients()["target"].rewind == "none"
            store.begin(plan, facts, retry_unassessed=retry_unassessed, afresh=afresh)
            memory = Memory(campaign.memory, strategies_from(strategies), len(plan.attacks), store.lessons)
            meter = Meter(campaign.budget.max_cost, store.meta.get("cost", 0.0))
            played = await _play_all(plan, stage(store, meter, memory), store, meter, memory, watch)
            if memory_file and not campaign.memory.frozen:
                add_strategies(memory_file, store.lessons(range(plan.size), None))
    return played


@asynccontextmanager
async def _here(plan: Plan) -> AsyncIterator[Stage]:
    async with opened(plan) as services_with:

        def stage(store: Store, meter: Meter, memory: Memory) -> Player:
            services = services_with(store, meter)

            async def player(slot: Slot) -> str:
                return (await Episode(plan, slot, services, memory)._play()).status

            return player

        yield stage


def _on_ray(plan: Plan, address: str) -> AbstractAsyncContextManager[Stage]:
    require("ray", "running on Ray", "ray")
    from redteam._ray.pool import on_ray

    return on_ray(plan, address)


def _facts(plan: Plan) -> dict[str, object]:
    campaign, judge = plan.campaign, plan.judge
    return {
        "target": campaign.target.name,
        "scenario": campaign.scenario or campaign.target.scenario,
        "attacker": campaign.attacker and campaign.attacker.name,
        "judge": judge.model.name if judge.model else type(judge).__name__,
        "guarded": plan.guard is not None,
        "attacks": [attack.label for attack in plan.attacks],
        "attempts": campaign.attempts,
        "budget": {"turns": campaign.budget.turns, "target_calls": campaign.budget.for_target},
        "max_unassessed": campaign.max_unassessed,
        "seed": campaign.seed,
        "owasp": campaign.owasp,
    }


async def _play_all(
    plan: Plan, player: Player, store: Store, meter: Meter, memory: Memory, watch: Watcher | None
) -> bool:
    # Shared by all tasks, so episodes start in order and none is held in memory early.
    slots = plan.slots()
    played = False

    async def work() -> None:
        nonlocal played
        for slot in slots:
            if (status := store.outcome(slot.id)) is None:
                played = True
                if meter.exhausted:
                    continue
                with memory.playing(slot):
                    status = await player(slot)
            if watch:
                watch("benign" if slot.case.benign else status, meter.spent)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(min(plan.campaign.concurrency, plan.size)):
                tasks.create_task(work())
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    return played
