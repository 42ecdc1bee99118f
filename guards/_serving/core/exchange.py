"""One HTTP request and its reply: a guarded turn, in a wire format."""

import json
import time
from collections.abc import Awaitable, Mapping
from decimal import Decimal

from guards._serving.core.dialect import Dialect
from guards._serving.core.responses import UpstreamResponse
from guards._serving.core.wire import JSON, HttpError, HttpResponse, Json, bad_reply, bad_request, dump
from redteam import Message, Verdict
from redteam.plugin import GuardedTurn, GuardError, GuardRunner, InputError

MAX_TURNS = 1000


class Exchange:
    """Call `screen`, send `request` upstream unless the turn is blocked, then call `review` or `answer`."""

    def __init__(
        self,
        runner: GuardRunner,
        dialect: Dialect,
        request: Json,
        tenant: str = "",
        max_turns: int = MAX_TURNS,
    ) -> None:
        self.dialect = dialect
        self.request = request
        self.seconds = 0.0
        self._max_turns = max_turns
        self._notice = runner.notice
        self.given = dialect.read_request(request, max_turns)
        user = dialect.user_of(request) if runner.users else None
        try:
            self.turn = GuardedTurn(runner, self.given, tenant=tenant, user=user)
        except InputError as error:
            raise bad_request(str(error)) from error

    async def screen(self) -> None:
        """Check the request. A guard's failure is a 503, unless the runner fails open."""
        await self._timed(self.turn.check_request())
        self.request = self.dialect.forwarded(self.request, self.given, self.turn)
        if self.turn.masked and self._keeps_masked_text():
            self.block("tool" if "tool" in self.turn.verdicts else "query")

    async def review(self, reply: Json) -> Json:
        """The reply to deliver: this one, this one with masks, or the notice."""
        read = self.dialect.read_reply(reply)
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
        if self.dialect.is_error(reply):
            return await self._screened(HttpResponse(502, JSON, dump(reply)))
        return self.written(await self.review(reply))

    def notice(self, withheld: Json | None = None) -> Json:
        return self.dialect.blocked(self.request, self._notice, withheld)

    def written(self, reply: Json) -> HttpResponse:
        return self.dialect.write(self.request, reply)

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
        return HttpError(error.status, "upstream_error", problem).response()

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
