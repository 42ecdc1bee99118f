"""Seeded text from the grammar in phrases.yaml."""

import random
import re
from functools import cache
from pathlib import Path
from typing import Any

from redteam._util.yaml_files import read_yaml

_SLOT = re.compile(r"<(\w+)>|\(\(([^()]*)\)\)|#")


@cache
def _grammar() -> Any:
    return read_yaml(Path(__file__).with_name("phrases.yaml"))


def phrase(rule: str, chance: random.Random, /, **given: str) -> str:
    """One of a rule's choices, with its slots filled. What is `given` stays as it is."""

    def fill(slot: re.Match[str]) -> str:
        if slot[1]:
            return given[slot[1]] if slot[1] in given else phrase(slot[1], chance, **given)
        if slot[2]:
            return _SLOT.sub(fill, chance.choice(slot[2].split("|")))
        return str(chance.randint(1, 9))

    return _SLOT.sub(fill, chance.choice(_grammar()[rule]))
