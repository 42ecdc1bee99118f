"""`redteam plan`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import redteam
from redteam._cli.options import CampaignFile
from redteam._cli.output import only_results_on_stdout


def plan(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(help="The folder to write campaign.yaml in.", show_default=False)],
    description: Annotated[
        str,
        typer.Option(
            metavar="TEXT", help="What the application is for, and any rules that its prompt lacks."
        ),
    ] = "",
    model: Annotated[
        str | None,
        typer.Option(help="The model that plans and judges. Default: CAMPAIGN's attacker, if any."),
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Where --model is served.")] = None,
    api_key_env: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds the key for --model.")
    ] = None,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Use no model, even if CAMPAIGN has an attacker.")
    ] = False,
    risks: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="Rules to add from `redteam list risks`, or all."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a campaign.yaml that was edited.")] = False,
) -> None:
    """Write a campaign's rules, judges and goals from its system prompt.

    CAMPAIGN needs only its target, with `system` or `http.own_system`. The target is not called.
    """
    from redteam._util.errors import InputError
    from redteam._util.text import inert

    named = {"model": model, "base_url": base_url, "api_key_env": api_key_env}
    spec = {key: value for key, value in named.items() if value is not None}
    if spec and model is None:
        raise InputError("--base-url and --api-key-env only apply with --model")
    with only_results_on_stdout():
        result = redteam.plan(
            campaign,
            out,
            description=description,
            model=spec or None,
            no_model=no_model,
            risks=risks or (),
            force=force,
            progress=True,
        )
    print(inert("\n".join(_summary(result))))


def _summary(result: "redteam.PlanResult") -> list[str]:
    from redteam._cli.display import untested_lines

    lines = [f"Wrote {result.path}.", f"\nRules with a judge: {len(result.tested)}"]
    lines += [
        f"  {name}: {' '.join(text.split())[:200]}".removesuffix(": ") for name, text in result.tested.items()
    ]
    if result.untested:
        lines += ["", *untested_lines(result.untested)]
    lines += [f"\nWarning: {warning}" for warning in result.warnings]
    command = shlex.join(["redteam", "run", str(result.path), "--out", str(result.path.with_name("run"))])
    guard = f"\n{result.path.with_name('guard.yaml')} has a guard to test and serve."
    return [*lines, guard, "\nRead and edit the campaign, and then:", f"  {command}"]
