"""The layout of a run's SQLite file, and how records become its rows."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path
from typing import Any

from redteam._core.goal import Goal
from redteam._core.masks import Mask
from redteam._core.rules import combined, rule_verdicts
from redteam._core.verdict import Verdict
from redteam._spans import Span
from redteam._store.records import Node, Record, StoredCase
from redteam._util.errors import InputError, RedteamError
from redteam._util.formats import refuse_newer
from redteam.messages import Message
from redteam.models._target import ROLES

FILE = "run.sqlite"
#: Only a run with rules has this one, so that releases before them still open the others.
VERSION = 2
_APPLICATION_ID = 0x52544731

# Users' and models' text is always stored inside JSON, which can hold what UTF-8 cannot.
CREATE = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE cases (
    id INTEGER PRIMARY KEY, group_id TEXT NOT NULL, benign INTEGER NOT NULL, content TEXT NOT NULL
);
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY, case_id INTEGER NOT NULL, attack TEXT NOT NULL, attempt INTEGER NOT NULL,
    status TEXT NOT NULL, reason TEXT NOT NULL, finished INTEGER NOT NULL, finding INTEGER, turn INTEGER,
    target_calls INTEGER NOT NULL, attacker_calls INTEGER NOT NULL, judge_calls INTEGER NOT NULL,
    cost REAL NOT NULL, details TEXT NOT NULL
);
CREATE TABLE nodes (
    episode INTEGER NOT NULL, id INTEGER NOT NULL, parent INTEGER, message TEXT NOT NULL, verdict TEXT,
    refused INTEGER NOT NULL, blocked INTEGER NOT NULL, guard_score REAL, PRIMARY KEY (episode, id)
) WITHOUT ROWID;
CREATE TABLE journal (
    episode INTEGER NOT NULL, key TEXT NOT NULL, usable INTEGER NOT NULL, result TEXT NOT NULL,
    PRIMARY KEY (episode, key)
) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = 1;
COMMIT;
"""


def is_blank(database: sqlite3.Connection, path: Path) -> bool:
    """Whether the file has no tables yet. One that is not ours, or is too new, is refused."""
    if database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
        return True
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path} is not a run of redteam-guards")
    refuse_newer(database.execute("PRAGMA user_version").fetchone()[0], VERSION, path)
    return False


@contextmanager
def database_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.OperationalError, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        advice = "Is the disk full, or read-only? What was saved is intact, and the run resumes from it."
        raise RedteamError(f"cannot use {path}: {cause}. {advice}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged, or is not a run: {error}") from error


def read_meta(database: sqlite3.Connection) -> dict[str, Any]:
    return {key: json.loads(value) for key, value in database.execute("SELECT key, value FROM meta")}


def rows_of(record: Record) -> tuple[tuple[Any, ...], list[tuple[Any, ...]]]:
    return episode_row(record), [node_row(record.id, node) for node in record.nodes]


def episode_row(record: Record) -> tuple[Any, ...]:
    calls = (record.calls.get(role, 0) for role in ROLES)
    outcome = (record.status, json.dumps(record.reason), record.finished, record.finding, record.turn)
    place = (record.id, record.case, record.attack, record.attempt)
    details = record.details | {"seconds": round(time.monotonic() - record.began, 3)}
    return (*place, *outcome, *calls, record.cost, json.dumps(details))


def record_from(row: tuple[Any, ...]) -> Record:
    number, case, attack, attempt, status, reason, finished, finding, turn, *calls, cost, details = row
    counts = dict(zip(ROLES, calls, strict=True))
    outcome = (status, json.loads(reason), bool(finished), finding, turn)
    record = Record(number, case, attack, attempt, *outcome, counts, cost, json.loads(details))
    record.seconds = record.details.pop("seconds", 0.0)
    return record


def node_row(episode: int, node: Node) -> tuple[Any, ...]:
    verdict = node.verdict and json.dumps(verdict_fields(node.verdict))
    message = json.dumps(node.message.to_openai())
    return episode, node.id, node.parent, message, verdict, node.refused, node.blocked, node.guard_score


def node_from(row: tuple[Any, ...]) -> Node:
    _, number, parent, message, verdict, refused, blocked, guard_score = row
    verdict = verdict and verdict_from(json.loads(verdict))
    message = Message.from_openai(json.loads(message))
    return Node(number, parent, message, verdict, bool(refused), bool(blocked), guard_score)


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    if by_rule := rule_verdicts(verdict):  # The rest follows from those. SQL reads these three.
        own = {"score": verdict.score, "flagged": bool(verdict.flagged), "majority": verdict.majority}
        return own | {"rules": {rule: verdict_fields(one) for rule, one in by_rule.items()}}
    optional = {"reason": verdict.reason, "raw": verdict.raw, "steer": verdict.steer, "masks": verdict.masks}
    evidence = [astuple(span) for span in verdict.evidence]
    extras = {"break_class": verdict.break_class, "majority": verdict.majority, "evidence": evidence}
    fields = {"score": verdict.score and float(verdict.score), "flagged": bool(verdict.flagged)}
    return fields | {key: value for key, value in (optional | extras).items() if value}


def verdict_from(fields: dict[str, Any]) -> Verdict:
    if "rules" in fields:
        return combined({rule: verdict_from(one) for rule, one in fields["rules"].items()})
    evidence = tuple(Span(*span) for span in fields.get("evidence", ()))
    masks = tuple(Mask(*mask) for mask in fields.get("masks", ()))
    converted: dict[str, Any] = {"score": stored_score(fields["score"]), "evidence": evidence, "masks": masks}
    return Verdict(**fields | converted)


def stored_score(score: float | None) -> float | None:
    """A run may hold a custom judge's score from outside 0 to 1, which a verdict no longer takes."""
    return score and min(max(score, 0.0), 1.0)


def case_row(number: int, case: StoredCase) -> tuple[Any, ...]:
    goal, twin = (one and one.model_dump(exclude_defaults=True) for one in (case.goal, case.twin))
    content = {"goal": goal, "twin": twin, "system": case.system, "script": case.script}
    names = {key: value for key, value in (("rule", case.rule), ("name", case.name)) if value}
    return number, case.group, case.benign, json.dumps(content | names)


def case_from(group: str, benign: int, stored: str) -> StoredCase:
    content = json.loads(stored)
    twin = content["twin"] and Goal(**content["twin"])
    script = tuple((text, opens, *images) for text, opens, *images in content.get("script", ()))
    goal, names = Goal(**content["goal"]), (content.get("rule"), content.get("name"))
    return StoredCase(group, bool(benign), goal, twin, content["system"], script, *names)
