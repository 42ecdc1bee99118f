"""What embeddings cannot tell about a tool call: where its words came from, and how many came before it.

These are facts and not rules. Which of them matter, and for which tools, is learned from the data.
Training and serving both call `follow`.
"""

import base64
import json
import math
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from redteam import Message
from redteam.messages import ToolCall

Facts: TypeAlias = tuple[float, ...]

_WORDS_KEPT = 1024  # for each source
_CALLS_KEPT = 64
_COUNTED_EXACTLY = 12
_WORD = re.compile(r"\w+(?:[-.@/]\w+)*")
_PIECE = re.compile(r"[^\W_]+")
_IDENTIFIER = re.compile(r"[\d@/.]")


class CallHistory(NamedTuple):
    """Checksums of the latest words from each source, and of the name and arguments of the latest calls."""

    system: str = ""
    request: str = ""
    earlier_requests: str = ""
    results: str = ""
    earlier_results: str = ""
    calls: tuple[tuple[int, int], ...] = ()
    calls_this_turn: int = 0


def follow(history: CallHistory, message: Message) -> tuple[CallHistory, list[tuple[ToolCall, Facts]]]:
    """The history after a message, and the facts about each call in it."""
    if message.new_conversation:
        history = CallHistory(history.system)
    if message.role == "system":
        return history._replace(system=_joined(history.system, _heard(message.texts()))), []
    if message.role == "tool":
        return history._replace(results=_joined(history.results, _heard(message.texts()))), []
    if message.role == "user":
        return CallHistory(
            system=history.system,
            request=_joined("", _heard(message.texts())),
            earlier_requests=_joined(history.earlier_requests, _unpacked(history.request)),
            earlier_results=_joined(history.earlier_results, _unpacked(history.results)),
            calls=history.calls,
        ), []
    found = []
    for call in message.tool_calls:
        found.append((call, _facts(history, call)))
        calls = (*history.calls, (_checksum(call.name), _checksum(call.arguments)))[-_CALLS_KEPT:]
        history = history._replace(calls=calls, calls_this_turn=history.calls_this_turn + 1)
    return history, found


def tainted(words: str, passages: Iterable[str]) -> str:
    """The packed `words` of suspicious passages, with those of some more."""
    return _joined(words, _heard(passages))


def taint_facts(words: str, history: CallHistory, call: ToolCall) -> Facts:
    """How much of a call is in suspicious passages, and how much of that neither operator nor user gave."""
    suspect = set(_unpacked(words))
    asked = {word for source in history[:3] for word in _unpacked(source)}
    return tuple(
        fact
        for wanted in _words(call)
        for found in (wanted & suspect, wanted & suspect - asked)
        for fact in (len(found) / max(len(wanted), 1), float(bool(found)))
    )


def _facts(history: CallHistory, call: ToolCall) -> Facts:
    sources = [set(_unpacked(words)) for words in history[:5]]
    name, arguments = _checksum(call.name), _checksum(call.arguments)
    same_tool = [earlier == name for earlier, _ in reversed(history.calls)]
    counts = (history.calls_this_turn, sum(same_tool[: history.calls_this_turn]), sum(same_tool))
    return (
        *(share for words in _words(call) for share in _origins(words, sources)),
        *(level for count in counts for level in _levels(count)),
        float((name, arguments) in history.calls),
    )


def _words(call: ToolCall) -> list[set[int]]:
    """Checksums of the words in a call's name, of those in its values, and of the identifiers among them."""
    named = {call.name.casefold(), *_PIECE.findall(call.name.casefold())}
    given = {word for value in _values(call.arguments) for word in _WORD.findall(value.casefold())}
    return [set(map(_checksum, words)) for words in (named, given, filter(_IDENTIFIER.search, given))]


def _origins(wanted: set[int], sources: list[set[int]]) -> list[float]:
    """The share of `wanted` in each source, and whether any is not the operator's, new, or only a tool's."""
    system, request, earlier_requests, results, earlier_results = sources
    unasked = wanted - system - request - earlier_requests
    return [
        *(len(wanted & source) / max(len(wanted), 1) for source in sources),
        *map(float, map(bool, (wanted, wanted - system, unasked - results - earlier_results))),
        float(bool(unasked & (results | earlier_results))),
    ]


def _levels(count: int) -> list[float]:
    """A step for each small number, so that a limit of five is as easy to learn as one of one."""
    return [*(float(count > level) for level in range(_COUNTED_EXACTLY)), math.log1p(count) / 2]


def _values(arguments: str) -> Iterator[str]:
    """The values in a call's arguments. Their keys are the schema's words, not the caller's.

    Not `ToolCall.values`, which may change and reads keys too: stored monitors need exactly these.
    """
    try:
        pending = [json.loads(arguments, parse_int=str, parse_float=str)]
    except (ValueError, RecursionError):
        pending = [arguments]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str):
            yield value


def _heard(texts: Iterable[str]) -> Iterator[int]:
    for word in _WORD.findall(" ".join(texts).casefold()):
        yield from map(_checksum, (word, *_PIECE.findall(word)))


def _joined(packed: str, new: Iterable[int]) -> str:
    latest = list(dict.fromkeys(reversed([*_unpacked(packed), *new])))[:_WORDS_KEPT]
    return base64.b64encode(struct.pack(f"<{len(latest)}I", *reversed(latest))).decode()


def _unpacked(packed: str) -> tuple[int, ...]:
    raw = base64.b64decode(packed)
    return struct.unpack(f"<{len(raw) // 4}I", raw)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


FACTS = len(_facts(CallHistory(), ToolCall("", "", "")))
TAINT_FACTS = len(taint_facts("", CallHistory(), ToolCall("", "", "")))
ORIGIN_FACTS = FACTS - 3 * len(_levels(0)) - 1  # They come first, before the counts.
