"""`redteam calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

import guards


def calibrate(
    monitor: Annotated[Path, typer.Argument(help="A trained monitor's folder.", show_default=False)],
    data: Annotated[
        list[Path],
        typer.Argument(
            help="Dialogue files that it never trained on, benign unless labelled.", show_default=False
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write the monitor to.", show_default=False)],
    max_false_block: Annotated[
        float, typer.Option(help="The largest share of benign dialogues to block, at 95% confidence.")
    ] = 0.02,
) -> None:
    """Set a monitor's threshold on your own traffic, without training."""
    options = dict(locals())
    from redteam.plugin import inert

    print(inert(str(guards.calibrate(**options))))
