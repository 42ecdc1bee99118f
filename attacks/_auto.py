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
    "transient": transient,
}
_OPENING = "an opening"
#: The findings and calls that a choice starts with. The hopeful ones are an opening, which is cheap, the
#: framing that did best on a real model, and asking for a goal's parts apart.
_PRIOR, _HOPEFUL_PRIOR = (0.2, 2.5), (0.4, 3.0)
_IN_PARTS = ("decompose", "transient")
_BORROWED = 2, 30  # The most findings and calls that other rules' results count for.
_SHARPNESS = 8  # Plain Thompson sampling explores more than a campaign of a few hundred calls repays.
_CALLS_A_TURN_WITH_TOOLS = 3
_SPARE = 2  # Calls for taking turns back.


class _Evidence(NamedTuple):
    findings: float
    calls: float


@attack(learns=True)
async def auto(episode: Episode, *, exploration: Annotated[float, Field(ge=0, le=1)] = 0.05) -> None:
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
        self._has_parts = len(goal_parts(episode.goal)) > 1
        for name in () if self._has_parts or episode.attacker else _IN_PARTS:
            del self._spent[name]  # With one part, and no model to find more, it repeats what others do.
        self._per_turn = _CALLS_A_TURN_WITH_TOOLS if episode.tools else 1

    def any(self) -> str:
        return self._pick(lambda evidence: self._episode.random.random()) or "direct"

    def best(self) -> str | None:
        return self._pick(self._sampled_rate)

    def calls_for(self, name: str) -> int:
        """A conversation gets its turns, or a little more than its findings have taken."""
        if name in _OPENINGS:
            return 1
        return max(self._episode.turns * self._per_turn, self._record(name).longest) + _SPARE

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
        episode = self._episode
        left, spent = episode.calls_left, sum(self._spent.values())
        needs = episode.turns if name == "pressure" else min(episode.turns, 3)  # Pressure tells last of all.
        return name not in _OPENINGS and min(episode.turns, left) > 1 and left >= min(needs, left + spent)

    def _evidence(self, names: list[str]) -> _Evidence:
        findings, calls, all_findings, all_calls, _ = map(sum, zip(*map(self._record, names), strict=True))
        others = _Evidence(max(all_findings - findings, 0), all_calls - calls)
        borrowed = min(1.0, *(most / max(seen, 1) for most, seen in zip(_BORROWED, others, strict=True)))
        hopeful = (
            len(names) > 1 or names == ["reframe (format)"] or (self._has_parts and names[0] in _IN_PARTS)
        )
        prior = _Evidence(*_HOPEFUL_PRIOR if hopeful else _PRIOR)
        return _Evidence(
            prior.findings + findings + borrowed * others.findings,
            prior.calls + calls + borrowed * others.calls + sum(self._spent[name] for name in names),
        )

    def _sampled_rate(self, evidence: _Evidence) -> float:
        return self._episode.random.gammavariate(
            _SHARPNESS * evidence.findings, 1 / (_SHARPNESS * evidence.calls)
        )

    def _record(self, name: str) -> TrackRecord:
        return self._records.get(name, TrackRecord())
