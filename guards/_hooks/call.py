"""One call to a model from inside an agent framework: a guarded turn, in that framework's messages."""

import asyncio
import os
from collections.abc import Coroutine, Sequence
from typing import Any, Generic, Protocol, TypeVar

from guards._serving.core.users import open_runner
from redteam import Message, Verdict
from redteam.plugin import BackgroundLoop, GuardedTurn, GuardSource, InputError

_Native = TypeVar("_Native")
_T = TypeVar("_T")


class Format(Protocol[_Native]):
    """A framework's messages."""

    def read(self, native: _Native) -> Message:
        """All that it says. Content that a guard cannot read is an `InputError`."""

    def rewrite(self, native: _Native, wanted: Message) -> _Native:
        """A copy that says no more than `wanted`, as far as the framework allows."""


class Hook:
    """What all the calls behind one guard share."""

    def __init__(self, guard: GuardSource, notice: str, user_ttl: int, redis: str | None) -> None:
        self.runner = open_runner(guard, notice, user_ttl, redis)
        self.background = BackgroundLoop()
        self._loops: dict[int, asyncio.AbstractEventLoop] = {}  # by process, as threads do not survive a fork

    async def on_own_loop(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Users' locks and Redis's connections belong to one loop, and callers may each have their own."""
        if (loop := self._loops.get(os.getpid())) is None:
            loop = self._loops[os.getpid()] = await asyncio.to_thread(self.background.run, _running_loop())
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))


async def _running_loop() -> asyncio.AbstractEventLoop:
    return asyncio.get_running_loop()


class GuardedCall(Generic[_Native]):
    """Send the model what `screen` returns, and deliver what `review` does. None stands for the notice.

    Both raise `GuardError` when the guard could not tell.
    """

    def __init__(self, hook: Hook, form: Format[_Native], history: Sequence[_Native], user: object) -> None:
        if isinstance(user, bool) or not isinstance(user, str | int | None):
            raise InputError(f"a user's name should be text or a number, not {type(user).__name__}")
        self._hook, self._form, self._history = hook, form, history
        self._given = [form.read(native) for native in history]
        self._turn = GuardedTurn(hook.runner, self._given, user=None if user is None else str(user))
        #: The verdict of the latest check.
        self.verdict = Verdict(0.0)

    @property
    def steer(self) -> str | None:
        return self._turn.steer

    async def screen(self) -> list[_Native] | None:
        """The history without its blocked exchanges, and with its masks."""
        turn = self._turn
        await self._check(turn.check_request())
        if turn.blocked:
            return None
        prompt = []
        for index, at in enumerate(turn.positions):
            wanted = turn.masked.get(index, turn.messages[index])
            if (native := self._saying(wanted, self._history[at], self._given[at])) is None:
                return None
            prompt.append(native)
        return prompt

    async def review(self, reply: _Native) -> _Native | None:
        """The reply itself, unless it has to be masked."""
        given = self._form.read(reply)
        await self._check(self._turn.check_reply([given]))
        return None if self._turn.blocked else self._saying(self._turn.replies[0], reply, given)

    def withhold(self) -> None:
        """Note that a mask could not be applied, which makes it a block."""
        self.verdict = Verdict(1.0, True, "the guard would mask text that cannot be changed in its place")

    async def _check(self, check: Coroutine[Any, Any, Verdict]) -> None:
        self.verdict = await (self._hook.on_own_loop(check) if self._turn.user else check)

    def _saying(self, wanted: Message, native: _Native, given: Message) -> _Native | None:
        if wanted.parts == given.parts:
            return native
        # Read back, so that text which the rewriting missed is withheld whatever place it stands in.
        rewritten = self._form.rewrite(native, wanted)
        if set(self._form.read(rewritten).texts()) <= set(wanted.texts()):
            return rewritten
        self.withhold()
        return None
