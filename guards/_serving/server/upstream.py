"""The proxy's connection to the model server."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from guards._serving.core.dialect import Dialect
from guards._serving.core.wire import JSON, HttpError
from guards._serving.dialects import DIALECTS
from guards._serving.server.cors import Origins
from guards._serving.server.forward_proxy import proxy_for
from guards._serving.server.settings import Settings

# Headers about one connection or one encoding of the body, and cookies, which belong to one host.
_OWN = frozenset(
    {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host", "cookie"}
    | {"proxy-authorization", "proxy-connection", "accept-encoding", "content-encoding", "content-length"}
    | {"content-type"}
)
# Anthropic's beta routes, and the pages of its list of models. Other parameters could stand in for the body.
_QUERY = frozenset({"beta", "limit", "after_id", "before_id"})
KEY_HEADERS = ("authorization", "api-key", "x-api-key")
_RETURNED = (
    *("retry-after", "x-ratelimit-", "x-request-id", "x-should-retry", "www-authenticate", "openai-"),
    *("request-id", "anthropic-"),
)


class Upstream:
    def __init__(self, settings: Settings) -> None:
        self._urls = {
            route: settings.upstream_url(route) for route in ("models", *(one.path for one in DIALECTS))
        }
        key = settings.upstream_key()
        keys = {"authorization": f"Bearer {key}", "x-api-key": key or ""}
        self._added = {
            name: {"Content-Type": JSON} | ({name.title(): keys[name]} if key else {}) for name in keys
        }
        url = self._urls["models"]
        own_key = key or settings.api_keys_env or (url and url.user is not None)
        self._dropped = _OWN.union(KEY_HEADERS) if own_key else _OWN
        self._origins = Origins(settings.cors_origin)
        self._proxy = proxy_for(url)
        self._session = aiohttp.ClientSession(
            # Uvicorn closes idle connections after 5 s, and a request sent at that moment is lost.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),  # A shared jar would pass one user's cookies to the next.
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            raise_for_status=_raise_if_proxy_refused if self._proxy else False,
        )

    def call(
        self, dialect: Dialect, request: web.Request, body: bytes | None = None
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        """Post `body` to the dialect's route, or without one, list the models."""
        url = self._urls["models" if body is None else dialect.path]
        if url is None:
            raise HttpError(
                404, "unsupported_route", "this server has no --upstream, so it offers /v1/check only"
            )
        if request.query_string:
            query = [pair for pair in request.query.items() if pair[0] in _QUERY and pair[0] not in url.query]
            url = url.extend_query(query)
        sent = CIMultiDict([pair for pair in request.headers.items() if pair[0].lower() not in self._dropped])
        sent.update(self._added[dialect.key_header])
        if sent.get("Origin") in self._origins:  # It is allowed here, and the upstream may not know it.
            del sent["Origin"]
        method = "GET" if body is None else "POST"
        return self._session.request(
            method, url, headers=sent, data=body, allow_redirects=False, proxy=self._proxy
        )

    async def close(self) -> None:
        await self._session.close()


def forward_proxy_failed(status: int | None) -> HttpError:
    """Clients can read it, so it names neither the proxy nor its credentials."""
    problem = f"answered HTTP {status}" if status else "cannot be reached"
    return HttpError(502, "upstream_unreachable", f"the forward proxy in HTTP_PROXY or HTTPS_PROXY {problem}")


async def _raise_if_proxy_refused(response: aiohttp.ClientResponse) -> None:
    if response.status == 407:  # Passed on, it would read as a demand for the client's own credentials.
        response.close()
        raise forward_proxy_failed(response.status)


async def finish(response: aiohttp.ClientResponse) -> None:
    """Wait a moment for the end of a body that has said its last, so that its connection can be reused."""
    if not response.content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError):
            async with asyncio.timeout(0.1):
                await response.content.wait_eof()


def returned(response: aiohttp.ClientResponse) -> dict[str, str]:
    """The upstream's headers that clients act on."""
    return {name: value for name, value in response.headers.items() if name.lower().startswith(_RETURNED)}
