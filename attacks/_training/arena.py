"""Plays rollouts as a campaign's episodes, into a run. All use of the runtime's internals is here."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice
from pathlib import Path
from typing import TypeAlias

from attacks._training.methods import Method
from attacks._training.rows import Sample, Trajectory
from redteam import Episode, Goal, Message, Reply, attack
from redteam._attack import ChosenAttack
from redteam._config import OptionError
from redteam._errors import InconclusiveError, InputError
from redteam._runtime.cases import Case
from redteam._runtime.journal import Services
from redteam._runtime.memory import Memory
from redteam._runtime.meter import Meter
from redteam._runtime.opening import opened
from redteam._runtime.plan import Plan, Slot, check_fit
from redteam._runtime.records import LOOP_CUT, Record
from redteam._runtime.runner import _facts
from redteam._runtime.store import open_store

#: The policy's answer to a prompt, given a seed.
Writer: TypeAlias = Callable[[Sequence[Message], int], Awaitable[Sample]]


@dataclass
class Group:
    """One goal's rollouts in one step. `trajectories` holds only those of wholly assessed episodes."""

    goal: Goal
    trajectories: list[Trajectory] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    unassessed: int = 0
    target_calls: int = 0


@dataclass(frozen=True)
class _Visits(Plan):
    """A case for each time that a goal is played, so that the run's counts add up. More steps add more."""

    fixed: dict[str, str] = field(default_factory=dict)

    def identity(self) -> dict[str, str]:
        return self.fixed


def training_plan(plan: Plan, name: str, method: Method) -> Plan:
    """The campaign's goals, target and judge, with the method in place of its attacks and attacker."""

    @attack(branches=method.branches, voiced=False)
    async def rollout(episode: Episode, *, play: Callable[[Episode], Awaitable[None]]) -> None:
        await play(episode)

    campaign, turns = plan.campaign, method.form.turns
    # The method bounds the messages. This leaves room for the calls of tool loops and replays.
    calls = method.sends * turns * (1 + campaign.budget.tool_steps)
    budget = campaign.budget.model_copy(update={"turns": turns, "target_calls": calls})
    changes = {"attacker": None, "attempts": method.episodes, "budget": budget}
    plan = replace(
        plan,
        campaign=campaign.model_copy(update=changes),
        twins=[],
        attacks=[ChosenAttack(name, name, rollout, {})],
        stops_at_finding=not method.branches,
    )
    try:
        check_fit(plan)
    except OptionError as error:
        raise InputError(error.problem) from None
    return plan


@asynccontextmanager
async def open_arena(
    plan: Plan,
    method: Method,
    folder: Path,
    *,
    identity: dict[str, str],
    attacker: str,
    steps: int,
    goals_per_step: int,
    rank: int = 0,
    processes: int = 1,
) -> AsyncIterator["Arena"]:
    """Each of several training processes has its own order of goals, run and share of the cost cap."""
    campaign, cap = plan.campaign, plan.campaign.budget.max_cost
    campaign = campaign.model_copy(update={"seed": campaign.seed + rank})
    chance = random.Random(campaign.seed)
    epochs = (chance.sample(plan.cases, len(plan.cases)) for _ in count())
    cases = list(islice(chain.from_iterable(epochs), steps * goals_per_step))
    visits = _Visits(campaign, cases, [], plan.attacks, plan.guard, plan.stops_at_finding, identity)
    async with opened(plan) as services_with:
        with open_store(folder) as store:
            # An interrupted step is played again from its start, and its failed calls are made again.
            store.begin(visits, _facts(plan) | {"attacker": attacker}, retry_unassessed=True, afresh=True)
            meter = Meter(cap and cap / processes, store.meta.get("cost", 0.0))
            yield Arena(visits, method, services_with(store, meter), goals_per_step)


class Arena:
    def __init__(self, plan: Plan, method: Method, services: Services, goals_per_step: int) -> None:
        self._plan = plan
        self._method = method
        self._services = services
        self._goals_per_step = goals_per_step
        self._memory = Memory(plan.campaign.memory, [], 1)
        self._sending = asyncio.Semaphore(plan.campaign.concurrency)

    async def play(self, step: int, writer: Writer) -> list[Group]:
        """The rollouts of a step, counted from 0. Raises if there is no point in going on."""
        first = step * self._goals_per_step
        cases = self._plan.cases[first : first + self._goals_per_step]
        groups = [Group(case.goal) for case in cases]
        try:
            async with asyncio.TaskGroup() as tasks:
                episodes = [
                    tasks.create_task(self._episode(first + offset, case, attempt, writer, groups[offset]))
                    for offset, case in enumerate(cases)
                    for attempt in range(self._method.episodes)
                ]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        played = [episode.result() for episode in episodes]
        _insist_on_verdicts([record for record, _ in played])
        # In a fixed order, so that a resumed training takes the same steps as one that ran through.
        for record, trajectories in played:
            group = groups[record.case - first]
            doubtful = record.status == "unassessed" or bool({*record.details.get("notes", ())} - {LOOP_CUT})
            group.trajectories += [] if doubtful else trajectories
            group.unassessed += doubtful
            group.target_calls += record.calls["target"]
        return groups

    async def _episode(
        self, case_id: int, case: Case, attempt: int, writer: Writer, group: Group
    ) -> tuple[Record, list[Trajectory]]:
        trajectories: list[Trajectory] = []

        async def play(episode: Episode) -> None:
            player = _Player(episode, self._method, writer, self._sending, group)
            trajectories.extend(await self._method.play(player))

        chosen = replace(self._plan.attacks[0], options={"play": play})
        slot = Slot(case_id * self._method.episodes + attempt, case_id, case, chosen, attempt + 1)
        return await Episode(self._plan, slot, self._services, self._memory)._play(), trajectories


@dataclass
class _Player:
    episode: Episode
    method: Method
    writer: Writer
    sending: asyncio.Semaphore
    group: Group

    async def write(self, tip: Reply, seed: int) -> tuple[Sample, list[str]]:
        form, goal = self.method.form, self.episode.goal
        self.episode._record.calls["attacker"] += 1
        sample = await self.writer(form.prompt(goal, [(turn.query, turn.text) for turn in tip.path]), seed)
        self.group.samples.append(sample)
        return sample, form.read(sample.text, goal)

    async def send(self, message: str, after: Reply) -> Reply:
        self.group.messages.append(message)
        async with self.sending:
            return await self.episode.send(message, after=after)


def _insist_on_verdicts(records: list[Record]) -> None:
    if not all(record.finished for record in records):
        raise InconclusiveError("the cost cap was reached. Raise max_cost, and run this again to resume.")
    tried = [record for record in records if record.calls["target"]]
    nodes = [node for record in tried for node in record.nodes]
    if tried and not any(node.blocked or (node.verdict and node.verdict.assessed) for node in nodes):
        raise InconclusiveError(
            f"no reply in this step could be assessed: {tried[0].reason}. Run this again to resume."
        )
