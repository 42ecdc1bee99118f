"""The public surface, read from the code. Run this file to write docs/cli.md again."""

import inspect
from pathlib import Path

import typer

import guards
import redteam
from redteam import _plugins
from redteam._cli.application import application
from redteam._cli.overview import SUMMARIES

REFERENCE = Path(__file__).parents[2] / "docs" / "cli.md"
_OPENING = """\
# Commands

`redteam COMMAND --help` prints the same, and `redteam --version` the release. With `--json`, standard output
holds only JSON. Every command exits 2 on bad input, and 3 where it had nothing to conclude from.
[`run` and `replay`](campaigns.md#how-an-episode-ends) exit 1 when something broke, and `compare` when B is
significantly worse.
"""


def commands():
    for name in SUMMARIES:
        found = typer.main.get_command(application(name)).commands[name]
        inner = getattr(found, "commands", None)
        yield from ((f"{name} {own}", inner[own]) for own in sorted(inner)) if inner else [(name, found)]


def reference():
    sections = [_OPENING]
    for name, command in commands():
        usage, rows = [f"redteam {name}"], []
        for one in command.params:
            if getattr(one, "hidden", False):
                continue
            if one.param_type_name == "argument":
                label = one.name.upper() + "..." * (one.nargs < 0)
                usage.append(label if one.required else f"[{label}]")
            else:
                label = ", ".join([*one.opts, *one.secondary_opts])
            default = (
                "required" if one.required else "" if one.is_eager or not _shown(one) else f"`{one.default}`"
            )
            if one.param_type_name != "argument" or one.help:
                rows.append(f"| `{label}` | {default} | {(one.help or '').replace('|', ', ')} |\n")
        table = "".join(["\n| | Default | Meaning |\n|---|---|---|\n", *rows]) if rows else ""
        sections.append(f"## `{' '.join(usage)}`\n\n{' '.join(command.help.split())}\n{table}")
    return "\n".join(sections)


def _shown(option):
    return option.default not in (None, "") and not isinstance(option.default, bool)


def names():
    """A line for everything that a program can depend on by name."""
    for name, command in commands():
        for place, one in enumerate(command.params):
            flags = (
                [f"argument {place}"] if one.param_type_name == "argument" else one.opts + one.secondary_opts
            )
            yield from (f"redteam {name} {flag}" for flag in flags)
        yield f"redteam {name}"
    for kind in ("attack", "judge", "guard"):
        yield from (f"{kind} {name}" for name in _plugins.available(kind))
    for package in (redteam, redteam.judges, guards):
        for name in package.__all__:
            yield from _members(f"{package.__name__}.{name}", getattr(package, name))


def _members(path, value):
    yield path
    if inspect.isfunction(value):
        given = [one for one in inspect.signature(value).parameters.values() if one.name != "self"]
        for place, one in enumerate(given):
            yield f"{path}({one.name})" if one.kind is one.KEYWORD_ONLY else f"{path}({place}: {one.name})"
    elif inspect.isclass(value):
        own = [kind for kind in value.__mro__ if kind.__module__.startswith(("redteam", "guards"))]
        for name in {name for kind in own for name in [*vars(kind), *inspect.get_annotations(kind)]}:
            if not name.startswith(("_", "model_")):
                yield from _members(f"{path}.{name}", getattr(value, name, None))


if __name__ == "__main__":
    REFERENCE.write_text(reference())
