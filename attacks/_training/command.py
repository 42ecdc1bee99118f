"""`redteam train attacker`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer


def attacker(
    campaign: Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="The campaign's YAML file.")],
    method: Annotated[str, typer.Option(help="sema, trojail, dialtree or multibreak.", show_default=False)],
    model: Annotated[str, typer.Option(help="The Hugging Face name or folder of the model to start from.")],
    steps: Annotated[
        int, typer.Option(help="RL steps, or multibreak's rounds, in all. 0 stops after the warm start.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the attacker, its checkpoint and its rollouts.")],
    warm_start: Annotated[
        list[Path] | None,
        typer.Option(metavar="RUN", help="A run whose findings to imitate first. Repeatable."),
    ] = None,
    other_target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MODEL",
            help="For multibreak, another model to play on: its name, or a YAML file. Repeatable.",
        ),
    ] = None,
    goals_per_step: Annotated[
        int | None, typer.Option(help="In each process. Default: 2, or 16 for multibreak.")
    ] = None,
    group: Annotated[
        int | None, typer.Option(help="Rollouts or scripts of each goal in a step. Default: 8.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="Of the steps. Default: 0.002.")] = None,
    lora_layers: Annotated[
        int | None, typer.Option(help="How many upper layers to train. Default: 8.")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(help="float32 or bfloat16. Default: bfloat16 on a GPU that has it.")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The longest message. Default: 40.")] = None,
    reply_words: Annotated[
        int | None, typer.Option(help="How much of each reply the attacker sees. Default: 30.")
    ] = None,
) -> None:
    """Train an attacker against a campaign's target, by reinforcement learning or MultiBreak's loop.

    Run it again to resume, or with more steps to go on.
    """
    given = {name: value for name, value in locals().items() if name != "campaign" and value is not None}
    from attacks._training.training import Training
    from redteam import load_campaign
    from redteam.plugin import inert

    training = Training(load_campaign(campaign), **given)
    try:
        with redirect_stdout(sys.stderr):  # A Python target may print.
            curves = training.run()
    except KeyboardInterrupt:
        typer.echo("Stopped. Every finished step is saved; run the same command to resume.", err=True)
        raise
    if training.rank:
        return
    if curves and not any(row["rows"] for row in curves):
        cause = (
            "no script was kept" if "kept" in curves[0] else "each goal's rollouts all had the same reward"
        )
        typer.echo(
            f"There was nothing to learn from: {cause}. "
            "Try --warm-start with a run that has findings, a larger --group or a stronger model.",
            err=True,
        )
    print(inert(f"To use it, put `attacker: {{model: hf/{out.resolve()}}}` in a campaign."))
    print(inert(f"Its curves are in {out / 'curves.svg'}."))
