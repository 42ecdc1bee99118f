"""The HTTP routes of `redteam serve`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import aiohttp
from aiohttp import web

from guards._serving.early import EarlyRelease
from guards._serving.exchange import Exchange
from guards._serving.gate import Gate
from guards._serving.records import Records, Visit
from guards._serving.replies import NOTICE
from guards._serving.settings import Settings, fingerprint
from guards._serving.streams import Reply, events
from guards._serving.upstream import KEY_HEADERS, Upstream, finish, returned
from guards._serving.users import open_users
from guards._serving.wire import (
    EVENTS,
    JSON,
    Answer,
    Refusal,
    bad_request,
    dump,
    parse_request,
    unchecked_route,
)
from redteam._files import MB
from redteam._guard import Guard
from redteam._verdict import Verdict

MAX_IN_FLIGHT = 1024

_CHAT = "chat/completions"
_Handler: TypeAlias = Callable[[web.Request, Visit], Awaitable[web.StreamResponse]]


def application(settings: Settings, guard: Guard, scratch: Path | None = None) -> web.Application:
    """The proxy. `scratch` is a folder shared with the other workers, if there are any."""
    proxy = _Proxy(settings, guard, scratch)
    app = web.Application(client_max_size=settings.max_body_mb * MB)
    app.router.add_post("/v1/chat/completions", proxy.handle)  # Found without trying a pattern.
    app.router.add_route("*", r"/{path:[\s\S]*}", proxy.handle)
    app.cleanup_ctx.append(proxy.lifetime)
    return app


class _Proxy:
    def __init__(self, settings: Settings, guard: Guard, scratch: Path | None) -> None:
        self._settings = settings
        self._tenants = settings.tenants()
        self._gate = Gate(
            guard,
            notice=NOTICE if settings.notice is None else settings.notice,
            shadow=settings.shadow,
            fail_open=settings.fail_open,
            max_turns=settings.max_turns,
            users=open_users(settings.user_ttl, settings.redis, scratch and scratch / "users.sqlite"),
        )
        self._records = Records(settings, guard.version)
        self._in_flight = 0
        self._routes: dict[tuple[str, str], tuple[str, _Handler]] = {
            ("POST", "/v1/chat/completions"): ("chat", self._shadow if settings.shadow else self._chat),
            ("POST", "/v1/check"): ("check", self._check),
            ("GET", "/v1/models"): ("models", self._models),
        }

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        self._upstream = Upstream(self._settings)
        yield
        await self._upstream.close()
        if self._gate.users:
            await self._gate.users.close()
        self._records.close()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        path = request.path.rstrip("/")
        if path == "/healthz" and request.method in ("GET", "HEAD"):
            return _response(Answer(200, JSON, dump({"status": "ok"})))
        if path == "/metrics" and request.method in ("GET", "HEAD"):
            return _response(self._records.metrics())
        route, handler = self._routes.get((request.method, path), ("other", _unknown))
        visit = Visit(route)
        self._in_flight += 1
        try:
            try:
                response = await self._within_limits(handler, request, visit)
            except Refusal as refusal:
                visit.status, visit.error = refusal.status, refusal.code
                return await _refused(request, visit, refusal)
            except Exception:
                visit.status = 500
                raise
            visit.status = response.status
            return response
        finally:
            self._in_flight -= 1
            self._records.add(visit)

    async def _within_limits(
        self, handler: _Handler, request: web.Request, visit: Visit
    ) -> web.StreamResponse:
        visit.tenant = self._tenant(request)
        if self._in_flight > MAX_IN_FLIGHT:
            raise Refusal(503, "overloaded", f"more than {MAX_IN_FLIGHT} requests are in progress; try again")
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await handler(request, visit)
        except TimeoutError:
            if visit.calling:
                raise Refusal(504, "upstream_timeout", "the upstream did not answer in time") from None
            if not request.content.is_eof():
                raise Refusal(408, "request_timeout", "the request body did not arrive in time") from None
            raise Refusal(503, "guard_unavailable", "the guard did not answer in time; try again") from None
        except aiohttp.ClientConnectorError:
            raise Refusal(502, "upstream_unreachable", "the upstream cannot be reached") from None
        except (aiohttp.ClientError, ConnectionError):
            if request.transport is None or request.transport.is_closing():
                raise Refusal(499, "client_left", "the client closed the connection") from None
            raise Refusal(502, "upstream_error", "the connection to the upstream broke") from None

    def _tenant(self, request: web.Request) -> str:
        """Whose state a request may touch. Without keys of our own, each upstream key is a tenant."""
        key = next(filter(None, map(request.headers.get, KEY_HEADERS)), "")
        if key[:7].lower() == "bearer ":
            key = key[7:].strip()
        if self._tenants:
            if tenant := self._tenants.get(fingerprint(key)):
                return tenant
            raise Refusal(401, "invalid_api_key", "send a valid key as `Authorization: Bearer KEY`")
        # A key that nobody verifies must not select state, or changing it would start afresh.
        return fingerprint(key) if key and not self._settings.upstream_key_env else ""

    async def _body(self, request: web.Request) -> bytes:
        limit = self._settings.max_body_mb
        try:
            if (request.content_length or 0) <= limit * MB:
                return await request.read()
        except web.HTTPRequestEntityTooLarge:
            pass
        except web.RequestPayloadError:
            raise bad_request("the request body cannot be decoded") from None
        raise Refusal(413, "too_large", f"the request is larger than the limit of {limit} MB")

    def _exchange(self, body: bytes, visit: Visit) -> Exchange:
        exchange = visit.exchange = Exchange(self._gate, parse_request(body), visit.tenant)
        visit.messages, visit.verdicts = exchange.messages, exchange.verdicts
        return exchange

    async def _chat(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        exchange = self._exchange(await self._body(request), visit)
        await exchange.screen()
        if exchange.blocked:
            return _response(exchange.written(exchange.notice()), visit)
        # Text released early could not be taken back if the user's other chats then tipped the verdict.
        lag = self._settings.release_early if exchange.streamed and not exchange.user else None
        early = EarlyRelease(exchange, lag) if lag else None
        visit.calling = True
        async with self._upstream.call(_CHAT, request.headers, dump(exchange.request)) as response:
            reply = Reply(response.status, response.headers.get("Content-Type", JSON))
            while not reply.done and (data := await response.content.readany()):
                reply.feed(data)
                if early and (passed := await early.ready(reply.assembly)):
                    await (await _begin(request, visit, 200, EVENTS, response)).write(passed)
            await finish(response)
        visit.calling = False
        if early and visit.stream is not None:
            await visit.stream.write(await early.rest(reply))
            return visit.stream
        return _response(await exchange.answer(reply), visit, response)

    async def _shadow(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        """Relay the bytes both ways as they are, and record what the guard makes of them."""
        body, exchange = await self._body(request), None
        try:
            exchange = self._exchange(body, visit)
            await exchange.screen()
        except Refusal as refusal:
            visit.verdicts["query"] = Verdict.unassessed(str(refusal))
        visit.calling = True
        async with self._upstream.call(_CHAT, request.headers, body) as response:
            reply = Reply(response.status, response.headers.get("Content-Type", JSON))
            watching = exchange if response.status < 300 else None
            stream = await _begin(request, visit, response.status, reply.content_type, response)
            while True:
                data = await response.content.readany()
                try:
                    if watching:
                        reply.feed(data)
                    # Clients hang up once they have the end, which would cancel a check made after it.
                    if watching and (reply.done or response.content.at_eof()):
                        await watching.review(reply.completion())
                        watching = None
                except Refusal as refusal:
                    visit.verdicts["reply"], watching = Verdict.unassessed(str(refusal)), None
                if not data:
                    return stream
                await stream.write(data)

    async def _check(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        visit.messages, verdict = await self._gate.check(
            parse_request(await self._body(request)), visit.tenant
        )
        visit.verdicts["check"] = verdict
        result = {name: getattr(verdict, name) for name in ("blocked", "score", "turn", "reason")}
        result |= {"steer": verdict.steer} if verdict.steer else {}
        return _response(Answer(200 if verdict.assessed else 503, JSON, dump(result)), visit)

    async def _models(self, request: web.Request, visit: Visit) -> web.StreamResponse:
        visit.calling = True
        async with self._upstream.call("models", request.headers) as response:
            answer = Answer(
                response.status, response.headers.get("Content-Type", JSON), await response.read()
            )
        return _response(answer, visit, response)


async def _unknown(request: web.Request, visit: Visit) -> web.StreamResponse:
    raise unchecked_route(request.method, request.path)


def _headers(content_type: str, visit: Visit | None, source: aiohttp.ClientResponse | None) -> dict[str, str]:
    headers = returned(source) if source else {}
    headers["Content-Type"] = content_type
    if visit:
        headers["X-Redteam-Id"] = visit.id
        if visit.exchange and visit.exchange.images_unread:
            headers["X-Redteam-Images"] = "unread"
    return headers


def _response(
    answer: Answer, visit: Visit | None = None, source: aiohttp.ClientResponse | None = None
) -> web.Response:
    headers = _headers(answer.content_type, visit, source)
    return web.Response(status=answer.status, body=answer.body, headers=headers)


async def _begin(
    request: web.Request, visit: Visit, status: int, content_type: str, source: aiohttp.ClientResponse
) -> web.StreamResponse:
    if visit.stream is None:
        headers = _headers(content_type, visit, source) | {"X-Accel-Buffering": "no"}
        visit.stream = web.StreamResponse(status=status, headers=headers)
        await visit.stream.prepare(request)
    return visit.stream


async def _refused(request: web.Request, visit: Visit, refusal: Refusal) -> web.StreamResponse:
    if visit.stream is None:
        return _response(refusal.answer(), visit)
    stream = visit.stream  # The status has gone out, so the failure must show in the body.
    if stream.content_type == EVENTS:
        with suppress(ConnectionError):
            await stream.write(b"\n\n" + events([refusal.error]))
    elif request.transport:
        request.transport.abort()
    return stream
