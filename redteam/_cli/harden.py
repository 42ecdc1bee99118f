"""`redteam harden`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import redteam
from redteam._cli.options import AsJson, CampaignFile
from redteam._cli.output import leave_report, only_results_on_stdout


def harden(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(help="The folder to work in. The result is OUT/monitor.")],
    rounds: Annotated[int, typer.Option(min=1, help="How often to attack and train.")] = 2,
    max_false_block: Annotated[
        float, typer.Option(help="The largest share of benign dialogues to block, at 95% confidence.")
    ] = 0.02,
    traffic: Annotated[
        list[Path] | None, typer.Option(help="Your own dialogues, benign unless labelled. Repeatable.")
    ] = None,
    test_attack: Annotated[
        str | None,
        typer.Option(
            help="The attack to keep for the final test. Default: auto if listed, or else one that is not."
        ),
    ] = None,
    kind: Annotated[str, typer.Option(help="As in `train monitor`.")] = "turngate",
    backbone: Annotated[str, typer.Option(help="As in `train monitor`.")] = "minilm",
    attacker_model: Annotated[
        str | None, typer.Option(help="Train this model as an attacker behind each round's monitor.")
    ] = None,
    attacker_method: Annotated[str, typer.Option(help="As in `train attacker`.")] = "trojail",
    attacker_steps: Annotated[int, typer.Option(min=1, help="The attacker's RL steps in each round.")] = 20,
    users: Annotated[int, typer.Option(min=0, help="How many ordinary users to simulate and train on.")] = 40,
    as_json: AsJson = False,
) -> None:
    """Attack, train a monitor, attack behind it, and repeat.

    Run it again to resume, or with more rounds to go on.
    """
    options = {name: value for name, value in locals().items() if name != "as_json" and value is not None}
    from redteam._cli.display_hardening import show_hardening

    with only_results_on_stdout():
        figures = redteam.harden(**options, progress=True).summary()
    if as_json:
        print(json.dumps(figures))
    else:
        show_hardening(figures, simulated=redteam.load_campaign(campaign).target.name.startswith("sim/"))
    leave_report(out)
