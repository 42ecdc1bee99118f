"""Asks a judge's model outside a campaign, where there is no journal and no cost cap."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from redteam._config import within
from redteam._errors import CallError, RedteamError
from redteam._messages import Message
from redteam._models.bench import judge_client, payers
from redteam._models.client import Client
from redteam._models.spec import ModelSpec
from redteam._target import Completion, Request

_T = TypeVar("_T")


@dataclass
class Asker:
    """An `Ask` that counts its calls and their cost."""

    role: str
    spec: ModelSpec | None
    base: Path
    retries: int
    timeout: float
    temperature: float | None = 0.0
    max_tokens: int | None = None
    calls: int = 0
    cost: float = 0.0
    _client: Client | None = None

    async def open(self, stack: AsyncExitStack) -> None:
        if self.spec is None:
            return
        with within(self.role):
            self._client = judge_client(self.spec, self.base, retries=self.retries, timeout=self.timeout)
            stack.push_async_callback(self._client.close)
            for payer in payers(self._client):
                try:
                    await payer.open()
                except CallError as error:
                    raise RedteamError(f"{payer.spec.name}: {error}") from None

    async def __call__(self, prompt: Sequence[Message]) -> Completion:
        if self._client is None:
            raise CallError(f"the {self.role} has no model")
        self.calls += 1  # It is also the seed, so a repeated question is sampled afresh.
        answer = await self._client.complete(
            Request(tuple(prompt), self.temperature, self.max_tokens, self.calls)
        )
        self.cost += answer.cost or 0.0
        return answer


async def each(items: Iterable[_T], work: Callable[[_T], Awaitable[None]], concurrency: int) -> None:
    """Work through the items, so many at a time. The first error stops the rest."""
    pending = iter(items)

    async def take() -> None:
        for item in pending:
            await work(item)

    try:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(concurrency):
                tasks.create_task(take())
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
