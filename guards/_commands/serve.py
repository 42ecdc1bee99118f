"""`redteam serve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def serve(
    guard: Annotated[Path, Argument(metavar="GUARD", help="A trained monitor's folder, or a guard file.")],
    upstream: Annotated[
        str | None, Option(metavar="URL", help="The model server, ending in /v1. Omit it for /v1/check only.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free port.")] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    workers: Annotated[int, Option(min=1, max=256, metavar="N", help="Processes to serve from.")] = 1,
    api_keys_env: Annotated[
        str | None,
        Option(metavar="NAME", help="Require a key from this variable: KEY or TENANT:KEY, comma-separated."),
    ] = None,
    upstream_key_env: Annotated[
        str | None, Option(metavar="NAME", help="Send the key in this variable upstream, not the client's.")
    ] = None,
    cors_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let browser pages from this origin call it. Repeat it for several."),
    ] = None,
    shadow: Annotated[bool, Option("--shadow", help="Check and record, but change nothing.")] = False,
    fail_open: Annotated[
        bool, Option("--fail-open", help="Deliver unchecked when the guard fails, in place of a 503.")
    ] = False,
    release_early: Annotated[
        int | None,
        Option(
            min=1,
            metavar="CHARS",
            help="Stream text that has passed so far, this many characters behind the model. "
            "Risk: the start of a reply that is blocked later has already been delivered.",
        ),
    ] = None,
    notice: Annotated[str | None, Option(metavar="TEXT", help="What a blocked reply says.")] = None,
    user_ttl: Annotated[
        int, Option(min=0, metavar="SECONDS", help="How long to remember an idle user. 0: never.")
    ] = 86400,
    redis: Annotated[
        str | None,
        Option(metavar="URL", envvar="REDTEAM_REDIS_URL", help="Share the guard's state between replicas."),
    ] = None,
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Append decisions as JSON lines; - is standard output.")
    ] = None,
    log_text: Annotated[bool, Option("--log-text", help="Add reasons and message text to the log.")] = False,
    capture: Annotated[
        Path | None, Option(metavar="FILE", help="Append traffic as dialogues, with its text.")
    ] = None,
    timeout: Annotated[float, Option(min=0.01, metavar="SECONDS", help="For a request, with checks.")] = 600,
    max_body_mb: Annotated[int, Option(min=1, metavar="N", help="The largest request.")] = 4,
    max_turns: Annotated[int, Option(min=1, metavar="N", help="The longest conversation.")] = 1000,
) -> None:
    """Put a guard in front of a server with OpenAI's or Anthropic's API."""
    options = dict(locals())

    from guards._serving.server.processes import run
    from guards._serving.server.settings import Settings

    run(Settings(**options))
