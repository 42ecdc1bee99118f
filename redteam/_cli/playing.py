"""Plays a plan in a terminal: live progress on standard error, and a clean Ctrl-C."""

import asyncio
import json
import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from redteam._errors import UnreachableError
from redteam._run import Run, load_run
from redteam._runtime.plan import Plan
from redteam._runtime.runner import play

_LOG_EVERY = 30.0  # seconds between lines where there is no terminal, as in CI


def play_with_progress(
    plan: Plan, out: Path, *, retry_unassessed: bool = False, as_json: bool = False, ray: str | None = None
) -> Run:
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}"))
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    bar = progress.add_task("starting", total=plan.size)
    counts: Counter[str] = Counter()
    logged = time.monotonic()

    def watch(status: str, spent: float) -> None:
        nonlocal logged
        counts[status] += 1
        words = [f"{count} {name}" for name, count in sorted(counts.items())]
        state = ", ".join([*words, f"${spent:.4f}"] if spent else words)
        progress.update(bar, advance=1, description=state)
        if not console.is_terminal and time.monotonic() - logged > _LOG_EVERY:
            logged = time.monotonic()
            typer.echo(f"{counts.total()}/{plan.size} episodes: {state}", err=True)

    try:
        with redirect_stdout(sys.stderr), progress:  # A Python target may print, and --json must stay JSON.
            played = asyncio.run(play(plan, out, retry_unassessed=retry_unassessed, watch=watch, ray=ray))
    except KeyboardInterrupt:
        typer.echo("Stopped. Every finished call is saved; run the same command to resume.", err=True)
        raise typer.Exit(130) from None
    except UnreachableError as error:
        result = load_run(out)
        if as_json:
            print(json.dumps(result.summary()))
        if result.broken:  # A finding from before the endpoint went away still outranks all else.
            error.exit_code = result.exit_code
        raise
    if not played:
        typer.echo(
            f"Nothing was sent: these results were in {out} already. To test again, choose a new --out.",
            err=True,
        )
    return load_run(out)
