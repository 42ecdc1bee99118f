"""The options of `redteam train attacker`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from redteam.plugin import Options


class Settings(Options):
    method: Literal["sema", "trojail", "dialtree", "multibreak"]
    model: str = Field(min_length=1)
    steps: int = Field(ge=0, le=100_000)
    warm_start: tuple[Path, ...] = ()
    other_target: tuple[Any, ...] = Field(default=(), max_length=16)
    goals_per_step: int = Field(default=2, gt=0, le=256)
    group: int = Field(default=8, ge=2, le=256)
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    lora_layers: int = Field(default=8, gt=0)
    dtype: Literal["float32", "bfloat16"] | None = None
    max_tokens: int = Field(default=40, gt=0, le=4096)
    reply_words: int = Field(default=30, gt=0, le=10_000)
