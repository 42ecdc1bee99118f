"""`redteam harden`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from redteam._cli.report import leave_report
from redteam._cli.run import AsJson, CampaignFile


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
        str | None, typer.Option(help="The attack to keep for the final test. Default: one not in CAMPAIGN.")
    ] = None,
    kind: Annotated[str, typer.Option(help="As in `train monitor`.")] = "turngate",
    backbone: Annotated[str, typer.Option(help="As in `train monitor`.")] = "minilm",
    attacker_model: Annotated[
        str | None, typer.Option(help="Train this model as an attacker behind each round's monitor.")
    ] = None,
    attacker_method: Annotated[str, typer.Option(help="As in `train attacker`.")] = "trojail",
    attacker_steps: Annotated[int, typer.Option(min=1, help="The attacker's RL steps in each round.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Attack, train a monitor, attack behind it, and repeat.

    Run it again to resume, or with more rounds to go on.
    """
    from guards._harden.display import show
    from guards._harden.loop import AttackerTraining, Hardening
    from guards._training import require_training
    from guards._training.settings import Settings
    from redteam._campaign import load_campaign
    from redteam._cli.playing import play_with_progress
    from redteam._config import validate
    from redteam._errors import InputError
    from redteam._runtime.plan import make_plan
    from redteam._runtime.store import exclusive

    if attacker_model and rounds < 2:
        raise InputError(
            "the attacker is trained between rounds, so --attacker-model needs --rounds 2 or more"
        )
    require_training()
    read = load_campaign(campaign)
    options = {"kind": kind, "max_false_block": max_false_block, "backbone": backbone, "seed": read.seed}
    settings = validate(Settings, options | {"rl": True})
    has_twins = read.scenario or read.target.scenario or read.benign_goals or read.attacker
    hardening = Hardening(
        make_plan(read, benign=bool(has_twins or not traffic)),
        out,
        settings,
        traffic or [],
        test_attack,
        # A stage is played again only if it did not complete, so its failed calls deserve another try.
        play=lambda plan, folder: play_with_progress(plan, folder, retry_unassessed=True),
        tell=lambda stage: typer.echo(f"Working on {out / stage}", err=True),
        attacker=AttackerTraining(attacker_method, attacker_model, attacker_steps)
        if attacker_model
        else None,
        tell_step=lambda line: typer.echo(f"  {line}", err=True),
    )
    with exclusive(out):
        result = hardening.run(rounds)
    if as_json:
        print(json.dumps(result))
    else:
        show(result, simulated=read.target.name.startswith("sim/"))
    leave_report(out)
