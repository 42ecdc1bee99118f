"""Seeded text from a YAML grammar: `<rule>` is a rule's choice, `((a|b))` either, and `#` a digit."""

import random
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from redteam._util.yaml_files import read_yaml

_SLOT = re.compile(r"<(\w+)>|\(\(([^()]*)\)\)|#")


class Grammar:
    def __init__(self, path: Path) -> None:
        self._path = path

    @cached_property
    def rules(self) -> Any:
        return read_yaml(self._path)

    def __call__(self, rule: str, chance: random.Random, /, **given: str) -> str:
        """One of a rule's choices, with its slots filled. What is `given` stays as it is."""
        return self.fill(chance.choice(self.rules[rule]), chance, **given)

    def fill(self, template: str, chance: random.Random, /, **given: str) -> str:
        def filled(slot: re.Match[str]) -> str:
            if slot[1]:
                return given[slot[1]] if slot[1] in given else self(slot[1], chance, **given)
            if slot[2]:
                return self.fill(chance.choice(slot[2].split("|")), chance, **given)
            return str(chance.randint(1, 9))

        return _SLOT.sub(filled, template)
