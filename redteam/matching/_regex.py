"""The search for users' regular expressions."""

import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import regex
from pydantic import model_validator

from redteam._util.lanes import within_time
from redteam._util.options import OptionError, Options, Texts
from redteam.matching._folding import fold
from redteam.matching._locating import stretches
from redteam.matching._spacing import spacings, with_plain_spaces

_SECONDS = 1.0  # The standard library's engine cannot be stopped once a pattern starts to backtrack.
_TOO_SLOW = f"a pattern took more than {_SECONDS:.0f} s on one text; simplify it"


class Patterns(Options):
    """Finds regular expressions, in a text as written and with its look-alike letters folded."""

    shorthand = "pattern"

    pattern: Texts
    ignore_case: bool = False

    @model_validator(mode="after")
    def _compiles(self) -> Self:
        self._compiled  # noqa: B018
        return self

    @cached_property
    def _compiled(self) -> list[tuple[str, regex.Pattern[str]]]:
        compiled = []
        for number, source in enumerate(self.pattern, 1):
            name = f"pattern {number}" if len(self.pattern) > 1 else "the pattern"
            try:
                flags = regex.IGNORECASE if self.ignore_case else 0
                pattern = regex.compile(with_plain_spaces(source), flags)
            except (regex.error, ValueError, OverflowError, RecursionError) as error:
                raise OptionError(f"{name} is not a valid regular expression: {error}") from error
            if pattern.search(""):
                raise OptionError(f"{name} matches empty text, so it would flag everything")
            compiled.append((name, pattern))

        return compiled

    def matches(self, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each match, after the name of its pattern. Raises `TimeoutError`, whose message is a reason."""
        for text in texts:
            for form in forms_of(text):
                for name, pattern in self._compiled:
                    yield from ((name, form[start:end]) for start, end in _spans(pattern, form))

    def locate(self, text: str) -> list[tuple[int, int]]:
        """Where each match starts and ends. One in disguise takes whole words. Raises as `matches` does."""
        exact = [span for _, pattern in self._compiled for span in _spans(pattern, text) if span[0] < span[1]]
        if len(forms_of(text)) == 1:
            return exact
        deadline = time.thread_time() + _SECONDS

        def shows(part: str) -> bool:
            if time.thread_time() > deadline:
                raise TimeoutError(_TOO_SLOW)
            return any(self.matches([part]))

        return stretches(text, shows, exact)


def _spans(pattern: regex.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    spans: list[tuple[int, int]] = []

    def search(seconds: float) -> None:
        spans.clear()
        for found in pattern.finditer(text, timeout=seconds, concurrent=True):
            spans.append(found.span())

    try:
        within_time(search, _SECONDS)
    except TimeoutError as error:
        yield from spans  # What was found in time still counts.
        raise TimeoutError(_TOO_SLOW) from error
    yield from spans


def forms_of(text: str) -> list[str]:
    """The text as written, with plain spaces, and with plain letters."""
    spaced = spacings(text)
    return spaced if text.isascii() else list(dict.fromkeys([*spaced, *map(fold, spaced)]))
