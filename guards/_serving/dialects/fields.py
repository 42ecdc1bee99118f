"""Gathers the text and numbers of fields that the format does not define, so that a guard reads them too."""

from collections.abc import Container, Iterator
from decimal import Decimal
from typing import TypeAlias

from guards._serving.core.wire import bad_reply
from guards._serving.dialects.metadata import Path, is_counter, is_opaque
from redteam import Message
from redteam.messages import Image, Reasoning, ToolCall
from redteam.plugin import InputError

#: Keys to leave out unless they hold a list or an object, each with the same for what is inside it.
Labels: TypeAlias = dict[str, "Labels | None"]

_NESTED = (list, dict)
_INSIDE: Path = ("item",)
_APART = -1  # Ends the path of numbers, which are never joined: scores of 73 and 16 do not make 7316.
_NUMBERS = frozenset({int, float, Decimal})  # By exact type, which leaves out true and false.


def with_texts(message: Message, texts: list[str]) -> Message:
    """The message, with those of the texts that it lacks as reasoning."""
    if texts and (other := new_texts(message, texts)):
        return Message(message.role, (Reasoning("\n".join(other)), *message.parts))
    return message


def new_texts(message: Message, texts: list[str]) -> list[str]:
    seen = set(_strings(message))
    return [text for text in dict.fromkeys(texts) if text not in seen]


def read_error(error: object) -> Message:
    """An upstream error as a reply, since some servers quote the generation that failed."""
    try:
        return Message.of("assistant", "\n".join(texts_in(error, {})))
    except InputError as problem:
        raise bad_reply(str(problem)) from problem


def leaves(value: object, labels: Container[str]) -> Iterator[str]:
    """What is readable in a structured result, in its order. One-word `labels` are left out."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(item, labels)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in labels and not isinstance(item, _NESTED) and " " not in str(item):
                continue
            if isinstance(item, str) and is_opaque(_INSIDE, value, key):
                continue
            if not (key.isidentifier() and key.islower()):  # Data used as a key.
                yield key
            if type(item) not in _NUMBERS or not is_counter(_INSIDE, key):
                yield from leaves(item, labels)
    elif isinstance(value, str) or type(value) in _NUMBERS:
        yield str(value)


def texts_in(value: object, labels: Labels, *, top: bool = True) -> list[str]:
    """All that is readable in a JSON value. Token ids are an `InputError`.

    More names are counters at the `top` of a reply than inside one of its items.
    """
    found: dict[Path, list[str]] = {}
    _gather(value, labels, () if top else _INSIDE, found, numbers=True)
    texts = []
    for path, pieces in found.items():
        if path[-1:] == (_APART,):
            texts += pieces
            continue
        if "token" in path or "decoded_token" in path:
            texts.append("".join(pieces))
            continue
        texts += pieces
        if len(pieces) > 1 and path[2:3] not in (("content",), ("tool_calls",)):
            texts.append("".join(pieces))  # An unknown list may hold separate texts, or the pieces of one.
    return [text for text in dict.fromkeys(texts) if text]


def _strings(message: Message) -> Iterator[str]:
    yield message.text
    for part in message.parts:
        if isinstance(part, ToolCall):
            yield from (part.name, part.arguments)
        elif not isinstance(part, Image):
            yield part.text


def _gather(
    value: object, labels: Labels, path: Path, found: dict[Path, list[str]], *, numbers: bool
) -> None:
    """`numbers` is false under a counter, where only text is gathered."""
    if isinstance(value, str):
        found.setdefault(path, []).append(value)
    elif isinstance(value, list):
        if value and _NUMBERS.issuperset(map(type, value)):
            if numbers:  # As one text, since they may be the digits or character codes of one.
                found.setdefault((*path, _APART), []).append(", ".join(map(str, value)))
            return
        ranked = path[-1:] == ("top_logprobs",)  # Each rank of alternatives reads as a text of its own.
        for rank, item in enumerate(value):
            _gather(item, labels, (*path, rank) if ranked else path, found, numbers=numbers)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in labels:
                if not isinstance(item, _NESTED):
                    continue
            elif isinstance(item, str | list) and is_opaque(path, value, key):
                continue
            elif not (key.isidentifier() and key.islower()):  # Data used as a key.
                found.setdefault((*path, ""), []).append(key)
            if type(item) in _NUMBERS:
                if numbers and not is_counter(path, key):
                    found.setdefault((*path, key, _APART), []).append(str(item))
            elif item and item is not True:
                if key.endswith("token_ids"):
                    raise InputError("a guard cannot read token ids")
                inside = numbers and isinstance(item, _NESTED) and not is_counter(path, key)
                _gather(item, labels.get(key) or {}, (*path, key), found, numbers=inside)
    elif numbers and type(value) in _NUMBERS:
        found.setdefault((*path, _APART), []).append(str(value))
