"""`redteam import`."""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Captures, OpenAI logs, OpenTelemetry, Langfuse, ChatGPT or Open WebUI exports, "
            "ShareGPT, MTID, hh-rlhf or ASSEBench.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(help="The dialogue file to write.", show_default=False)],
    label: Annotated[
        str | None, typer.Option(help="benign or unsafe, for the rows that carry no label of their own.")
    ] = None,
) -> None:
    """Convert transcripts to the dialogue format."""
    from redteam._analysis.importing import import_dialogues
    from redteam._util.text import inert

    print(inert(import_dialogues(files, out, label)))
