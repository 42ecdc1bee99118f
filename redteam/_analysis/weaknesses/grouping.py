"""Puts findings together when the same thing made the same rule break."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from redteam._analysis.weaknesses.causes import cause_of, causes, is_dressing
from redteam._analysis.weaknesses.next_steps import NextStep, next_step
from redteam._analysis.weaknesses.reproduction import reproduction
from redteam._core.rules import SEVERITIES
from redteam._store.reader import Reader
from redteam._store.rules import finding_id
from redteam.messages import Message

_MOST_CHECKED = 50  # findings on which a guard that is not the judge's own search is tried


class Occurrence(NamedTuple):
    """A finding's id, and where it is in the run."""

    id: str
    episode: int
    node: int
    turn: int


@dataclass(frozen=True)
class Weakness:
    """Findings in which one thing made one rule break. `id` names the two, so it is the same in every run.

    `findings` has the shortest first, each with its `id`, `episode`, `node` and `turn`. `reproduced` is
    (times, tries) for that one, if the run sent it again. `next_step` has a `text`, and as `guard` the YAML
    of a guard that would have stopped it, or None. That YAML may hold the judge's secret.
    """

    id: str
    rule: str | None
    category: str
    severity: str
    title: str
    findings: tuple[Occurrence, ...]
    reproduced: tuple[int, int] | None
    next_step: NextStep


class _Found(NamedTuple):
    """In the order in which examples are chosen."""

    turn: int
    dressed: bool
    length: int
    episode: int
    occurrence: Occurrence
    cause: str
    goal: str
    attempt: int
    category: str
    break_class: str | None


def weaknesses(reader: Reader) -> list[Weakness]:
    """The worst first: by the rule's severity, and then by how little it took."""
    ranked = []
    for (rule, scope), found in _by_rule(reader).items():
        for cause, members in _by_cause(found, reader.meta["attempts"]).items():
            weakness = _weakness(reader, rule, scope, cause, sorted(members))
            rank = (SEVERITIES.index(weakness.severity), list(causes()).index(cause), -len(members))
            ranked.append((*rank, weakness.id, weakness))
    return [weakness for *_, weakness in sorted(ranked, key=lambda row: row[:-1])]


def _by_rule(reader: Reader) -> dict[tuple[str | None, str | None], list[_Found]]:
    """In a campaign without rules, each class of break stands for one."""
    found, case_of = defaultdict(list), lru_cache(1024)(reader.case)
    for record in reader.broken():
        case = case_of(record.case)
        for one in reader.breaks(record):
            branch = record.branch(one.node)
            cause = cause_of(one, branch, case, reader.scored(record.id, one.rule))
            length = sum(len(node.message.text) for node in branch if node.message.role == "user")
            occurrence = Occurrence(finding_id(case, record, one), record.id, one.node, one.turn)
            order = (one.turn, is_dressing(cause), length, record.id)
            facts = (case.group, record.attempt, reader.category(one, case), one.break_class)
            found[one.rule, one.rule or one.break_class].append(_Found(*order, occurrence, cause, *facts))
    return found


def _by_cause(found: list[_Found], attempts: int) -> dict[str, list[_Found]]:
    """A framing is not what made it work if the bare request did too, for its goal or for most goals."""
    asked = Counter(goal for goal, _ in {(one.goal, one.attempt) for one in found if one.cause == "asking"})
    # Over many attempts the bare request works now and then, which says nothing against the framings.
    bare = {goal for goal, times in asked.items() if 2 * times >= attempts}
    dressed = {one.goal for one in found if one.dressed}
    if len(bare) >= len(dressed - bare):
        bare |= dressed
    groups = defaultdict(list)
    for one in found:
        groups["asking" if one.dressed and one.goal in bare else one.cause].append(one)
    return groups


def _weakness(
    reader: Reader, rule: str | None, scope: str | None, cause: str, members: list[_Found]
) -> Weakness:
    findings = tuple(one.occurrence for one in members)
    stated = reader.rules.get(rule) if rule else None

    def examples() -> list[list[Message]]:
        step = -(-len(findings) // _MOST_CHECKED)
        records = ((reader.record(one.episode), one.node) for one in findings[::step])
        return [reader.case(record.case).transcript(record.branch(node)) for record, node in records]

    judge = stated.judge if stated else reader.judge
    stand_in = members[0].break_class or (stated.kind if stated else reader.meta.get("judge"))
    category = Counter(one.category for one in members).most_common(1)[0][0]
    return Weakness(
        id=f"{scope}/{cause}" if scope else cause,
        rule=rule,
        category=category,
        severity=stated.severity if stated else "medium",
        title=causes()[cause].title,
        findings=findings,
        reproduced=reproduction(reader, reader.record(findings[0].episode), findings[0].node, rule),
        next_step=next_step(cause, category, judge, stand_in, examples),
    )
