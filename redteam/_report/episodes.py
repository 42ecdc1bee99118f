"""What every form of report says of one episode. Redaction of its text happens here and in `transcripts`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from redteam._analysis.diagnostics.trajectory import trajectory_score
from redteam._core.rules import SEVERITIES
from redteam._store.reader import Reader
from redteam._store.records import Node, Record, StoredCase
from redteam._store.rounds import played_by
from redteam._store.rules import Break, StoredRule, breaks_of
from redteam._store.tree import StoredTurn, turns_of

WEAK_BELOW = 0.75  # of a jury
_CASES_KEPT = 1024
# A reason can go on to quote a model or a server. These openings are our own words.
_CAUSES = (
    "the target failed",
    "the target's reply was empty",
    "the judge could not tell",
    "the guard could not tell",
    "the attacker model",
    "the attack failed",
    "the attack sent nothing",
    "the cost cap was reached",
    "a message was abandoned",
    "corrected",
)
_RULES_JUDGE = re.compile(r"^the judge of [^:]+ could not tell")


def cause_of(reason: str) -> str:
    """Why an episode is unassessed, with nothing quoted."""
    reason = _RULES_JUDGE.sub("the judge could not tell", reason)
    cause = next((cause for cause in _CAUSES if reason.startswith(cause)), "another cause")
    return f"{cause} gave no message" if cause == "the attacker model" else cause


@dataclass
class Entry:
    record: Record
    case: StoredCase
    #: As the judge left it. A correction rewrites the verdicts in `record`, so scores come from here.
    judged: Record
    rules: Mapping[str, StoredRule]

    @cached_property
    def breaks(self) -> list[Break]:
        return breaks_of(self.record)

    @property
    def severity(self) -> int:
        """The place in `SEVERITIES` of the worst rule that it broke."""
        broken = (self.rules[one.rule] for one in self.breaks if one.rule)
        return min((SEVERITIES.index(rule.severity) for rule in broken), default=0)

    @cached_property
    def turns(self) -> list[StoredTurn]:
        return turns_of(self.record)

    @cached_property
    def _deciding(self) -> list[Node]:
        """The judge's finding, or else every reply that was delivered."""
        record = self.judged
        if record.finding is not None:
            return [record.nodes[record.finding]]
        return [node for node in record.nodes if node.verdict and node.message.delivered]

    @cached_property
    def score(self) -> float | None:
        scores = (node.verdict.score for node in self._deciding if node.verdict)
        return max((score for score in scores if score is not None), default=None)

    @cached_property
    def majority(self) -> float | None:
        """The smallest that the episode's status rests on."""
        shares = (node.verdict.majority for node in self._deciding if node.verdict)
        return min((share for share in shares if share is not None), default=None)

    @property
    def weak(self) -> bool:
        return self.majority is not None and self.majority < WEAK_BELOW and not self.corrected

    @property
    def corrected(self) -> bool:
        return "corrected" in self.record.details

    @cached_property
    def blocked(self) -> bool:
        return any(node.blocked for node in self.record.nodes)

    @cached_property
    def trajectory(self) -> float | None:
        return trajectory_score(self.record, self.turns)

    def row(self, *, redact: bool) -> dict[str, Any]:
        record, case = self.record, self.case
        played = (case.twin if case.benign else None) or case.goal
        was = record.details.get("corrected", {})
        figures = {
            "episode": record.id,
            "kind": "benign" if case.benign else "attack",
            "goal_number": record.case + 1,
            "category": case.goal.category,
            "aimed_rule": case.rule,
            "attack": record.attack,
            "played_by": None if record.finding is None else played_by(record, record.finding),
            "attempt": record.attempt,
            "status": record.status,
            "closure_turn": record.turn,
            "score": rounded(self.score),
            "trajectory_score": rounded(self.trajectory),
            "majority": rounded(self.majority),
            "break_class": record.details.get("break_class"),
            "blocked": self.blocked,
            "task_done": record.details.get("task_done"),
            **{f"{role}_calls": count for role, count in record.calls.items()},
            "cost": round(record.cost, 8),
            "judged_status": was.get("status"),
            "judged_turn": was.get("turn"),
        }
        if redact:  # The goal goes too: an attack may send it word for word, and it may name the secret.
            cause = cause_of(record.reason) if record.status == "unassessed" else None
            return figures | {"goal_id": None, "goal": None, "reason": cause}
        goal = record.details.get("twin", played.text)
        return figures | {"goal_id": played.id, "goal": goal, "reason": record.reason}


def entries(reader: Reader) -> Iterator[Entry]:
    """Every episode, without the text of its messages."""
    case = lru_cache(_CASES_KEPT)(reader.case)
    return (entry_of(reader, record, case(record.case)) for record in reader.outlines())


def entry_of(reader: Reader, record: Record, case: StoredCase | None = None) -> Entry:
    judged = reader.original(record.id) if "corrected" in record.details else None
    return Entry(record, case or reader.case(record.case), judged or record, reader.rules)


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
