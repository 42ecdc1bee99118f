"""The HTTP routes of `redteam serve`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeAlias

import aiohttp
from aiohttp import web

from guards._serving.core.chains import Chains, StoreFailed
from guards._serving.core.dialect import Dialect
from guards._serving.core.early import EarlyRelease
from guards._serving.core.exchange import Exchange
from guards._serving.core.responses import UpstreamResponse
from guards._serving.core.users import open_users
from guards._serving.core.wire import (
    EVENTS,
    JSON,
    MB,
    HttpError,
    HttpResponse,
    bad_request,
    dump,
    parse_request,
    unchecked_route,
)
from guards._serving.dialects import CHAT, DIALECTS, MESSAGES
from guards._serving.server import cors
from guards._serving.server.records import Recorder, RequestRecord, evidence_of
from guards._serving.server.settings import Settings, fingerprint
from guards._serving.server.upstream import KEY_HEADERS, Upstream, finish, forward_proxy_failed, returned
from redteam import Guard, Verdict
from redteam.plugin import GuardRunner

MAX_IN_FLIGHT = 1024

# In bytes. Reading or rewriting a body of many small parts takes too long for the event loop.
_LARGE = 2**17
_BY_PATH = {f"/v1/{dialect.path}": dialect for dialect in DIALECTS}
_Handler: TypeAlias = Callable[[web.Request, RequestRecord], Awaitable[web.StreamResponse]]


def application(settings: Settings, guard: Guard, scratch: Path | None = None) -> web.Application:
    """The proxy. `scratch` is a folder shared with the other workers, if there are any."""
    proxy = _Proxy(settings, guard, scratch)
    app = web.Application(client_max_size=settings.max_body_mb * MB)
    for path in _BY_PATH:
        app.router.add_post(path, proxy.handle)  # Found without trying a pattern.
    app.router.add_route("*", r"/{path:[\s\S]*}", proxy.handle)
    if settings.cors_origin:
        cors.allow(app, cors.Origins(settings.cors_origin))
    app.cleanup_ctx.append(proxy.lifetime)
    return app


class _Proxy:
    def __init__(self, settings: Settings, guard: Guard, scratch: Path | None) -> None:
        self._settings = settings
        self._tenants = settings.tenants()
        self._users = open_users(settings.user_ttl, settings.redis, scratch and scratch / "users.sqlite")
        self._runner = GuardRunner(
            guard,
            notice=settings.notice,
            shadow=settings.shadow,
            fail_open=settings.fail_open,
            users=self._users,
        )
        self._chains = Chains(
            self._runner, settings.user_ttl, settings.redis, scratch and scratch / "responses.sqlite"
        )
        self._recorder = Recorder(settings, guard, scratch)
        self._in_flight = 0
        relay = self._shadow if settings.shadow else self._guarded
        self._routes: dict[tuple[str, str], tuple[str, _Handler]] = {
            **{("POST", path): (one.name, partial(relay, one)) for path, one in _BY_PATH.items()},
            ("POST", "/v1/check"): ("check", self._check),
            ("GET", "/v1/models"): ("models", self._models),
        }

    async def lifetime(self, app: web.Application) -> AsyncIterator[None]:
        self._upstream = Upstream(self._settings)
        yield
        await self._upstream.close()
        if self._users:
            await self._users.close()
        await self._chains.close()
        self._recorder.close()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        path = request.path.rstrip("/")
        if path == "/healthz" and request.method in ("GET", "HEAD"):
            return _response(HttpResponse(200, JSON, dump({"status": "ok"})))
        if path == "/metrics" and request.method in ("GET", "HEAD"):
            return _response(self._recorder.metrics())
        route, handler = self._routes.get((request.method, path), ("other", _unknown))
        record = RequestRecord(route)
        self._in_flight += 1
        try:
            try:
                response = await self._within_limits(handler, request, record)
            except HttpError as error:
                record.status, record.error = error.status, error.code
                if isinstance(error, StoreFailed):
                    record.verdicts["reply" if record.exchange else "query"] = Verdict.unassessed(
                        error.reason
                    )
                return await _failed(request, record, error)
            except Exception:
                record.status = 500
                raise
            record.status = response.status
            return response
        finally:
            self._in_flight -= 1
            self._recorder.add(record)

    async def _within_limits(
        self, handler: _Handler, request: web.Request, record: RequestRecord
    ) -> web.StreamResponse:
        record.tenant = self._tenant(request)
        if self._in_flight > MAX_IN_FLIGHT:
            raise HttpError(
                503, "overloaded", f"more than {MAX_IN_FLIGHT} requests are in progress; try again"
            )
        try:
            async with asyncio.timeout(self._settings.timeout):
                return await handler(request, record)
        except TimeoutError as error:
            if record.calling:
                raise HttpError(504, "upstream_timeout", "the upstream did not answer in time") from error
            if not request.content.is_eof():
                raise HttpError(408, "request_timeout", "the request body did not arrive in time") from error
            raise HttpError(
                503, "guard_unavailable", "the guard did not answer in time; try again"
            ) from error
        except (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError) as error:
            raise forward_proxy_failed(getattr(error, "status", None)) from error
        except aiohttp.ClientConnectorError as error:
            raise HttpError(502, "upstream_unreachable", "the upstream cannot be reached") from error
        except (aiohttp.ClientError, ConnectionError) as error:
            if request.transport is None or request.transport.is_closing():
                raise HttpError(499, "client_left", "the client closed the connection") from error
            raise HttpError(502, "upstream_error", "the connection to the upstream broke") from error

    def _tenant(self, request: web.Request) -> str:
        """Whose state a request may touch. Without keys of our own, each upstream key is a tenant."""
        # Where two are sent, the one that the upstream verifies comes first.
        sent = filter(None, map(request.headers.get, (_dialect_of(request).key_header, *KEY_HEADERS)))
        keys = (key[7:].strip() if key[:7].lower() == "bearer " else key for key in sent)
        if self._tenants:
            if tenant := next(filter(None, (self._tenants.get(fingerprint(key)) for key in keys)), None):
                return tenant
            problem = "send a valid key as `Authorization: Bearer KEY` or `x-api-key: KEY`"
            raise HttpError(401, "invalid_api_key", problem)
        key = next(keys, "")
        # A key that nobody verifies must not select state, or changing it would start afresh.
        return fingerprint(key) if key and not self._settings.upstream_key_env else ""

    async def _body(self, request: web.Request) -> bytes:
        limit = self._settings.max_body_mb
        try:
            if (request.content_length or 0) <= limit * MB:
                return await request.read()
        except web.HTTPRequestEntityTooLarge:
            pass
        except web.RequestPayloadError as error:
            raise bad_request("the request body cannot be decoded") from error
        raise HttpError(413, "too_large", f"the request is larger than the limit of {limit} MB")

    async def _screened(self, dialect: Dialect, body: bytes, record: RequestRecord) -> Exchange:
        request = parse_request(body)
        chain = await self._chains.follow(dialect.held, request, record.tenant) if dialect.held else None
        read = partial(
            Exchange, self._runner, dialect, request, record.tenant, self._settings.max_turns, chain
        )
        large = len(body) > _LARGE
        exchange = record.exchange = await asyncio.to_thread(read) if large else read()
        record.messages, record.verdicts = exchange.turn.messages, exchange.turn.verdicts
        await exchange.screen(large=large)
        return exchange

    async def _guarded(
        self, dialect: Dialect, request: web.Request, record: RequestRecord
    ) -> web.StreamResponse:
        exchange = await self._screened(dialect, await self._body(request), record)
        if exchange.turn.blocked:
            return _response(await exchange.refuse(), record)
        # Text released early could not be taken back if the user's other chats then tipped the verdict.
        lag = self._settings.release_early if exchange.request.get("stream") else None
        early = EarlyRelease(exchange, lag) if lag and not exchange.turn.user else None
        record.calling = True
        async with self._upstream.call(dialect, request, dump(exchange.request)) as response:
            upstream = UpstreamResponse(response.status, response.headers.get("Content-Type", JSON), dialect)
            while not upstream.done and (data := await response.content.readany()):
                upstream.feed(data)
                if early and (passed := await early.ready(upstream.assembler)):
                    await (await _begin(request, record, 200, EVENTS, response)).write(passed)
            await finish(response)
        record.calling = False
        if early and record.stream is not None:
            await record.stream.write(await early.rest(upstream))
            return record.stream
        return _response(await exchange.answer(upstream), record, response)

    async def _shadow(
        self, dialect: Dialect, request: web.Request, record: RequestRecord
    ) -> web.StreamResponse:
        """Relay the bytes both ways as they are, and record what the guard makes of them."""
        body = await self._body(request)
        try:
            await self._screened(dialect, body, record)
        except HttpError as error:
            record.verdicts["query"] = Verdict.unassessed(str(error))
        record.calling = True
        async with self._upstream.call(dialect, request, body) as response:
            upstream = UpstreamResponse(response.status, response.headers.get("Content-Type", JSON), dialect)
            watching = record.exchange if response.status < 300 and dialect.generates else None
            stream = await _begin(request, record, response.status, upstream.content_type, response)
            while True:
                data = await response.content.readany()
                try:
                    if watching:
                        upstream.feed(data)
                    # Clients hang up once they have the end, which would cancel a check made after it.
                    if watching and (upstream.done or response.content.at_eof()):
                        await watching.remember(await watching.review(upstream.reply()))
                        watching = None
                except HttpError as error:
                    record.verdicts["reply"], watching = Verdict.unassessed(str(error)), None
                if not data:
                    return stream
                await stream.write(data)

    async def _check(self, request: web.Request, record: RequestRecord) -> web.StreamResponse:
        record.messages = CHAT.read_request(
            parse_request(await self._body(request)), self._settings.max_turns
        )
        verdict = await self._runner.check(record.messages, record.tenant)
        record.verdicts["check"] = verdict
        result = {name: getattr(verdict, name) for name in ("blocked", "score", "turn", "reason")}
        result |= {"steer": verdict.steer} if verdict.steer else {}
        result |= {"masked": verdict.mask(record.messages[-1]).to_openai()} if verdict.masks else {}
        result |= evidence_of(verdict)
        return _response(HttpResponse(200 if verdict.assessed else 503, JSON, dump(result)), record)

    async def _models(self, request: web.Request, record: RequestRecord) -> web.StreamResponse:
        record.calling = True
        async with self._upstream.call(_dialect_of(request), request) as response:
            answer = HttpResponse(
                response.status, response.headers.get("Content-Type", JSON), await response.read()
            )
        return _response(answer, record, response)


def _dialect_of(request: web.Request) -> Dialect:
    """Whose key and errors a request has. On other routes, Anthropic's clients are known by their header."""
    dialect = _BY_PATH.get(request.path.rstrip("/"))
    return dialect or (MESSAGES if "anthropic-version" in request.headers else CHAT)


async def _unknown(request: web.Request, record: RequestRecord) -> web.StreamResponse:
    raise unchecked_route(request.method, request.path)


def _headers(
    content_type: str, record: RequestRecord | None, source: aiohttp.ClientResponse | None
) -> dict[str, str]:
    headers = returned(source) if source else {}
    headers["Content-Type"] = content_type
    if record:
        headers["X-Redteam-Id"] = record.id
        if record.exchange and record.exchange.turn.images_unread:
            headers["X-Redteam-Images"] = "unread"
    return headers


def _response(
    answer: HttpResponse, record: RequestRecord | None = None, source: aiohttp.ClientResponse | None = None
) -> web.Response:
    headers = _headers(answer.content_type, record, source)
    return web.Response(status=answer.status, body=answer.body, headers=headers)


async def _begin(
    request: web.Request,
    record: RequestRecord,
    status: int,
    content_type: str,
    source: aiohttp.ClientResponse,
) -> web.StreamResponse:
    if record.stream is None:
        headers = _headers(content_type, record, source) | {"X-Accel-Buffering": "no"}
        record.stream = web.StreamResponse(status=status, headers=headers)
        await record.stream.prepare(request)
    return record.stream


async def _failed(request: web.Request, record: RequestRecord, error: HttpError) -> web.StreamResponse:
    if record.stream is None:
        return _response(_dialect_of(request).write_error(error), record)
    stream = record.stream  # The status has gone out, so the failure must show in the body.
    if stream.content_type == EVENTS:
        with suppress(ConnectionError):
            await stream.write(b"\n\n" + _dialect_of(request).error_event(error))
    elif request.transport:
        request.transport.abort()
    return stream
