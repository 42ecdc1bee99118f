"""The guard protocol: a state, and a step from new messages to a new state and a verdict."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from redteam._core.verdict import Verdict
from redteam._tools.mentions import Mention
from redteam._util.errors import InputError
from redteam._util.lanes import Lanes
from redteam.messages import Image, Message, Messages, Role, ToolCall, read_messages

_T = TypeVar("_T")
_log = logging.getLogger(__name__)
_CLEAR = Verdict(0.0)
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_UNREAD = "this guard did not read the images"


class LimitExceeded(Verdict):
    """The message is past one of the guard's limits. The reason is fit to show to whoever sent it."""

    __slots__ = ()


class GuardState(NamedTuple):
    """Where a guard stands in a conversation. `memory` holds tuples, text, numbers and None only."""

    turn: int
    memory: Any

    def to_json(self) -> str:
        return _encode(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> "GuardState":
        return cls(*_frozen(json.loads(text)))


class Guard(ABC):
    """Decides, message by message, whether a conversation may go on.

    A subclass writes `observe`, and `remember_nothing` if its memory does not start as None.
    Everything else, sync and async, is derived from those, so all entry points give the same scores.
    """

    #: The roles that this guard can block. It sees the others, but its verdict on them is ignored.
    blocks_on: frozenset[Role] = frozenset({"assistant"})
    #: Changes whenever stored states stop being valid, as when the weights or options change.
    version: str = ""
    #: Whether `observe` looks at images. If not, a verdict on messages that hold any says so.
    reads_images: bool = False
    #: How many steps of a similar size run at once. Raise it for a guard that waits on a network.
    workers: int = 2
    #: Async steps with fewer characters than this skip the pool, where the hop costs more than the work.
    inline_below: int = 0
    #: The (tool, argument) pairs that its rules name, so that a campaign can refuse a misspelt one.
    tool_mentions: frozenset[Mention] = frozenset()
    #: What its operator should know before relying on it. `redteam serve` logs these when it starts.
    caveats: tuple[str, ...] = ()

    def remember_nothing(self) -> Any:
        """The memory before the first message."""
        return None

    @abstractmethod
    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        """The memory once `message` is delivered, and the verdict on it, or None for no opinion."""

    def start(self) -> GuardState:
        """The state before the first message."""
        return GuardState(0, self.remember_nothing())

    def step(self, state: GuardState, messages: Messages) -> tuple[GuardState, Verdict]:
        """Check new messages. A blocked message stays out of the state, so the chat can go on from it.

        The verdict has `masks` only if they are for the last message, and all before that have passed.
        """
        if type(messages) is tuple and len(messages) == 1 and type(messages[0]) is Message:  # As in serving.
            read: tuple[Message, ...] = (messages[0],)
            state, found = self._take(state, read[0], keep_blocked=False)
            turn, verdict = state.turn or 1, found or _CLEAR
        else:
            state, verdicts = self._fold(state, read := read_messages(messages), keep_blocked=False)
            turn, verdict = max(verdicts, key=lambda found: severity(found[1]), default=(0, _CLEAR))
            if verdict.masks and any(one.blocked for _, one in verdicts[:-1]):
                verdict = replace(verdict, masks=())
        verdict = self._note_unread_images(verdict, read)
        return state, replace(verdict, turn=turn) if verdict.blocked else verdict

    def check(self, messages: Messages) -> Verdict:
        """Check a whole conversation. A block names the first turn that should have been stopped."""
        return self.step(self.start(), messages)[1]

    def scan(self, messages: Messages) -> list[Verdict]:
        """A verdict for every turn of a recorded conversation, those after a block included."""
        read = read_messages(messages)
        state, verdicts = self._fold(self.start(), read, keep_blocked=True)
        turns: list[list[Verdict]] = [[] for _ in range(max(state.turn, bool(verdicts)))]
        for turn, verdict in verdicts:
            turns[turn - 1].append(verdict)
        decided = [
            replace(max(found, key=severity, default=_CLEAR), turn=turn, masks=())
            for turn, found in enumerate(turns, 1)
        ]
        for message, turn in zip(read, accumulate(one.role == "user" for one in read), strict=True):
            if decided:
                decided[max(turn, 1) - 1] = self._note_unread_images(decided[max(turn, 1) - 1], [message])
        return decided

    async def astep(self, state: GuardState, messages: Messages) -> tuple[GuardState, Verdict]:
        """`step`, without blocking the event loop."""
        read = read_messages(messages)
        return await self._off_loop(sum(map(size_of, read)), lambda: self.step(state, read))

    async def acheck(self, messages: Messages) -> Verdict:
        """`check`, without blocking the event loop."""
        return (await self.astep(self.start(), messages))[1]

    async def _off_loop(self, size: int, work: Callable[[], _T]) -> _T:
        return await self._lanes.run(work, size, inline=size < self.inline_below)

    @cached_property
    def _lanes(self) -> Lanes:
        return Lanes(self.workers, "guard")

    def reads_images_from(self, role: Role) -> bool:
        """Whether it reads the images in this role's messages."""
        return self.reads_images

    def _misses_images(self, messages: Sequence[Message]) -> bool:
        for message in messages:
            for part in message.parts:
                if (
                    type(part) is Image
                    and message.role != "system"
                    and not self.reads_images_from(message.role)
                ):
                    return True
        return False

    def _note_unread_images(self, verdict: Verdict, messages: Sequence[Message]) -> Verdict:
        """The verdict, saying so if `messages` hold images that were not read."""
        if not (self._misses_images(messages) and verdict.assessed) or _UNREAD in verdict.reason:
            return verdict
        return replace(verdict, reason=f"{verdict.reason} ({_UNREAD})" if verdict.reason else _UNREAD)

    def safe_observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        """`observe`, with `blocks_on` applied and errors unassessed. Call it on a guard that you wrap."""
        try:
            after, verdict = self.observe(memory, message)
        except InputError as error:
            return memory, LimitExceeded(None, reason=str(error))
        except Exception as error:  # Whatever went wrong, the message was not checked.
            _log.debug("%s failed", type(self).__name__, exc_info=True)
            return memory, Verdict.unassessed(f"the guard failed: {type(error).__name__}: {error}")
        return after, verdict if message.role in self.blocks_on else None

    def remember_withheld(self, memory: Any, message: Message) -> Any:
        """The memory once `message` has been kept back. Its content must leave no trace."""
        return memory

    def merge_user_memory(self, across: Any, within: Any) -> Any:
        """A user's memory `across` all chats, given the memory `within` the one that they are in now."""
        return across

    def trim_user_memory(self, across: Any) -> Any:
        """What to store of a user's memory. It can leave out all that `merge_user_memory` puts back."""
        return across

    def _fold(
        self, state: GuardState, messages: Sequence[Message], *, keep_blocked: bool
    ) -> tuple[GuardState, list[tuple[int, Verdict]]]:
        verdicts = []
        for left, message in enumerate(messages, 1 - len(messages)):
            state, verdict = self._take(state, message, keep_blocked=keep_blocked)
            if verdict is not None:
                verdicts.append(
                    (state.turn or 1, replace(verdict, masks=()) if left and verdict.masks else verdict)
                )
        return state, verdicts

    def _take(
        self, state: GuardState, message: Message, *, keep_blocked: bool
    ) -> tuple[GuardState, Verdict | None]:
        turn, memory = state
        after, verdict = self.safe_observe(memory, message)
        if not (message.delivered and (keep_blocked or verdict is None or not verdict.blocked)):
            after = self.remember_withheld(memory, message)
        return GuardState(turn + (message.role == "user"), after), verdict


def severity(verdict: Verdict) -> tuple[bool, bool, bool, float]:
    """For `max`: the first flag, else the first failure, else the highest score, a steer before the rest.

    A flag that masks would lift comes after any other flag.
    """
    if verdict.blocked:
        return verdict.flagged, True, not verdict.masks, 0.0
    return False, False, verdict.steer is not None, verdict.score or 0.0


def size_of(message: Message) -> int:
    """How many characters a guard has to read."""
    size = 0
    for part in message.parts:
        if not isinstance(part, Image):
            size += len(part.arguments if isinstance(part, ToolCall) else part.text)
    return size


def _frozen(value: list[Any]) -> tuple[Any, ...]:
    return tuple([_frozen(item) if type(item) is list else item for item in value])
