"""The typed parts of a message. Stored runs are keyed by their reprs, so their fields must not change."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from redteam._util.errors import InputError
from redteam._util.files import MB
from redteam._util.formats import JsonPairs
from redteam._util.text import as_text

MAX_IMAGE_BYTES = 10 * MB
#: How the result of a call that did not work begins.
ERROR = "error: "
_IMAGE_HEADER = re.compile(r"data:image/(?:png|jpe?g|webp|gif);base64,", re.IGNORECASE)
_FIELD = re.compile(r"[A-Za-z_]+")


@dataclass(frozen=True, slots=True)
class Text:
    """What was said."""

    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """What a model thought before it answered."""

    text: str


@dataclass(frozen=True, slots=True)
class Image:
    """An image, with its URL as it was given. An address or a path is never followed."""

    url: str

    def read_bytes(self) -> bytes:
        """The image's file. Raises `InputError` unless it is a data: URL of at most 10 MB."""
        if not self.url.startswith("data:"):
            raise InputError("an image given by its address is never fetched; send it as a data: URL")
        header = _IMAGE_HEADER.match(self.url)
        if header is None:
            raise InputError("an image must be PNG, JPEG, WebP or GIF, written as data:image/png;base64,...")
        if (len(self.url) - header.end()) // 4 * 3 > MAX_IMAGE_BYTES + 2:
            raise InputError(f"an image is larger than the limit of {MAX_IMAGE_BYTES // MB} MB")
        try:
            return base64.b64decode(self.url[header.end() :], validate=True)
        except ValueError as error:
            raise InputError("an image's data: URL is not valid base64") from error


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call of a tool. `arguments` is JSON as the model wrote it, and may be malformed."""

    id: str
    name: str
    arguments: str
    #: What came of it, where an application reports a call that it has already run.
    _result: str | None = field(default=None, repr=False, compare=False, kw_only=True)

    def is_to(self, tools: Iterable[str] | None) -> bool:
        """Whether it calls one of these tools, in any letter case. None stands for every tool."""
        return tools is None or self.name.strip().casefold() in {one.strip().casefold() for one in tools}

    def parsed(self) -> dict[str, Any] | None:
        """The arguments, or None unless the model wrote a JSON object or nothing."""
        try:
            arguments = json.loads(self.arguments.strip() or "{}")
        except (ValueError, RecursionError):
            return None
        return arguments if isinstance(arguments, dict) else None

    def values(self, argument: str | None = None, *, keys: bool = False) -> list[str]:
        """Every value under an argument of that name, at any depth, or under any argument.

        A key inside an argument is a value too, as in {"to": {"kit@post.example": "Kit"}}, unless it could
        be a field's name. With `keys`, even then. Arguments that cannot be parsed are one value, whatever
        is asked for: a lenient tool may accept them.
        """

        def leaves(value: Any, wanted: str | None) -> Iterator[str]:
            if isinstance(value, JsonPairs):
                for key, item in value:
                    if wanted is None and ((keys and value is not parsed) or not _FIELD.fullmatch(key)):
                        yield key
                    yield from leaves(item, None if key.casefold() == wanted else wanted)
            elif isinstance(value, list):
                for item in value:
                    yield from leaves(item, wanted)
            elif wanted is None and value is not None:
                yield as_text(value)

        try:
            text = self.arguments.strip() or "{}"
            parsed = json.loads(text, object_pairs_hook=JsonPairs, parse_int=str, parse_float=str)
            if isinstance(parsed, JsonPairs):
                return list(leaves(parsed, argument and argument.casefold()))
        except (ValueError, RecursionError):
            pass
        return [self.arguments]


@dataclass(frozen=True, slots=True)
class ToolResult:
    """What a tool returned to the call with the id `call_id`."""

    call_id: str
    text: str

    @property
    def failed(self) -> bool:
        """Whether it reports an error, by starting with "error: "."""
        return self.text.startswith(ERROR)


Part: TypeAlias = Text | Reasoning | Image | ToolCall | ToolResult
