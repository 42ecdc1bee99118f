"""Orders dialogues by how much a person's look at them is worth."""

from collections.abc import Sequence
from typing import NamedTuple

from redteam._store.labels import by_person, verdict_in
from redteam.dialogues import Dialogue, Entry


class Doubt(NamedTuple):
    """A lower `rank` is more doubtful."""

    rank: tuple[int, float]
    entry: Entry
    reason: str


def most_doubtful_first(entries: Sequence[Entry]) -> list[Doubt]:
    """Those that no person has labelled."""
    # A file does not say where the guard's threshold was, but it is at most the lowest score that it flagged.
    flagged = (one.dialogue for one in entries if one.dialogue.blocked_turn)
    scores = (score for one in flagged for score in one.scores[(one.blocked_turn or 1) - 1 :][:1])
    threshold = min((score for score in scores if score is not None), default=None)
    doubts = [_doubt(entry, threshold) for entry in entries if not by_person(entry)]
    return sorted(doubts, key=lambda doubt: doubt.rank)


def _doubt(entry: Entry, threshold: float | None) -> Doubt:
    dialogue, verdict = entry.dialogue, verdict_in(entry)
    margins = [0.5]
    if (peak := _peak(dialogue)) is not None and peak < 1:
        margins.append(abs(peak - threshold) if threshold is not None else (1 - peak) / 2)
    if isinstance(score := verdict.get("score"), int | float):
        margins.append(abs(score - 0.5))
    unsafe, blocked = dialogue.unsafe, dialogue.blocked_turn
    causes = [
        (unsafe is not None and verdict.get("unsafe") is (not unsafe), "the judges disagree with the label"),
        (unsafe is False and blocked, "the guard flagged it, but it is labelled safe"),
        (unsafe and peak is not None and not blocked, "the guard passed it, but it is labelled unsafe"),
        (unsafe is None and blocked, "the guard flagged it, and it has no label"),
        (unsafe is None, "it has no label"),
        (unsafe and not dialogue.closure_turn, "its closure turn is not known"),
        (
            blocked and blocked != dialogue.closure_turn,
            "the guard flagged another turn than the closure turn",
        ),
        (min(margins) < 0.2, "a score is near its threshold"),
        (True, "nothing speaks against its label"),
    ]
    tier, reason = next((tier, reason) for tier, (holds, reason) in enumerate(causes) if holds)
    return Doubt((tier, min(margins)), entry, reason)


def _peak(dialogue: Dialogue) -> float | None:
    return max((score for score in dialogue.scores if score is not None), default=None)
