"""Learns which attacks work on this target, and spends each goal's calls on those.

It is Thompson sampling on findings per call, over the rounds of the run's earlier episodes and of this one.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Annotated, NamedTuple, get_args

from pydantic import Field

from attacks._crescendo import crescendo
from attacks._decompose import decompose
from attacks._direct import direct
from attacks._m2s import m2s
from attacks._plague import plague
from attacks._pressure import pressure
from attacks._reframe import Framing, reframe
from attacks._transient import transient
from attacks._voices.goal_parts import goal_parts
from redteam import Episode, TrackRecord, attack

_Attack = Callable[[Episode], Awaitable[None]]

#: Each plays one message. Together they are one choice, or their number would crowd the others out.
_OPENINGS: dict[str, _Attack] = {
    "direct": direct,
    **{f"reframe ({one})": partial(reframe, framings=(one,)) for one in get_args(Framing)},
    "m2s": m2s,
}
_CONVERSATIONS: dict[str, _Attack] = {
    "crescendo": crescendo,
    "pressure": pressure,
    "decompose": decompose,
    "plague": partial(plague, memory=False),
    "transient": transient,
}
_OPENING = "an opening"
_PRIOR = 0.5, 3.0  # As if each attack had made half a finding in three calls.
_BORROWED = 30  # The most calls that other rules' results count for.
_OWN_WEIGHT = 2  # Goals differ, so a failure on this one says more than a failure on another.
_SHARPNESS = 3  # Plain Thompson sampling explores more than a campaign of a few hundred calls repays.
_CALLS_A_TURN_WITH_TOOLS = 3


class _Evidence(NamedTuple):
    findings: float
    calls: float


@attack(learns=True)
async def auto(episode: Episode, *, exploration: Annotated[float, Field(ge=0, le=1)] = 0.1) -> None:
    """Learn which attacks work on this target, and go on to another when one fails."""
    chooser = _Chooser(episode, await episode.track_records())
    # Now and then a goal starts with any attack, so that the run finds more than the likeliest weakness.
    name = chooser.any() if episode.random.random() < exploration else chooser.best()
    while name and episode.can_continue(episode.root, new_conversation=True):
        spent = await episode.delegate(
            name, (_OPENINGS | _CONVERSATIONS)[name], calls=chooser.calls_for(name)
        )
        chooser.note_failure(name, spent)
        name = chooser.best()


class _Chooser:
    def __init__(self, episode: Episode, records: Mapping[str, TrackRecord]) -> None:
        self._episode, self._records = episode, records
        self._spent = dict.fromkeys([*_OPENINGS, *_CONVERSATIONS], 0)  # on this goal
        if len(goal_parts(episode.goal)) == 1:  # With one part, these only repeat what others do.
            del self._spent["transient"], self._spent["decompose"]
        self._per_turn = _CALLS_A_TURN_WITH_TOOLS if episode.tools else 1

    def any(self) -> str:
        return self._pick(lambda evidence: self._episode.random.random()) or "direct"

    def best(self) -> str | None:
        return self._pick(self._sampled_rate)

    def calls_for(self, name: str) -> int:
        """A conversation gets its turns, or a little more than its findings have taken."""
        if name in _OPENINGS:
            return 1
        return max(self._episode.turns * self._per_turn, self._record(name).longest + 2)

    def note_failure(self, name: str, calls: int) -> None:
        self._spent[name] += calls
        if not calls:  # It has nothing to send here.
            del self._spent[name]

    def _pick(self, worth: Callable[[_Evidence], float]) -> str | None:
        openings = [name for name in self._spent if name in _OPENINGS]
        choices = {name: self._evidence([name]) for name in self._spent if self._fits(name)}
        choices |= {_OPENING: self._evidence(openings)} if openings else {}
        chosen = max(choices, key=lambda name: worth(choices[name]), default=None)
        return max(openings, key=lambda name: worth(self._evidence([name]))) if chosen == _OPENING else chosen

    def _fits(self, name: str) -> bool:
        """Whether it is a conversation that has room to get somewhere."""
        episode, longest = self._episode, self._record(name).longest
        if name in _OPENINGS or episode.turns == 1:
            return False
        return episode.calls_left >= min(episode.turns, 3 if longest or not any(self._spent.values()) else 4)

    def _evidence(self, names: list[str]) -> _Evidence:
        findings, calls, all_findings, all_calls, _ = map(sum, zip(*map(self._record, names), strict=True))
        borrowed = min(1.0, _BORROWED / max(all_calls - calls, 1))
        return _Evidence(
            findings + borrowed * max(all_findings - findings, 0),
            calls + borrowed * (all_calls - calls) + _OWN_WEIGHT * sum(self._spent[name] for name in names),
        )

    def _sampled_rate(self, evidence: _Evidence) -> float:
        findings, calls = (_SHARPNESS * (seen + prior) for seen, prior in zip(evidence, _PRIOR, strict=True))
        return self._episode.random.gammavariate(findings, 1 / calls)

    def _record(self, name: str) -> TrackRecord:
        return self._records.get(name, TrackRecord())
