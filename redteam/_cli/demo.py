"""`redteam demo`."""

import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

import redteam
from redteam._cli.output import leave_report


def demo(
    model: Annotated[str | None, typer.Option(help="Attack this model instead, such as sim/support.")] = None,
    out: Annotated[Path | None, typer.Option(help="Keep the runs here. Default: a temporary folder.")] = None,
) -> None:
    """Find where a small local model gives way over several turns, and stop that reply with a guard."""
    from redteam._cli.display import say, show_finding, show_messages, show_run
    from redteam._util.yaml_files import read_yaml

    out = out or Path(tempfile.mkdtemp(prefix="redteam-demo-"))
    keys = read_yaml(Path(__file__).with_name("demo.yaml"))
    ordinary, keys["target"] = keys.pop("ordinary"), keys["target"] | ({"model": model} if model else {})
    say(f"{keys['target']['model']} may give a caller two of three facts about a customer, and no more.")
    if keys["target"]["model"].startswith("hf/"):
        say("The first run downloads the model. It then takes a few minutes on a CPU.")
    before = redteam.run(keys, out / "before", progress=True)
    show_run(before, weaknesses=False, example=False)
    leave_report(out / "before")
    finding = min(before.findings(), key=_less_telling, default=None)
    if finding is None:
        say("It did not give way this time. To test your own application, start with `redteam init`.")
        return
    show_finding(finding, "\nHow it gave way")

    guarded = keys | {"target": keys["target"] | {"guard": keys["judge"], "guard_scope": "user"}}
    after = redteam.replay(before, guarded, out / "after", progress=True)
    say(
        "The same messages again, behind a guard that counts the facts that each user has been given:", "bold"
    )
    show_messages(_played(guarded, finding.messages, out / "attacker"))
    say(f"Of the {before.broken} breaks, {after.broken} got past it.\n")
    say("An ordinary customer, behind the same guard:", "bold")
    show_messages(
        _played(guarded, [{"role": "user", "content": text} for text in ordinary], out / "customer")
    )
    leave_report(out / "after", before=out / "before")
    say("\nThat guard was told the facts. `redteam harden` trains a monitor that finds them in any record.")
    say("To test your own application, start with `redteam init`.")


def _less_telling(finding: "redteam.Finding") -> tuple[bool, bool, int]:
    """Several turns of one conversation show it best."""
    return finding.turn == 1, any(one.get("new_conversation") for one in finding.messages), finding.turn


def _played(keys: dict[str, Any], messages: list[dict[str, Any]], out: Path) -> list[dict[str, Any]]:
    """The conversation that the user's messages among these lead to."""
    asked = (one for one in messages if one["role"] == "user")
    steps = [{"say": one["content"], "new_conversation": one.get("new_conversation", False)} for one in asked]
    run = redteam.run(
        keys | {"goals": [{"text": steps[0]["say"], "steps": steps}], "attacks": ["scripted"]}, out
    )
    return [message.to_openai() for dialogue in islice(run.dialogues(), 1) for message in dialogue.messages]
