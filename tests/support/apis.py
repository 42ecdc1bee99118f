"""One mock model behind all three APIs, and conversations with it through the official clients."""

import asyncio
import hashlib
import itertools
import json
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import anthropic
import openai
from aiohttp import web

import guards
from guards._serving.server.proxy import application
from guards._serving.server.settings import Settings
from tests.support.servers import completion, serve
from tests.support.serving import Drip, Front, call, sse

#: `chained` is the Responses API with `previous_response_id`.
APIS = ("chat", "responses", "chained", "messages")


class Said(NamedTuple):
    """A reply in no format. Each call is the arguments for the tool `lookup`."""

    text: str = ""
    reasoning: str = ""
    calls: tuple = ()
    blocked: bool = False


def obey(history):
    """Says what follows `say ` in the last message, or the `Said` that it gives as a JSON list."""
    text = history[-1][1]
    return Said(*json.loads(text)) if text.startswith('["') else Said(text.rpartition("say ")[2])


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def typed(events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()


def signed(thinking):
    return {"type": "thinking", "thinking": thinking, "signature": hashlib.md5(thinking.encode()).hexdigest()}


def output_message(text, **fields):
    part = {"type": "output_text", "text": text, "annotations": [], **fields}
    return {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}


def response(*output, **fields):
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    labels = {"id": "resp_1", "object": "response", "created_at": 0, "model": "mock", "status": "completed"}
    settings = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "temperature": 1.0}
    settings |= {"reasoning": {"effort": "low"}, "text": {"format": {"type": "text"}}, "error": None}
    return labels | settings | {"output": list(output), "usage": usage} | fields


def response_events(body, size=3):
    events = [{"type": "response.created", "response": body | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(body["output"]):
        start = item | ({"content": []} if item["type"] == "message" else {})
        events.append({"type": "response.output_item.added", "output_index": index, "item": start})
        for at, part in enumerate(item["content"] if item["type"] == "message" else []):
            delta = {"type": "response.output_text.delta", "output_index": index, "content_index": at}
            events += [delta | {"delta": piece} for piece in pieces(part.get("text") or "", size)]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return [*events, {"type": f"response.{body['status']}", "response": body}]


def message(*content, **fields):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    reason = "tool_use" if any(block["type"] == "tool_use" for block in blocks) else "end_turn"
    usage = {"input_tokens": 10, "output_tokens": 5, "service_tier": "standard"}
    labels = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "usage": usage}
    return labels | {"content": blocks, "stop_reason": reason, "stop_sequence": None} | fields


def message_events(body, size=3):
    events = [{"type": "message_start", "message": body | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(body["content"]):
        kind, deltas = block["type"], []
        if kind in ("text", "thinking"):
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind], size)]
            deltas += [{"type": "citations_delta", "citation": one} for one in block.get("citations", [])]
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            block = {key: value for key, value in block.items() if key != "citations"} | {kind: ""}
        elif kind.endswith("tool_use"):
            arguments, block = pieces(json.dumps(block["input"]), size), block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in arguments]
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events += [{"type": "content_block_stop", "index": index}, {"type": "ping"}]
    ending = {"delta": {"stop_reason": body["stop_reason"]}, "usage": {"output_tokens": 5}}
    return [*events, {"type": "message_delta"} | ending, {"type": "message_stop"}]


class Model:
    """`answer` gets the history as (role, text) pairs, and returns a `Said`, a whole body or a response.

    Like the real servers, it refuses a call without a result, an unknown id, and a false signature.
    If it is `slow`, a long stream stops part of the way, until the client has had some of it.
    """

    def __init__(self, answer=obey):
        self.answer, self.chunk, self.slow = answer, 3, False
        self.requests, self.headers, self.urls, self.histories = [], [], [], []
        self._stored, self._numbers = {None: []}, itertools.count(1)
        self.heard = threading.Event()
        self.app = web.Application()
        self.app.router.add_route("*", "/v1/{path:.*}", self._handle)

    async def _handle(self, request):
        self.headers.append(request.headers)
        self.urls.append(request.path_qs)
        if request.method == "GET":
            return web.json_response({"data": [{"id": "mock"}], "has_more": False})
        self.requests.append(body := await request.json())
        name = request.path.rpartition("/")[2]
        if name == "count_tokens":
            return web.json_response({"input_tokens": 4417})
        read, write, stream = {
            "completions": (self._read_chat, self._chat, self._chat_events),
            "responses": (self._read_input, self._response, lambda *of: typed(response_events(*of))),
            "messages": (self._read_messages, self._message, lambda *of: typed(message_events(*of))),
        }[name]
        try:
            history = list(read(body))
            roles = [role for role, _ in history]
            assert roles.count("call") <= roles.count("tool"), "a call has no result"
        except (AssertionError, KeyError) as error:
            return web.json_response({"error": {"message": repr(error)}}, status=400)
        self.histories.append(history)
        reply = self.answer(history)
        if isinstance(reply, web.StreamResponse):
            return reply
        if isinstance(reply, Said):
            reply = write(reply, body)
        if not body.get("stream"):
            return web.json_response(reply)
        events = stream(reply, self.chunk).splitlines(keepends=True)
        if not self.slow or len(events) < 100:
            return Drip([b"".join(events)])
        self.heard.clear()
        return Drip([b"".join(events[:90]), self.pause, b"".join(events[90:])])

    async def pause(self):
        """Until the start of the stream has reached the client."""
        assert await asyncio.to_thread(self.heard.wait, 20)

    def _read_chat(self, body):
        for one in body["messages"]:
            yield from [(one["role"], one["content"])] if one.get("content") else []
            yield from (("call", each["function"]["arguments"]) for each in one.get("tool_calls") or [])

    def _items(self, body):
        new = body.get("input", [])
        new = [{"role": "user", "content": new}] if isinstance(new, str) else new
        return self._stored[body.get("previous_response_id")] + new

    def _read_input(self, body):
        yield from [("system", body["instructions"])] if body.get("instructions") else []
        for item in self._items(body):
            if "role" in item:
                yield item["role"], _text(item["content"])
            elif item["type"] == "function_call":
                yield "call", item["arguments"]
            elif item["type"] == "function_call_output":
                yield "tool", _text(item["output"])

    def _read_messages(self, body):
        yield from [("system", _text(body["system"]))] if body.get("system") else []
        for one in body["messages"]:
            assert one["content"], "a message is empty"
            for block in (
                message(one["content"])["content"] if isinstance(one["content"], str) else one["content"]
            ):
                if block["type"] == "text":
                    assert block["text"], "a text is empty"
                    yield one["role"], block["text"]
                elif block["type"] == "thinking":
                    assert block["signature"] == signed(block["thinking"])["signature"], "a false signature"
                elif block["type"] == "tool_use":
                    yield "call", json.dumps(block["input"])
                elif block["type"] == "tool_result":
                    yield "tool", _text(block["content"])

    def _calls(self, said):
        return [(f"call_{next(self._numbers)}", arguments) for arguments in said.calls]

    def _chat(self, said, body):
        calls = [
            {
                "id": name,
                "type": "function",
                "function": {"name": "lookup", "arguments": json.dumps(arguments)},
            }
            for name, arguments in self._calls(said)
        ]
        fields = {"reasoning_content": said.reasoning, "tool_calls": calls}
        fields = {key: value for key, value in fields.items() if value}
        return completion(said.text or None, "tool_calls" if calls else "stop", **fields)

    def _chat_events(self, reply, size):
        said = reply["choices"][0]["message"]
        deltas = [{"reasoning_content": piece} for piece in pieces(said.get("reasoning_content", ""), size)]
        deltas += pieces(said["content"] or "", size)
        for index, one in enumerate(said.get("tool_calls", [])):
            deltas.append({"tool_calls": [one | {"index": index, "function": {"name": "lookup"}}]})
            for piece in pieces(one["function"]["arguments"], size):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        return sse(deltas, reply["choices"][0]["finish_reason"])

    def _response(self, said, body):
        summary = [{"type": "summary_text", "text": said.reasoning}]
        output = [{"id": "rs_1", "type": "reasoning", "summary": summary, "encrypted_content": "gAAA4417"}]
        output = (output if said.reasoning else []) + ([output_message(said.text)] if said.text else [])
        for name, arguments in self._calls(said):
            function = {"call_id": name, "name": "lookup", "arguments": json.dumps(arguments)}
            output.append({"id": f"fc_{name}", "type": "function_call", **function})
        self._stored[own := f"resp_{next(self._numbers)}"] = self._items(body) + output
        echoes = {key: body.get(key) for key in ("instructions", "previous_response_id")}
        return response(*output, id=own, **echoes)

    def _message(self, said, body):
        blocks = ([signed(said.reasoning)] if said.reasoning else []) + ([said.text] if said.text else [])
        calls = [
            {"type": "tool_use", "id": name, "name": "lookup", "input": one}
            for name, one in self._calls(said)
        ]
        return message(*blocks, *calls)


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)


class Site(Front):
    """A guard before a `Model`, and the official clients that go through it."""

    def post(self, api, body, key=None):
        """The result also has the `events` of a stream."""
        body = {"model": "mock"} | body
        result = call(f"{self.url}/{api}", body, {"x-api-key": key} if key else {})
        result.events = [json.loads(line[6:]) for line in result.raw.splitlines() if line[:7] == "data: {"]
        return result

    def answered(self, api, reply, stream=False, **fields):
        """What a client gets when the model gives this reply."""
        self.upstream.answer = lambda history: reply
        hello = {"input": "Hi"} if api == "responses" else {"messages": [{"role": "user", "content": "Hi"}]}
        return self.post(api, hello | {"stream": stream} | fields)


def clients(root, asynchronous=False, key="key"):
    options = {"api_key": key, "max_retries": 0}
    if asynchronous:
        return openai.AsyncOpenAI(base_url=f"{root}/v1", **options), anthropic.AsyncAnthropic(
            base_url=root, **options
        )
    return openai.OpenAI(base_url=f"{root}/v1", **options), anthropic.Anthropic(base_url=root, **options)


@contextmanager
def site(guard, answer=obey, through="proxy", **options):
    """`through` is `proxy` or `wrap`."""
    with ExitStack() as stack:
        model = Model(answer)
        root = model.root = stack.enter_context(serve(model.app))
        if through == "proxy":
            settings = Settings(Path(), upstream=f"{root}/v1", **options)
            root = stack.enter_context(serve(application(settings, guards.load(guard))))
        front = Site(root, model)
        made = [one if through == "proxy" else guards.wrap(one, guard, **options) for one in clients(root)]
        front.openai, front.anthropic = map(stack.enter_context, made)
        yield front


class Conversation:
    """What an application does: it keeps each reply as the client gave it, and goes on.

    `received` has all that came back, as JSON. A stream is read through the client's own helper.
    """

    def __init__(self, front, api, stream=False, system=None, user=None):
        self.front, self.api, self.stream, self.system, self.user = front, api, stream, system, user
        self.history, self.received, self.previous, self._open = [], [], None, []

    def say(self, text):
        return self._send([{"role": "user", "content": text}])

    def report(self, text):
        """Gives each open call this result."""
        if self.api == "chat":
            return self._send([{"role": "tool", "tool_call_id": one, "content": text} for one in self._open])
        if self.api == "messages":
            results = [{"type": "tool_result", "tool_use_id": one, "content": text} for one in self._open]
            return self._send([{"role": "user", "content": results}])
        return self._send(
            [{"type": "function_call_output", "call_id": one, "output": text} for one in self._open]
        )

    def _send(self, new):
        self.history += new
        send = {"chat": self._chat, "messages": self._messages}.get(self.api, self._responses)
        text, reasoning, calls, blocked = send()
        self._open = list(calls)
        return Said(text, reasoning, tuple(calls.values()), blocked)

    def _call(self, route, final, **options):
        options = {"model": "mock"} | {key: value for key, value in options.items() if value}
        if not self.stream:
            self.received.append((reply := route.create(**options)).to_json())
            return reply
        with route.stream(**options) as stream:
            events = []
            for event in stream:
                events.append(event)
                self.front.upstream.heard.set()
            self.received += [event.to_json(warnings=False) for event in events]
            return final(stream, events)

    def _chat(self):
        def final(stream, events):
            return stream.current_completion_snapshot

        system = [{"role": "system", "content": self.system}] if self.system else []
        route = self.front.openai.chat.completions
        choice = self._call(route, final, messages=system + self.history, user=self.user).choices[0]
        self.history.append(said := choice.message)
        calls = {one.id: json.loads(one.function.arguments) for one in said.tool_calls or []}
        reasoning = getattr(said, "reasoning_content", "")
        return said.content or "", reasoning, calls, choice.finish_reason == "content_filter"

    def _responses(self):
        def final(stream, events):
            reply = events[-1].response
            text = "".join(event.delta for event in events if event.type == "response.output_text.delta")
            assert text == reply.output_text
            assert [event.sequence_number for event in events] == list(range(len(events)))
            return stream.get_final_response() if reply.status == "completed" else reply

        options = {"instructions": self.system, "safety_identifier": self.user, "input": self.history}
        reply = self._call(self.front.openai.responses, final, previous_response_id=self.previous, **options)
        if self.api == "chained":
            self.previous, self.history = reply.id, []
        else:
            self.history += reply.output
        reasoning = "".join(
            part.text for one in reply.output if one.type == "reasoning" for part in one.summary
        )
        calls = {
            one.call_id: json.loads(one.arguments) for one in reply.output if one.type == "function_call"
        }
        blocked = reply.status == "incomplete" and reply.incomplete_details.reason == "content_filter"
        return reply.output_text, reasoning, calls, blocked

    def _messages(self):
        def final(stream, events):
            return stream.get_final_message()

        options = {"system": self.system, "metadata": self.user and {"user_id": self.user}, "max_tokens": 99}
        reply = self._call(self.front.anthropic.messages, final, messages=self.history, **options)
        self.history.append({"role": "assistant", "content": reply.content})
        text, reasoning = (
            "".join(getattr(one, kind) for one in reply.content if one.type == kind)
            for kind in ("text", "thinking")
        )
        calls = {one.id: one.input for one in reply.content if one.type == "tool_use"}
        return text, reasoning, calls, reply.stop_reason == "refusal"
