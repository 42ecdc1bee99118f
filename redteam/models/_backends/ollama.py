"""`ollama/…`: Ollama's own API, with a context that holds the whole prompt.

Left to itself, Ollama drops what does not fit its context and answers 200. Only this API can forbid that,
or ask for a longer context; its OpenAI-compatible one can do neither.
"""

import json
import os
import re
import ssl
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from redteam._replies.selection import Answer
from redteam._util.errors import CallError
from redteam._util.options import OptionError, Options, validate, within
from redteam._util.reading import read_aside
from redteam.messages import Message
from redteam.models._answers import completion_from, text_of
from redteam.models._backends.ollama_format import chat_body
from redteam.models._backends.openai_http import OpenAIEndpoint
from redteam.models._spec import ModelSpec, Tls
from redteam.models._target import Completion, Request, Target

_PORT = 11434
_ROUTE = re.compile(r"(?:/v1|/api(?:/chat|/generate)?)?/chat/completions(?=$|\?)")
_TOO_LONG = re.compile(r"exceed.{0,40}context|longer than the context", re.IGNORECASE)
_CAN_REFUSE = (0, 12, 6)  # the first version that obeys `truncate: false`
_LEAST_CONTEXT = 4_096
_REPLY_TOKENS = 1_024  # Room for a reply that has no limit, and for the chat template's own text.
_TURN_TOKENS = 16
_IMAGE_TOKENS = 4_096


class _Connection(Options):
    """The `params` that say how to connect, in LiteLLM's terms."""

    api_base: str | None = None
    base_url: str | None = None
    api_key: str | None = None
    headers: dict[str, str] | None = None
    extra_headers: dict[str, str] | None = None
    ssl_verify: bool | Path | None = None


class _Unverified(Tls):
    def context(self, base: Path) -> ssl.SSLContext:
        context = super().context(base)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context


def _with_connection(spec: ModelSpec) -> ModelSpec:
    params = dict(spec.params)
    with within("params"):
        own = validate(
            _Connection, {key: params.pop(key) for key in _Connection.model_fields if key in params}
        )
    url = own.base_url or own.api_base or spec.base_url or os.environ.get("OLLAMA_API_BASE")
    headers = (own.headers or {}) | (own.extra_headers or {}) | spec.headers
    if own.api_key:
        headers["Authorization"] = f"Bearer {own.api_key}"
    settings: dict[str, Any] = {"base_url": url or f"http://localhost:{_PORT}", "headers": headers}
    if not spec.api_key_env and os.environ.get("OLLAMA_API_KEY"):
        settings["api_key_env"] = "OLLAMA_API_KEY"
    if not spec.tls and own.ssl_verify not in (None, True):
        settings["tls"] = Tls(ca=own.ssl_verify) if isinstance(own.ssl_verify, Path) else _Unverified()
    return spec.model_copy(update=settings | {"params": params})


class _Server(NamedTuple):
    is_ollama: bool
    refuses_overflow: bool
    model_context: int | None


class OllamaModel(OpenAIEndpoint):
    def __init__(self, spec: ModelSpec, name: str, base: Path) -> None:
        self._by_name = spec.name.startswith(("ollama/", "ollama_chat/"))
        super().__init__(_with_connection(spec) if self._by_name else spec, name, base)
        self._chosen = chat_body(name, Request(()), spec.params)["options"].get("num_ctx")
        if self._chosen is not None and not (isinstance(self._chosen, int) and self._chosen > 0):
            raise OptionError("should be a number of tokens, such as 16384", "params", "num_ctx")
        self._server: _Server | None = None
        self._context = 0  # It never shrinks, since each change reloads the model.

    async def open(self) -> None:
        await super().open()
        with suppress(CallError):  # The first call reports a server that is down.
            await self._describe()

    async def complete(self, request: Request) -> Completion:
        server = self._server or await self._describe()
        if not server.is_ollama:
            return await super().complete(request)
        if not self.takes_images and any(message.images for message in request.messages):
            raise CallError(f"{self._spec.name} takes no images")  # Known only now, if the server was down.
        body = chat_body(self._name, request, self._spec.params)
        body |= {"stream": False, "truncate": False, "shift": False}
        size = _most_tokens(body["messages"]) + len(json.dumps(request.tools))
        limit = body["options"].get("num_predict")
        room = limit if isinstance(limit, int) and limit > 0 else _REPLY_TOKENS
        enough = _context_for(2 * size + room + _REPLY_TOKENS)
        longest = min(self._chosen or max(enough, self._context), server.model_context or 2**31)
        usual = _context_for(size // 3 + room)
        # A server that can refuse keeps its own setting for as long as that does.
        context = self._chosen or max(self._context, 0 if server.refuses_overflow else usual)
        cut_short: tuple[Message, ...] = ()  # They may have leaked, so they are judged too.
        while True:
            if context := min(context, longest):
                body["options"]["num_ctx"] = context
                self._context = max(self._context, context)
            completion = await self._chat(body)
            if completion and not server.refuses_overflow and not _fits(body, completion, size, context):
                completion = None
            cramped = completion and completion.truncated and completion.output_tokens < room
            if completion and (context >= longest or not cramped):
                return replace(completion, _others=(*cut_short, *completion._others))
            if context >= longest:
                raise CallError(self._too_long(server, longest))
            cut_short += (completion.message,) if completion and completion.message.text.strip() else ()
            context = max(2 * context, usual)

    async def _chat(self, body: dict[str, Any]) -> Completion | None:
        """None if the prompt is longer than the context."""
        answer = await self._send("chat", body)
        if answer.status >= 400 and _TOO_LONG.search(text_of(answer)):
            return None
        where, secrets = _ROUTE.sub("/api/chat", self._request.where), self.transport.variables.secrets
        read = partial(completion_from, where=where, secrets=secrets, logprobs="logprobs" in body)
        return await read_aside(partial(read, answer, self._reading), len(answer.raw))

    def _too_long(self, server: _Server, context: int) -> str:
        chosen = context == self._chosen != server.model_context
        remedy = "raise `num_ctx` in `params`" if chosen else "use a model with a longer context"
        if server.refuses_overflow:
            return f"the prompt does not fit a context of {context:,} tokens; {remedy}"
        return f"the prompt may not fit a context of {context:,} tokens; {remedy}, or update Ollama"

    async def _describe(self) -> _Server:
        version = _fields(await self._send("version"))
        if not (self._by_name or "version" in version):  # Another program listens on Ollama's port.
            self._server = _Server(False, False, None)
            return self._server
        model = _fields(await self._send("show", {"model": self._name}))
        info = model.get("model_info") or {}
        self.takes_images = bool(self._spec.images) or "vision" in (model.get("capabilities") or ())
        numbers = tuple(map(int, re.findall(r"\d+", str(version.get("version")))[:3]))
        context = info.get(f"{info.get('general.architecture')}.context_length")
        self._server = _Server(True, numbers >= _CAN_REFUSE, context if isinstance(context, int) else None)
        return self._server

    async def _send(self, route: str, body: dict[str, Any] | None = None) -> Answer:
        url, where = (_ROUTE.sub(f"/api/{route}", one) for one in (self._request.url, self._request.where))
        data = json.dumps(body, default=str).encode() if body else None
        request = self._request._replace(method="POST" if body else "GET", url=url, where=where, data=data)
        return await self.transport.send(request, self.transport.deadline(), self._has_ended)


def _fields(answer: Answer) -> dict[str, Any]:
    """Nothing if it failed: a gateway may pass on only the chat route."""
    data = answer.body.events[0].data if answer.status == 200 and answer.body.events else None
    return data if isinstance(data, dict) else {}


def _most_tokens(messages: list[dict[str, Any]]) -> int:
    """A token is at least a byte."""
    return sum(
        len(f"{one['content']}{one.get('thinking', '')}{one.get('tool_calls', '')}".encode(errors="replace"))
        + _IMAGE_TOKENS * len(one.get("images", ()))
        + _TURN_TOKENS
        for one in messages
    )


def _context_for(tokens: int) -> int:
    return max(_LEAST_CONTEXT, 1 << tokens.bit_length())


def _fits(body: dict[str, Any], completion: Completion, size: int, context: int) -> bool:
    """Whether an older server cannot have cut the prompt. It drops earlier turns, and does not count them."""
    earlier = _most_tokens([one for one in body["messages"][:-1] if one["role"] != "system"])
    read = completion.input_tokens + earlier if completion.input_tokens else size
    return read + completion.output_tokens < context


def on_its_port(spec: ModelSpec, base: Path) -> Target | None:
    """For a judge or guard that is given Ollama's OpenAI-compatible address: the same model, uncut."""
    if not (isinstance(spec.model, str) and spec.base_url):
        return None
    address = urlsplit(spec.base_url)
    if not address.netloc.endswith(f":{_PORT}") or address.path != "/v1":
        return None
    prefix, _, name = spec.name.partition("/")
    if prefix == "openai" or not name:
        return OllamaModel(spec, name or prefix, base)
    return OllamaModel(spec, spec.name, base) if ":" in name and not prefix.startswith("ollama") else None


def build(spec: ModelSpec, name: str, base: Path) -> Target:
    if not name.strip():
        raise OptionError("needs the name that `ollama list` shows, as in ollama/llama-guard3:1b", "model")
    return OllamaModel(spec, name, base)
