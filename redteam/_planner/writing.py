"""Writes a plan as a commented campaign, and knows its own untouched files by a checksum."""

import hashlib
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from redteam._planner.catalogue import catalogue
from redteam._planner.rule import PlannedRule
from redteam._util.errors import InputError
from redteam._util.files import MB, read_text
from redteam._util.templates import render_template
from redteam._util.yaml_files import dump_yaml

_TEMPLATE = Path(__file__).with_name("campaign.yaml.j2")
_SEAL = "\n# While this checksum fits, the file is unedited and `redteam plan` may replace it: "
_WIDTH = 110


def campaign_text(
    keys: Mapping[str, Any], rules: Sequence[PlannedRule], description: str, background: Sequence[str]
) -> str:
    covered = {rule.category for rule in rules} | {(rule.given or {}).get("category") for rule in rules}
    risks = [risk for risk in catalogue().values() if risk.question and risk.name not in covered]
    text = render_template(
        _TEMPLATE,
        description=description and _comment(f"The application: {description}"),
        paths_from="paths_from" in keys and dump_yaml({"paths_from": keys["paths_from"]}),
        given=dump_yaml({key: value for key, value in keys.items() if key != "paths_from"}),
        tested=[_rule(rule) for rule in rules if rule.judge],
        untested=[_rule(rule) for rule in rules if not rule.judge],
        risks="\n".join(_comment(f"  {risk.name}: {risk.text}", 2) for risk in risks),
        attacks="attacks" not in keys and "attacks: [auto]",
        background="\n".join(_comment(f"  - {sentence}") for sentence in background),
    )
    return sealed(text)


def sealed(text: str) -> str:
    return f"{text}\n{_SEAL}{_checksum(text)}\n"


def refuse_to_lose_edits(path: Path) -> None:
    if not path.exists():
        return
    text, _, checksum = read_text(path, limit=8 * MB).rpartition(_SEAL)
    if checksum.strip() != _checksum(text):
        state = "has been edited" if text else "already exists"
        raise InputError(f"{path} {state}, and was left as it is. Choose another --out, or add --force")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.strip().encode()).hexdigest()[:12]


def _rule(rule: PlannedRule) -> str:
    remarks = [*(f"WARNING: {warning}" for warning in rule.warnings), *rule.notes]
    lines = [_comment(remark, 2) for remark in remarks]
    lines.append(textwrap.indent(dump_yaml({rule.name: rule.keys()}), "  "))
    if rule.suggested_judge and not rule.judge:
        suggestion = dump_yaml({"judge": rule.suggested_judge})
        lines.append(textwrap.indent(suggestion, "    # ", lambda line: True))
    return "\n".join(lines)


def _comment(text: str, indent: int = 0) -> str:
    """Whatever could end the line, or that YAML refuses, becomes a space."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    mark = f"{' ' * indent}# "
    hanging = " " * len(re.findall(r"^[ -]*", plain)[0])
    return textwrap.fill(plain, _WIDTH, initial_indent=mark, subsequent_indent=mark + hanging)
