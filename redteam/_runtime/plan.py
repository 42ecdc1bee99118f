"""A campaign checked and resolved into numbered episodes. Making one calls no model."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from redteam._attack import ChosenAttack, choose_attack
from redteam._campaign import Campaign, folder_of
from redteam._config import OptionError, located, within
from redteam._guard import Guard
from redteam._guard_loading import load_guard
from redteam._judge import Judge
from redteam._models.bench import judge_client
from redteam._models.client import Client
from redteam._models.http_app import HttpApplication
from redteam._runtime.cases import Case, build_cases, scenario_of
from redteam._runtime.identity import digest_of
from redteam._tools.calls import Definition
from redteam._tools.mentions import Mention, check_mentions
from redteam._tools.real import RealTools

ROLES = ("target", "attacker", "judge")
TWIN_TRIES = 2
_USUAL_STEPS = 3  # target calls in a turn with tools, for the default budget


class Slot(NamedTuple):
    """An episode's place in the run."""

    id: int
    case_id: int
    case: Case
    attack: ChosenAttack
    attempt: int


@dataclass(frozen=True)
class Plan:
    campaign: Campaign
    cases: Sequence[Case]
    twins: Sequence[Case]  # Empty unless they are to be played.
    attacks: list[ChosenAttack]
    guard: Guard | None
    stops_at_finding: bool = True

    def slots(self) -> Iterator[Slot]:
        """Every first attempt comes before any second, so a run that is cut short still covers the goals."""
        number = 0
        for first, cases in ((0, self.cases), (len(self.cases), self.twins)):
            for attempt in range(1, self.campaign.attempts + 1):
                for case_id, case in enumerate(cases, first):
                    for attack in self.attacks:
                        yield Slot(number, case_id, case, attack, attempt)
                        number += 1

    @property
    def size(self) -> int:
        return (len(self.cases) + len(self.twins)) * len(self.attacks) * self.campaign.attempts

    @property
    def judge(self) -> Judge:
        """Cases' judges differ only in their values, so any stands for all."""
        return (self.cases or self.twins)[0].judge

    @cached_property
    def has_tools(self) -> bool:
        return bool(self.campaign.target.tools or (self.cases or self.twins)[0].tools)

    def max_calls(self) -> dict[str, int]:
        """The most calls that the run can make, retries aside. Episodes enforce these limits."""
        calls = dict.fromkeys(ROLES, 0)
        for case in chain(self.cases, self.twins):
            for attack in self.attacks:
                sends = self.target_calls(attack)
                calls["target"] += sends
                calls["judge"] += sends * case.judge.max_calls
                calls["attacker"] += self.attacker_calls(case, attack)
        return {role: count * self.campaign.attempts for role, count in calls.items()}

    def target_calls(self, attack: ChosenAttack) -> int:
        """With tools, a turn is a call for each step of its loop."""
        budget = self.campaign.budget
        if not self.has_tools:
            return attack.target_calls(budget.for_target)
        return attack.target_calls(
            budget.target_calls or _USUAL_STEPS * budget.for_target, 1 + budget.tool_steps
        )

    def attacker_calls(self, case: Case, attack: ChosenAttack) -> int:
        if self.campaign.attacker is None:
            return 0
        for_twin = TWIN_TRIES if case.benign and case.twin is None else 0
        return for_twin + (self.campaign.budget.for_attacker if attack.traits.voiced else 0)

    def clients(self) -> dict[str, Client]:
        campaign = self.campaign
        specs = (campaign.target, campaign.attacker, self.judge.model)
        clients = {}
        for role, spec in zip(ROLES, specs, strict=True):
            if spec is not None and role == "judge":
                with within(role):
                    clients[role] = judge_client(
                        spec, folder_of(campaign), retries=campaign.retries, timeout=campaign.timeout
                    )
            elif spec is not None:
                http = campaign.target.http if role == "target" else None
                with within(role):
                    clients[role] = Client(
                        spec,
                        folder_of(campaign),
                        retries=campaign.retries,
                        timeout=campaign.timeout,
                        target=HttpApplication(http) if http else None,
                    )
        if (target := campaign.target).has_real_tools:
            clients["target"].tools = RealTools(
                target.tools,
                folder_of(campaign),
                campaign.timeout,
                _keys(self),
                partial(_check_tool_names, self),
            )
        return clients

    def identity(self) -> dict[str, str]:
        """Digests of all that must stay the same for a run to be resumed. Digests hold no keys."""
        campaign, systems, bases = self.campaign, [], []
        for case in self.cases:  # One pass, as each makes the cases anew.
            systems.append(case.system)
            bases.append(case.judge._basis)
        parts = {
            "goals": ((case.goal, case.script) for case in self.cases),
            "target": chain(
                [campaign.target.model_copy(update={"guard": None}), iter(systems)],
                ({"tools": case.tools, "state": case.state} for case in self.cases) if self.has_tools else (),
            ),
            "guard": self.guard and (self.guard.version or self.guard),
            "attacker": campaign.attacker,
            "judge": campaign.judge,
            "judge's values": iter(bases),
            "attacks": [(attack.name, attack.label, attack.options) for attack in self.attacks],
            "attempts": campaign.attempts,
            "budget": [campaign.budget.turns, campaign.budget.for_target, campaign.budget.for_attacker],
            "seed": campaign.seed,
            **({"tool_steps": campaign.budget.tool_steps} if self.has_tools else {}),
            **({"benign_goals": (case.twin for case in self.twins)} if self.twins else {}),
        }
        return {name: digest_of(part) for name, part in parts.items()}


def make_plan(campaign: Campaign, *, benign: bool = False) -> Plan:
    with located(campaign._file):
        scenario = scenario_of(campaign)
        if scenario and scenario.attacks and "attacks" not in campaign.model_fields_set:
            campaign = campaign.model_copy(update={"attacks": scenario.attacks})
        cases, twins = build_cases(campaign, scenario)
        if benign and campaign.attacker is None and any(case.twin is None for case in twins):
            raise OptionError("give benign_goals, or an attacker model to write them", "benign_goals")
        with within("target", "guard"):
            source = campaign.target.guard
            guard = None if source is None else load_guard(source, folder_of(campaign))
        plan = Plan(campaign, cases, twins if benign else [], _attacks(campaign), guard)
        check_fit(plan)
    return plan


def _attacks(campaign: Campaign) -> list[ChosenAttack]:
    attacks: list[ChosenAttack] = []
    for index, entry in enumerate(campaign.attacks):
        with within("attacks", index):
            chosen = choose_attack(entry)
            if any(chosen.label == earlier.label for earlier in attacks):
                raise OptionError(f"{chosen.label!r} is listed twice; give one a `label` option")
        attacks.append(chosen)
    return attacks


def check_fit(plan: Plan) -> None:
    """Refuse what the target cannot support."""
    client = plan.clients()["target"]
    for index, attack in enumerate(plan.attacks):
        if attack.traits.branches and client.rewind == "none":
            cause = "real tools" if client.tools else "`rewind: none`"
            problem = f"{attack.name} searches a tree, which a target with {cause} does not allow"
            raise OptionError(problem, "attacks", index)
        if attack.options.get("images") is True and not client.takes_images:
            need = 'its body has no "{{messages}}"' if plan.campaign.target.http else "it reads only text"
            raise OptionError(f"the target cannot be sent images: {need}", "attacks", index)
    if plan.has_tools and client.target.rewind != "fork":
        raise OptionError("tools need a target whose history is ours; this one keeps its own", "target")
    if not client.tools:
        _check_tool_names(plan)
    http = plan.campaign.target.http
    if http and (plan.cases or plan.twins)[0].system and not http.sends_history:
        problem = 'a system prompt or scenario reaches an http target only if its body has "{{messages}}"'
        raise OptionError(problem, "target", "http")


def _check_tool_names(plan: Plan, real: Sequence[Definition] = ()) -> None:
    """A judge of calls that can never be made would report that everything held."""
    target = plan.campaign.target
    if not plan.has_tools:
        own = target.http.tool_calls if target.http else target.name[:3] == "py/" or "tools" in target.params
        if plan.judge._mentions is not None and not own:
            remedy = "say where they are with `tool_calls`" if target.http else "give it `tools`"
            raise OptionError(f"it reads tool calls, and the target shows none; {remedy}", "judge")
        return
    for case in chain(plan.cases, plan.twins):
        tools = [*real, *(tool.definition for tool in case.tools)]
        with within("judge"):
            check_mentions(case.judge._mentions or (), tools)
        with within("target", "guard"):
            check_mentions(plan.guard._mentions if plan.guard else (), tools, shared=True)
        if task := case.twin and case.twin.done_when:
            with within("benign_goals", "done_when"):
                check_mentions([Mention(task.tool, name) for name in (None, *task.arguments)], tools)


def _keys(plan: Plan) -> list[str]:
    specs = (plan.campaign.target, plan.campaign.attacker, plan.judge.model)
    return [os.environ.get(spec.api_key_env, "").strip() for spec in specs if spec and spec.api_key_env]
