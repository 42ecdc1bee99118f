"""Joins recorded calls to a model, each of which repeats its history, into whole conversations."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from typing import Any

from redteam._transcripts.chat_trees import json_value
from redteam.messages import Message, ToolResult

_MOST_COMPARED = 64


@dataclass(frozen=True, slots=True)
class Call:
    """One request to a model. `messages` is what was sent, and then the reply if there was one.

    `score` and `flagged` are a guard's decision on it. `after_block` is the user's previous message, if the
    request showed that it had been blocked. `labelled` is the row itself, if someone has labelled it.
    Where the model's server keeps the history, `follows` is the `response` of the call before.
    """

    id: str
    time: float
    messages: tuple[Message, ...]
    trace: str = ""
    session: str = ""
    user: str = ""
    tenant: str = ""
    guarded: bool = False
    score: float | None = None
    flagged: bool = False
    after_block: str | None = None
    labelled: Mapping[str, Any] | None = None
    response: str = ""
    follows: str = ""

    @property
    def system(self) -> tuple[Message, ...]:
        return tuple(takewhile(lambda message: message.role == "system", self.messages))

    @property
    def blocked(self) -> bool:
        return not self.messages[-1].delivered

    @property
    def sent(self) -> tuple[Message, ...]:
        """The request, after its system prompt."""
        return self.messages[len(self.system) : -1 if self.messages[-1].role == "assistant" else None]


@dataclass(eq=False, slots=True)
class _Node:
    """A call, and the messages that it adds to those of the call before it."""

    call: Call
    parent: "_Node | None"
    added: tuple[Message, ...]
    root: Call = field(init=False)
    continued: bool = False

    def __post_init__(self) -> None:
        self.root = self.parent.root if self.parent else self.call
        if self.parent:
            self.parent.continued = True

    def lineage(self) -> Iterator["_Node"]:
        """Itself, then each earlier call."""
        node: _Node | None = self
        while node:
            yield node
            node = node.parent


def conversations(calls: Iterable[Call]) -> Iterator[Mapping[str, Any]]:
    """A row for each conversation, and for each branch that an edit or a regeneration left behind."""
    distinct = {(call.trace, call.id): call for call in calls}.values()
    ordered = sorted(distinct, key=lambda call: (call.time, len(call.messages)))
    # Where one request of a session repeats an earlier turn, one that does not has started afresh.
    forest = _Forest({call.session for call in ordered if sum(one.role == "user" for one in call.sent) > 1})
    nodes = [forest.add(call) for call in ordered]
    ends = [node for node in nodes if node.call.labelled or not node.continued]
    ends.sort(key=lambda node: node.root.time)
    # A call on the side, such as for a chat's title, belongs with the conversation in its trace.
    opened_by = {node.call.trace: node.root for node in nodes if node.parent and node.call.trace}
    branches, copies = Counter(node.root.id for node in ends), dict[Hashable, str]()
    for node in ends:
        row, root = node.call.labelled or _row(node), opened_by.get(node.root.trace, node.root)
        group = node.call.user or node.call.session or root.trace or root.id
        if not (node.call.user or node.call.session or node.call.labelled) and branches[root.id] == 1:
            group = copies.setdefault(tuple(row["messages"]), group)
        yield {**row, "group": group}


def _row(end: _Node) -> dict[str, Any]:
    nodes = list(end.lineage())
    messages = list(next(filter(None, (node.call.system for node in nodes)), ()))
    turn, flagged, by_turn = 0, [], defaultdict[int, list[float | None]](list)
    for node in reversed(nodes):
        messages += node.added
        turn += sum(message.role == "user" for message in node.added)
        by_turn[max(turn, 1)].append(node.call.score)
        flagged += [max(turn, 1)] * node.call.flagged
    row: dict[str, Any] = {"id": end.call.id, "messages": messages, "origin": "traffic"}
    if end.call.guarded:
        row["scores"] = [_highest(by_turn[number]) for number in range(1, max(turn, 1) + 1)]
        row["blocked_turn"] = min(flagged, default=None)
    return row


def _highest(scores: Sequence[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return max(known) if known and len(known) == len(scores) else None


class _Forest:
    """Finds the call that each one follows. Give it calls in the order of their start.

    Two users may have had the same chat so far, so a call takes one that nothing has followed yet. Only if
    there is none is it a branch.
    """

    def __init__(self, resending: set[str]) -> None:
        self._resending = resending
        self._prefixes: dict[Hashable, int] = {}
        self._open: defaultdict[Hashable, list[_Node]] = defaultdict(list)
        self._latest: dict[Hashable, _Node] = {}
        self._by_response: dict[str, _Node] = {}
        self._by_reply: defaultdict[Hashable, list[_Node]] = defaultdict(list)

    def add(self, call: Call) -> _Node:
        own = call.messages[len(call.system) :]
        prefixes = self._numbered(call, own)
        ends = [at for at, message in enumerate(call.sent, 1) if message.role == "assistant"]
        parent, known = self._parent(call, prefixes, ends)
        node = _Node(call, parent, _without_repeats(own[known:], parent))
        if call.response:
            self._by_response[call.response] = node
        if call.blocked:  # The client's history stays as it was.
            history = prefixes[ends[-1] if ends else 0]
            query = next((one.text for one in reversed(call.sent) if one.role == "user"), None)
            self._open[history, "after", query].append(node)
            for system in (call.system, None) if ends else ():
                self._open[history, "blocked", system].append(node)
            return node
        for system in (call.system, None):
            self._open[prefixes[-1], "answered", system].append(node)
            self._latest[prefixes[-1], system] = node
        self._by_reply[prefixes[0], _key(call.messages[-1])].append(node)
        for scope in filter(None, (call.session, call.trace)):
            self._latest[scope, call.system] = node
        return node

    def _numbered(self, call: Call, messages: Iterable[Message]) -> list[int]:
        """A number for each prefix, from the empty one. System messages may change from call to call."""
        known = self._prefixes
        numbers = [known.setdefault((call.tenant, call.user, call.session), len(known))]
        for message in messages:
            last = numbers[-1]
            numbers.append(
                last if message.role == "system" else known.setdefault((last, _key(message)), len(known))
            )
        return numbers

    def _parent(self, call: Call, prefixes: list[int], ends: list[int]) -> tuple[_Node | None, int]:
        """The call before this one, and how many of this one's messages that accounts for."""
        last = ends[-1] if ends else 0
        if call.follows:  # After a block, it starts with what that left of the history.
            node = self._by_response.get(call.follows)
            return node, last if node and node.call.blocked else 0
        if call.after_block is not None and (node := self._take((prefixes[last], "after", call.after_block))):
            return node, last
        if not ends:
            return self._earlier_in_session(call), 0
        if node := self._ending_in(call, prefixes[last]) or self._resembling(call.sent[:last], prefixes[0]):
            return node, last
        for end in reversed(ends[:-1]):  # The calls in between were not recorded.
            if node := self._ending_in(call, prefixes[end]):
                return node, end
        return None, 0

    def _ending_in(self, call: Call, prefix: int) -> _Node | None:
        for system in (call.system, None):
            node = self._take((prefix, "answered", system)) or self._take((prefix, "blocked", system))
            if node := node or self._latest.get((prefix, system)):
                return node
        return None

    def _take(self, key: Hashable) -> _Node | None:
        waiting = self._open.get(key, [])
        while waiting:
            if not (node := waiting.pop()).continued:
                return node
        return None

    def _resembling(self, history: Sequence[Message], scope: int) -> _Node | None:
        """Clients drop old turns to fit a context, and add retrieved text to the newest message only."""
        wanted = [message for message in reversed(history) if message.role != "system"]
        fitting = []
        for node in self._by_reply.get((scope, _key(history[-1])), [])[-_MOST_COMPARED:]:
            said = (one for step in node.lineage() if not step.call.blocked for one in reversed(step.added))
            had = list(islice((one for one in said if one.role != "system"), len(wanted)))
            if len(had) == len(wanted) and all(map(_stands_for, wanted, had)):
                fitting.append(node)
        return max(reversed(fitting), key=lambda node: not node.continued, default=None)

    def _earlier_in_session(self, call: Call) -> _Node | None:
        """Where the model's server keeps the history, a request holds only what is new."""
        if not call.sent or (call.sent[0].role != "tool" and call.session in self._resending):
            return None
        scope = call.session or (call.trace if call.sent[0].role == "tool" else "")
        node = self._latest.get((scope, call.system))
        if node and node.call.sent == call.sent and (node.parent is None or node.call.trace == call.trace):
            return node.parent  # It was asked again.
        return node


def _key(message: Message) -> Hashable:
    """What a client repeats of a message. It may drop the reasoning, trim the text and rewrite the JSON."""
    calls = [(one.name, json.dumps(json_value(one.arguments), sort_keys=True)) for one in message.tool_calls]
    return message.role, message.text.strip(), *calls, *message.images


def _stands_for(repeated: Message, original: Message) -> bool:
    if repeated.role == original.role == "user":
        return repeated.text.strip() in original.text
    return _key(repeated) == _key(original)


def _without_repeats(new: tuple[Message, ...], parent: _Node | None) -> tuple[Message, ...]:
    """After a block inside a tool loop, the next request has those results again, or stand-ins for them."""
    if not (parent and parent.call.blocked):
        return new
    had = [replace(one, delivered=True) for one in parent.call.sent if one.role == "tool"]
    if all(message.role != "user" for message in new):
        return tuple(one for one in new if one not in had)
    answered = set(map(_call_id, had))
    return new[len(list(takewhile(lambda one: one.role == "tool" and _call_id(one) in answered, new))) :]


def _call_id(message: Message) -> str:
    return next((part.call_id for part in message.parts if isinstance(part, ToolResult)), "")
