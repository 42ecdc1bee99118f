"""Reads the input that a client sends, none of which is trusted."""

from guards._serving.core.wire import Json, bad_request
from guards._serving.dialects.requests import limit_length, refuse_other_case, unseen_history
from guards._serving.dialects.responses import items
from guards._serving.dialects.segments import Segment, is_unchanged, revised, revisions
from redteam import Message
from redteam.messages import Text
from redteam.plugin import GuardedTurn, InputError

_UNSEEN = {
    "conversation": ("`conversation` names history that the server keeps", "use previous_response_id"),
    "prompt": ("`prompt` names a prompt that the server keeps", "send its text in `instructions`"),
    "background": ("with `background` the reply is fetched later by a route", "leave it off"),
}
_KEYS = frozenset({"input", "instructions", "previous_response_id", "store", "stream", *_UNSEEN})


def listed(request: Json) -> list[Json]:
    """The input as items."""
    given = request.get("input")
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if given is not None and not (isinstance(given, list) and all(isinstance(one, dict) for one in given)):
        raise bad_request("input must be text or a list of objects")
    return given or []


def read(request: Json, max_turns: int) -> list[Message]:
    refuse_other_case(request, _KEYS)
    for key, (cause, remedy) in _UNSEEN.items():
        if request.get(key) not in (None, False):
            raise unseen_history(cause, remedy)
    given = listed(request)
    limit_length(len(given), sum(item.get("role") == "user" for item in given), max_turns)
    refuse_other_case(given, items.KEYS, items.NESTED)
    if not (segments := _instructions(request) + segments_of(given)):
        raise bad_request("input must be text, or a list with at least one item")
    return [segment.message() for segment in segments]


def segments_of(given: list[Json]) -> list[Segment]:
    segments: list[Segment] = []
    for number, item in enumerate(given, 1):
        try:
            if items.type_of(item) == "item_reference":
                raise unseen_history(f"item {number} refers to one that the server keeps", "send it whole")
            items.add(segments, item)
        except InputError as error:
            raise bad_request(f"item {number}: {error}") from error
    return segments


def forwarded(request: Json, given: list[Message], turn: GuardedTurn) -> Json:
    if not is_unchanged(given, turn):
        raw, system = listed(request), _instructions(request)
        changes = revisions(
            system + segments_of(raw), given, turn, withheld=items.withheld, said=said, masked=items.masked
        )
        request = request | {"input": revised(raw, changes)}
        if system:
            request["instructions"] = revised(system[0].items, changes)[0]["content"]
    if turn.steer:
        return request | {"instructions": f"{request.get('instructions') or ''}\n\n{turn.steer}".lstrip()}
    return request


def said(text: str) -> Json:
    return {"role": "assistant", "content": text}


def _instructions(request: Json) -> list[Segment]:
    text = request.get("instructions")
    if text is not None and not isinstance(text, str):
        raise bad_request("instructions must be text")
    return [Segment("system", [{"role": "system", "content": text}], [Text(text)])] if text else []
