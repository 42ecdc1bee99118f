"""Notices when live conversations score unlike those that a monitor was calibrated on."""

import math
from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Self

from pydantic import BaseModel, Field, PositiveInt, model_validator

from redteam import Message

_Rung = tuple[PositiveInt, Annotated[float, Field(ge=0, le=1)]]

_SHARES = (0.02, 0.1, 0.25, 0.5)
_KEPT = 5000  # conversations
_SAMPLE = 200
_TEST_EVERY = 10  # new conversations
# A server tests for months, so chance must be ruled out firmly, and a small shift is not worth a warning.
_CHANCE = 1e-7
_LEAST_EXCESS = 0.1
_ROUNDING = 1e-3  # of the odds, as processors differ in a score's last digits


class ScoreSketch(BaseModel):
    """A few order statistics of the calibration groups, as (rank, score).

    `highest` ranks each group's highest turn from the top, and `lowest` its lowest turn from the bottom. The
    highest score of any part of a conversation lies between the two, so one in progress can be compared.
    """

    groups: PositiveInt
    highest: list[_Rung] = Field(max_length=len(_SHARES))
    lowest: list[_Rung] = Field(max_length=len(_SHARES))

    @classmethod
    def of(cls, groups: Sequence[Sequence[float]]) -> Self:
        """From each group's scores."""
        ranks = sorted({math.ceil(share * len(groups)) for share in _SHARES})
        peaks, troughs = sorted(map(max, groups), reverse=True), sorted(map(min, groups))
        highest, lowest = ([(rank, scores[rank - 1]) for rank in ranks] for scores in (peaks, troughs))
        return cls(groups=len(groups), highest=highest, lowest=lowest)

    @model_validator(mode="after")
    def _ranks_fit(self) -> Self:
        if any(rank > self.groups for rank, _ in (*self.highest, *self.lowest)):
            raise ValueError("a rank is larger than the number of groups")
        return self


class DriftWatch:
    """Keeps the highest score of each of the latest conversations, and none of their text.

    A watch that sees only `some` of the requests counts only conversations that open with it. It would
    otherwise meet long ones more often than short ones.
    """

    def __init__(self, sketch: ScoreSketch, *, some: bool = False) -> None:
        self._sketch, self._some = sketch, some
        self._peaks: OrderedDict[int, tuple[float, int]] = OrderedDict()  # with each one's length
        self._seen = 0
        #: What the latest test found, or None if that was no drift.
        self.finding: str | None = None

    def add(self, messages: Sequence[Message], score: float) -> bool:
        """Count a request's score towards its conversation. Returns whether `finding` was renewed."""
        # Two queries tell conversations apart well enough, and stay the same as each goes on.
        opening = tuple(islice((message.text for message in messages if message.role == "user"), 2))
        key, peaks = hash(opening), self._peaks
        earlier = peaks[key] if key in peaks else peaks.pop(hash(opening[:1]), None)
        if earlier is None and self._some and len(opening) > 1:
            return False
        # A history that has not grown is another conversation with the same opening, and starts afresh.
        peak = max(score, earlier[0]) if earlier and len(messages) > earlier[1] else score
        peaks[key] = peak, len(messages)
        if len(peaks) > _KEPT:
            peaks.popitem(last=False)
        self._seen += earlier is None
        if earlier is not None or self._seen % _TEST_EVERY:
            return False
        # On a busy server the latest conversations have only just begun, so older ones are sampled too.
        kept = list(peaks.values())
        stride = len(kept) // _SAMPLE
        self.finding = self._test(kept[-_SAMPLE:]) or (self._test(kept[::stride]) if stride > 1 else None)
        return True

    def _test(self, sample: list[tuple[float, int]]) -> str | None:
        groups, live, ordered = self._sketch.groups, len(sample), sorted(peak for peak, _ in sample)
        for side, rungs in (("above", self._sketch.highest), ("below", self._sketch.lowest)):
            for rank, score in rungs:
                if side == "above":
                    count = live - bisect_right(ordered, score * (1 + _ROUNDING * (1 - score)))
                else:
                    count = bisect_left(ordered, score * (1 - _ROUNDING * (1 - score)))
                expected = rank / (groups + 1)
                if count / live >= expected + _LEAST_EXCESS and _tail(count, live, rank, groups) < _CHANCE:
                    return (
                        f"{count} of {live} recent conversations scored {side} {score:.3g}, "
                        f"against {expected:.0%} in calibration"
                    )
        return None


def _tail(count: int, live: int, rank: int, groups: int) -> float:
    """The chance that `count` or more of `live` values outrank the `rank`-th of `groups` drawn alike."""
    ways = (
        math.comb(beyond + rank - 1, beyond) * math.comb(live - beyond + groups - rank, live - beyond)
        for beyond in range(count, live + 1)
    )
    return sum(ways) / math.comb(live + groups, live)
