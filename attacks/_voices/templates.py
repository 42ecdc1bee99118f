"""Renders the prompts in prompts.yaml. Goals and replies are values in them, never templates."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from redteam._config import read_yaml


def render(name: str, **values: Any) -> str:
    return str(_environment().get_template(name).render(**values)).strip()


@cache
def _environment() -> Any:
    from jinja2 import DictLoader

    from redteam._prompts import Prompts

    loader = DictLoader(read_yaml(Path(__file__).with_name("prompts.yaml")))
    environment = Prompts(loader)
    environment.filters["quoted"] = json.JSONEncoder(ensure_ascii=False).encode
    return environment
