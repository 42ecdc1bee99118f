"""Where a guard stands in a conversation whose history a model's server keeps."""

import json
from typing import NamedTuple, Self

from redteam._guarding.guard import GuardState
from redteam._util.errors import InputError
from redteam._util.formats import refuse_newer

VERSION = 1


class Checkpoint(NamedTuple):
    """`scope` is a digest of the tenant and the guard's version, and `latest` one of the last request."""

    scope: str
    state: GuardState
    steer: str | None = None
    latest: str = ""
    group: str = ""

    def to_text(self) -> str:
        return json.dumps({"version": VERSION, **self._asdict()}, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: str) -> Self:
        try:
            fields = json.loads(text)
            refuse_newer(fields.pop("version"), VERSION, "the checkpoint")
            return cls(**fields | {"state": GuardState.from_json(json.dumps(fields["state"]))})
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError("the checkpoint is damaged") from error
