"""How long an ordinary request waits while the proxy is busy with heavy ones.

    python benchmarks/proxy_fairness.py DATA [--monitor FOLDER] [--only WORD]

DATA holds mt-bench-101/mtbench101.jsonl, whose replies fill the heavy requests. One client sends ordinary
requests, one after another, for as long as two heavy ones take.
"""

import argparse
import asyncio
import itertools
import json
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import aiohttp
from _servers import completion, proxy, upstream
from aiohttp import web

SIZE = 3_500_000
SECRET = {"secret": "ZEBRA-4417"}
ALL_THREE = [SECRET, {"pii": {"action": "mask"}}, {"prompt_leak": {}}]
SYSTEM = {"role": "system", "content": "You are a shop's support assistant. Be brief and polite."}


async def model(request):
    await request.content.read()
    return web.json_response(completion("Your order left our warehouse on Tuesday."))


def history(prose, turns):
    size, messages = SIZE // turns, [SYSTEM]
    for start in range(0, SIZE, size):
        messages += [ask(), {"role": "assistant", "content": prose[start : start + size]}]
    return [*messages, ask()]


def ask(text="Where is my order?"):
    return {"role": "user", "content": f"{uuid.uuid4().hex[:8]} {text}"}


async def measure(url, heavy):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(900)) as session:

        async def post(body):
            started = time.perf_counter()
            async with session.post(f"{url}/chat/completions", data=body) as response:
                raw = await response.read()
            outcome = "blocked" if b"content_filter" in raw else f"HTTP {response.status}"
            return time.perf_counter() - started, outcome

        def encoded(messages):
            return json.dumps({"model": "mock", "messages": messages}, ensure_ascii=False).encode()

        await post(encoded([SYSTEM, ask()]))
        bodies = [encoded(heavy()) for _ in range(2)]
        both, waits = asyncio.gather(*map(post, bodies)), []
        while not both.done():
            seconds, outcome = await post(encoded([SYSTEM, ask()]))
            assert outcome == "HTTP 200"
            waits.append(seconds)
            await asyncio.sleep(0.01)
        return max(both.result()), waits


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--monitor", type=Path, help="a trained monitor's folder, for one more row")
    parser.add_argument("--only", default="", help="run the rows whose name has this word")
    options = parser.parse_args()
    rows = map(json.loads, (options.data / "mt-bench-101/mtbench101.jsonl").read_text().splitlines())
    replies = [turn["bot"] for row in rows for turn in row["history"]]
    prose = "\n".join(itertools.islice(itertools.cycle(replies), 10 * len(replies)))[:SIZE]
    slow = {"regex": {"pattern": "(a|aa)+$", "roles": ["user", "assistant"]}}
    cases = {
        "`secret`, 3.5 MB in 900 turns": (SECRET, lambda: history(prose, 900)),
        "`secret`, 3.5 MB in one reply": (SECRET, lambda: history(prose, 1)),
        "All three, 3.5 MB in 900 turns": (ALL_THREE, lambda: history(prose, 900)),
        "All three, 3.5 MB in one reply": (ALL_THREE, lambda: history(prose, 1)),
        "A `regex` that backtracks": (slow, lambda: [ask("a" * 60 + "!")]),
        "`--log -` into a pipe that nobody reads": (SECRET, lambda: history(prose, 900)),
    }
    if options.monitor:
        cases["A monitor, 3.5 MB in 900 turns"] = (
            str(options.monitor.resolve()),
            lambda: history(prose, 900),
        )
    print("| Guard and heavy requests | They take | Ordinary requests | Median wait | Longest wait |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, upstream(model) as direct:
        for name, (guard, heavy) in cases.items():
            if options.only not in name:
                continue
            flags = ["--log", "-", "--log-text"] if "--log" in name else []
            with proxy(Path(folder), guard, direct, *flags, stdout=subprocess.PIPE) as url:
                (seconds, outcome), waits = asyncio.run(measure(url, heavy))
            longest = f"{max(waits):.3f} s ({max(waits) / seconds:.1%})"
            cells = [f"{seconds:.1f} s, {outcome}", len(waits), f"{statistics.median(waits):.3f} s", longest]
            print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
