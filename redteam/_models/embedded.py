"""`hf/…`: a transformers model in this process, shared by every role that names it."""

import asyncio
import os
import threading
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakValueDictionary

from pydantic import Field

from redteam._config import Options, validate
from redteam._lazy import require
from redteam._target import Completion, Request, Target

if TYPE_CHECKING:
    from redteam._models.engine import Engine
    from redteam._models.vision import VisionEngine


class EngineOptions(Options):
    device: str | None = None
    dtype: Literal["float32", "float16", "bfloat16"] | None = None
    batch_size: int = Field(default=64, gt=0)
    cache_mb: int = Field(default=2048, ge=0)
    split_images: bool = False


_loading = threading.Lock()
_engines: "WeakValueDictionary[tuple[str, EngineOptions, bool], Engine | VisionEngine]" = (
    WeakValueDictionary()
)


class EmbeddedModel(Target):
    _times_out = False

    def __init__(self, name: str, params: dict[str, Any], images: bool | None = None) -> None:
        self._name = name
        self._options = validate(EngineOptions, params)
        self._engine: Engine | VisionEngine | None = None
        self._images = images
        self.takes_images = True  # until the model's configuration has been read

    async def open(self) -> None:
        require("local", f"hf/{self._name}", "torch", "transformers")
        self._engine = await asyncio.to_thread(self._load)

    def _load(self) -> "Engine | VisionEngine":
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from redteam._models.engine import Engine
        from redteam._models.vision import VisionEngine, needs_vision

        with _loading:
            self.takes_images = sees = self._images or needs_vision(self._name)
            key = (self._name, self._options, sees)
            engine = _engines[key] = _engines.get(key) or (VisionEngine if sees else Engine)(*key[:2])
        return engine

    async def complete(self, request: Request) -> Completion:
        assert self._engine is not None
        return await asyncio.wrap_future(self._engine.submit(request))

    async def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine is not None:
            await asyncio.to_thread(engine.settle)
