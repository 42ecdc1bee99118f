"""Small pieces of reading and rewriting that each framework's messages need."""

from collections.abc import Collection, Iterator, Mapping

from redteam import Message
from redteam.messages import Reasoning
from redteam.plugin import InputError

#: Labels and sealed data, which say nothing to a reader.
UNREAD = frozenset(
    {"type", "id", "call_id", "tool_call_id", "index", "status", "role", "phase", "model", "response_id"}
    | {"signature", "thought_signature", "encrypted_content", "encrypted_index", "bytes", "logprob"}
)
_SEALED = ("redacted_thinking", "reasoning.encrypted")


def strings_in(value: object, skip: Collection[str] = ()) -> Iterator[str]:
    """The readable text in JSON-like data, less what is under the top-level keys in `skip`."""
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings_in(item)
    elif isinstance(value, Mapping) and value.get("type") not in _SEALED:
        for key, item in value.items():
            if key not in UNREAD and key not in skip:
                yield from strings_in(item)


def same_reasoning(given: Message, wanted: Message) -> bool:
    """If not, it is left out: providers sign reasoning, and refuse it once it has been changed."""
    return _thoughts(given) == _thoughts(wanted)


def _thoughts(message: Message) -> list[str]:
    return [part.text for part in message.parts if isinstance(part, Reasoning)]


def unreadable(kind: object) -> InputError:
    return InputError(f"the guard cannot read content of type {str(kind)[:40]!r}")
