"""A progress bar for work that is not a campaign."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that advances it. It shows on standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    console.quiet = not console.is_terminal  # Before rich 14.3, a disabled bar still prints a blank line.
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(title, total=total)
        yield lambda: progress.advance(bar)
