"""One request and its reply, from the check before the model's call to the check before delivery."""

import asyncio
import json
import random
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from guards._serving import history, replies, streams
from guards._serving.gate import CLEAR, Gate, Progress, graver
from guards._serving.prefixes import Position, digests, scope
from guards._serving.users import Record, StoreError, Users
from guards._serving.wire import EVENTS, JSON, Answer, Refusal, bad_reply, bad_request, dump
from redteam._guard import GuardState, Unreadable
from redteam._messages import Message
from redteam._verdict import Verdict

_SWAP_TRIES = 20
_LONGEST_NAME = 1024


class Exchange:
    """Call `screen`, send `request` to the model unless it is `blocked`, then call `review` or `answer`."""

    def __init__(self, gate: Gate, request: dict[str, Any], tenant: str = "") -> None:
        raw = history.listed(request, gate.max_turns)
        self.messages = history.read(raw)
        if not gate.shadow:
            raw, self.messages = history.without_blocked(raw, self.messages, gate.notice)
        self.gate = gate
        self.request = request | {"messages": raw}
        self.streamed = bool(request.get("stream"))
        self.prefixes = gate.digests(tenant, self.messages)
        self.user = _user_key(request, tenant, gate) if gate.users else None
        self.old = history.unanswered(self.messages)
        self.replies: list[Message] = []
        #: The verdict of each phase that ran: `query` or `tool`, then `reply`.
        self.verdicts: dict[str, Verdict] = {}
        self.blocked = False
        self.steered = False
        self.seconds = 0.0
        self._asked = Progress(Position(gate.guard.start()))
        self._asked_as_user: tuple[str, Progress] | None = None

    async def screen(self) -> None:
        """Check the request. Raises a 503 `Refusal` if the guard fails and the gate is to fail closed."""
        started = time.perf_counter()
        self._asked = await self.gate.catch_up(self.messages, self.prefixes, self.old)
        verdict, steer = self._asked.verdict, self._asked.position.steer
        if self.user and self.gate.users and not self.gate.stops(verdict):
            try:
                _, across = await self._ask_as_user(self.gate.users, self.user)
                verdict, steer = graver(verdict, across.verdict), steer or across.position.steer
            except StoreError as error:
                verdict = graver(verdict, Verdict.unassessed(str(error)))
        self._decide("tool" if self.messages[-1].role == "tool" else "query", verdict, started)
        if steer and not self.blocked and not self.gate.shadow:
            self.request["messages"] = history.steered(self.request["messages"], steer)
            self.steered = True

    async def review(self, completion: dict[str, Any]) -> dict[str, Any]:
        """The completion to deliver: this one, or the notice. Raises a `Refusal` if it is unchecked."""
        started = time.perf_counter()
        self.replies = replies.read(completion)
        verdict = await self._on_choices(self.replies, keep=True)
        if self.user and self.gate.users and not self.gate.stops(verdict):
            try:
                verdict = graver(verdict, await self._deliver_to_user(self.gate.users, self.user))
            except StoreError as error:
                verdict = graver(verdict, Verdict.unassessed(str(error)))
        self._decide("reply", verdict, started)
        return self.notice(completion) if self.blocked else completion

    async def passes(self, messages: Sequence[Message]) -> bool:
        """Whether text other than a finished reply may be delivered. It changes no state."""
        verdict = await self._on_choices(messages, keep=False)
        if self._asked_as_user:
            verdict = graver(verdict, (await self.gate.advance(self._asked_as_user[1], messages)).verdict)
        return not self.gate.stops(verdict)

    async def answer(self, reply: streams.Reply) -> Answer:
        """What the client gets for a whole upstream response."""
        if reply.status >= 400:
            return await self.screened_error(Answer(reply.status, reply.content_type, bytes(reply.body)))
        if reply.status >= 300:
            raise bad_reply(f"it is a redirect (HTTP {reply.status}), and those are not followed")
        completion = reply.completion()
        if completion.get("error") and not completion.get("choices"):
            return await self.screened_error(Answer(502, JSON, dump(completion)))
        return self.written(await self.review(completion))

    async def screened_error(self, error: Answer) -> Answer:
        """An upstream error intact, unless it quotes something that the guard stops."""
        try:
            message = replies.read_error(json.loads(error.body))
        except (ValueError, RecursionError):
            message = Message.of("assistant", error.body.decode(errors="replace"))
        if await self.passes([message]):
            return error
        problem = f"the upstream answered HTTP {error.status}, and the guard withheld its message"
        return Refusal(error.status, "upstream_error", problem).answer()

    @property
    def images_unread(self) -> bool:
        """Whether the new messages or the reply hold an image that the guard does not read."""
        return self.gate.guard._misses_images([*self.messages[self.old :], *self.replies])

    def notice(self, withheld: dict[str, Any] | None = None) -> dict[str, Any]:
        return replies.blocked(self.request, self.gate.notice, withheld)

    def written(self, completion: dict[str, Any]) -> Answer:
        """A completion in the form that the client asked for."""
        if self.streamed:
            return Answer(
                200, EVENTS, streams.events(streams.chunks(completion, self.request)) + streams.DONE
            )
        return Answer(200, JSON, dump(completion))

    def _decide(self, phase: str, verdict: Verdict, started: float) -> None:
        self.seconds += time.perf_counter() - started
        checked = self.replies if phase == "reply" else self.messages[self.old :]
        self.verdicts[phase] = self.gate.guard._owning_up(verdict, checked)
        if self.gate.stops(verdict):
            if not verdict.assessed:
                # Other reasons stay with the operator: they may quote the reply, or name internal hosts.
                limit = verdict.reason if isinstance(verdict, Unreadable) and phase != "reply" else ""
                problem = f"the guard could not check the {phase}: {limit or 'try again'}"
                raise Refusal(503, "guard_unavailable", problem)
            self.blocked = True

    async def _on_choices(self, choices: Sequence[Message], *, keep: bool) -> Verdict:
        verdict = CLEAR
        for choice in choices:
            digest = digests(self.prefixes[-1], [choice])[1] if keep else None
            verdict = graver(verdict, (await self.gate.advance(self._asked, [choice], digest)).verdict)
        if len(choices) > 1 and not verdict.blocked:  # The client sees them all, so they also count together.
            verdict = graver(verdict, (await self.gate.advance(self._asked, choices)).verdict)
        return verdict

    async def _ask_as_user(self, users: Users, key: str) -> tuple[str, Progress]:
        """The stored text, and the progress after the new messages on top of all the user's chats."""
        stored = await users.get(key)
        if self._asked_as_user is None or self._asked_as_user[0] != stored:
            record = Record.from_text(stored) if stored else Record(self.gate.guard.start(), "")
            new = self.messages[self.old :]
            if stored and record.latest not in map(bytes.hex, reversed(self.prefixes[: self.old + 1])):
                new[0] = replace(new[0], new_conversation=True)
            progress = await self.gate.advance(Progress(Position(record.state)), new)
            turn, memory = progress.position.state
            memory = self.gate.guard._rejoined(memory, self._asked.position.state.memory)
            position = progress.position._replace(state=GuardState(turn, memory))
            self._asked_as_user = stored, Progress(position, self._here(progress.verdict), progress.whole)
        return self._asked_as_user

    async def _deliver_to_user(self, users: Users, key: str) -> Verdict:
        """Check the exchange against the user's latest state and add it, as one atomic change."""
        async with users.turnstile(key):
            for attempt in range(_SWAP_TRIES):
                stored, asked = await self._ask_as_user(users, key)
                if self.gate.stops(asked.verdict):
                    return asked.verdict
                answered = await self.gate.advance(asked, self.replies)
                verdict = self._here(answered.verdict)
                if self.gate.stops(verdict):
                    return verdict
                record = Record(answered.position.state, self.prefixes[-1].hex())
                if await users.swap(key, stored, record.to_text()):
                    return verdict
                await asyncio.sleep(random.uniform(0, min(0.002 * 2**attempt, 0.2)))
        raise StoreError("too many requests are changing one user's state at once")

    def _here(self, verdict: Verdict) -> Verdict:
        """A verdict reached across conversations, with its turn counted in this one."""
        return replace(verdict, turn=max(self._asked.position.state.turn, 1)) if verdict.blocked else verdict


def _user_key(request: dict[str, Any], tenant: str, gate: Gate) -> str | None:
    for field in ("safety_identifier", "user"):
        name = request.get(field)
        if name is None or name == "":
            continue
        if not isinstance(name, str | int) or len(str(name)) > _LONGEST_NAME:
            raise bad_request(f"{field} must be text of at most {_LONGEST_NAME} characters")
        return scope(tenant, gate.guard.version, gate.shadow, str(name)).hex()
    return None
