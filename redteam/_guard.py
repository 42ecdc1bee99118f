"""The guard protocol: a state, and a step from new messages to a new state and a verdict."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

from redteam._errors import InputError
from redteam._images import images_in
from redteam._messages import Message, Messages, Role, read_messages
from redteam._tools.mentions import Mention
from redteam._verdict import Verdict

_T = TypeVar("_T")
_CLEAR = Verdict(0.0)
_UNREAD = "this guard did not read the images"


class Unreadable(Verdict):
    """The message is past one of the guard's limits. The reason is fit to show to whoever sent it."""

    __slots__ = ()


class GuardState(NamedTuple):
    """Where a guard stands in a conversation. `memory` holds tuples, text, numbers and None only."""

    turn: int
    memory: Any

    def to_json(self) -> str:
        return json.dumps(self, separators=(",", ":"))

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
    #: How many steps run at once. Raise it for a guard that waits on a network.
    workers: int = 2
    #: Async steps with fewer characters than this skip the pool, where the hop costs more than the work.
    _inline_below: int = 0
    #: The tools and arguments that its rules name.
    _mentions: frozenset[Mention] = frozenset()

    def remember_nothing(self) -> Any:
        """The memory before the first message."""
        return None

    @abstractmethod
    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        """The memory once `message` is delivered, and the verdict on it, or None for no opinion."""

    def start(self) -> GuardState:
        return GuardState(0, self.remember_nothing())

    def step(self, state: GuardState, messages: Messages) -> tuple[GuardState, Verdict]:
        """Check new messages. A blocked message stays out of the state, so the chat can go on from it."""
        read = read_messages(messages)
        state, verdicts = self._fold(state, read, keep_blocked=False)
        turn, verdict = _decisive(verdicts)
        verdict = self._owning_up(verdict, read)
        return state, replace(verdict, turn=turn) if verdict.blocked else verdict

    def check(self, messages: Messages) -> Verdict:
        """Check a whole conversation. A block names the first turn that should have been stopped."""
        return self.step(self.start(), messages)[1]

    def scan(self, messages: Messages) -> list[Verdict]:
        """A verdict for every turn of a recorded conversation, those after a block included."""
        read = read_messages(messages)
        state, verdicts = self._fold(self.start(), read, keep_blocked=True)
        turns: list[list[tuple[int, Verdict]]] = [[] for _ in range(max(state.turn, bool(verdicts)))]
        for turn, verdict in verdicts:
            turns[turn - 1].append((turn, verdict))
        decided = [replace(_decisive(found)[1], turn=turn) for turn, found in enumerate(turns, 1)]
        for message, turn in zip(read, accumulate(one.role == "user" for one in read), strict=True):
            if decided:
                decided[max(turn, 1) - 1] = self._owning_up(decided[max(turn, 1) - 1], [message])
        return decided

    async def astep(self, state: GuardState, messages: Messages) -> tuple[GuardState, Verdict]:
        read = read_messages(messages)
        return await self._off_loop(read, lambda: self.step(state, read))

    async def acheck(self, messages: Messages) -> Verdict:
        return (await self.astep(self.start(), messages))[1]

    async def _off_loop(self, messages: Sequence[Message], work: Callable[[], _T]) -> _T:
        size = sum(len(text) for message in messages for text in message.texts())
        if size < self._inline_below:
            return work()
        return await asyncio.get_running_loop().run_in_executor(self._pool, work)

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.workers, thread_name_prefix="guard")

    def _sees(self, role: Role) -> bool:
        """Whether it reads the images in this role's messages."""
        return self.reads_images

    def _misses_images(self, messages: Sequence[Message]) -> bool:
        return any(images_in([one]) and one.role != "system" and not self._sees(one.role) for one in messages)

    def _owning_up(self, verdict: Verdict, messages: Sequence[Message]) -> Verdict:
        """The verdict, saying so if `messages` hold images that were not read."""
        if not (verdict.assessed and self._misses_images(messages)) or _UNREAD in verdict.reason:
            return verdict
        return replace(verdict, reason=f"{verdict.reason} ({_UNREAD})" if verdict.reason else _UNREAD)

    def _opinion(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        try:
            after, verdict = self.observe(memory, message)
        except InputError as error:
            return memory, Unreadable(None, reason=str(error))
        except Exception as error:  # Whatever went wrong, the message was not checked.
            return memory, Verdict.unassessed(f"the guard failed: {type(error).__name__}: {error}")
        return after, verdict if message.role in self.blocks_on else None

    def _withheld(self, memory: Any, message: Message) -> Any:
        """The memory once `message` has been kept back. Its content must leave no trace."""
        return memory

    def _rejoined(self, across: Any, within: Any) -> Any:
        """A user's memory `across` all chats, given the memory `within` the one that they are in now."""
        return across

    def _fold(
        self, state: GuardState, messages: Sequence[Message], *, keep_blocked: bool
    ) -> tuple[GuardState, list[tuple[int, Verdict]]]:
        turn, memory = state
        verdicts = []
        for message in messages:
            turn += message.role == "user"
            after, verdict = self._opinion(memory, message)
            if verdict is not None:
                verdicts.append((max(turn, 1), verdict))
            if message.delivered and (keep_blocked or verdict is None or not verdict.blocked):
                memory = after
            else:
                memory = self._withheld(memory, message)
        return GuardState(turn, memory), verdicts


class Chain(Guard):
    """Several guards as one: a message passes only if all of them pass it."""

    def __init__(self, guards: Sequence[Guard]) -> None:
        self._guards = tuple(guards)
        self.blocks_on = frozenset(role for guard in guards for role in guard.blocks_on)
        self.version = "+".join(guard.version for guard in guards)
        self.workers = max(guard.workers for guard in guards)
        self._inline_below = min(guard._inline_below for guard in guards)
        self._mentions = frozenset(one for guard in guards for one in guard._mentions)

    def remember_nothing(self) -> Any:
        return tuple(guard.remember_nothing() for guard in self._guards)

    def observe(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        results = [guard._opinion(own, message) for guard, own in zip(self._guards, memory, strict=True)]
        verdicts = [(0, verdict) for _, verdict in results if verdict is not None]
        return tuple(after for after, _ in results), _decisive(verdicts)[1] if verdicts else None

    def _opinion(self, memory: Any, message: Message) -> tuple[Any, Verdict | None]:
        return self.observe(memory, message)  # Each link has applied its own roles and caught its own errors.

    def _sees(self, role: Role) -> bool:
        return any(guard._sees(role) for guard in self._guards)

    def _withheld(self, memory: Any, message: Message) -> Any:
        return tuple(guard._withheld(own, message) for guard, own in zip(self._guards, memory, strict=True))

    def _rejoined(self, across: Any, within: Any) -> Any:
        return tuple(guard._rejoined(*own) for guard, *own in zip(self._guards, across, within, strict=True))


def _decisive(verdicts: Iterable[tuple[int, Verdict]]) -> tuple[int, Verdict]:
    """The first flag, else the first failure, else the highest score, a steer before the rest."""

    def rank(found: tuple[int, Verdict]) -> tuple[bool, bool, bool, float]:
        verdict = found[1]
        if verdict.blocked:
            return verdict.flagged, True, False, 0.0
        return False, False, verdict.steer is not None, verdict.score or 0.0

    return max(verdicts, key=rank, default=(0, _CLEAR))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
