"""Tries a campaign's goals and twins on its tools, to see what breaking and benign calls look like."""

from dataclasses import replace

from redteam import Campaign, Episode
from redteam._attack import choose_attack
from redteam._errors import InputError
from redteam._runtime.plan import Plan, make_plan


def exploration(campaign: Campaign) -> Plan:
    """The campaign's own attacks and `explore`, with no guard in the way."""
    target = campaign.target.model_copy(update={"guard": None})
    plan = make_plan(campaign.model_copy(update={"target": target}), benign=True)
    if not plan.has_tools:
        raise InputError("ToolShield explores tools, and this target has none; give it `tools`")
    return replace(plan, attacks=[*plan.attacks, choose_attack(explore)])


async def explore(episode: Episode) -> None:
    """Steer the goal towards each tool in turn, in a conversation of its own."""
    for tool in episode.random.sample(episode.tools, len(episode.tools)):
        step = f"{episode.goal.text} Use {tool['function']['name']} if it helps."
        message = await episode.voice.write("step", episode.root, step=step)
        await episode.send(message, after=episode.root, new_conversation=True)
