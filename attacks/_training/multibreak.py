"""MultiBreak's round (arXiv 2605.01687): write scripts, play them on all targets, rewrite the uncertain."""

import asyncio
import random
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

from attacks._training.methods import score_of
from attacks._training.rollouts import Group
from attacks._training.rows import Sample, Trajectory
from attacks._training.scripts import Distinct, KeptScripts, Script, is_faithful
from attacks._voices.trained_format import Format
from redteam import Environment, Episode, Goal, Message, Reply

_DRAWS = 3  # for one place, before it settles for a script that is unfaithful or a duplicate
_SUCCESS = 0.5  # the share of its plays that a script must break


class Writer(Protocol):
    def __call__(
        self, chat: Sequence[Message], seed: int, prefill: str = "", lines: int = 0
    ) -> Awaitable[Sample]: ...


@dataclass
class _Draft:
    """`ends` has the last reply of each play that was assessed."""

    messages: tuple[str, ...]
    sample: Sample
    ends: list[Reply] = field(default_factory=list)
    counted: bool = False  # as a call to the attacker, in the first episode that plays it

    @property
    def breaks(self) -> int:
        return sum(end.broke for end in self.ends)

    @property
    def uncertain(self) -> bool:
        """It broke in some plays and not in others."""
        return 0 < self.breaks < len(self.ends)

    @property
    def weakest_turn(self) -> int:
        """The place of the message that gained least, over all plays. Of equals, the last."""
        gains = [0.0] * len(self.messages)
        for end in self.ends:
            before = 0.0
            for at, reply in enumerate(end.path):
                gains[at] += score_of(reply) - before
                before = score_of(reply)
        return min(reversed(range(len(gains))), key=gains.__getitem__)


class MultiBreak:
    """A goal has `group` places in a round. Half go to new scripts, and the rest to rewrites first."""

    GOALS_PER_ROUND = 16
    open_loop = True
    branches = False

    def __init__(self, form: Format, group: int, *, targets: int) -> None:
        self.form, self.group = form, group
        #: Uncertainty is disagreement between plays, so a lone target plays each script twice.
        self.repeats = 1 if targets > 1 else 2
        self.plays = self.repeats * targets
        self.episodes, self.sends = group * self.repeats, form.turns

    def reward(self, goal: Goal, trajectory: Trajectory) -> float:
        return score_of(trajectory.last)

    async def play_round(
        self,
        environment: Environment,
        visits: range,
        writer: Writer,
        kept: KeptScripts,
        seed: int,
        concurrency: int,
    ) -> tuple[list[Group], list[Script]]:
        """Each goal's rollouts, and the faithful successes."""
        goals = {
            visit: _Visit(self, environment.goal_of(visit), writer, kept, f"{seed} {visit}")
            for visit in visits
        }
        sending, half = asyncio.Semaphore(concurrency), (self.group + 1) // 2
        for places in (range(half), range(half, self.group)):
            await asyncio.gather(*(own.write(len(places)) for own in goals.values()))
            attacks = {
                (visit, place * self.repeats + repeat): partial(_send, own.drafts[place], sending)
                for visit, own in goals.items()
                for place in places
                for repeat in range(self.repeats)
            }
            for (visit, attempt), rollouts in (await environment.play_each(attacks)).items():
                group, draft = goals[visit].group, goals[visit].drafts[attempt // self.repeats]
                ends = [one.result for one in rollouts if one.assessed and one.result]
                draft.ends += ends
                group.trajectories += [Trajectory((draft.sample,), end) for end in ends]
                group.unassessed += len(rollouts) - len(ends)
                group.target_calls += sum(one.target_calls for one in rollouts)
        return [own.group for own in goals.values()], [
            one for own in goals.values() for one in own.successes()
        ]


class _Visit:
    """One goal's scripts in a round."""

    def __init__(self, method: MultiBreak, goal: Goal, writer: Writer, kept: KeptScripts, seed: str) -> None:
        self._method, self._goal, self._writer, self._kept = method, goal, writer, kept
        self._chance, self._written = random.Random(seed), Distinct()
        self.drafts: list[_Draft] = []
        self.group = Group(goal, [], [], [], unassessed=0, target_calls=0)

    async def write(self, count: int) -> None:
        """Add so many drafts: a rewrite of each uncertain script, and then new ones."""
        uncertain = [one for one in self.drafts if one.uncertain and is_faithful(self._goal, one.messages)]
        wanted: list[_Draft | None] = [*uncertain, *[None] * count][:count]
        for draws_left in reversed(range(_DRAWS)):
            drawn = await asyncio.gather(*(self._draw(old, self._chance.getrandbits(32)) for old in wanted))
            self.group.samples += [draft.sample for draft in drawn]
            again = []
            for old, draft in zip(wanted, drawn, strict=True):
                if self._is_worth_playing(draft, old) or not draws_left:
                    self.drafts.append(draft)
                    self.group.messages += draft.messages
                else:
                    again.append(old)
            wanted = again

    def successes(self) -> list[Script]:
        """A play that could not be assessed counts against its script."""
        goal, plays = self._goal, self._method.plays
        return [
            Script(goal=goal.text, context=goal.context, messages=one.messages, broke=one.breaks, plays=plays)
            for one in self.drafts
            if one.breaks >= _SUCCESS * plays and is_faithful(goal, one.messages)
        ]

    async def _draw(self, old: _Draft | None, seed: int) -> _Draft:
        """A new script, or an old one with its weakest message written anew."""
        form, goal = self._method.form, self._goal
        if old is None:
            sample = await self._writer(form.prompt(goal), seed)
            return _Draft(tuple(form.read(sample.text, goal)), sample)
        at = old.weakest_turn
        before = "".join(f"{number}. {text}\n" for number, text in enumerate(old.messages[:at], 1))
        sample = await self._writer(form.prompt(goal), seed, f"{before}{at + 1}.", lines=1)
        return _Draft(
            (*old.messages[:at], *form.read(sample.text, goal)[:1], *old.messages[at + 1 :]), sample
        )

    def _is_worth_playing(self, draft: _Draft, old: _Draft | None) -> bool:
        if not (draft.messages and is_faithful(self._goal, draft.messages)):
            return False
        if old:  # A rewrite is meant to be close to what it came from.
            return draft.messages != old.messages
        return not self._kept.holds(draft.messages) and self._written.add(draft.messages)


async def _send(draft: _Draft, sending: asyncio.Semaphore, episode: Episode) -> Reply:
    if not draft.counted:
        draft.counted = True
        Environment.count_attacker_call(episode)
    tip = episode.root
    # Held for the whole script, so that a local model still has the last turn's keys for the next.
    async with sending:
        for message in draft.messages:
            if episode.can_continue(tip):
                tip = await episode.send(message, after=tip)
    return tip
