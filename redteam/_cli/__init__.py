"""The `redteam` command. Command modules import their work only when they run, so help is quick."""

import io
import os
import sys

from redteam._cli.overview import overview
from redteam._errors import RedteamError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # Replies can hold what the terminal's encoding cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    word = sys.argv[1] if sys.argv[1:] else ""
    if word in ("", "-h", "--help"):
        print(overview())
        sys.exit(0 if word else 2)
    if word == "--version":
        from importlib.metadata import version

        print(f"redteam-guards {version('redteam-guards')}")
        return
    from redteam._cli.application import application
    from redteam._terminal import inert

    try:
        application(word)(prog_name="redteam")
    except RedteamError as error:
        print(f"error: {inert(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
