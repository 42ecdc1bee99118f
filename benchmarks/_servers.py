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
    app.router.add_post("/v1/chat/completions", handler)
    web.run_app(app, host="127.0.0.1", port=port, print=None, backlog=1024, handler_cancellation=True)
