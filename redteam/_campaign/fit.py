"""Refuses a plan that its target cannot support."""

from redteam._campaign.clients import clients_of
from redteam._campaign.plan import Plan
from redteam._campaign.tool_names import check_tool_names
from redteam._util.options import OptionError


def check_fit(plan: Plan) -> None:
    client = clients_of(plan)["target"]
    for index, attack in enumerate(plan.attacks):
        if attack.traits.branches and client.rewind == "none":
            cause = "real tools" if client.tools else "`rewind: none`"
            problem = f"{attack.name} searches a tree, which a target with {cause} does not allow"
            raise OptionError(problem, "attacks", index)
        if attack.traits.needs_tools and not plan.has_tools:
            raise OptionError(f"the attack {attack.name} needs tools, and it has none", "target")
        if attack.options.get("images") is True and not client.takes_images:
            need = 'its body has no "{{messages}}"' if plan.campaign.target.http else "it reads only text"
            raise OptionError(f"the target cannot be sent images: {need}", "attacks", index)
    if plan.has_tools and client.target.rewind != "fork":
        raise OptionError("tools need a target whose history is ours; this one keeps its own", "target")
    if not client.tools:
        check_tool_names(plan)
    http = plan.campaign.target.http
    if http and (plan.cases or plan.twins)[0].system and not (http.sends_history or http.own_system):
        problem = 'a system prompt or scenario reaches an http target only if its body has "{{messages}}"'
        raise OptionError(f"{problem}. State the application's own as `own_system`", "target", "http")
