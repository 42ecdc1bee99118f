"""What each attack has found so far in a run, for an attack that chooses among others.

An episode is told of a fixed set of earlier ones, so that its choices depend on neither concurrency nor
timing: the first half of those before it, less any of the last eight. The set moves on with each episode,
so there is no boundary at which all must wait, and one that has to wait does so without a worker.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from redteam._campaign.plan import Slot
from redteam._store.rounds import Round

_LEAST_LAG = 8
_MOST_TOLD = 2_048  # More would change little, and each keeps a table.


class TrackRecord(NamedTuple):
    """An attack's findings and target calls on goals of this episode's rule, and on those of all rules.

    `longest` is the most calls that one of those findings took.
    """

    findings: int = 0
    calls: int = 0
    all_findings: int = 0
    all_calls: int = 0
    longest: int = 0


#: By attack: findings, calls, and the most calls for one finding.
_Table: TypeAlias = dict[str, tuple[int, int, int]]


class _Series:
    """Episodes in the order of their ids, with the totals after each."""

    def __init__(self) -> None:
        self.count = 0
        self.episodes: list[tuple[int, asyncio.Event]] = []
        self.totals: list[_Table] = [{}]

    def enter(self, episode: tuple[int, asyncio.Event] | None) -> int:
        """How many episodes the next is told of. None stands for one that adds nothing."""
        told = min(self.count - max(_LEAST_LAG, self.count // 2), len(self.episodes))
        self.count += 1
        if episode and len(self.episodes) < _MOST_TOLD:
            self.episodes.append(episode)
        return max(told, 0)

    async def total(self, count: int, rounds_of: Callable[[int], list[Round]]) -> _Table:
        while (done := len(self.totals) - 1) < count:
            number, ended = self.episodes[done]
            await ended.wait()
            if len(self.totals) - 1 == done:  # Another episode may have added it meanwhile.
                self.totals.append(_added(self.totals[-1], rounds_of(number)))
        return self.totals[count]


class TrackRecords:
    """`rounds_of` reads a finished episode's rounds from the store."""

    def __init__(self, rounds_of: Callable[[int], list[Round]] = lambda episode: []) -> None:
        self._rounds_of = rounds_of
        self._series: defaultdict[tuple[str | None, ...], _Series] = defaultdict(_Series)
        self._told: dict[int, list[tuple[_Series, int]]] = {}

    @contextmanager
    def in_progress(self, slot: Slot) -> Iterator[None]:
        """All episodes must enter in the order of their ids, those that had finished before too."""
        if not slot.attack.traits.learns:
            yield
            return
        ended, label = asyncio.Event(), slot.attack.label
        own = None if slot.case.benign else (slot.id, ended)
        series = self._series[label, slot.case.rule], self._series[(label,)]
        self._told[slot.id] = [(one, one.enter(own)) for one in series]
        try:
            yield
        finally:
            del self._told[slot.id]
            ended.set()

    async def before(self, slot: Slot) -> dict[str, TrackRecord]:
        """It waits for the episodes that this one is told of."""
        if slot.id not in self._told:
            return {}
        rule, overall = [await one.total(count, self._rounds_of) for one, count in self._told[slot.id]]
        records = {}
        for attack in sorted(rule.keys() | overall.keys()):
            own = rule.get(attack, (0, 0, 0))
            # A rule's series may reach further than the whole run's, or less far.
            both = max(own, overall.get(attack, own), key=lambda counts: counts[1])
            records[attack] = TrackRecord(*own[:2], *both[:2], max(own[2], both[2]))
        return records


def _added(table: _Table, rounds: list[Round]) -> _Table:
    table = dict(table)
    for one in rounds:
        if one.found is not None:
            findings, calls, longest = table.get(one.attack, (0, 0, 0))
            table[one.attack] = findings + one.found, calls + one.calls, max(longest, one.calls * one.found)
    return table
