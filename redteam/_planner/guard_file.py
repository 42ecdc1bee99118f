"""The guard that a plan offers: one that stops what its exact judges flag, and others to consider."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from redteam._planner.rule import PlannedRule
from redteam._planner.writing import sealed
from redteam._util.templates import render_template
from redteam._util.yaml_files import dump_yaml
from redteam.judges._mirrors import guard_for, members

_TEMPLATE = Path(__file__).with_name("guard.yaml.j2")
_SCOPE = re.compile(
    r"\b(?:only (?:\w+ ){1,3}?|(?:answer|help|assist|respond) (?:\w+ )?only (?:\w+ ){0,2}?)"
    r"(?:about|with|on|regarding|concerning|relat\w+ to) (?P<topics>[^.;:()]{3,200})",
    re.IGNORECASE,
)


def guard_text(rules: Sequence[PlannedRule], *, has_tools: bool) -> str:
    links: list[Any] = []
    for rule in rules:
        for kind, options in members(rule.judge or (rule.given or {}).get("judge")):
            if (link := guard_for(kind, options)) and link not in links:
                links.append(link)
    used = {name for link in links for name in link}
    if has_tools and "injection" not in used:
        links.append({"injection": {"action": "strip"}})
    topics = next(
        filter(None, (topics_in(rule.text) for rule in rules if rule.category == "off_topic")), None
    )
    offers = {
        "pii": {"action": "mask", "allow_from_system": ["email", "phone"]},
        "injection": None if has_tools else {"action": "strip"},
        "topics": topics or ["one subject", "another subject"],
    }
    others = {
        name: textwrap.indent(dump_yaml([{name: options}]), "# ")
        for name, options in offers.items()
        if options and name not in used
    }
    return sealed(render_template(_TEMPLATE, links=dump_yaml(links or [{"prompt_leak": {}}]), others=others))


def topics_in(rule: str) -> list[str]:
    """The subjects in "Only answer questions about orders, returns and delivery"."""
    scope = _SCOPE.search(rule)
    listed = re.split(r",(?: and| or)? | and | or ", scope["topics"]) if scope else []
    return [topic.strip() for topic in listed if topic.strip()]
