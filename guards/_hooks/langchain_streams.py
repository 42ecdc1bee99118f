"""Keeps a model's tokens out of an agent's streams until its reply has passed.

LangChain streams through callback handlers. Those are taken off the model's call, and are then given the
checked reply by a stand-in model, so that their readers get the kinds of event that they expect.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables.config import RunnableConfig, ensure_config, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM


class CheckedReply(BaseChatModel):
    """A model that says `reply`."""

    reply: AIMessage

    @property
    def _llm_type(self) -> str:
        return "checked-reply"

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.reply.model_copy(deep=True))])

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        fields = dict(self.reply.model_copy(deep=True)) | {"type": "AIMessageChunk", "chunk_position": "last"}
        yield ChatGenerationChunk(message=AIMessageChunk(**fields))


@contextmanager
def unstreamed() -> Iterator[None]:
    """Models that are called in here reach tracers and other callbacks, but no stream."""
    config = _with_handlers(streaming=False)
    token = var_child_runnable_config.set(config | {"tags": [*config["tags"], TAG_NOSTREAM]})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def streams() -> RunnableConfig | None:
    """The configuration of a call that reaches only the streams, if anyone is reading one."""
    config = _with_handlers(streaming=True)
    callbacks = config["callbacks"]
    return (
        config if (callbacks.handlers if isinstance(callbacks, BaseCallbackManager) else callbacks) else None
    )


def _with_handlers(*, streaming: bool) -> RunnableConfig:
    def kept(handlers: list[BaseCallbackHandler]) -> list[BaseCallbackHandler]:
        return [handler for handler in handlers if hasattr(handler, "tap_output_aiter") == streaming]

    config = ensure_config()
    if isinstance(callbacks := config.get("callbacks") or [], list):
        return config | {"callbacks": kept(callbacks)}
    manager = callbacks.copy()
    manager.handlers, manager.inheritable_handlers = (
        kept(manager.handlers),
        kept(manager.inheritable_handlers),
    )
    return config | {"callbacks": manager}
