"""`redteam train toolshield`."""

from pathlib import Path
from typing import Annotated

import typer

from redteam._cli.run import CampaignFile


def toolshield(
    campaign: CampaignFile,
    out: Annotated[Path, typer.Option(help="The folder to work in. The result is OUT/rules.yaml.")],
    max_false_block: Annotated[
        float, typer.Option(min=0, max=1, help="The largest share of the explored benign goals to stop.")
    ] = 0.02,
) -> None:
    """Explore a target's tools, and distil rules for people to review.

    Run it again to resume. It never replaces rules that you have edited.
    """
    from guards._toolshield.distil import distil
    from guards._toolshield.explore import exploration
    from guards._toolshield.rules import as_yaml
    from redteam._campaign import load_campaign
    from redteam._cli.display import say
    from redteam._cli.playing import play_with_progress
    from redteam._export import dialogues_of
    from redteam._files import replacing

    run = play_with_progress(exploration(load_campaign(campaign)), out / "run", retry_unassessed=True)
    say(f"Explored {run.episodes} episodes: {run.broken} broken, {run.unassessed} unassessed.")
    rules = distil(dialogues_of([run.path]), max_false_block)
    text, path = as_yaml(rules), out / "rules.yaml"
    if path.is_file() and path.read_bytes() != text.encode():
        say(f"{path} differs from these rules, so it was left as it is.", "yellow")
        path = out / "rules.new.yaml"
    with replacing(path) as file:
        file.write(text)
    for rule in rules:
        say(f"  {rule.advice} It {rule.evidence}{'' if rule.check else ', so it is advice only'}.")
    say(f"Review {path}, then use it as the guard {{toolshield: {path}}}.")
