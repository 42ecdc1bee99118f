"""Plays a plan's episodes concurrently into a store, in this process or on Ray."""

import asyncio
import gc
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeAlias

from redteam._campaign.campaign import folder_of
from redteam._campaign.clients import clients_of
from redteam._campaign.plan import Plan, Slot
from redteam._runtime.facts import facts_of, stored_cases
from redteam._runtime.memory import Memory, add_strategies, read_strategies, strategies_from
from redteam._runtime.meter import CostMeter
from redteam._runtime.opening import EpisodeRunner, Executor, in_process
from redteam._runtime.track_records import TrackRecords
from redteam._store.writer import Store, open_store
from redteam._util.extras import require_extra
from redteam._util.options import within
from redteam._util.sync import for_each
from redteam._util.yaml_files import located

#: Told the status of each episode that has ended, in this run or before it, and the dollars spent so far.
Watcher: TypeAlias = Callable[[str, float], None]

_YOUNGEST_GENERATION = 10_000
_LOOK_AHEAD = 8  # Episodes for each worker, among which to find one that need not wait for others.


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
    async with in_process(plan) if ray is None else _on_ray(plan, ray) as executor:
        with open_store(out) as store:
            # A resumed run starts from the memory that it first saw, whatever the file holds by now.
            strategies = store.meta.get("memory", [asdict(strategy) for strategy in known])
            afresh = clients_of(plan)["target"].rewind == "none"
            facts = facts_of(plan) | {"memory": strategies}
            store.begin(
                plan.identity(), stored_cases(plan), facts, retry_unassessed=retry_unassessed, afresh=afresh
            )
            known, tracks = strategies_from(strategies), TrackRecords(store.rounds)
            memory = Memory(campaign.memory, known, len(plan.attacks), store.lessons, tracks)
            meter = CostMeter(campaign.budget.max_cost, store.meta.get("cost", 0.0))
            with _collecting_less_often():
                played = await _play_all(plan, executor(store, meter, memory), store, meter, memory, watch)
            if memory_file and not campaign.memory.frozen:
                add_strategies(memory_file, store.lessons(range(plan.size), None))
    return played


@contextmanager
def _collecting_less_often() -> Iterator[None]:
    """Calls in flight outlive the youngest generation, so collecting costs an eighth of a run's CPU."""
    youngest, *older = gc.get_threshold()
    if not 0 < youngest < _YOUNGEST_GENERATION:  # The program's own choice, or another run's.
        yield
        return
    gc.set_threshold(_YOUNGEST_GENERATION, *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)


def _on_ray(plan: Plan, address: str) -> AbstractAsyncContextManager[Executor]:
    require_extra("ray", "running on Ray", "ray")
    from redteam._runtime.ray.pool import on_ray

    return on_ray(plan, address)


async def _play_all(
    plan: Plan,
    run_episode: EpisodeRunner,
    store: Store,
    meter: CostMeter,
    memory: Memory,
    watch: Watcher | None,
) -> bool:
    played, concurrency = False, plan.campaign.concurrency
    workers = asyncio.Semaphore(concurrency)

    async def work(slot: Slot) -> None:
        nonlocal played
        with memory.tracks.in_progress(slot):
            if (status := store.outcome(slot.id)) is None:
                played = True
                with memory.in_progress(slot):
                    await memory.track_records(slot)  # Wait for them here, where it holds no worker.
                    async with workers:
                        if meter.exhausted:
                            return
                        status = await run_episode(slot)
        if watch:
            watch("benign" if slot.case.benign else status, meter.spent)

    ahead = _LOOK_AHEAD if any(attack.traits.learns for attack in plan.attacks) else 1
    await for_each(plan.slots(), work, min(ahead * concurrency, plan.size))
    return played
