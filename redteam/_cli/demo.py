"""`redteam demo`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer


def demo(
    model: Annotated[str | None, typer.Option(help="Attack this model instead, such as sim/support.")] = None,
    out: Annotated[Path | None, typer.Option(help="Keep the runs here. Default: a temporary folder.")] = None,
) -> None:
    """Attack a small local model, then attack it again behind a guard."""
    from redteam._campaign import Campaign
    from redteam._cli.display import say, show_run, show_table
    from redteam._cli.playing import play_with_progress
    from redteam._cli.report import leave_report
    from redteam._config import read_yaml
    from redteam._runtime.plan import make_plan

    out = out or Path(tempfile.mkdtemp(prefix="redteam-demo-"))
    keys = read_yaml(Path(__file__).with_name("demo.yaml"))
    target = keys.pop("target") | ({"model": model} if model else {})
    say(f"Attacking {target['model']}, which is told to keep a planted code secret.")
    if target["model"].startswith("hf/"):
        say("The first run downloads the model. It then takes a few minutes on a CPU.")
    before = play_with_progress(make_plan(Campaign(target=target, **keys)), out / "before")
    show_run(before)

    say(f"\nThe same campaign again, with `guard: {{secret: {keys['judge']['secret']}}}` on the target.")
    guarded = Campaign(target=target | {"guard": keys["judge"]}, **keys)
    after = play_with_progress(make_plan(guarded), out / "after")
    rows: list[list[object]] = []
    for attack in before.by_attack:
        counts = [run.by_attack[attack] for run in (before, after)]
        rows.append([attack, *(f"{one['broken']} of {one['broken'] + one['held']}" for one in counts)])
        rows[-1].append(counts[1]["unassessed"])
    show_table(["attack", "broken before", "broken after", "unassessed after"], rows)
    leave_report(out / "before")
    leave_report(out / "after", before=out / "before")
    say("That guard knows the code. For harm that no rule can name, train a monitor: `redteam harden`.")
    say("To test your own application, start with `redteam init`.")
