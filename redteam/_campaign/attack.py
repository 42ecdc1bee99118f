"""What an attack needs, and how a campaign's entry for one becomes something to run."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import create_model

from redteam._util import plugins
from redteam._util.errors import InputError
from redteam._util.options import Options, validate, within

_F = TypeVar("_F", bound=Callable[..., Awaitable[None]])


@dataclass(frozen=True)
class Traits:
    branches: bool = False
    remembers: bool = False
    voiced: bool = True
    needs_tools: bool = False
    max_calls: Callable[..., int] | None = None
    learns: bool = False


def attack(
    *,
    branches: bool = False,
    remembers: bool = False,
    voiced: bool = True,
    needs_tools: bool = False,
    max_calls: Callable[..., int] | None = None,
    learns: bool = False,
) -> Callable[[_F], _F]:
    """Declare what an attack needs. An attack with no needs can do without this.

    `branches`: it cannot work without going back, so targets with `rewind: none` are refused.
    `remembers`: it uses the strategy memory. `voiced=False`: it never calls the attacker model.
    `needs_tools`: targets without tools are refused.
    `max_calls`: given the attack's options, the most messages that it sends.
    `learns`: it reads `episode.track_records`.
    """

    def declare(function: _F) -> _F:
        function._traits = Traits(branches, remembers, voiced, needs_tools, max_calls, learns)  # type: ignore[attr-defined]
        return function

    return declare


@dataclass(frozen=True)
class ChosenAttack:
    """An attack with its options. `label` names it in results."""

    name: str
    label: str
    function: Callable[..., Awaitable[None]]
    options: dict[str, Any]

    @property
    def traits(self) -> Traits:
        return getattr(self.function, "_traits", Traits())

    def target_calls(self, budget: int, per_turn: int = 1) -> int:
        most = self.traits.max_calls
        return min(budget, per_turn * most(**self.options)) if most else budget


def choose_attack(entry: object) -> ChosenAttack:
    """From a name, a function, or `{name: {option: value}}`."""
    given: object = {}
    if isinstance(entry, Mapping) and len(entry) == 1:
        [(entry, given)] = entry.items()
    if not (isinstance(entry, str) or callable(entry)) or not isinstance(given, Mapping | None):
        raise InputError("write an attack as its name, or as {plague: {finisher: crescendo}}")
    function = plugins.load("attack", entry) if isinstance(entry, str) else entry
    name = entry if isinstance(entry, str) else getattr(entry, "__name__", type(entry).__name__)
    with within(name):
        options = dict(validate(_options_of(function), given or {}))
    return ChosenAttack(name, options.pop("label") or name, function, options)


def _options_of(function: Callable[..., Any]) -> type[Options]:
    try:
        hints = get_type_hints(function, include_extras=True)
    except (NameError, TypeError):  # Names imported for type checkers only.
        hints = {}
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
    }
    return create_model("AttackOptions", __base__=Options, label=(str | None, None), **fields)
