"""Puts a guard inside an OpenAI or Anthropic client.

The guard sits in the client's HTTP transport, which every helper (`create`, `parse`, `stream`, raw
responses) goes through. So the wrapped client behaves as if it were pointed at `redteam serve`.
"""

import importlib
from collections.abc import Mapping
from contextlib import aclosing, closing
from typing import Any, TypeVar

from guards._serving.core.chains import Chains
from guards._serving.core.dialect import Dialect
from guards._serving.core.exchange import Exchange
from guards._serving.core.users import open_runner
from guards._serving.core.wire import JSON, HttpError, HttpResponse, dump, parse_request, unchecked_route
from guards._serving.dialects import ANTHROPIC, OPENAI
from redteam.plugin import BackgroundLoop, GuardRunner, GuardSource, InputError

_Client = TypeVar("_Client")
_KEYS = ("authorization", "api-key")
_ABOUT_THE_BODY = frozenset({"content-length", "content-encoding", "content-type", "transfer-encoding"})


class _NoWebSockets:
    """WebSocket routes go around the transport. Given this for an address, they fail before connecting."""

    def __repr__(self) -> str:
        return "the guard cannot check WebSocket routes; use the original client"


def wrap(
    client: _Client, guard: GuardSource, *, notice: str = GuardRunner.notice, user_ttl: int = 86400
) -> _Client:
    """A copy of an OpenAI or Anthropic client, sync or async, whose calls to a model pass through `guard`.

    A block is a reply that says `notice`, and ends with `content_filter`, or Anthropic's `refusal`. A guard's
    failure raises the client's error for HTTP 503, and a route that cannot be checked its error for 404.
    Requests that name a `user` share state until that user has been idle for `user_ttl` seconds.
    """
    original: Any = client
    inner = getattr(original, "_client", None)
    # The clients are built on httpx or on httpx2, which have the same interface.
    packages = [kind.__module__.partition(".")[0] for kind in type(inner).__mro__]
    package = next((name for name in packages if name in ("httpx", "httpx2")), None)
    dialects = OPENAI if hasattr(original, "chat") else ANTHROPIC if hasattr(original, "messages") else ()
    if package is None or not hasattr(original, "with_options") or not dialects:
        kinds = "an OpenAI, AsyncOpenAI, Anthropic or AsyncAnthropic client"
        raise InputError(f"wrap takes {kinds}, not {type(client).__name__}")
    http = importlib.import_module(package)
    runner = open_runner(guard, notice, user_ttl)
    parts = http, inner, runner, dialects, Chains(runner, user_ttl)
    if isinstance(inner, http.AsyncClient):
        outer = http.AsyncClient(transport=_AsyncTransport(*parts), trust_env=False)
    else:
        outer = http.Client(transport=_SyncTransport(*parts), trust_env=False)
    outer.headers, outer.params = original._client.headers, original._client.params
    options = {"websocket_base_url": _NoWebSockets()} if dialects is OPENAI else {}
    wrapped: _Client = original.with_options(http_client=outer, **options)
    return wrapped


class _Transport:
    def __init__(
        self, http: Any, inner: Any, runner: GuardRunner, dialects: tuple[Dialect, ...], chains: Chains
    ) -> None:
        self._http = http
        self._inner = inner
        self._runner = runner
        self._dialects = dialects
        self._chains = chains
        self._loop = BackgroundLoop()  # for a synchronous client

    async def _screened(self, request: Any) -> Exchange:
        dialect = next((one for one in self._dialects if request.url.path.endswith(f"/{one.path}")), None)
        if request.method != "POST" or dialect is None:
            raise unchecked_route(request.method, request.url.path)
        # Copies made by `with_options` share this transport, and may carry other keys.
        tenant = next(filter(None, map(request.headers.get, (dialect.key_header, *_KEYS))), "")
        body = parse_request(request.content)
        chain = await self._chains.follow(dialect.held, body, tenant) if dialect.held else None
        exchange = Exchange(self._runner, dialect, body, tenant, chain=chain)
        await exchange.screen()
        return exchange

    def _forwarded(self, request: Any, exchange: Exchange) -> Any:
        headers = _retyped(request.headers, JSON)
        content = dump(exchange.request)
        return self._http.Request(
            "POST", request.url, headers=headers, content=content, extensions=request.extensions
        )

    def _response(self, answer: HttpResponse, headers: Mapping[str, str]) -> Any:
        return self._http.Response(
            answer.status, headers=_retyped(headers, answer.content_type), content=answer.body
        )


class _SyncTransport(_Transport):
    def handle_request(self, request: Any) -> Any:
        if _lists_models(request):
            return self._inner.send(request)
        try:
            exchange = self._loop.run(self._screened(request))
            if exchange.turn.blocked:
                return self._response(self._loop.run(exchange.refuse()), {})
            with closing(self._inner.send(self._forwarded(request, exchange), stream=True)) as response:
                upstream = exchange.reader(response.status_code, response.headers)
                any(map(upstream.feed, response.iter_bytes()))
            return self._response(self._loop.run(exchange.answer(upstream)), response.headers)
        except HttpError as error:
            return self._response(self._dialects[0].write_error(error), {})

    def close(self) -> None:
        self._inner.close()


class _AsyncTransport(_Transport):
    async def handle_async_request(self, request: Any) -> Any:
        if _lists_models(request):
            return await self._inner.send(request)
        try:
            exchange = await self._screened(request)
            if exchange.turn.blocked:
                return self._response(await exchange.refuse(), {})
            async with aclosing(
                await self._inner.send(self._forwarded(request, exchange), stream=True)
            ) as response:
                upstream = exchange.reader(response.status_code, response.headers)
                async for data in response.aiter_bytes():
                    if upstream.feed(data):
                        break
            return self._response(await exchange.answer(upstream), response.headers)
        except HttpError as error:
            return self._response(self._dialects[0].write_error(error), {})

    async def aclose(self) -> None:
        await self._inner.aclose()


def _lists_models(request: Any) -> bool:
    return bool(request.method == "GET" and request.url.path.endswith("/models"))


def _retyped(headers: Mapping[str, str], content_type: str) -> dict[str, str]:
    kept = {name: value for name, value in headers.items() if name.lower() not in _ABOUT_THE_BODY}
    return kept | {"content-type": content_type}
