"""`redteam simulate`."""

from pathlib import Path
from typing import Annotated

import typer

import redteam
from redteam._cli.options import CampaignFile
from redteam._cli.output import only_results_on_stdout


def simulate(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(help="The dialogue file to write.", show_default=False)],
    users: Annotated[int, typer.Option(help="How many users, each with one dialogue.")] = 200,
    turns: Annotated[
        int | None, typer.Option(help="The longest conversation. Default: CAMPAIGN's budget.turns, or 16.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The model that plays the users. Default: CAMPAIGN's attacker, if any.")
    ] = None,
    scripted: Annotated[
        bool, typer.Option("--scripted", help="Have the script play them, even if CAMPAIGN has an attacker.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="Fixes the users. Default: CAMPAIGN's seed.")] = None,
) -> None:
    """Write simulated ordinary users' dialogues with a campaign's target.

    Run it again to resume. Exits 3 if too many conversations could not be finished.
    """
    options = dict(locals())
    from redteam._util.text import inert

    with only_results_on_stdout():
        result = redteam.simulate(**options, progress=True)
    print(inert(str(result)))
    raise typer.Exit(result.exit_code)
