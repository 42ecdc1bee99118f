"""HTTP for model clients: one pooled session, which keeps all that arrived before a fault."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from redteam._replies.framing import Framing, frame
from redteam._replies.selection import Answer
from redteam._util.errors import CallError
from redteam._util.files import MB
from redteam._util.reading import read_aside
from redteam._util.text import redact
from redteam.models._spec import Tls
from redteam.models._target import Target
from redteam.models._web.variables import Variables

MAX_REPLY = 16 * MB
TOO_LARGE = f"the reply is larger than the limit of {MAX_REPLY // MB} MB"
_CONNECT_SECONDS = 4
_LINGER_SECONDS = 1.0  # of silence, after which a stream that has said its last is left


class Outgoing(NamedTuple):
    """A request. `where` is its address as it may be shown."""

    method: str
    url: str
    where: str
    headers: dict[str, str]
    data: Any = None


class Transport:
    def __init__(self, variables: Variables, tls: Tls | None, base: Path, timeout: float) -> None:
        self.timeout = timeout
        #: For `run --check`: each request with its answer.
        self.trace: list[tuple[Outgoing, Answer | None]] | None = None
        self.variables = variables
        self._proxy_for = cache(_proxy_for)
        self._has_certificate = bool(tls and tls.cert)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls.context(base) if tls else True),
            cookie_jar=aiohttp.DummyCookieJar(),  # Conversations must not share cookies.
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
        )

    def deadline(self) -> float:
        return asyncio.get_running_loop().time() + self.timeout

    @property
    def late(self) -> str:
        return f"no whole answer within {self.timeout:g} s; raise `timeout` if it needs longer"

    def proxy(self, url: str) -> str | None:
        return self._proxy_for(*urlsplit(url)[:2])

    async def send(
        self,
        request: Outgoing,
        deadline: float,
        has_ended: Callable[[Answer], bool],
        cookies: dict[str, str] | None = None,
        framing: Framing = "auto",
    ) -> Answer:
        """Raises `CallError` only if no answer began. It adds to `cookies` those that the answer sets."""
        response, body, fault = None, bytearray(), ""

        def so_far() -> Answer:
            assert response is not None
            kind, raw = response.headers.get("Content-Type", ""), bytes(body)
            return Answer(frame(raw, kind, framing), response.status, response.headers, fault, raw)

        try:
            with self.connecting(request):
                async with (
                    asyncio.timeout_at(deadline),
                    self.session.request(
                        request.method,
                        request.url,
                        headers=request.headers,
                        data=request.data,
                        cookies=cookies,
                        allow_redirects=False,
                        proxy=self.proxy(request.url),
                    ) as response,
                ):
                    await _read(
                        response.content, body, lambda: read_aside(lambda: has_ended(so_far()), len(body))
                    )
        except CallError as error:
            if response is None:
                self.note(request, None)
                raise
            fault = str(error)
        assert response is not None
        if cookies is not None:
            cookies.update({name: cookie.value for name, cookie in response.cookies.items()})
        answer = await read_aside(so_far, len(body))
        self.note(request, answer)
        return answer

    def note(self, request: Outgoing, answer: Answer | None) -> None:
        if self.trace is not None:
            self.trace.append((request, answer))

    @contextmanager
    def connecting(self, request: Outgoing) -> Iterator[None]:
        """Turns the client's errors into a `CallError`."""
        wants_certificate = request.url.startswith(("https", "wss")) and not self._has_certificate
        hint = "; if the server wants a client certificate, set `tls: {cert: FILE, key: FILE}`"
        try:
            yield
        except aiohttp.ClientConnectorCertificateError as error:
            cause = getattr(error.certificate_error, "verify_message", "") or "it cannot be verified"
            problem = f"the certificate of {request.where} is not trusted ({self._redact(cause)})"
            raise CallError(
                f"{problem}; for a private CA, set `tls: {{ca: FILE}}`", unreachable=True
            ) from error
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = self._redact(getattr(error, "strerror", None) or "no connection could be made")
            in_handshake = isinstance(getattr(error, "os_error", None), ConnectionResetError)
            in_handshake |= isinstance(error, aiohttp.ClientSSLError)
            problem = f"cannot reach {request.where} ({cause}){hint * (in_handshake and wants_certificate)}"
            raise CallError(problem, retryable=True, unreachable=True) from error
        except TimeoutError as error:
            raise CallError(self.late, retryable=True) from error
        except aiohttp.ClientError as error:
            # In TLS 1.3 a server refuses a client only after the handshake.
            refused = wants_certificate and isinstance(error, aiohttp.ClientConnectionError)
            problem = f"the connection failed ({type(error).__name__}){hint * refused}"
            raise CallError(problem, retryable=True) from error

    def _redact(self, text: str) -> str:
        return redact(text, self.variables.secrets)


class WebTarget(Target):
    """A target on a server. It keeps its own timeout, so that a hang does not lose the text before it."""

    _times_out = False
    timeout = 60.0
    transport: Transport

    async def close(self) -> None:
        if hasattr(self, "transport"):
            await self.transport.session.close()


async def _read(
    content: aiohttp.StreamReader, body: bytearray, has_ended: Callable[[], Awaitable[bool]]
) -> None:
    """Some servers hold a stream open after its last event."""
    heard = False
    while not content.at_eof():
        try:
            if heard:
                async with asyncio.timeout(_LINGER_SECONDS):
                    body += await content.readany()
            else:
                body += await content.readany()
                heard = True
        except TimeoutError:
            if await has_ended():
                return
            heard = False
        if len(body) > MAX_REPLY:
            raise CallError(TOO_LARGE)


def _proxy_for(scheme: str, host: str) -> str | None:
    local = urlsplit(f"//{host}").hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host)
    return None if local else getproxies().get(scheme.replace("ws", "http"))
