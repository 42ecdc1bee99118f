"""A middleware for LangChain's agents:

agent = create_agent(model, tools, middleware=[GuardMiddleware("guard.yaml")])
"""

# ruff: noqa: E402
from redteam.plugin import require_extra

require_extra("langchain", "guards.langchain", "langchain")

import json
from collections.abc import Awaitable, Callable
from typing import Any
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.structured_output import MultipleStructuredOutputsError, StructuredOutputValidationError
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage
from langgraph.runtime import Runtime
from pydantic import TypeAdapter

from guards._hooks import langchain_messages
from guards._hooks.call import GuardedCall, Hook
from guards._hooks.langchain_streams import CheckedReply, streams, unstreamed
from redteam.plugin import GuardRunner, GuardSource, InputError

__all__ = ["GuardMiddleware"]

_Call = GuardedCall[BaseMessage]
_Request = ModelRequest[Any]
_Response = ModelResponse[Any]
_UNPARSED = (StructuredOutputValidationError, MultipleStructuredOutputsError)
_NOT_ACCEPTED = "Error: the response does not fit its schema. Please try again."


class GuardMiddleware(AgentMiddleware[AgentState[Any], Any]):
    """Checks each call to an agent's model as `redteam serve` does. List it after all other middleware.

    A block ends the run with a message that says `notice`, whose `finish_reason` is `content_filter`. A
    guard's failure raises `GuardError`. `user` gives the user's name from the run's `Runtime`, and their
    state is kept until they have been idle for `user_ttl` seconds, in memory or at the URL `redis`.
    """

    def __init__(
        self,
        guard: GuardSource,
        *,
        notice: str = GuardRunner.notice,
        user: Callable[[Runtime[Any]], str | int | None] | None = None,
        user_ttl: int = 86400,
        redis: str | None = None,
    ) -> None:
        super().__init__()
        if not (user is None or callable(user)):
            raise InputError("user should be a function, such as lambda runtime: runtime.context.user_id")
        self._hook = Hook(guard, notice, user_ttl, redis)
        self._user_of = user

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        run, call = self._hook.background.run, self._call(request)
        if (screened := run(_screened(call, request))) is None:
            response = self._blocked()
        else:
            try:
                with unstreamed():
                    outcome: _Response | Exception = handler(screened)
            except _UNPARSED as error:
                outcome = error
            response = run(self._reviewed(call, outcome))
        if config := streams():
            CheckedReply(reply=_identified(response), cache=False).invoke([], config)
        return response

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        call = self._call(request)
        if (screened := await _screened(call, request)) is None:
            response = self._blocked()
        else:
            try:
                with unstreamed():
                    outcome: _Response | Exception = await handler(screened)
            except _UNPARSED as error:
                outcome = error
            response = await self._reviewed(call, outcome)
        if config := streams():
            await CheckedReply(reply=_identified(response), cache=False).ainvoke([], config)
        return response

    @hook_config(can_jump_to=["end"])
    def after_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Ends the run at a notice. An agent that owes structured output would ask its model again."""
        last = state["messages"][-1]
        blocked = isinstance(last, AIMessage) and last.content == self._hook.runner.notice
        return {"jump_to": "end"} if blocked and not getattr(last, "tool_calls", None) else None

    def _call(self, request: _Request) -> _Call:
        system = [request.system_message] if request.system_message else []
        user = self._user_of(request.runtime) if self._user_of else None
        return GuardedCall(self._hook, langchain_messages, [*system, *request.messages], user)

    async def _reviewed(self, call: _Call, outcome: _Response | Exception) -> _Response:
        """An `outcome` that is an error quotes the reply that did not fit the schema."""
        reply = getattr(outcome, "ai_message") if isinstance(outcome, Exception) else _reply_in(outcome)  # noqa: B009
        checked = await call.review(reply)
        if isinstance(outcome, Exception):
            if checked is reply:
                raise outcome
        elif checked is reply:
            return outcome
        elif isinstance(checked, AIMessage) and (masked := _masked(outcome, checked)):
            return masked
        return self._blocked(reply)

    def _blocked(self, withheld: AIMessage | None = None) -> _Response:
        usage = withheld.usage_metadata if withheld else None  # The call was paid for all the same.
        labels = {"finish_reason": "content_filter"}
        return ModelResponse(
            [AIMessage(self._hook.runner.notice, response_metadata=labels, usage_metadata=usage)]
        )


async def _screened(call: _Call, request: _Request) -> _Request | None:
    messages: list[Any] | None = await call.screen()
    if messages is None:
        return None
    system = messages.pop(0) if messages and isinstance(messages[0], SystemMessage) else None
    return request.override(system_message=_steered(system, call.steer), messages=messages)


def _steered(system: SystemMessage | None, steer: str | None) -> SystemMessage | None:
    if not steer:
        return system
    if system is None:
        return SystemMessage(steer)
    own = system.content
    content = (
        [*own, {"type": "text", "text": steer}] if isinstance(own, list) else f"{own}\n\n{steer}".lstrip()
    )
    return system.model_copy(update={"content": content})


def _reply_in(response: _Response) -> AIMessage:
    match response.result:
        case [AIMessage() as reply, *receipts] if all(isinstance(one, ToolMessage) for one in receipts):
            return reply
    raise InputError("the guard expects one reply from the model; list it after all other middleware")


def _identified(response: _Response) -> AIMessage:
    """The reply, with an id by which a stream knows that it has already sent it."""
    reply = _reply_in(response)
    reply.id = reply.id or str(uuid4())
    return reply


def _masked(response: _Response, reply: AIMessage) -> _Response | None:
    """The response with this reply, and its structured output parsed again. None if that no longer fits."""
    before, receipts = response.structured_response, response.result[1:]
    if before is None:  # Any receipts are complaints about the schema, which quote the arguments.
        return ModelResponse(
            [reply, *(one.model_copy(update={"content": _NOT_ACCEPTED}) for one in receipts)]
        )
    answered = {getattr(one, "tool_call_id", None) for one in receipts}
    try:
        arguments = [call["args"] for call in reply.tool_calls if call["id"] in answered]
        after = TypeAdapter(type(before)).validate_python(
            arguments[0] if arguments else json.loads(reply.text)
        )
    except ValueError:
        return None
    rewritten = (
        one.model_copy(update={"content": one.text.replace(str(before), str(after))}) for one in receipts
    )
    return ModelResponse([reply, *rewritten], after)
