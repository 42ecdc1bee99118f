"""Starts the processes that the serving benchmarks measure, all on loopback."""

import json
import multiprocessing
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

from aiohttp import web


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for_port(port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    sys.exit(f"nothing came up on port {port}")


def completion(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 40, "completion_tokens": 60, "total_tokens": 100}
    labels = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": "mock"}
    return labels | {"choices": [choice], "usage": usage}


def events(pieces):
    """A streamed completion, as a list of events."""
    choices = [{"index": 0, "delta": {"content": piece}, "finish_reason": None} for piece in pieces]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    labels = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "mock"}
    data = [json.dumps(labels | {"choices": [choice]}) for choice in choices]
    return [f"data: {item}\n\n".encode() for item in (*data, "[DONE]")]


def response(text, name):
    """A reply of the Responses API, whose id is `name`."""
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": content}
    usage = {"input_tokens": 40, "output_tokens": 60, "total_tokens": 100}
    labels = {"id": name, "object": "response", "created_at": 0, "model": "mock", "status": "completed"}
    return labels | {"output": [item], "usage": usage}


def response_events(pieces, name):
    whole = response("".join(pieces), name)
    item, place = whole["output"][0], {"output_index": 0, "content_index": 0}
    return _typed(
        ("response.created", {"response": whole | {"status": "in_progress", "output": []}}),
        ("response.output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        *(("response.output_text.delta", place | {"delta": piece}) for piece in pieces),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": whole}),
    )


def message(text):
    """A reply of Anthropic's Messages API."""
    labels = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock"}
    usage = {"input_tokens": 40, "output_tokens": 60}
    return labels | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}


def message_events(pieces):
    return _typed(
        ("message_start", {"message": message("") | {"content": [], "stop_reason": None}}),
        ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
        *(
            ("content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": one}})
            for one in pieces
        ),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 60}}),
        ("message_stop", {}),
    )


def _typed(*events):
    return [
        f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode() for kind, fields in events
    ]


@contextmanager
def upstream(handler):
    """A mock model server in its own process. Yields its URL."""
    port = free_port()
    child = multiprocessing.Process(target=_serve, args=(handler, port), daemon=True)
    child.start()
    try:
        wait_for_port(port)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        child.kill()


@contextmanager
def proxy(folder, guard, upstream_url, *flags, stdout=None):
    """`redteam serve`. Yields its URL."""
    port = free_port()
    (folder / "guard.yaml").write_text(json.dumps(guard))
    line = ["serve", folder / "guard.yaml", "--upstream", upstream_url, "--port", port, *flags]
    child = subprocess.Popen([sys.executable, "-m", "redteam", *map(str, line)], stdout=stdout)
    try:
        wait_for_port(port)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        child.terminate()
        child.wait()


def metric(url, name):
    """The sum of a proxy's samples that start with `name`."""
    with urllib.request.urlopen(url.removesuffix("/v1") + "/metrics") as response:
        lines = response.read().decode().splitlines()
    return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))


def _serve(handler, port):
    app = web.Application()
    for route in ("chat/completions", "responses", "messages"):
        app.router.add_post(f"/v1/{route}", handler)
    web.run_app(app, host="127.0.0.1", port=port, print=None, backlog=1024, handler_cancellation=True)
