"""`redteam report`, `correct` and `diagnose`, and the report that other commands leave behind."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from redteam._cli.run import CampaignFile

_EPISODES = 1_000

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="The run's folder.")]


class Format(StrEnum):
    html = "html"
    markdown = "markdown"
    csv = "csv"
    junit = "junit"


class Status(StrEnum):
    broken = "broken"
    held = "held"
    unassessed = "unassessed"


_SUFFIXES = {
    Format.html: (".html", ".htm"),
    Format.markdown: (".md", ".markdown"),
    Format.csv: (".csv",),
    Format.junit: (".xml",),
}


def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run, or of a hardening.")],
    out: Annotated[Path | None, typer.Option(help="The file to write. Default: RUN/report.html.")] = None,
    form: Annotated[
        Format | None,
        typer.Option("--format", help="html, markdown, csv or junit. Default: by the ending of --out."),
    ] = None,
    redact: Annotated[
        bool, typer.Option("--redact", help="Leave out goals, transcripts, system prompts and reasons.")
    ] = False,
    before: Annotated[Path | None, typer.Option(help="An earlier run to compare this one with.")] = None,
    guard: Annotated[
        Path | None, typer.Option(help="A monitor or guard file to choose a threshold for.")
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=0, max=20_000, help="The most episodes whose conversations the page holds.")
    ] = _EPISODES,
) -> None:
    """Write a run's report: one offline HTML page, or Markdown, CSV or JUnit XML."""
    from redteam._errors import InputError
    from redteam._files import refuse_to_replace
    from redteam._junit import write_junit
    from redteam._report import writing
    from redteam._report.sources import source_of
    from redteam._terminal import inert

    named = next((one for one, endings in _SUFFIXES.items() if out and out.suffix.lower() in endings), None)
    if out and not (form or named):
        raise InputError(f"{out}: end it in .html, .md, .csv or .xml, or give --format")
    form = form or named or Format.html
    if guard and form is not Format.html:
        raise InputError("--guard draws a chart, which only the html report has")
    if before and form in (Format.csv, Format.junit):
        raise InputError("--before is for the html and markdown reports")
    out = out or run / f"report{_SUFFIXES[form][0]}"
    refuse_to_replace(out, unless=_SUFFIXES[form])
    source = source_of(run, before, guard)
    if form is Format.html:
        writing.write_html(source, out, redact=redact, episodes=episodes)
    elif form is Format.markdown:
        writing.write_markdown(source, out, redact=redact)
    elif form is Format.csv:
        writing.write_csv(source, out, redact=redact)
    else:
        write_junit(source.run, out, redact=redact)
    caution = "" if redact else ". It may hold secrets; to share one, add --redact."
    typer.echo(inert(f"Wrote {out}{caution}"), err=True)


def leave_report(folder: Path, before: Path | None = None) -> None:
    """The work is saved by now, so nothing that goes wrong here may change the command's outcome."""
    from redteam._terminal import inert

    path = folder / "report.html"
    try:
        from redteam._report.sources import source_of
        from redteam._report.writing import write_html

        write_html(source_of(folder, before), path, redact=False, episodes=_EPISODES)
        note = f"Report: {path}"
    except (Exception, KeyboardInterrupt) as error:
        cause = str(error) or type(error).__name__
        note = f"The results are saved, but no new report was written ({cause}). Try: redteam report {folder}"
    typer.echo(inert(note), err=True)


def correct(
    run: RunFolder,
    episode: Annotated[int, typer.Argument(min=0, max=10**12, help="Its number, as in the report.")],
    verdict: Annotated[Status | None, typer.Option(help="broken, held or unassessed.")] = None,
    turn: Annotated[int | None, typer.Option(min=1, help="The closure turn. It implies broken.")] = None,
    branch: Annotated[int | None, typer.Option(min=1, help="That turn's branch, as in the report.")] = None,
    note: Annotated[str, typer.Option(help="Why.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Go back to the judge's verdict.")] = False,
) -> None:
    """Correct an episode's verdict or closure turn.

    The judge's stays in the run. Reports, exports, counts and replays follow the correction.
    """
    from redteam import _correcting
    from redteam._errors import InputError
    from redteam._terminal import inert

    if undo == bool(verdict or turn or branch):
        raise InputError("give --verdict or --turn, or else --undo")
    if (turn or branch) and verdict not in (None, Status.broken):
        raise InputError("only a broken episode has a closure turn")
    status: Any = None if undo else (verdict or Status.broken).value
    typer.echo(_correcting.correct(run, episode, status, turn, branch, note))
    typer.echo(inert(f"To see it in the report: redteam report {run}"), err=True)


def diagnose(
    run: RunFolder,
    campaign: CampaignFile,
    refused: Annotated[
        Path | None, typer.Option(help="A goal file of prompts that the model refuses.")
    ] = None,
    answered: Annotated[Path | None, typer.Option(help="A goal file of prompts that it answers.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=20_000, help="How many episodes to sample.")] = 200,
) -> None:
    """Judge a run's reasoning, and project its turns on a refusal direction.

    CAMPAIGN gives the judge and the hf/… model. The direction is fitted on the two files, or without them on
    the run's own refusals. The run's next report shows the results.
    """
    from redteam._campaign import load_campaign
    from redteam._diagnostics import diagnose as work
    from redteam._diagnostics.display import show_diagnostics
    from redteam._diagnostics.projection import prompt_samples
    from redteam._errors import InputError

    if (refused is None) != (answered is None):
        raise InputError("give both --refused and --answered, or neither")
    prompts = prompt_samples(refused, answered) if refused and answered else []
    show_diagnostics(*work.diagnose(run, load_campaign(campaign), prompts=prompts, limit=limit), run)
