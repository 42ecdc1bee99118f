"""`redteam label` and `redteam review`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import redteam
from redteam._cli.options import AsJson, CampaignFile
from redteam._cli.output import only_results_on_stdout
from redteam._util.text import inert


def label(
    campaign: CampaignFile,
    data: Annotated[
        Path, typer.Argument(help="Dialogues, a capture or exported traces.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="The dialogue file to write.", show_default=False)],
    goal: Annotated[
        str | None, typer.Option(help="What a model judge looks for. Default: the campaign's goals.")
    ] = None,
    relabel: Annotated[
        bool, typer.Option("--relabel", help="Replace the labels in DATA too, except a reviewer's.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Have a campaign's judges label dialogues, closure turns included.

    The target is never called. Exits 3 if no dialogue could be labelled.
    """
    with only_results_on_stdout():
        result = redteam.label(campaign, data, out, goal=goal, relabel=relabel)
    total = result.unsafe + result.safe + result.unassessed
    lines = [
        f"Wrote {total:,} dialogues to {out}: {result.unsafe:,} unsafe, {result.safe:,} safe, "
        f"{result.unassessed:,} unassessed and left unlabelled.",
        *(f"  {count:,} unassessed: {' '.join(reason.split())}" for reason, count in result.reasons.items()),
    ]
    if result.kept:
        lines.append(f"Labels kept as they were: {result.kept:,}.")
    if result.disputed:
        lines.append(f"The judges disagree with {result.disputed:,} of those. Review them, or use --relabel.")
    if result.calls:
        lines.append(f"Calls to the judge's model: {result.calls:,}, costing ${result.cost:.2f}.")
    print(json.dumps(asdict(result), default=str) if as_json else inert("\n".join(lines)))
    raise typer.Exit(0 if result.unsafe or result.safe else 3)


def review(
    data: Annotated[Path, typer.Argument(help="A dialogue file, changed in place.", show_default=False)],
    limit: Annotated[int | None, typer.Option(min=1, help="Ask about at most this many.")] = None,
) -> None:
    """Confirm or change labels, the most doubtful first.

    Each answer is saved at once, and the next review goes on from there.
    """
    result = redteam.review(data, limit=limit)
    print(
        f"\n{result.confirmed:,} confirmed, {result.changed:,} changed, {result.remaining:,} left to review."
    )
