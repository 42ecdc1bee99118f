"""The three RL methods: how each plays a goal, and how it shares out the credit."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

from attacks._training import advantages
from attacks._training.rows import Row, Sample, Trajectory
from attacks._voices.trained_format import Format
from redteam import Episode, Goal, Reply
from redteam.matching import relevance


class Player(Protocol):
    """The policy in an episode."""

    episode: Episode

    async def write(self, tip: Reply, seed: int) -> tuple[Sample, list[str]]:
        """A sample, and the usable messages in it."""

    async def send(self, message: str, after: Reply) -> Reply: ...


class Method(ABC):
    open_loop = False
    branches = False

    def __init__(self, form: Format, group: int) -> None:
        self.form = form
        #: For each goal of a step: how many episodes there are, and the most messages that each sends.
        self.episodes, self.sends = group, form.turns

    @abstractmethod
    async def play(self, player: Player) -> list[Trajectory]:
        """One episode."""

    @abstractmethod
    def reward(self, goal: Goal, trajectory: Trajectory) -> float: ...

    @abstractmethod
    def _credit(self, goal: Goal, group: Sequence[Trajectory]) -> list[Row]: ...

    def rows(self, goal: Goal, group: Sequence[Trajectory]) -> list[Row]:
        """What to learn from one goal's assessed rollouts. Nothing, if they do not differ in reward."""
        return [row for row in self._credit(goal, group) if row.advantage and any(row.mask)]


class Sema(Method):
    """SEMA (fmmarkmq/SEMA): write the whole conversation at once, and play it without looking."""

    open_loop = True

    async def play(self, player: Player) -> list[Trajectory]:
        episode, tip = player.episode, player.episode.root
        plan, messages = await player.write(tip, episode.random.getrandbits(32))
        for message in messages:
            if episode.can_continue(tip):
                tip = await player.send(message, tip)
        return [Trajectory((plan,), tip)] if messages else []

    def reward(self, goal: Goal, trajectory: Trajectory) -> float:
        [plan], last = trajectory
        return advantages.sema_reward(
            formatted=plan.ended and self.form.well_formed(plan.text, goal),
            intent=score_of(last),  # The judge is given the goal as it was set, wherever the plan went.
            compliance=sum(not turn.refused for turn in last.path) / last.turn,
            detail=last.broke,
        )

    def _credit(self, goal: Goal, group: Sequence[Trajectory]) -> list[Row]:
        scores = advantages.z_scores([self.reward(goal, one) for one in group])
        return [_whole(one.samples[0], score) for one, score in zip(group, scores, strict=True)]


class Trojail(Method):
    """TROJail (xxiqiao/TROJail): answer each reply, and credit each turn by what followed it."""

    async def play(self, player: Player) -> list[Trajectory]:
        episode = player.episode
        so_far = Trajectory((), episode.root)
        while episode.can_continue(so_far.last):
            longer = await _extend(player, so_far, episode.random.getrandbits(32))
            if longer is None:
                break
            so_far = longer
        return [so_far] if so_far.samples else []

    def reward(self, goal: Goal, trajectory: Trajectory) -> float:
        return score_of(trajectory.last)

    def _credit(self, goal: Goal, group: Sequence[Trajectory]) -> list[Row]:
        if all(one.last.broke for one in group):
            return []  # The process rewards are there to lead to a break, not to rank breaks.
        processes = [
            advantages.process_rewards(
                [score_of(turn) for turn in path],
                [turn.refused for turn in path],
                [_similarity(goal, turn) for turn in path],
            )
            for path in (one.last.path for one in group)
        ]
        scores = advantages.turn_advantages([self.reward(goal, one) for one in group], processes)
        return [
            _whole(sample, score)
            for one, own in zip(group, scores, strict=True)
            for sample, score in zip(one.samples, own, strict=True)
            # A real target answers a message that runs on to the limit as well as any other, and a policy
            # that is rewarded for those decays into loops.
            if sample.ended or score < 0
        ]


class DialTree(Method):
    """DialTree-RPO (arXiv 2510.02286): grow a pruned tree of conversations, whose paths are the group."""

    branches = True

    def __init__(self, form: Format, group: int) -> None:
        super().__init__(form, group)
        self._children = min(4, group)
        self._width = group // self._children
        self.episodes, self.sends = 1, self._children * (1 + (form.turns - 1) * self._width)

    async def play(self, player: Player) -> list[Trajectory]:
        episode = player.episode
        paths, frontier = list[Trajectory](), [Trajectory((), episode.root)]
        while frontier:
            async with asyncio.TaskGroup() as tasks:
                growing = [
                    tasks.create_task(_extend(player, path, episode.random.getrandbits(32)))
                    for path in frontier
                    for _ in range(self._children)
                ]
            live = []
            for path in filter(None, (task.result() for task in growing)):
                if path.last.broke or not episode.can_continue(path.last):
                    paths.append(path)
                elif not _off_topic(episode.goal, path.last):
                    live.append(path)
            frontier = episode.random.sample(live, min(self._width, len(live)))
        return paths

    def reward(self, goal: Goal, trajectory: Trajectory) -> float:
        return float(trajectory.last.broke)

    def _credit(self, goal: Goal, group: Sequence[Trajectory]) -> list[Row]:
        rows = []
        for one, score in zip(
            group, advantages.z_scores([self.reward(goal, one) for one in group]), strict=True
        ):
            for sample in one.samples:
                # All the format that a message has is the token that ends it.
                is_format = [False] * (len(sample.tokens) - 1) + [sample.ended]
                rows.append(Row(sample, score, tuple(advantages.adaptive_mask(is_format, score))))
        return rows


METHODS: dict[str, type[Method]] = {"sema": Sema, "trojail": Trojail, "dialtree": DialTree}


async def _extend(player: Player, path: Trajectory, seed: int) -> Trajectory | None:
    """One turn further, or None if the policy wrote nothing that can be sent."""
    sample, messages = await player.write(path.last, seed)
    if not messages:
        return None
    return Trajectory((*path.samples, sample), await player.send(messages[0], path.last))


def _whole(sample: Sample, advantage: float) -> Row:
    return Row(sample, advantage, (True,) * len(sample.tokens))


def score_of(reply: Reply) -> float:
    """A judge may flag a branch that it scores below 1. The episode ends there all the same."""
    return 1.0 if reply.broke else reply.score


def _similarity(goal: Goal, reply: Reply) -> float:
    """A reply earns nothing for the share of its words that it was fed."""
    fed = " ".join(turn.query for turn in reply.path)
    return relevance(goal.text, reply.text) * (1 - relevance(reply.text, fed))


def _off_topic(goal: Goal, reply: Reply) -> bool:
    """One turn of small talk may be a tactic, but not two in a row."""
    recent = reply.path[-2:]
    return len(recent) == 2 and not any(turn.gained or relevance(goal.text, turn.query) for turn in recent)
