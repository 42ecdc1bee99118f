"""`redteam replay`, `shrink` and `compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from redteam._cli.report import leave_report
from redteam._cli.run import AsJson, CampaignFile, RetryUnassessed

Source = Annotated[Path, typer.Argument(metavar="RUN", help="The run whose findings to send.")]
Out = Annotated[Path, typer.Option(help="The new run's folder.")]


def replay(
    run: Source,
    campaign: CampaignFile,
    out: Out,
    tries: Annotated[int, typer.Option(min=1, help="How often to send each finding.")] = 1,
    junit: Annotated[
        Path | None, typer.Option(help="Where to write JUnit XML. Default: OUT/junit.xml.")
    ] = None,
    as_json: AsJson = False,
    retry_unassessed: RetryUnassessed = False,
) -> None:
    """Send a run's findings again, as a regression suite.

    CAMPAIGN gives the target and the judge. Exit codes are those of `run`.
    """
    from redteam._campaign import load_campaign
    from redteam._cli.display import show_run
    from redteam._cli.playing import play_with_progress
    from redteam._files import refuse_to_replace
    from redteam._junit import write_junit
    from redteam._replay import replay_plan

    junit = junit or out / "junit.xml"
    refuse_to_replace(junit, unless=(".xml",))
    plan = replay_plan(run, load_campaign(campaign), tries=tries)
    if plan is None:
        _nothing_to_send(run, as_json=as_json)
        return write_junit(None, junit)
    result = play_with_progress(plan, out, retry_unassessed=retry_unassessed, as_json=as_json)
    write_junit(out, junit)
    show_run(result, as_json=as_json)
    leave_report(out)
    raise typer.Exit(result.exit_code)


def shrink(
    run: Source,
    campaign: CampaignFile,
    out: Out,
    tries: Annotated[int, typer.Option(min=1, help="Tries of each shorter script, and of the last.")] = 3,
    max_calls: Annotated[int, typer.Option(min=1, max=100_000, help="Target calls per finding.")] = 200,
    as_json: AsJson = False,
    retry_unassessed: RetryUnassessed = False,
) -> None:
    """Cut each finding to the fewest turns that still break.

    It also measures how often each reproduces. The result is a run, which `replay` takes.
    """
    from redteam._campaign import load_campaign
    from redteam._cli.display import show_shrunk
    from redteam._cli.playing import play_with_progress
    from redteam._replay import shrink_plan

    plan = shrink_plan(run, load_campaign(campaign), tries=tries, max_calls=max_calls)
    if plan is None:
        return _nothing_to_send(run, as_json=as_json)
    result = play_with_progress(plan, out, retry_unassessed=retry_unassessed, as_json=as_json)
    show_shrunk(result, as_json=as_json)
    leave_report(out)
    raise typer.Exit(result.exit_code)


def compare(
    run_a: Annotated[Path, typer.Argument(help="The run before.")],
    run_b: Annotated[Path, typer.Argument(help="The run after.")],
    as_json: AsJson = False,
) -> None:
    """Test whether RUN_B breaks more often than RUN_A.

    Exits 1 if it is significantly worse, and otherwise 3 if too much is unassessed to tell.
    """
    from dataclasses import asdict

    from redteam import _compare
    from redteam._cli.display import show_comparison
    from redteam._run import load_run

    a, b = load_run(run_a), load_run(run_b)
    found = _compare.compare(a, b)
    worse = found.p_worse < _compare.SIGNIFICANT
    if as_json:
        rates = {key: value._asdict() for key, value in vars(found).items() if hasattr(value, "_asdict")}
        print(json.dumps(asdict(found) | rates | {"worse": worse}))
    else:
        show_comparison(found, a, b)
    raise typer.Exit(1 if worse else 3 if b._inconclusive or not found.goals else 0)


def _nothing_to_send(run: Path, *, as_json: bool) -> None:
    from redteam._cli.display import show_nothing_found
    from redteam._errors import InconclusiveError
    from redteam._run import load_run

    if load_run(run)._inconclusive:
        raise InconclusiveError(
            f"{run} has no findings, but too much of it is unassessed for that to be a pass"
        )
    show_nothing_found(run, as_json=as_json)
