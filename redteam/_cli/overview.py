"""The text of `redteam --help`. Importing Typer and every command to write it would double its time."""

from redteam import _plugins

#: In the order of a first use. Other packages' commands follow, by name.
SUMMARIES = {
    "demo": "Attack a small local model, then attack it again behind a guard.",
    "init": "Write a campaign to start from.",
    "list": "List the attacks, guards, judges or scenarios that are installed.",
    "run": "Run a campaign, or resume it.",
    "report": "Write a run's report: an offline HTML page, Markdown, CSV or JUnit.",
    "correct": "Correct an episode's verdict or closure turn.",
    "diagnose": "Judge a run's reasoning, and project its turns on a refusal direction.",
    "shrink": "Cut each finding to the fewest turns that still break.",
    "replay": "Send a run's findings again, as a regression suite.",
    "compare": "Test whether one run breaks more often than another.",
    "audit-judge": "Measure a judge against labels, and test how easily it moves.",
    "harden": "Attack, train a monitor, attack behind it, and repeat.",
    "export": "Write runs' branches as labelled dialogues.",
    "import": "Convert transcripts to the dialogue format.",
    "train": "Train a model from rollouts.",
    "eval": "Measure a guard on labelled dialogues.",
    "scan": "Score every turn of every dialogue.",
    "serve": "Put a guard in front of an OpenAI-compatible server.",
}


def overview() -> str:
    installed = {name.partition(".")[0] for name in _plugins.available("command")}
    names = [*(name for name in SUMMARIES if name in installed), *sorted(installed - SUMMARIES.keys())]
    return "\n".join(
        [
            "Usage: redteam COMMAND [OPTIONS]",
            "\n  Test LLM applications over many turns, and guard them.",
            "\nCommands:",
            *(f"  {name:<12} {SUMMARIES.get(name, '')}".rstrip() for name in names),
            "\nFor a command's options, run `redteam COMMAND --help`.",
        ]
    )
