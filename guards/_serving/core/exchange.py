"""One HTTP request and its reply: a guarded turn, in a wire format."""

import asyncio
import json
import time
from collections.abc import Awaitable, Mapping
from decimal import Decimal

from guards._serving.core.chains import Chain
from guards._serving.core.dialect import Dialect
from guards._serving.core.responses import UpstreamResponse
from guards._serving.core.wire import JSON, HttpError, HttpResponse, Json, bad_reply, bad_request, dump
from redteam import Message, Verdict
from redteam.plugin import GuardedTurn, GuardError, GuardRunner, InputError

MAX_TURNS = 1000


class Exchange:
    """Call `screen`, and then `refuse` if the turn is blocked, or else send `request` and call `answer`.

    A format whose server can hold history needs the request's `chain`.
    """

    def __init__(
        self,
        runner: GuardRunner,
        dialect: Dialect,
        request: Json,
        tenant: str = "",
        max_turns: int = MAX_TURNS,
        chain: Chain | None = None,
    ) -> None:
        self.dialect = dialect
        #: The request as the client sent it, and as the upstream gets it.
        self.asked, self.request = request, chain.request if chain else request
        self.seconds = 0.0
        self._max_turns = max_turns
        self._runner, self._tenant, self.chain = runner, tenant, chain
        self._after = chain.link.checkpoint if chain else None
        self.given = dialect.read_request(self.request, max_turns)
        if chain:
            self.given = chain.unseen(self.given)
        user = dialect.user_of(request) if runner.users else None
        try:
            self.turn = GuardedTurn(runner, self.given, tenant=tenant, user=user, after=self._after)
        except InputError as error:
            raise bad_request(str(error)) from error
        self._furthest = self.turn

    async def screen(self, *, large: bool = False) -> None:
        """Check the request. A guard's failure is a 503, unless the runner fails open."""
        await self._timed(self.turn.check_request())
        if large:
            await asyncio.to_thread(self._forward)
        else:
            self._forward()

    def _forward(self) -> None:
        self.request = self.dialect.forwarded(self.request, self.given, self.turn)
        if self.turn.masked and self._keeps_masked_text():
            self.block("tool" if "tool" in self.turn.verdicts else "query")

    async def review(self, reply: Json) -> Json:
        """The reply to deliver: this one, this one with masks, or the notice."""
        read = self.dialect.read_reply(reply)
        if (steps := self.dialect.read_steps(reply)) and (verdict := await self._on_steps(steps)):
            self.turn.replies, self.turn.verdicts["reply"] = read, verdict
            self.turn.blocked = not self._runner.shadow
            return self.notice(reply) if self.turn.blocked else reply
        await self._timed(self.turn.check_reply(read))
        if self.turn.verdicts["reply"].masks and not self.turn.blocked and read != self.turn.replies:
            masked = self.dialect.masked(reply, read, self.turn.replies)
            if await self.turn.passes(self.dialect.read_reply(masked)):
                return masked
            self.block("reply")
        return self.notice(reply) if self.turn.blocked else reply

    def reader(self, status: int, headers: Mapping[str, str]) -> UpstreamResponse:
        return UpstreamResponse(status, headers.get("Content-Type", JSON), self.dialect)

    async def answer(self, upstream: UpstreamResponse) -> HttpResponse:
        """What the client gets for a whole upstream response."""
        if upstream.status >= 400:
            return await self._screened(
                HttpResponse(upstream.status, upstream.content_type, bytes(upstream.body))
            )
        if upstream.status >= 300:
            raise bad_reply(f"it is a redirect (HTTP {upstream.status}), and those are not followed")
        reply = upstream.reply()
        if error := self.dialect.failure(reply):
            return await self._screened(HttpResponse(502, JSON, dump(error)))
        if not self.dialect.generates:
            return await self._screened(HttpResponse(200, JSON, dump(reply)))
        reply = await self.review(reply)
        if self.chain:
            await self.remember(reply)
        return self.dialect.write(self.asked, reply)

    async def refuse(self) -> HttpResponse:
        """What the client gets for a request that was blocked."""
        await self.remember(notice := self.notice())
        return self.dialect.write(self.asked, notice)

    async def remember(self, reply: Json) -> None:
        """Let a later request go on from the reply or the notice that is about to be delivered."""
        if self.chain and self.turn.blocked:
            released = self.dialect.read_reply(reply)[0].text.removesuffix(self._runner.notice).rstrip()
            await self.chain.blocked(reply, self.request, released)
        elif self.chain:
            checkpoint = self._furthest.checkpoint()
            await self.chain.delivered(reply, checkpoint, self.turn.messages[0], masked=0 in self.turn.masked)

    def notice(self, withheld: Json | None = None) -> Json:
        return self.dialect.blocked(self.asked, self._runner.notice, withheld)

    async def _on_steps(self, steps: list[Message]) -> Verdict | None:
        """Check the tools that the server ran as any others are. The verdict, if it stops the reply."""
        answer = steps.pop() if steps[-1].role == "assistant" else Message("assistant", ())
        history = [*self.turn.messages, *steps]
        turn = self._furthest = GuardedTurn(self._runner, history, tenant=self._tenant, after=self._after)
        await self._timed(turn.check_request())
        if not turn.blocked:
            await self._timed(turn.check_reply([answer]))
        if any(at >= len(self.turn.messages) and one.role == "tool" for at, one in turn.masked.items()):
            return Verdict(1.0, True, "the model has already read a tool's result that was to be masked")
        return next((verdict for verdict in turn.verdicts.values() if verdict.flagged), None)

    def _keeps_masked_text(self) -> bool:
        """Whether the request for the model still holds a text that was to change."""
        turn, sent = self.turn, self.dialect.read_request(self.request, self._max_turns + 1)
        changed = {
            (turn.messages[at].role, text)
            for at, message in turn.masked.items()
            for text in set(turn.messages[at].texts()) - set(message.texts())
        }
        allowed = {(message.role, text) for message in turn.prompt for text in message.texts()}
        return not (changed - allowed).isdisjoint((one.role, text) for one in sent for text in one.texts())

    def block(self, phase: str) -> None:
        """Block what has passed with masks, because they cannot be applied."""
        verdict = self.turn.verdicts[phase]
        reason = f"{verdict.reason}, where it cannot be masked".removeprefix(", ")
        self.turn.verdicts[phase], self.turn.blocked = Verdict(1.0, True, reason), True

    async def _screened(self, error: HttpResponse) -> HttpResponse:
        """An upstream error intact, unless it quotes something that the guard stops."""
        try:
            # The client gets these very bytes, so no digit and no repeated key may be lost in parsing.
            body = json.loads(error.body, parse_float=Decimal, object_pairs_hook=_with_repeats)
            message = self.dialect.read_error(body)
        except (ValueError, ArithmeticError, RecursionError):
            message = Message.of("assistant", error.body.decode(errors="replace"))
        if await self.turn.passes([message]):
            return error
        problem = f"the upstream answered HTTP {error.status}, and the guard withheld its message"
        status = error.status if error.status >= 400 else 502
        return self.dialect.write_error(HttpError(status, "upstream_error", problem))

    async def _timed(self, check: Awaitable[Verdict]) -> None:
        started = time.perf_counter()
        try:
            await check
        except GuardError as error:
            raise HttpError(503, "guard_unavailable", str(error)) from error
        finally:
            self.seconds += time.perf_counter() - started


def _with_repeats(pairs: list[tuple[str, object]]) -> object:
    whole = dict(pairs)
    return whole if len(whole) == len(pairs) else [{key: value} for key, value in pairs]
