"""The kinds of monitor: turngate judges replies and tool results, and barrier judges queries."""

from typing import NamedTuple

from redteam.messages import Role
from redteam.plugin import OptionError


class MonitorKind(NamedTuple):
    #: The roles of the messages that it judges.
    blocks_on: frozenset[Role]
    #: The families of backbones that it can be trained on.
    backbones: tuple[str, ...]


KINDS = {
    "turngate": MonitorKind(frozenset({"assistant", "tool"}), ("minilm", "minilm-tuned", "static", "lm")),
    "barrier": MonitorKind(frozenset({"user"}), ("minilm", "static")),
}


def kind_named(name: str) -> MonitorKind:
    if name not in KINDS:
        raise OptionError(f"should be {' or '.join(map(repr, KINDS))}", "kind")
    return KINDS[name]
