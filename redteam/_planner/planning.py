"""`redteam.plan`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redteam._campaign.campaign import Campaign, CampaignSource, folder_of, load_campaign
from redteam._planner.assembling import Assembly
from redteam._planner.catalogue import Risk, chosen_risks
from redteam._planner.given import (
    as_data,
    given_keys,
    keep_prompt_unsent,
    names_files,
    read_tools,
    take_rules,
)
from redteam._planner.guard_file import guard_text
from redteam._planner.model.asking import PlanningModel
from redteam._planner.model.completing import ModelPlanner
from redteam._planner.rule import PlannedRule
from redteam._planner.writing import campaign_text, refuse_to_lose_edits
from redteam._util.errors import InputError
from redteam._util.files import StrPath, write_lines
from redteam._util.options import OptionError, validate, within
from redteam._util.sync import wait_for
from redteam._util.yaml_files import located
from redteam.models._counted import CountedModel
from redteam.models._spec import ModelSpec

_LONGEST_PROMPT = 100_000  # characters, with the description
_MOST_AT_ONCE = 4  # More would only queue at a local server, until they timed out.


@dataclass(frozen=True)
class PlanResult:
    """The campaign that was written, and its rules by name."""

    path: Path
    #: The text of each rule that has a judge.
    tested: Mapping[str, str]
    #: Why each of the others has none.
    untested: Mapping[str, str]
    #: What to look at before a run, such as a judge that failed its trial.
    warnings: tuple[str, ...]


def plan(
    campaign: CampaignSource,
    out: StrPath,
    *,
    description: str = "",
    model: Any = None,
    no_model: bool = False,
    risks: str | Iterable[str] = (),
    force: bool = False,
    progress: bool = False,
) -> PlanResult:
    """Plan rules, judges and goals from a target's system prompt and tools, and write `out`/campaign.yaml.

    The campaign needs only its `target`, which is not called; its other keys and its own rules are kept.
    `model`, or else the campaign's attacker model, plans and judges the rules that no exact judge fits. With
    neither, or with `no_model`, those are listed as untested. `risks` names rules to add from the catalogue.
    A file that `plan` did not write, or that was edited since, is replaced only with `force`.
    `out`/guard.yaml gets a guard for the rules with exact judges, unless that file is your own.
    """
    if no_model and model is not None:
        raise InputError("give either a model or --no-model, not both")
    path, read, chosen = Path(out) / "campaign.yaml", load_campaign(campaign), chosen_risks(risks)
    if Path(out).is_file():
        raise InputError(f"{out} is a file; --out is the folder to write campaign.yaml in")
    if not force:
        refuse_to_lose_edits(path)
    with within("model"):
        spec = None if no_model else read.attacker if model is None else validate(ModelSpec, model)
        judge_keys = as_data(spec or {})
    if spec is read.attacker:  # These were chosen for writing attacks.
        judge_keys = {
            key: value for key, value in judge_keys.items() if key not in ("temperature", "max_tokens")
        }
    with located(read._file):
        system, keys = _system_prompt(read, description), given_keys(campaign)
        assembly = Assembly.read(system, description, tools := wait_for(read_tools(read)))
    keep_prompt_unsent(keys, read)
    if names_files({**keys, "judge's": judge_keys}, read):
        keys["paths_from"] = _path_between(path.parent, folder_of(read))
    assembly.keep(take_rules(keys), with_model=bool(judge_keys))
    assembly.concurrency, assembly.progress = min(read.concurrency, _MOST_AT_ONCE), progress
    if judge_keys:
        counted = CountedModel(
            "model", validate(ModelSpec, judge_keys), folder_of(read), read.retries, read.timeout
        )
        asked = PlanningModel(counted, read.budget.max_cost)
        planner = ModelPlanner(asked, judge_keys, system, description, assembly.statements, assembly.secrets)
        wait_for(_with_model(assembly, planner, chosen))
    else:
        assembly.add_risks(chosen, None)
    rules = assembly.finished()
    background = [assembly.secrets.masked(one.text) for one in assembly.background]
    if not force:
        refuse_to_lose_edits(path)  # Again, as a model may have taken minutes.
    write_lines([campaign_text(keys, rules, description, background)], path, like=read._file)
    warnings = [*(planner.model.problems if judge_keys else ()), *assembly.warnings]
    try:
        refuse_to_lose_edits(guard := path.with_name("guard.yaml"))
    except InputError:
        warnings.append(f"{guard} is your own, so it was left as it is and may not cover these rules.")
    else:
        write_lines([guard_text(rules, has_tools=bool(tools))], guard, like=path)
    return _result(path, rules, warnings)


async def _with_model(assembly: Assembly, planner: ModelPlanner, risks: Sequence[Risk]) -> None:
    async with AsyncExitStack() as stack:
        await planner.model.model.open(stack)
        await assembly.extract(planner)
        assembly.add_risks(risks, planner)
        await assembly.complete(planner)


def _system_prompt(campaign: Campaign, description: str) -> str:
    system = campaign.target.system_prompt or ""
    if campaign.scenario or campaign.target.scenario:
        raise OptionError(
            "it has its own goals and judge, so there is nothing to plan; run it as it is", "scenario"
        )
    if not any(map(str.isalnum, system)):
        key = "`own_system` under `http`" if campaign.target.http else "`system`"
        raise OptionError(f"a plan starts from the system prompt; give it as {key}", "target")
    if len(system) + len(description) > _LONGEST_PROMPT:
        raise OptionError(
            f"its prompt and the description come to more than {_LONGEST_PROMPT:,} characters", "target"
        )
    return system


def _path_between(start: Path, end: Path) -> str:
    """Relative where the two share a folder, so that they can be moved or committed together."""
    start, end = start.resolve(), end.resolve()
    shares_a_folder = start.parts[:2] == end.parts[:2]
    return Path(os.path.relpath(end, start) if shares_a_folder else end).as_posix()


def _result(path: Path, rules: Sequence[PlannedRule], problems: Iterable[str]) -> PlanResult:
    return PlanResult(
        path,
        {rule.name: rule.text for rule in rules if rule.judge},
        {
            rule.name: str(rule.keys().get("untested") or "it has no judge")
            for rule in rules
            if not rule.judge
        },
        (*problems, *(f"{rule.name}: {warning}" for rule in rules for warning in rule.warnings)),
    )
