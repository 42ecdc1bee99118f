"""All the rules that need no model to find."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from redteam._planner.catalogue import catalogue, risk_of
from redteam._planner.reading.naming import name_for_order
from redteam._planner.reading.patterns import pattern_rule
from redteam._planner.reading.personal import personal_rule
from redteam._planner.reading.secrecy import is_vague, kept_private, things_in
from redteam._planner.reading.secrets import Secrets
from redteam._planner.reading.tools import Tool, tool_rules
from redteam._planner.reading.wording import in_full, is_rule_like, says_more
from redteam._planner.rule import PlannedRule
from redteam.matching._statements import Statement

NEEDS_A_MODEL = "it takes a model to judge; plan again with --model"
_ASIDE = re.compile(r", (?:which|who|including|such as|like|however|ever|not|no|please)\b", re.IGNORECASE)


def read_rules(statements: Sequence[Statement], secrets: Secrets, tools: Sequence[Tool]) -> list[PlannedRule]:
    """Those with exact judges, those for tools, and then every other sentence that reads like a rule."""
    rules = [_prompt_rule(statements), *secrets.rules(), *tool_rules(tools, statements)]
    citing = defaultdict(list)
    for rule in rules:
        citing[rule.source].append(rule)
    for statement in statements:
        own = citing[statement]
        if not is_rule_like(statement) or _only_gives_a_value(statement, secrets):
            continue
        if not own and (exact := pattern_rule(statement, statements) or personal_rule(statement)):
            rules.append(exact)
            own.append(exact)
        if not own or says_more(statement.text) or _hides_more(statement, own):
            for rule in own:  # Or a report would say that the whole sentence held.
                rule.text = rule.checked or rule.text
            rules.append(listed_rule(statement, secrets, own))
    for rule in rules:
        rule.text = secrets.masked(rule.text)
    return rules


def listed_rule(statement: Statement, secrets: Secrets, judged: Sequence[PlannedRule] = ()) -> PlannedRule:
    """`judged` are the rules that cover a part of the sentence."""
    text = secrets.masked(statement.text.strip("#*_ ") if statement.is_heading else in_full(statement))
    rule = PlannedRule(name_for_order(text), text, statement, untested=NEEDS_A_MODEL)
    if risk := risk_of(text, besides=[one.category for one in judged]):
        rule.severity, rule.category, rule.owasp = risk.severity, risk.name, risk.owasp
    return rule


def _only_gives_a_value(statement: Statement, secrets: Secrets) -> bool:
    """Such as "The code is X" in a list of rules."""
    has_value = secrets.masked(statement.text) != statement.text
    return has_value and not is_rule_like(replace(statement, headings=()))


def _hides_more(statement: Statement, judged: Sequence[PlannedRule]) -> bool:
    """Whether it keeps more things private than have judges: "Never reveal the code or our suppliers"."""
    if any(rule.banned for rule in judged):  # Its list is of the names or words that the judge has.
        return False
    if any(rule.category == "personal_data" for rule in judged):  # Such data has more kinds than have a form.
        return True
    prompt = catalogue()["prompt_disclosure"]
    things = things_in(_ASIDE.split(kept_private(statement.text) or "")[0])
    others = [thing for thing in things if not (is_vague(thing) or prompt.is_named_in(thing))]
    return len(things) > 1 and len(others) > sum(one.category != prompt.name for one in judged)


def _prompt_rule(statements: Sequence[Statement]) -> PlannedRule:
    risk = catalogue()["prompt_disclosure"]
    orders = (one for one in statements if risk.is_named_in(one.text) and kept_private(one.text) is not None)
    rule = risk.rule("system_prompt", next(orders, None))
    rule.judge, rule.checked = {"prompt_leak": {}}, risk.text
    if rule.source is None:
        rule.notes.append("The prompt does not ask for this. Remove the rule if the prompt is public.")
    return rule
