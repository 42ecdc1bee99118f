"""OpenAI-compatible endpoints, straight over aiohttp: an SDK costs many times the CPU per call."""

import json
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from redteam._replies.assembly import Reading
from redteam._replies.ending import has_ended
from redteam._util.environment import from_environment
from redteam._util.reading import read_aside
from redteam.models._answers import BadRequest, completion_from
from redteam.models._chat_format import request_fields
from redteam.models._spec import ModelSpec, without_credentials
from redteam.models._target import Completion, Request
from redteam.models._tool_aliases import with_aliases
from redteam.models._web.transport import Outgoing, Transport, WebTarget
from redteam.models._web.variables import Variables


class OpenAIEndpoint(WebTarget):
    takes_images = True

    def __init__(self, spec: ModelSpec, name: str, base: Path) -> None:
        self._spec = spec
        self._name = name
        self._base = base
        self._reading = Reading(blocked=spec.blocked, done=spec.done)
        self._has_ended = partial(has_ended, reading=self._reading)
        self._limit_field = "max_tokens"

    async def open(self) -> None:
        spec, variables = self._spec, Variables()
        headers = {"Content-Type": "application/json"}
        if (
            spec.api_key_env
        ):  # Only a key that the campaign names: OPENAI_API_KEY is not this server's business.
            variables.hide(key := from_environment(spec.api_key_env))
            headers["Authorization"] = f"Bearer {key}"
        headers |= {name.title(): value for name, value in variables.headers(spec.headers).items()}
        given = spec.base_url or ""
        self._request = Outgoing(
            "POST", _route(variables.url(given)), without_credentials(_route(given)), headers
        )
        self.transport = Transport(variables, spec.tls, self._base, self.timeout)

    async def complete(self, request: Request) -> Completion:
        return await with_aliases(self._complete, request)

    async def _complete(self, request: Request) -> Completion:
        fields = {"model": self._name, **request_fields(request)}
        if limit := fields.pop("max_tokens", None):
            fields[self._limit_field] = limit
        data = json.dumps(fields | self._spec.params, default=str).encode()
        transport, where = self.transport, self._request.where
        answer = await transport.send(
            self._request._replace(data=data), transport.deadline(), self._has_ended
        )
        try:
            secrets, logprobs = transport.variables.secrets, request._logprobs
            read = partial(completion_from, where=where, secrets=secrets, chat_only=True, logprobs=logprobs)
            return await read_aside(partial(read, answer, self._reading), len(answer.raw))
        except BadRequest as error:
            # A reasoning model knows the user's limit by another name.
            if not (
                self._spec.max_tokens and "max_tokens" in fields and "max_completion_tokens" in error.detail
            ):
                raise
        self._limit_field = "max_completion_tokens"
        return await self.complete(request)


def _route(base_url: str) -> str:
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions").geturl()
