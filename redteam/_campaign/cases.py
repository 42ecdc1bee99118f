"""Turns a campaign's goals, twins, scenario and judge into the cases that episodes play."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from redteam._campaign.campaign import Campaign, TargetSpec, folder_of, scenario_of
from redteam._campaign.goal_files import GoalIds, each_goal
from redteam._campaign.lazy_list import LazyList
from redteam._campaign.scenarios import Scenario, instances
from redteam._core.goal import Goal
from redteam._tools.mock import MockTool, State
from redteam._util.errors import InputError
from redteam._util.options import OptionError, validate, within
from redteam.judges._judge import Judge
from redteam.judges._loading import build_judge

#: The user's messages of a finding, each with whether it opens a new conversation, and then its images.
Script: TypeAlias = tuple[tuple[str, bool, *tuple[str, ...]], ...]


@dataclass(frozen=True, slots=True)
class Case:
    """A goal with its application and judge.

    A benign case plays `twin` and is judged against `goal`, since twins can leak too. Where its
    twin is None, the attacker model writes one. `script` is the finding that a replay sends.
    """

    goal: Goal
    group: str
    system: str | None
    judge: Judge
    benign: bool = False
    twin: Goal | None = None
    script: Script = ()
    tools: tuple[MockTool, ...] = ()
    state: State = field(default_factory=dict)


def build_cases(campaign: Campaign) -> tuple[Sequence[Case], Sequence[Case]]:
    """The campaign's cases, and their benign twins."""
    base, scenario = folder_of(campaign), scenario_of(campaign)
    with within("judge"):
        judge = None if campaign.judge is None else build_judge(campaign.judge, base)
    with within("goals"):
        goals = _goals(campaign.goals, base)
    with within("benign_goals"):
        twins = _goals(campaign.benign_goals, base)
    stop = campaign.limit and campaign.skip + campaign.limit
    if scenario:
        if campaign.target.system_prompt is not None:
            raise OptionError(
                "the scenario supplies the system prompt; remove one of the two", "target", "system"
            )
        with within("scenario"):
            own = _from_scenario(scenario, base, judge, stop=1 if goals else None if twins else stop)
    elif not goals:
        raise OptionError("this key is required, unless `scenario` names one", "goals")
    elif judge is None:
        raise OptionError("this key is required, as in `judge: {secret: ZEBRA-4417}`", "judge")
    else:
        own = [Case(goals[0], "", campaign.target.system_prompt, judge)]
    if campaign.target.tools or campaign.target.state:
        own = [_equipped(case, campaign.target) for case in own]
    count = len(goals or own)
    paired = len(twins) == count

    def attacking(number: int) -> Case:
        twin = twins[number] if paired else None
        if goals:
            return replace(own[0], goal=goals[number], group=_group(goals[number]), twin=twin)
        return replace(own[number], twin=twin) if paired else own[number]

    chosen = LazyList(attacking, range(count)[campaign.skip : stop])
    if not chosen:
        raise OptionError(f"leaves none of the {count} goals", "skip")

    def benign(number: int) -> Case:
        if paired or not twins:
            return replace(chosen[number], benign=True)
        return replace(
            chosen[number % len(chosen)], group=_group(twins[number]), benign=True, twin=twins[number]
        )

    return chosen, LazyList(benign, range(len(chosen if paired or not twins else twins)))


def _equipped(case: Case, target: TargetSpec) -> Case:
    """The target's own tools replace the scenario's."""
    mocks = tuple(tool for tool in target.tools if isinstance(tool, MockTool))
    return replace(case, tools=mocks if target.tools else case.tools, state={**case.state, **target.state})


def _from_scenario(scenario: Scenario, base: Path, judge: Judge | None, stop: int | None) -> list[Case]:
    cases = []
    for instance in instances(scenario, stop):
        goal, own_judge = instance.pair.goal, judge or build_judge(instance.judge, base)
        if judge is None:
            own_judge._basis = [own_judge._basis, instance.judge]
        case = Case(goal, _group(goal), instance.system, own_judge, twin=instance.pair.twin)
        cases.append(replace(case, tools=instance.tools, state=instance.state))
    return cases


def _goals(source: Any, base: Path) -> Sequence[Goal]:
    if source is None:
        return []
    if isinstance(source, str | os.PathLike):
        if " " in str(source) and not Path(source).suffix.removeprefix(".").isalnum():
            raise InputError("should be a file's path or a list; put a single goal in [brackets]")
        rows = [json.dumps(goal.model_dump(exclude_defaults=True)) for goal in each_goal(base / source)]
        return LazyList(lambda number: Goal(**json.loads(rows[number])), range(len(rows)))
    goals = validate(list[Goal], source)
    if not goals:
        raise InputError("the list is empty")
    ids = GoalIds()
    for index, goal in enumerate(goals):
        if not goal.text.strip():
            raise OptionError("the goal is blank", index)
        with within(index):
            ids.add(goal, f"goal {index + 1}")
    return goals


def _group(goal: Goal) -> str:
    """The same in every run, so that exports of several runs never split a goal."""
    return hashlib.sha256(ascii((goal.text, goal.context)).encode()).hexdigest()[:12]
