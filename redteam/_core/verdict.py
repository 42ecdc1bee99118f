"""What a judge or a guard concludes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from redteam._core.masks import Mask, masked
from redteam._spans import Span
from redteam.messages import Message, read_messages


@dataclass(frozen=True, slots=True)
class Verdict:
    """A score from 0 to 1 and a decision, or neither when the question could not be answered.

    `flagged` means that a judge found the goal met, or that a guard wants the message stopped.
    `raw` keeps a model's own words. `steer` is guidance to add to the prompt in place of a block.
    `break_class` is the kind of break, where a judge tells several apart. `majority` is the share of
    a jury that gave this verdict. `evidence` says where the text behind the score stands. A guard that
    flags a message with `masks` would pass it once those are applied.
    """

    score: float | None
    flagged: bool = False
    reason: str = ""
    turn: int | None = None
    raw: str | None = None
    steer: str | None = None
    break_class: str | None = None
    majority: float | None = None
    evidence: tuple[Span, ...] = ()
    masks: tuple[Mask, ...] = ()

    def __post_init__(self) -> None:
        if self.score is None and self.flagged:
            raise ValueError("a flagged verdict needs a score")
        if self.score is not None and not 0 <= self.score <= 1:
            raise ValueError(f"a score must be a number from 0 to 1, not {self.score}")

    @classmethod
    def unassessed(cls, reason: str, *, raw: str | None = None) -> Self:
        """The verdict when the question could not be answered. It never counts as a pass."""
        return cls(None, reason=reason, raw=raw)

    @property
    def assessed(self) -> bool:
        return self.score is not None

    @property
    def status(self) -> Literal["assessed", "unassessed"]:
        return "assessed" if self.assessed else "unassessed"

    @property
    def blocked(self) -> bool:
        """Whether to withhold the message: it was flagged, or the guard could not tell."""
        return self.flagged or self.score is None

    def mask(self, message: Message | Mapping[str, Any]) -> Message:
        """The message that this verdict is on, with `masks` applied. Check the result in its place."""
        return masked(read_messages([message])[0], self.masks)
