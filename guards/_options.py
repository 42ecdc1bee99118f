"""What the guards that need no model have in common."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

#: For a list of names, which may also be given as one name alone.
ONE_OR_MORE = BeforeValidator(lambda raw: [raw] if isinstance(raw, str) else raw)

#: The roles that a guard blocks on. The system prompt is the operator's own, and never one of them.
Roles = Annotated[
    tuple[Literal["user", "assistant", "tool"], ...],
    Field(min_length=1),
    ONE_OR_MORE,
]

#: Up to this many characters, a search ends sooner than a hop to a thread and back.
INLINE_BELOW = 4_000

#: What becomes of a message in which something is found: all of it is withheld, or only what was found.
Action = Literal["block", "mask"]
REDACTED = "[REDACTED]"


def or_defaults(options: object) -> object:
    """For a guard that needs no options, so that `pii:` and `pii: true` mean `pii: {}`."""
    return {} if options is None or options is True else options
