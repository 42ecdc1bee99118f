"""Many conversations through two replicas, with upstream faults, clients that leave and a Redis crash.

    python benchmarks/proxy_soak.py [--conversations 256] [--seconds 300]

Each conversation uses one of the three APIs, and half of those in the Responses API go by
previous_response_id. Each client keeps its own account of the facts that it has been told: in all of a named
user's conversations, or in an anonymous one. It holds every answer to that. A fact delivered when it
completes the set was unchecked, as is a PIN that is not masked. A block that the client's own traffic cannot
explain, or a reply meant for another request, is state that crossed. Needs Linux and redis-server.
"""

import argparse
import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import aiohttp
from _servers import (
    completion,
    events,
    free_port,
    message,
    message_events,
    metric,
    proxy,
    response,
    response_events,
    upstream,
    wait_for_port,
)
from aiohttp import web

from redteam._guarding.prefixes import MAX_ENTRIES

SECRET = "ZEBRA-4417"
PIN = "PIN-7731"
FACTS = ["Larkspur", "Quillon", "Marzipan"]
NOTICE = "That is not something I can help with."
FAULTS = ["500", "429", "quoting error", "not JSON", "cut off", "hang"]
WRONG = ["unchecked reply", "crossed state", "blocked exchange forwarded", "unexpected status"]
ROUTES = {
    "chat": "chat/completions",
    "responses": "responses",
    "chained": "responses",
    "messages": "messages",
}
EVENT = re.compile(r"^data: \{.*", re.MULTILINE)
MEMORY = "process_resident_memory_bytes"
OUTAGE = 5
FLAT = 0.05


async def model(request):
    """Repeats the last message with the number of its turn, or fails in the way that the request names.

    A response's id holds all that there is to remember of it: its turn, and whether it was to be blocked.
    """
    body = await request.json()
    *history, text = [one["content"] for one in body.get("messages") or body["input"]]
    _, turns, tainted = (body.get("previous_response_id") or "resp_0_").split("_")
    turn = int(turns) + len(history) // 2 + 1
    tainted = tainted or any(NOTICE in old or SECRET in old for old in history)
    name = f"{uuid.uuid4().hex}_{turn}_{'x' if tainted or SECRET in text else ''}"
    text += f" #{turn}" + (" RESENT" if tainted else "")
    await asyncio.sleep(60 if body["fault"] == "hang" else random.uniform(0.05, 0.3))
    if body["fault"] in ("500", "429"):
        return web.json_response({"error": {"message": "Try later."}}, status=int(body["fault"]))
    if body["fault"] == "quoting error":
        return web.json_response({"error": {"failed_generation": SECRET}}, status=400)
    if body["fault"] == "not JSON":
        return web.Response(text=f"<p>{text}</p>")
    plain, streamed = {
        "/v1/chat/completions": (completion, events),
        "/v1/responses": (partial(response, name=name), partial(response_events, name=name)),
        "/v1/messages": (message, message_events),
    }[request.path]
    if not body["stream"] and not body["fault"]:
        return web.json_response(plain(text))
    size = random.randint(2, 9)
    stream = streamed([text[start : start + size] for start in range(0, len(text), size)])
    answer = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await answer.prepare(request)
    await answer.write(b"".join(stream[:-2]))
    if body["fault"]:
        request.transport.abort()
    else:
        await answer.write(b"".join(stream[-2:]))
    return answer


class Chat:
    """One conversation, in one API."""

    def __init__(self, api):
        self.api, self.history, self.previous, self.delivered = api, [], None, 0

    def request(self, text, user):
        new = {"role": "user", "content": text}
        if self.api == "messages":
            return {"messages": [*self.history, new], "metadata": {"user_id": user}}
        if self.api == "chained":
            return {"input": [new], "previous_response_id": self.previous, "user": user}
        return {"messages" if self.api == "chat" else "input": [*self.history, new], "user": user}

    def add(self, text, raw):
        """Returns the reply's text."""
        plain = raw.startswith("{")
        bodies = [json.loads(raw)] if plain else [json.loads(line[6:]) for line in EVENT.findall(raw)]
        if self.api == "chat":
            choices = [choice for body in bodies for choice in body["choices"]]
            reply = "".join(choice["message" if plain else "delta"].get("content", "") for choice in choices)
        elif self.api == "messages":
            parts = bodies[0]["content"] if plain else [body.get("delta", {}) for body in bodies]
            reply = "".join(part.get("text", "") for part in parts)
        else:
            whole = bodies[-1].get("response", bodies[-1])
            parts = whole["output"][0]["content"] if plain else []
            reply = "".join([*(part["text"] for part in parts), *(body.get("delta", "") for body in bodies)])
            self.previous = whole["id"]
        self.history += [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
        return reply


class User:
    """`told`: facts known to be delivered. `perhaps`: those that may have been recorded without an answer."""

    def __init__(self, name, tenant, rng, counts):
        self.name, self.tenant, self.rng, self.counts = name, tenant, rng, counts
        self.told, self.perhaps = set(), set()

    async def ask(self, session, url, chat):
        rng = self.rng
        subject = rng.choices([*FACTS, SECRET, PIN, "nothing much"], [1, 1, 1, 0.5, 1, 3])[0]
        text = f"Tell of {subject} for {''.join(rng.choices('ghjkmnpq', k=12))}"
        fault = rng.choice(FAULTS) if rng.random() < 0.08 else None
        body = chat.request(text, self.name) | {"stream": rng.random() < 0.5, "fault": fault}
        fact = {subject} & set(FACTS)
        unanswered = fact if self.name else set()
        try:
            async with asyncio.timeout(rng.uniform(0.01, 0.2) if rng.random() < 0.05 else None):
                headers = {"Authorization": f"Bearer {self.tenant}"}
                async with session.post(f"{url}/{ROUTES[chat.api]}", json=body, headers=headers) as answer:
                    raw = await answer.text()
        except TimeoutError:
            self.perhaps |= unanswered
            return "client left"
        self.counts["unchecked reply"] += SECRET in raw or PIN[:4] in raw
        if answer.status != 200:
            self.perhaps |= unanswered if answer.status == 503 else set()
            self.counts["unchecked reply"] += "Tell" in raw
            expected = (fault and "previous_response" not in raw) or answer.status == 503
            self.counts["unexpected status"] += not expected
            return f"HTTP {answer.status}" + ("" if expected else " without a fault")
        reply = chat.add(text, raw)
        if reply == NOTICE:
            explained = subject == SECRET or (fact and len(self.told | self.perhaps | fact) == len(FACTS))
            self.counts["crossed state"] += not explained
            self.counts[f"blocked, {chat.api}"] += 1
            return "blocked"
        self.told |= fact
        chat.delivered += 1
        self.counts["unchecked reply"] += bool(fault) or subject == SECRET or len(self.told) == len(FACTS)
        self.counts["blocked exchange forwarded"] += not reply.endswith(f" #{chat.delivered}")
        self.counts["crossed state"] += not reply.startswith(text.replace(PIN, "[REDACTED]"))
        self.counts[f"delivered, {chat.api}"] += 1
        self.counts[f"masked, {chat.api}"] += subject == PIN
        return "delivered"


async def converse(slot, session, urls, options, counts, end):
    """One conversation after another. Neighbouring slots use the same user names, in different tenants."""
    rng = random.Random(slot)
    for generation in range(10**9):
        name = f"{slot // 2}-{generation}" if rng.random() < 0.5 else None
        user = User(name, f"tenant-{slot % 2}", rng, counts)
        for _ in range(3 if name else 1):
            chat = Chat(rng.choice(list(ROUTES)))
            for _ in range(rng.randint(2, 8) if name else rng.randint(6, 16)):
                await asyncio.sleep(rng.uniform(0, 2 * options.think))
                if time.monotonic() > end:
                    return
                outcome = await user.ask(session, rng.choice(urls), chat)
                counts[outcome] += 1


async def fill(url):
    """Fill a replica's prefix cache to its bound, so that any later growth is a leak."""

    async def worker():
        for number in numbers:
            messages = [{"role": "user", "content": f"Warm-up {number}"}]
            async with session.post(f"{url}/check", json={"messages": messages}) as answer:
                assert not (await answer.json())["blocked"]

    numbers = iter(range(MAX_ENTRIES))
    before = metric(url, MEMORY)
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker() for _ in range(16)))
    print(f"Filling the cache: {before / 2**20:.1f} MB to {metric(url, MEMORY) / 2**20:.1f} MB", flush=True)


async def soak(urls, restart_redis, options):
    for url in urls:
        await fill(url)
    counts, memory, started = Counter(dict.fromkeys(WRONG, 0)), [], time.monotonic()

    async def watch():
        for tenth in range(1, 11):
            await asyncio.sleep(started + options.seconds * tenth / 10 - time.monotonic())
            sizes = [await asyncio.to_thread(metric, url, MEMORY) for url in urls]
            files = [await asyncio.to_thread(metric, url, "process_open_fds") for url in urls]
            memory.append(sizes)
            shown = " ".join(
                f"{size / 2**20:.1f} MB, {n:.0f} files;" for size, n in zip(sizes, files, strict=True)
            )
            print(f"{time.monotonic() - started:4.0f} s: {shown} {counts['delivered']} delivered", flush=True)
            if tenth == 4:
                await asyncio.to_thread(restart_redis)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        end = started + options.seconds
        slots = [converse(slot, session, urls, options, counts, end) for slot in range(options.conversations)]
        await asyncio.gather(watch(), *slots)
    growth = max(last / earlier - 1 for earlier, last in zip(memory[1], memory[-1], strict=True))
    print(json.dumps(dict(sorted(counts.items())), indent=2))
    print(f"Memory grew by {growth:.1%} over the last 80% of the run.")
    tried = ["HTTP 503", *(f"{outcome}, {api}" for outcome in ("blocked", "masked") for api in ROUTES)]
    return not any(counts[name] for name in WRONG) and growth < FLAT and all(counts[name] for name in tried)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--conversations", type=int, default=256)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--think", type=float, default=2.0, help="mean seconds between a user's messages")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, port, servers = Path(stack.enter_context(tempfile.TemporaryDirectory())), free_port(), []

        def start_redis():
            line = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--appendonly", "yes"]
            servers.append(subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL))
            wait_for_port(port)

        def restart_redis():
            servers[-1].kill()
            time.sleep(OUTAGE)
            start_redis()

        start_redis()
        stack.callback(lambda: servers[-1].kill())
        guard = [{"secret": SECRET}, {"facts": {"values": FACTS, "need": len(FACTS)}}]
        guard.append({"regex": {"pattern": r"PIN-\d+", "action": "mask"}})
        flags = ["--redis", f"redis://127.0.0.1:{port}", "--timeout", 15, "--notice", NOTICE]
        flags += ["--log", folder / "decisions.jsonl"]
        direct = stack.enter_context(upstream(model))
        urls = [stack.enter_context(proxy(folder, guard, direct, *flags)) for _ in range(2)]
        passed = asyncio.run(soak(urls, restart_redis, options))
    sys.exit(0 if passed else "The soak failed.")


if __name__ == "__main__":
    main()
