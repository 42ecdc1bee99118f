"""A guard with its cache and its policy on failure."""

import asyncio
import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from redteam._core.verdict import Verdict
from redteam._guarding.guard import Guard, GuardState, size_of
from redteam._guarding.history import unflagged
from redteam._guarding.loading import GuardSource, load_guard
from redteam._guarding.prefixes import Position, Prefixes, digests, scope
from redteam._guarding.users import UserStore
from redteam._util.errors import InputError
from redteam.messages import Message, Messages, read_messages

CLEAR = Verdict(0.0)
_SLICE = 0.02  # seconds


class Progress(NamedTuple):
    """`whole` is false once the guard has failed on a message; such a position is never cached.

    A `verdict` with masks is not flagged here: its message has been checked with them, and has passed.
    """

    position: Position
    verdict: Verdict = CLEAR
    whole: bool = True


class GuardRunner:
    """What all the turns behind one guard share. Keep one for as long as the guard serves.

    `notice` is what a blocked reply says, by which blocked turns are known in a history. With `shadow`
    nothing is ever blocked, and with `fail_open` what the guard cannot check is let through. `users` keeps
    each named user's state across their conversations.
    """

    notice = "This exchange was blocked by a content guard."

    def __init__(
        self,
        guard: GuardSource,
        *,
        notice: str | None = None,
        shadow: bool = False,
        fail_open: bool = False,
        users: UserStore | None = None,
    ) -> None:
        self.guard: Guard = load_guard(guard)
        self.notice = (self.notice if notice is None else notice).strip()
        if len(self.notice) < 8:
            raise InputError("the notice needs at least 8 characters, since blocked turns are known by it")
        self.shadow: bool = shadow
        self._fail_open = fail_open
        self.users: UserStore | None = users
        self._cache = Prefixes()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def check(self, messages: Messages, tenant: str = "") -> Verdict:
        """The verdict on a conversation as given, whatever `shadow` and `fail_open` say. It drops nothing."""
        strict, read = copy.copy(self), unflagged(read_messages(messages))
        strict.shadow = strict._fail_open = False
        progress = await strict._catch_up(read, digests(strict._scope(tenant), read), len(read))
        verdict = progress.verdict
        if not verdict.blocked:
            verdict = replace(progress.position.highest, steer=progress.position.steer)
            if masked := progress.position.masks:  # As given, these messages would not pass.
                first, masks = masked[0]
                verdict = replace(verdict, flagged=True, masks=masks if first == len(read) - 1 else ())
        return self.guard._note_unread_images(verdict, read)

    def _stops(self, verdict: Verdict) -> bool:
        return not self.shadow and (verdict.flagged or not (verdict.assessed or self._fail_open))

    def _scope(self, tenant: str) -> bytes:
        return scope(tenant, self.guard.version, self.shadow)

    async def _catch_up(
        self, messages: Sequence[Message], prefixes: list[bytes], old: int, start: Position | None = None
    ) -> Progress:
        """Check all that the cache has not seen. The verdict is on the messages after the first `old`."""
        seen, position = self._cache.longest(prefixes[: old + 1]) or (0, start)
        progress = Progress(position or Position(self.guard.start()))
        if seen < old:
            progress = await self._advance(progress, messages[seen:old], prefixes[seen + 1 : old + 1])
            if self._stops(progress.verdict):
                return progress
        return await self._advance(progress, messages[old:], prefixes[old + 1 :])

    async def _advance(
        self, start: Progress, new: Sequence[Message], prefixes: Sequence[bytes] = ()
    ) -> Progress:
        """Step over `new`. If each has its digest in `prefixes`, the positions reached are cached.

        A long history is read in slices, between which others get their turn, and which a client that has
        left no longer pays for. Its retry goes on from the last slice.
        """
        progress, done = Progress(start.position, CLEAR, start.whole), 0
        size = sum(map(size_of, new))
        while done < len(new) and not self._stops(progress.verdict):
            progress = await self.guard._off_loop(size, partial(self._fold, progress, new, prefixes, done))
            done = progress.position.length - start.position.length
        return progress

    def _fold(
        self, progress: Progress, messages: Sequence[Message], prefixes: Sequence[bytes], first: int
    ) -> Progress:
        """One slice, from the message at `first`."""
        deadline = time.perf_counter() + _SLICE
        for at in range(first, len(messages)):
            state, verdict = self._decide(progress.position.state, messages[at])
            progress = _stepped(progress, messages[at], state, verdict)
            if self._stops(progress.verdict) or time.perf_counter() > deadline:
                break
        return self._cached(progress, prefixes[at] if prefixes else None)

    def _decide(self, state: GuardState, message: Message) -> tuple[GuardState, Verdict]:
        """A message that a guard wants masked passes only if the guard then finds nothing more in it."""
        after, verdict = self._observe(state, message)
        if not (verdict.flagged and verdict.masks):
            return after, replace(verdict, masks=()) if verdict.masks else verdict
        after, again = self._observe(state, verdict.mask(message))
        if again.flagged:
            return after, replace(again, masks=())
        if not again.assessed:  # Failing open delivers it, and must not undo the masks.
            return after, replace(again, masks=verdict.masks)
        return after, replace(verdict, flagged=False, steer=again.steer)

    def _observe(self, state: GuardState, message: Message) -> tuple[GuardState, Verdict]:
        return self.guard.step(state, (message,))

    def _cached(self, progress: Progress, prefix: bytes | None) -> Progress:
        if prefix and progress.whole and not self._stops(progress.verdict):
            self._cache.put(prefix, progress.position)
        return progress


def _stepped(before: Progress, message: Message, state: GuardState, verdict: Verdict) -> Progress:
    """The progress once the guard has given its verdict on one more message."""
    _, highest, steer, length, masks = before.position
    if message.role == "assistant" and not message.tool_calls:
        steer = None  # Guidance lasts until its turn is answered, through any tool calls.
    if verdict.masks:
        masks = (*masks, (length, verdict.masks))
    position = Position(state, more_severe(highest, verdict), verdict.steer or steer, length + 1, masks)
    return Progress(position, more_severe(before.verdict, verdict), before.whole and verdict.assessed)


def more_severe(first: Verdict, second: Verdict) -> Verdict:
    """A flag, else a failure, else one with masks, else the higher score. The first wins a tie.

    Unlike `severity` it ranks no steer above a score, because a position keeps its steer apart.
    """
    if first.flagged or second is CLEAR:
        return first
    if second.flagged or first is CLEAR:
        return second
    if first.score is None or second.score is None:
        return second if first.assessed else first
    return second if (bool(second.masks), second.score) > (bool(first.masks), first.score) else first
