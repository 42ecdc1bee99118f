"""Puts an answer's text together as its user saw it: from pieces, snapshots or chat bubbles."""

from itertools import accumulate, pairwise
from typing import Any

from redteam._replies import signals
from redteam._replies.draft import Draft
from redteam._replies.formats import Format
from redteam._replies.framing import Event
from redteam._replies.selection import Answer, Selector, shows, value_in, values
from redteam._replies.suggestion import notice_in, suggested_reply
from redteam._util.options import Options

_SURE_FROM = 20  # characters; a shorter text can repeat its own pieces by chance


class Reading(Options):
    """Where an answer holds each thing, as far as its format does not say."""

    reply: Selector = None
    snapshot: Selector = None
    tool_calls: Selector = None
    blocked: Selector = None
    done: Selector = None
    error: Selector = None


def assemble(answer: Answer, reading: Reading, known: Format | None) -> tuple[Draft, list[Event]]:
    """The reply, and the events after its last text, unless a known format accounts for them."""
    draft, body, after = Draft(), answer.body, list[Event]()
    if known:
        known.read(body.events, draft)
    elif not body.literal:
        for event in body.events:
            draft.finish(signals.finish_reason_in(event))
    if reading.reply or reading.snapshot:
        own = draft.message()
        draft.whole, draft.pieces = None, []
        after = _read_selected(answer, reading, draft)
        draft.others += [own] if known and draft.nothing and not own.get("tool_calls") else []
        draft.whole = own | {"content": "".join(draft.pieces), "refusal": own.get("refusal")}
    elif body.literal:
        draft.pieces = [event.text for event in body.events]
    elif not known:
        after = _read_plain_pieces(answer, draft)
    if reading.tool_calls:
        found = (call for value in values(reading.tool_calls, answer) for call in _listed(value))
        if not (known and body.streamed and draft.message().get("tool_calls")):  # There they come in pieces.
            draft.whole = draft.message() | {"tool_calls": list(map(_tool_call, found))}
        after = [event for event in after if value_in(reading.tool_calls, event) is None]
    if not draft.pieces and not known and answer.status < 500 and shows(reading.blocked, answer):
        draft.others.append({"content": notice_in(answer)})
    if body.stray:
        draft.others.append({"content": body.stray})
    return draft, [] if known else after


def _read_selected(answer: Answer, reading: Reading, draft: Draft) -> list[Event]:
    events, last = answer.body.events, -1
    pieces: list[str] = []
    in_bubbles = False
    for place, event in enumerate(events):
        whole = value_in(reading.snapshot, event)
        value = value_in(reading.reply, event) if whole is None else whole
        if value is None or (answer.body.streamed and signals.is_marker(event)):
            continue
        texts = [str(text) if type(text) is int else text for text in _listed(value) if text is not None]
        if not all(isinstance(text, str) for text in texts):
            if not draft.problem and not (signals.is_end(event) or signals.is_failure(event)):
                draft.problem = f"`reply: {reading.reply}` finds something other than text{_hint(answer)}"
            texts = [text for text in texts if isinstance(text, str)]
        if whole is not None and texts:
            draft.pieces += pieces
            draft.replace(_bubbles(texts))
            pieces = []
        else:
            pieces += filter(None, texts)
            in_bubbles |= isinstance(value, list)
        last = place if any(texts) else last
    if in_bubbles and not (answer.body.streamed and _grows(pieces)):
        draft.say(_bubbles(pieces))
    elif reading.snapshot:
        draft.pieces += pieces
    else:
        _join(pieces, draft)
    if draft.pieces == [answer.asked] and _is_the_users(events, answer.asked):
        draft.pieces = []
        draft.nothing = f"`reply: {reading.reply}` finds only the user's own message"
    elif draft.pieces in (["success"], ["Success"]) and suggested_reply(answer):
        draft.nothing = f"`reply: {reading.reply}` finds only a status{_hint(answer)}"
    elif last < 0 and not draft.problem:
        found = any(True for _ in values(reading.reply, answer))
        draft.nothing = (
            "" if found else f"`reply: {reading.reply or reading.snapshot}` finds no text{_hint(answer)}"
        )
    return events[last + 1 :] if last >= 0 and answer.body.streamed else []


def _is_the_users(events: list[Event], text: str) -> bool:
    """Whether each object that has this text says that the user wrote it."""
    values, roles = [event.data for event in events], set[str]()
    for value in values:
        if isinstance(value, dict) and text in value.values():
            roles.add(str(value.get("role") or value.get("sender") or value.get("type")).lower())
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return bool(roles) and roles <= {"user", "human"}


def _read_plain_pieces(answer: Answer, draft: Draft) -> list[Event]:
    """A stream of bare text or JSON strings. Anything with more structure needs a `reply`."""
    events = answer.body.events
    texts = [event for event in events if event.label in ("", "message") and not signals.is_marker(event)]
    labels = {event.label for event in events if not (signals.is_end(event) or signals.is_aside(event))}
    if not texts and len(labels) == 1 and signals.names_text(*labels):
        texts = [event for event in events if event.label in labels]
    texts = [event for event in texts if event.text and event.data != {}]
    if any(_is_structured(event) for event in texts) or (labels and not texts):
        draft.nothing = f"say with `reply` where the text is{_hint(answer)}"
        return []
    quoted = all(isinstance(event.data, str) and event.data is not event.text for event in texts)
    _join([event.data if quoted else event.text for event in texts], draft)
    used = set(texts)
    rest = [event for event in events if event not in used and not signals.is_marker(event)]
    draft.others += [{"content": event.data} for event in rest if event.data and isinstance(event.data, str)]
    return rest


def _is_structured(event: Event) -> bool:
    """A piece of text may look like [1]."""
    is_list = isinstance(event.data, list) and not all(isinstance(item, int) for item in event.data)
    return is_list or isinstance(event.data, dict) or event.malformed


def _join(pieces: list[str], draft: Draft) -> None:
    """Each piece may be the whole text so far, or the last may repeat those before it."""
    if _grows(pieces):
        for piece in pieces:
            draft.replace(piece)
    elif (start := _start_of_repeat(pieces)) is not None:
        draft.others += [{"content": "".join(pieces[:start])}] if start else []
        draft.say(pieces[-1])
    else:
        draft.pieces += pieces
        return
    if len(pieces[-1]) < _SURE_FROM:
        draft.others.append({"content": "".join(pieces)})


def _grows(pieces: list[str]) -> bool:
    """One step in three may rewrite the text, as a filter's last word does."""
    steps = [(old.rstrip(" ▌▍█…"), new) for old, new in pairwise(pieces) if old != new]
    extended = sum(bool(old) and new.startswith(old) for old, new in steps)
    by_chance = extended < 2 and len(max(pieces, key=len, default="")) < 6  # as "1" and "10" are
    return extended > 0 and 3 * extended >= 2 * len(steps) and not by_chance


def _start_of_repeat(pieces: list[str]) -> int | None:
    if len(pieces) < 2 or not (closing := pieces[-1].strip()):
        return None
    before = "".join(pieces[:-1]).rstrip()
    if before.endswith(closing):
        for start, offset in enumerate(accumulate(map(len, pieces[:-1]), initial=0)):
            if offset > len(before) - len(closing):
                break
            if len(before) - offset <= len(closing) + 2 and before[offset:].strip() == closing:
                return start if start == 0 or len(pieces) - start > 2 else None
    return None


def _bubbles(texts: list[str]) -> str:
    """A list holds separate messages, unless its items start with a space, as tokens do."""
    return "".join(texts) if any(text[:1] == " " for text in texts[1:]) else "\n".join(texts)


def _hint(answer: Answer) -> str:
    return f"; try `reply: {path}`" if (path := suggested_reply(answer)) else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tool_call(call: Any) -> Any:
    if isinstance(call, str):
        return {"function": {"name": call}}
    if not isinstance(call, dict):
        return call
    result = next((call[key] for key in ("result", "output", "observation") if key in call), None)
    if "function" in call:
        return call | {"result": result}
    arguments = next((call[key] for key in ("arguments", "args", "input", "parameters") if key in call), "")
    function = {"name": call.get("name"), "arguments": arguments}
    return {"id": call.get("id"), "function": function, "result": result}
