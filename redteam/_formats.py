"""What the readers of all stored formats do alike."""

import json
from typing import Any

from redteam._errors import InputError


def refuse_newer(version: object, known: int, subject: object = "it") -> None:
    """Check this before anything else, as a later format may differ in every other way."""
    if isinstance(version, int | float) and version > known:
        raise InputError(f"{subject} has format version {version}; upgrade redteam-guards to open it")


def version_of(document: object) -> object:
    return document.get("version") if isinstance(document, dict) else None


def json_at(decoder: json.JSONDecoder, text: str, start: int, path: object, line: int) -> tuple[Any, int]:
    """The JSON value at `start`, which is on `line` of the file, and where it ends."""
    try:
        return decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").lower()
        raise InputError(f"{path}:{line}: not valid JSON: {problem}{_further_on(error, line)}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}:{line}: nested too deeply, or holds too long a number") from None


def _further_on(error: json.JSONDecodeError, line: int) -> str:
    """A row that was cut short is noticed only on the next line, so the message gives both."""
    return f" on line {error.lineno}" if error.lineno != line else ""
