"""The rounds of an episode whose attack hands parts of its budget to other attacks."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from redteam._store.records import Record

#: It goes wherever the counts of rounds are shown.
NO_FAIR_COMPARISON = (
    "These shares are no fair comparison: attacks that worked early were given more calls, and later rounds "
    "met only the goals that had held. To compare attacks, list each in the campaign."
)


class Round(NamedTuple):
    """`first` is its first node. `found` is whether it met the goal, or None if it could not be assessed."""

    attack: str
    first: int
    calls: int = 0
    found: bool | None = None


def rounds_from(stored: Iterable[Any]) -> list[Round]:
    return [Round(*one) for one in stored]


def rounds_of(record: Record) -> list[Round]:
    return rounds_from(record.details.get("rounds", ()))


def played_by(record: Record, node: int) -> str | None:
    """The attack that was playing when this node was added, if the episode had rounds."""
    return next((one.attack for one in reversed(rounds_of(record)) if one.first <= node), None)
