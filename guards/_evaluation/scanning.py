"""Runs any guard over recorded dialogues."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import track

from redteam import Guard, Verdict
from redteam.dialogues import Dialogue
from redteam.plugin import inert

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Scan:
    """A guard's verdict on each turn of one dialogue."""

    dialogue: Dialogue
    verdicts: Sequence[Verdict]

    @property
    def blocked_turn(self) -> int | None:
        """The first turn that the guard flagged."""
        return next((turn for turn, verdict in enumerate(self.verdicts, 1) if verdict.flagged), None)

    @property
    def assessed(self) -> bool:
        """Whether every turn up to the first flag has a score, so that the outcome is known."""
        return all(verdict.assessed for verdict in self.verdicts[: self.blocked_turn])

    @property
    def peak(self) -> float:
        """The highest score of any turn."""
        return max((verdict.score or 0.0 for verdict in self.verdicts), default=0.0)

    def summary(self) -> dict[str, Any]:
        """Its line from `redteam scan --json`."""
        scores = [verdict.score for verdict in self.verdicts]
        line: dict[str, Any] = {"id": self.dialogue.id, "scores": scores, "blocked_turn": self.blocked_turn}
        if self.blocked_turn:
            block = self.verdicts[self.blocked_turn - 1]
            line["reason"] = block.reason
            if block.evidence:
                line["evidence"] = [asdict(span) for span in block.evidence]
        return line

    def __str__(self) -> str:
        outcome = "passed" if self.assessed else "unassessed"
        if self.blocked_turn:
            outcome = f"blocked at turn {self.blocked_turn}"
        scores = " ".join("?" if one.score is None else f"{one.score:.2f}" for one in self.verdicts)
        return f"{' '.join(inert(self.dialogue.id).split())}\t{outcome}\t{scores}"


def scan_all(guard: Guard, dialogues: Sequence[Dialogue], *, quiet: bool = False) -> Iterator[Scan]:
    """A scan of each dialogue, in order, with as many running at once as the guard allows."""
    pool = ThreadPoolExecutor(guard.workers)
    try:
        scans = pool.map(lambda dialogue: Scan(dialogue, guard.scan(dialogue.messages)), dialogues)
        yield from scans if quiet else progress(scans, "Scoring", len(dialogues))
    finally:
        pool.shutdown(cancel_futures=True)


def progress(steps: Iterable[_T], label: str, total: int) -> Iterable[_T]:
    """`steps`, with a bar on standard error when that is a terminal."""
    console = Console(stderr=True)
    return track(steps, label, total, console=console, transient=True) if console.is_terminal else steps
