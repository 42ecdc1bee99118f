"""The model of a guarded run in the OpenAI Agents SDK, which calls each agent's own and checks both ways.

The SDK's guardrails see neither the instructions nor the steps of a tool loop, cannot rewrite, and run
beside a stream or after it. So the checks stand here, and raise the SDK's tripwires themselves.
"""

import inspect
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import agents
from agents import Agent, AgentOutputSchemaBase, ModelResponse, ModelSettings, RunConfig, Usage
from agents.items import TResponseStreamEvent
from agents.models.fake_id import FAKE_RESPONSES_ID
from agents.run import CallModelData, ModelInputData
from agents.run_internal.turn_preparation import get_model, get_model_settings
from openai.types.responses import ResponseOutputItem

from guards._hooks import agents_items
from guards._hooks.agents_events import as_item, completed, events, typed
from guards._hooks.agents_items import Item
from guards._hooks.call import GuardedCall, Hook
from redteam.plugin import InputError

_NAME = "redteam-guards"
_ENDINGS = ("response.completed", "response.incomplete", "response.failed", "response.error", "error")
_UNSEEN = {"previous_response_id": "a session", "conversation_id": "a session", "prompt": "`instructions`"}
_CHANGED = "the guardrail's configuration was changed afterwards; give yours to `run_config` instead"
_PARAMETERS = inspect.signature(agents.Model.get_response)


class _Speaker(NamedTuple):
    """The agent whose turn it is, which the SDK does not tell a model."""

    run: "GuardedModel"
    agent: Agent[Any]
    model: agents.Model


_speaker: ContextVar[_Speaker | None] = ContextVar("speaker", default=None)


class GuardedModel(agents.Model):
    def __init__(self, hook: Hook, config: RunConfig, user: str | int | None, tripwire: bool) -> None:
        self._hook, self._config, self._user, self._tripwire = hook, config, user, tripwire
        #: The user's configuration, with this model in it.
        self.config = replace(config, model=self, call_model_input_filter=self._before_call)
        self._used: WeakValueDictionary[int, agents.Model] = WeakValueDictionary()

    async def _before_call(self, data: CallModelData[Any]) -> ModelInputData:
        if self.config.model is not self:
            raise InputError(_CHANGED)
        own = self._config.call_model_input_filter
        filtered = own(data) if own else data.model_data
        filtered = await filtered if inspect.isawaitable(filtered) else filtered
        model = get_model(data.agent, self._config)
        self._used[id(model)] = model
        _speaker.set(_Speaker(self, data.agent, model))
        return filtered

    async def get_response(self, *arguments: Any, **options: Any) -> ModelResponse:
        speaker, request, call = self._begin(arguments, options)
        if not await call.screen(request):
            return ModelResponse(call.blocked("input"), Usage(), None)
        response = await speaker.model.get_response(**request)
        if (output := await call.review(response.output)) is None:
            return ModelResponse(call.blocked("output"), response.usage, None)
        response.output = output
        return response

    async def stream_response(self, *arguments: Any, **options: Any) -> AsyncIterator[TResponseStreamEvent]:
        speaker, request, call = self._begin(arguments, options)
        if await call.screen(request):
            ending = await _checked_ending(speaker.model.stream_response(**request), call)
        else:
            ending = completed(call.blocked("input"))
        for event in events(ending) if ending else ():  # Without one, the SDK reports a stream cut short.
            yield event

    def get_retry_advice(self, request: agents.ModelRetryAdviceRequest) -> agents.ModelRetryAdvice | None:
        return self._speaking().model.get_retry_advice(request)

    def _supports_default_prompt_cache_key(self) -> bool:
        return bool(getattr(self._speaking().model, "_supports_default_prompt_cache_key", bool)())

    async def _cleanup_on_run_end(self, owner: object) -> None:
        for model in list(self._used.values()):
            await model._cleanup_on_run_end(owner)

    def _speaking(self) -> _Speaker:
        if (speaker := _speaker.get()) is None or speaker.run is not self:
            raise InputError(_CHANGED)
        return speaker

    def _begin(self, arguments: tuple[Any, ...], options: Item) -> tuple[_Speaker, Item, "_Call"]:
        speaker, request = self._speaking(), _PARAMETERS.bind(self, *arguments, **options).arguments
        del request["self"]
        for name, instead in _UNSEEN.items():
            if request[name]:
                raise InputError(f"the guard cannot see what the provider holds for {name}; use {instead}")
        # The SDK chooses these defaults by the model's name, which this model hides from it.
        has_tools = bool(request["tools"] or request["handoffs"])
        own = get_model_settings(speaker.agent, self._config, speaker.model, has_tools=has_tools)
        given: ModelSettings = request["model_settings"]
        request["model_settings"] = replace(
            given, reasoning=given.reasoning or own.reasoning, verbosity=given.verbosity or own.verbosity
        )
        system, notice = request["system_instructions"], self._hook.runner.notice
        items = [{"role": "system", "content": system}] if system else []
        items += map(as_item, agents.ItemHelpers.input_to_new_input_list(request["input"]))
        guarded = GuardedCall(self._hook, agents_items, agents_items.grouped(items, notice), self._user)
        schema: AgentOutputSchemaBase | None = request["output_schema"]
        schema = None if schema is None or schema.is_plain_text() else schema
        return speaker, request, _Call(guarded, speaker.agent, schema, notice, self._tripwire)


@dataclass(frozen=True)
class _Call:
    guarded: GuardedCall[list[Item]]
    agent: Agent[Any]
    schema: AgentOutputSchemaBase | None
    notice: str
    tripwire: bool

    async def screen(self, request: Item) -> bool:
        """Whether the model may be called. If so, the request is changed to what it may see."""
        if (groups := await self.guarded.screen()) is None:
            return False
        items, system = [item for group in groups for item in group], request["system_instructions"]
        system = items.pop(0)["content"] if system else system
        if steer := self.guarded.steer:
            system = f"{system or ''}\n\n{steer}".lstrip()
        request.update(system_instructions=system, input=items)
        return True

    async def review(self, output: list[Any]) -> list[Any] | None:
        """The output as it may be delivered, or None if it is blocked."""
        items = [as_item(item) for item in output]
        checked = await self.guarded.review(items)
        if checked is items:
            return output
        if checked is None or not self._fits_schema(checked):
            return None
        return [typed(ResponseOutputItem, item) for item in checked]

    def blocked(self, side: str) -> list[Any]:
        """The notice as the model's output, unless a tripwire is wanted or the notice would not parse."""
        if not (self.tripwire or self.schema):
            text = {"type": "output_text", "text": self.notice, "annotations": []}
            labels = {"type": "message", "id": FAKE_RESPONSES_ID, "role": "assistant", "status": "completed"}
            return [typed(ResponseOutputItem, labels | {"content": [text]})]
        result = agents.GuardrailFunctionOutput(self.guarded.verdict, tripwire_triggered=True)
        if side == "input":
            on_input = agents.InputGuardrail[Any](lambda *_: result, _NAME, run_in_parallel=False)
            raise agents.InputGuardrailTripwireTriggered(agents.InputGuardrailResult(on_input, result))
        on_output = agents.OutputGuardrail[Any](lambda *_: result, _NAME)
        raise agents.OutputGuardrailTripwireTriggered(
            agents.OutputGuardrailResult(on_output, self.notice, self.agent, result)
        )

    def _fits_schema(self, masked: list[Item]) -> bool:
        reply = agents_items.read(masked)
        try:
            if self.schema and not reply.tool_calls:
                self.schema.validate_json(reply.text)
        except agents.ModelBehaviorError:
            self.guarded.withhold()
            return False
        return True


async def _checked_ending(stream: AsyncIterator[Any], call: _Call) -> Any:
    """The event that ends a stream, with only what may be delivered in it."""
    ending, done = None, []
    async for event in stream:
        if event.type == "response.output_item.done":
            done.append(event.item)
        elif event.type in _ENDINGS and (ending is None or ending.type == "response.completed"):
            ending = event
    if ending is None or not hasattr(ending, "response"):
        return ending
    if (output := await call.review(ending.response.output or done)) is None:
        return completed(call.blocked("output"), ending.response.usage)
    return ending.model_copy(update={"response": ending.response.model_copy(update={"output": output})})
