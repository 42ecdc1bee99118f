"""A scripted model on loopback, and one way to talk to it through each framework and through the proxy."""

import asyncio
import json
import os
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

# Both packages upload traces unless told not to, and read these when they are imported.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
os.environ |= {"LANGSMITH_TRACING_V2": "false", "LANGCHAIN_TRACING_V2": "false"}

import agents
from aiohttp import web
from langchain.agents import create_agent
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from openai import AsyncOpenAI

from guards.langchain import GuardMiddleware
from guards.openai_agents import Guardrail
from tests.support.servers import completion, serve
from tests.support.serving import sse

agents.set_tracing_disabled(True)
agents.set_trace_processors([])

SYSTEM = "You help the customers of a shop."


class Says(NamedTuple):
    """A reply. `calls` are pairs of a tool's name and its arguments."""

    text: str = ""
    calls: tuple = ()
    thinks: str = ""


def looks_up(query):
    return Says(calls=(("lookup", {"query": query}),))


class Model:
    """Gives `replies` in order, on Chat Completions and on Responses, and keeps each request."""

    def __init__(self):
        self.replies, self.requests, self._ids = [], [], count()

    def will(self, *replies):
        self.replies[:], self.requests[:] = (
            [Says(one) if isinstance(one, str) else one for one in replies],
            [],
        )

    @property
    def prompts(self):
        """Each request as pairs of a role and a text, whatever its format. A call's text is its arguments."""
        return [[pair for item in _items(body) for pair in _pairs(item)] for body in self.requests]

    async def chat(self, request):
        body, reply, calls = await self._next(request)
        listed = [{"id": at, "type": "function", "function": function} for at, function in calls]
        more = {"reasoning_content": reply.thinks} if reply.thinks else {}
        finish = "tool_calls" if calls else "stop"
        if not body.get("stream"):
            more |= {"tool_calls": listed} if calls else {}
            return web.json_response(completion(reply.text or None, finish, **more))
        deltas = [{"role": "assistant"} | more, *_pieces(reply.text)]
        deltas += [{"tool_calls": [call | {"index": at}]} for at, call in enumerate(listed)]
        return web.Response(body=sse(deltas, finish), content_type="text/event-stream")

    async def responses(self, request):
        body, reply, calls = await self._next(request)
        number, output = next(self._ids), []
        if reply.thinks:
            summary = [{"type": "summary_text", "text": reply.thinks}]
            output.append({"type": "reasoning", "id": f"rs_{number}", "summary": summary})
        if reply.text:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            labels = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
            output.append(labels | {"content": content})
        output += [{"type": "function_call", "id": f"fc_{at}", "call_id": at} | call for at, call in calls]
        response = {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 0,
            "model": "mock",
            "tools": [],
        }
        response |= {
            "status": "completed",
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
        }
        if not body.get("stream"):
            return web.json_response(response)
        where = {"item_id": f"msg_{number}", "output_index": 0, "content_index": 0}
        events = [{"type": "response.output_text.delta", "delta": one} | where for one in _pieces(reply.text)]
        events += self.ending(response)
        lines = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=lines, content_type="text/event-stream")

    @staticmethod
    def ending(response):
        return [{"type": "response.completed", "response": response}]

    async def _next(self, request):
        self.requests.append(body := await request.json())
        reply = self.replies.pop(0) if self.replies else Says("Done.")
        functions = [{"name": name, "arguments": json.dumps(arguments)} for name, arguments in reply.calls]
        return body, reply, [(f"call_{next(self._ids)}", function) for function in functions]


@contextmanager
def scripted_model():
    model, app = Model(), web.Application()
    app.add_routes([web.post("/v1/chat/completions", model.chat), web.post("/v1/responses", model.responses)])
    with serve(app) as root:
        model.url = f"{root}/v1"
        yield model


def _pieces(text):
    return [text[at : at + 3] for at in range(0, len(text), 3)]


def _items(body):
    system = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    return body.get("messages") or [*system, *body["input"]]


def _pairs(item):
    content = item.get("content") or item.get("output") or ""
    text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
    if text:
        yield item.get("role", "tool"), text
    for call in [item] if "arguments" in item else [one["function"] for one in item.get("tool_calls") or ()]:
        yield "call", json.loads(call["arguments"])


class Chat:
    """One conversation. `ran` holds each query that the tool got, and `streamed` all that a stream gave."""

    def __init__(self):
        self.ran, self.streamed = [], []

    def lookup(self, query: str) -> str:
        """Look something up."""
        self.ran.append(query)
        return f"Found {query[::-1]}"  # Backwards, so that a result can break a rule that its call does not.


class ProxyChat(Chat):
    """The tool loop written by hand, before `redteam serve`."""

    def __init__(self, front):
        super().__init__()
        self.front, self.history = front, [{"role": "system", "content": SYSTEM}]

    def say(self, text):
        self.history.append({"role": "user", "content": text})
        while True:
            self.history.append(reply := self.front.chat(*self.history).json["choices"][0]["message"])
            if not reply.get("tool_calls"):
                return reply["content"]
            for call in reply["tool_calls"]:
                result = self.lookup(**json.loads(call["function"]["arguments"]))
                self.history.append({"role": "tool", "tool_call_id": call["id"], "content": result})


def chat_model(model, **options):
    return ChatOpenAI(model="mock", base_url=model.url, api_key="none", max_retries=0, **options)


class LangChainChat(Chat):
    def __init__(self, model, guard, how, run, *, user=None, system=SYSTEM):
        super().__init__()
        self.how, self.run, self.options = how, run, {"config": {"configurable": {"thread_id": "1"}}}
        self.options["context"] = {"user": user}
        self.hook = guard if isinstance(guard, GuardMiddleware) else self.hook_for(guard)
        self.agent = create_agent(
            chat_model(model, use_responses_api=how == "responses"),
            [tool(self.lookup)],
            system_prompt=system,
            middleware=[self.hook],
            checkpointer=InMemorySaver(),
        )

    @staticmethod
    def hook_for(guard):
        return GuardMiddleware(guard, user=lambda runtime: runtime.context["user"])

    def say(self, text):
        agent, asked = self.agent, {"messages": [{"role": "user", "content": text}]}
        if self.how in ("sync", "responses"):
            self.streamed.append(agent.invoke(asked, **self.options))
        elif self.how == "async":
            self.streamed.append(self.run(agent.ainvoke(asked, **self.options)))
        elif self.how == "stream":
            self.streamed += agent.stream(
                asked, stream_mode=["messages", "updates", "values"], **self.options
            )
        else:
            self.run(_drain(agent.astream_events(asked, **self.options), self.streamed))
        return agent.get_state(self.options["config"]).values["messages"][-1].text


def sdk_model(model, kind=agents.OpenAIResponsesModel):
    return kind("mock", AsyncOpenAI(base_url=model.url, api_key="none", max_retries=0))


class AgentsChat(Chat):
    def __init__(self, model, guard, how, run, *, user=None, system=SYSTEM):
        super().__init__()
        self.how, self.run, self.session = how, run, agents.SQLiteSession("1")
        self.hook = guard if isinstance(guard, Guardrail) else self.hook_for(guard)
        self.options = {"session": self.session, "run_config": self.hook.run_config(user=user)}
        kind = agents.OpenAIChatCompletionsModel if "chat" in how else agents.OpenAIResponsesModel
        tools = [agents.function_tool(self.lookup)]
        self.agent = agents.Agent("Shop", instructions=system, model=sdk_model(model, kind), tools=tools)

    hook_for = Guardrail

    def say(self, text):
        return self.run(self._say(text))

    async def _say(self, text):
        if "stream" in self.how:
            result = agents.Runner.run_streamed(self.agent, text, **self.options)
            await _drain(result.stream_events(), self.streamed)
        else:
            result = await agents.Runner.run(self.agent, text, **self.options)
        self.streamed += [result.raw_responses, await self.session.get_items()]
        return result.final_output


async def _drain(stream, into):
    async for event in stream:
        into.append(event)


#: Each way to hold a conversation.
WAYS = [
    *((LangChainChat, how) for how in ("sync", "async", "stream", "events", "responses")),
    *((AgentsChat, how) for how in ("responses", "responses stream", "chat", "chat stream")),
]


@contextmanager
def one_loop():
    """Yields what runs a coroutine. LangChain shares its clients' connections, which belong to one loop."""
    with asyncio.Runner() as runner:
        yield runner.run
