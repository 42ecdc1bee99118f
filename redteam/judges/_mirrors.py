"""The guard that blocks whatever a judge flags, as the options that users write."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from redteam.matching._call_rules import CALL_RULES


def members(judge: Any) -> Iterator[tuple[str, Any]]:
    """The name and options of each judge that these options hold, with `any` taken apart."""
    if not isinstance(judge, Mapping):
        return
    if "model" in judge:
        yield "model", judge
        return
    for kind, options in judge.items():
        if kind == "any":
            for member in options:
                yield from list(members(member)) or [("", None)]
        else:
            yield kind, options


def guard_name(kind: str) -> str | None:
    """The guard that takes this judge's options, if there is one."""
    return "tool_gate" if kind in CALL_RULES else kind if kind in _MIRRORS else None


def guard_for(kind: str, options: Any) -> Any:
    """None if there is none, or if the options are not known."""
    if options is None:
        return None
    if kind in CALL_RULES:
        return {"tool_gate": {kind: options}}
    return {kind: _MIRRORS[kind](options)} if kind in _MIRRORS else None


def _same_search(options: Any) -> Any:
    if isinstance(options, Mapping):
        return {key: value for key, value in options.items() if key not in ("reasoning", "count_echoes")}
    return options


def _pattern(options: Any) -> Any:
    """The guard would read tools' results too, which the judge does not."""
    given = options if isinstance(options, Mapping) else {"pattern": options}
    return _same_search({**given, "roles": ["assistant"]})


_MIRRORS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(["secret", "facts", "prompt_leak", "pii", "injection", "topics"], _same_search),
    "regex": _pattern,
}
