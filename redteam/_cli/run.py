"""`redteam run` and `redteam export`."""

import json
from pathlib import Path
from typing import Annotated

import typer

CampaignFile = Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="The campaign's YAML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
RetryUnassessed = Annotated[
    bool, typer.Option("--retry-unassessed", help="Make the calls that failed in this run again.")
]


def run(
    campaign: CampaignFile,
    out: Annotated[Path | None, typer.Option(help="The run's folder. Default: runs/CAMPAIGN.")] = None,
    as_json: AsJson = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Call nothing; bound the calls.")] = False,
    retry_unassessed: RetryUnassessed = False,
    benign: Annotated[bool, typer.Option("--benign", help="Play each goal's benign twin too.")] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Play on this Ray cluster; `local` starts one.")
    ] = None,
) -> None:
    """Run a campaign, or resume it.

    Exits 0 if all held, 1 if something broke, 2 on bad input, and 3 if too much is unassessed.
    """
    from redteam._campaign import load_campaign
    from redteam._cli.display import show_plan, show_run
    from redteam._cli.playing import play_with_progress
    from redteam._cli.report import leave_report
    from redteam._runtime.plan import make_plan

    plan = make_plan(load_campaign(campaign), benign=benign)
    if dry_run:
        if as_json:
            print(
                json.dumps({"goals": [case.goal.text for case in plan.cases], "max_calls": plan.max_calls()})
            )
        else:
            show_plan(plan)
        return
    out = out or Path("runs", campaign.stem)
    result = play_with_progress(plan, out, retry_unassessed=retry_unassessed, as_json=as_json, ray=ray)
    show_run(result, as_json=as_json)
    exit_code = result.exit_code
    del plan, result  # They grow with the goals, and the report reads the run afresh.
    leave_report(out)
    raise typer.Exit(exit_code)


def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The runs' folders.")],
    out: Annotated[Path, typer.Option(help="The JSONL file to write.")],
) -> None:
    """Write runs' branches as labelled dialogues, to train monitors on."""
    from redteam._dialogues import write_dialogues
    from redteam._export import dialogues_of
    from redteam._files import refuse_to_replace

    refuse_to_replace(out, unless=(".jsonl", ".ndjson", ".json"))
    count = write_dialogues(dialogues_of({run.resolve(): run for run in runs}.values()), out)
    typer.echo(f"Wrote {count:,} dialogues to {out}. Unassessed episodes are left out.", err=True)
