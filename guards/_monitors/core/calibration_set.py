"""What a monitor's manifest records of the dialogues that set its threshold."""

from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, Field

from guards._evaluation.drift import ScoreSketch
from redteam.dialogues import Dialogue

Kind: TypeAlias = Literal["traffic", "unstated", "twins", "simulated"]
GENERATED = frozenset({"twins", "simulated"})


def kind_of(dialogue: Dialogue) -> Kind:
    """Where a benign dialogue came from. Only a campaign's twins name the attack whose voice wrote them."""
    if dialogue.origin == "simulated":
        return "simulated"
    if dialogue.origin == "traffic":
        return "traffic"
    return "twins" if dialogue.attack else "unstated"


class Source(BaseModel):
    """The benign dialogues of one kind from one file."""

    file: str
    kind: Kind
    dialogues: int
    groups: int


class CalibrationSet(BaseModel):
    """`sources` and `groups` are the traffic that the bound holds for.

    After `calibrate`, `trained_threshold` is the one that training chose, and `measured` has the figures on
    the new dialogues.
    """

    sources: list[Source]
    groups: int
    notes: list[str] = []
    sketch: ScoreSketch | None = None
    trained_threshold: float | None = Field(default=None, ge=0, le=1)
    measured: dict[str, Any] | None = None
