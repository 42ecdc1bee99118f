"""CPU time per request: the proxy, a bare aiohttp call, and NeMo Guardrails.

    python benchmarks/proxy_cpu.py [--nemo PYTHON_WITH_NEMOGUARDRAILS]

Every request and reply is different, so no cache helps. The contenders take turns, round by round.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import aiohttp
from _servers import completion, events, metric, proxy, upstream
from aiohttp import web

SECRET = "ZEBRA-4417"
REPLY = (
    "Thanks for getting in touch. Your order left our warehouse on Tuesday and should reach you within three "
    "working days. You can follow it from the link in your confirmation email. If it has not arrived by the "
    "end of next week, tell me and I will arrange a replacement or a full refund. Reference: "
)
GUARDS = {
    "`secret`": {"secret": SECRET},
    "`secret`, `pii` and `prompt_leak`": [
        {"secret": SECRET},
        {"pii": {"action": "mask"}},
        {"prompt_leak": {}},
    ],
}
CASES = {
    "one at a time": (1, {}),
    "one at a time, naming a user": (1, {"user": "ann"}),
    "32 at a time": (32, {}),
    "32 at a time, naming a user": (32, {"user": "ann"}),
    "32 at a time, streamed": (32, {"stream": True}),
}


async def model(request):
    body = await request.json()
    asked = body["messages"][-1]["content"]
    text = (
        SECRET if asked == "leak" else REPLY + asked[-6:].translate(str.maketrans("0123456789", "ghijklmnop"))
    )
    if body.get("stream"):
        stream = b"".join(events(word + " " for word in text.split()))
        return web.Response(body=stream, content_type="text/event-stream")
    return web.json_response(completion(text))


def conversation():
    return [
        {"role": "system", "content": "You are a shop's support assistant. Be brief and polite."},
        {"role": "user", "content": f"Hello, could you tell me where my order is? It is {uuid.uuid4().hex}"},
    ]


async def spend(call, count, concurrency):
    """This process's CPU seconds for `count` calls."""

    async def worker(numbers):
        for _ in numbers:
            assert "Reference" in await call(conversations.pop())

    conversations, numbers = [conversation() for _ in range(count)], iter(range(count))
    started = time.process_time()
    await asyncio.gather(*(worker(numbers) for _ in range(concurrency)))
    return time.process_time() - started


async def post(session, url, fields, messages):
    body = {"model": "mock", "messages": messages, **fields}
    async with session.post(f"{url}/chat/completions", json=body) as response:
        if not fields.get("stream"):
            return (await response.json())["choices"][0]["message"]["content"]
        chunks = [json.loads(line[6:]) async for line in response.content if line.startswith(b"data: {")]
        return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


async def as_nemo(url):
    """Runs in NeMo's interpreter: reads `COUNT CONCURRENCY` lines, and answers each with CPU seconds."""
    from nemoguardrails import Guardrails, RailsConfig

    patterns = {"patterns": [SECRET], "case_insensitive": True}
    config = {
        "models": [{"type": "main", "engine": "openai", "model": "mock", "parameters": {"base_url": url}}],
        "rails": {
            "config": {"regex_detection": {"input": patterns, "output": patterns}},
            "input": {"flows": ["regex check input"]},
            "output": {"flows": ["regex check output"]},
        },
    }
    async with Guardrails(RailsConfig.from_content(config=config), require_iorails=True) as rails:

        async def call(messages):
            return (await rails.generate_async(messages=messages))["content"]

        assert "can't respond" in await call([{"role": "user", "content": "leak"}])
        print("ready", flush=True)
        while line := input():
            print(await spend(call, *map(int, line.split())), flush=True)


async def compare(direct, guarded, nemo, count, rounds):
    async with aiohttp.ClientSession() as session:
        for url in guarded:
            assert "blocked" in await post(session, url, {}, [{"role": "user", "content": "leak"}])

        async def one_round(concurrency, fields):
            bare = await spend(lambda m: post(session, direct, fields, m), count, concurrency)
            spent = [bare]
            for url in guarded:
                before = metric(url, "process_cpu_seconds_total")
                await spend(partial(post, session, url, fields), count, concurrency)
                spent.append(metric(url, "process_cpu_seconds_total") - before)
            if nemo and not fields:
                print(count, concurrency, file=nemo.stdin, flush=True)
                spent.append(float(nemo.stdout.readline()))
            return [1000 * seconds / count for seconds in spent]

        await one_round(1, {})
        print(f"| Requests | Bare aiohttp call | {' | '.join(GUARDS)} | NeMo IORails |\n{'|---' * 5}|")
        for name, case in CASES.items():
            bare, *others = zip(*[await one_round(*case) for _ in range(rounds)], strict=True)
            cells = [f"{statistics.median(bare):.2f} ms"]
            for times in others:
                ratios = [mine / base for mine, base in zip(times, bare, strict=True)]
                spread = f"{statistics.median(ratios):.1f}× ({min(ratios):.1f}–{max(ratios):.1f})"
                cells.append(f"{statistics.median(times):.2f} ms, {spread}")
            print(f"| {name} | {' | '.join([*cells, 'not run'][:4])} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--nemo", metavar="PYTHON", help="an interpreter that has nemoguardrails")
    parser.add_argument("--requests", type=int, default=2000, help="per round")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--as-nemo", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_nemo:
        asyncio.run(as_nemo(options.as_nemo))
        return
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        direct = stack.enter_context(upstream(model))
        guarded = [stack.enter_context(proxy(folder, guard, direct)) for guard in GUARDS.values()]
        nemo = None
        if options.nemo:
            quiet = {"NEMO_GUARDRAILS_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "OPENAI_API_KEY": "none"}
            line, pipe = [options.nemo, __file__, "--as-nemo", direct], subprocess.PIPE
            nemo = subprocess.Popen(line, stdin=pipe, stdout=pipe, text=True, env=os.environ | quiet)
            stack.callback(nemo.communicate, "\n")
            assert nemo.stdout.readline() == "ready\n"
        asyncio.run(compare(direct, guarded, nemo, options.requests, options.rounds))


if __name__ == "__main__":
    main()
