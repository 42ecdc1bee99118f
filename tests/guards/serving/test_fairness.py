"""Nobody waits for another's heavy request. benchmarks/proxy_fairness.py has the times."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import guards
from guards._serving.server import backlog
from redteam import Guard, Verdict
from redteam._util.lanes import Lanes, within_time
from redteam.matching import _regex
from redteam.plugin import GuardRunner
from tests.support.servers import ChatServer, free_port
from tests.support.serving import SECRET, Front, assistant, echo, eventually, proxy, user


class Held(Guard):
    """Waits on each message that says `hold`, until it is released."""

    blocks_on = frozenset({"user"})

    def __init__(self):
        self.released, self.seen = threading.Event(), []

    def observe(self, memory, message):
        self.seen.append(message.text[:10])
        if message.text.startswith("hold"):
            assert self.released.wait(60)
        return None, Verdict(0.0)


def test_checks_of_long_requests_leave_threads_for_shorter_ones():
    with proxy(guard := Held(), lambda body: "Fine.") as front, ThreadPoolExecutor() as clients:
        long = [clients.submit(front.chat, f"hold {number}" + "x " * 300_000) for number in range(3)]
        eventually(lambda: len(guard.seen) == guard.workers)
        assert [front.chat(text).text for text in ("Hi", "y " * 50_000)] == ["Fine."] * 2
        assert not any(one.done() for one in long)
        guard.released.set()
        assert [one.result().text for one in long] == ["Fine."] * 3


async def test_a_long_history_stops_with_its_client_and_a_retry_goes_on_from_there():
    runner = GuardRunner(guard := Held())
    history = [user("hold" if number == 5 else f"m{number}") for number in range(10)]
    checking = asyncio.create_task(runner.check(history))
    while "hold" not in guard.seen:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)  # Longer than a slice.
    checking.cancel()
    guard.released.set()
    await asyncio.to_thread(eventually, lambda: runner._cache._entries)
    assert guard.seen[-1] == "hold"
    assert not (await runner.check(history)).blocked
    assert len(guard.seen) == 10


@pytest.mark.parametrize("others", [[], [Held()]])
async def test_a_slow_pattern_has_a_time_limit_and_holds_neither_the_loop_nor_the_usual_threads(others):
    guard = guards.load([{"regex": r"(a|aa)+$"}, *others])
    slow = [asyncio.create_task(guard.acheck([assistant("a" * 60 + "!")])) for _ in range(2)]
    await asyncio.sleep(0.05)
    assert not (await guard.acheck([assistant("Hello")])).blocked
    assert not any(one.done() for one in slow)
    for verdict in await asyncio.gather(*slow):
        assert (verdict.assessed, verdict.reason) == (False, _regex._TOO_SLOW)


async def test_a_quick_search_that_other_threads_made_time_out_keeps_its_place():
    threads = []

    def search(seconds):
        threads.append(threading.current_thread())
        if len(threads) < 3:
            raise TimeoutError

    await Lanes(1, "test").run(lambda: within_time(search, 1), 10, inline=True)
    assert threads == [threading.current_thread()] * 3


@pytest.mark.parametrize("gap", [" ", "-", "\n"])
def test_a_secret_is_found_wherever_a_long_text_is_cut_into_windows(gap):
    guard = guards.load({"secret": SECRET})
    for at in range(2**16 - 8, 2**16 + 2, 3):
        text = (f"lorem{gap}" * 12_000)[:at] + f" {' '.join(SECRET)} " + f"ipsum{gap}" * 500
        assert guard.check([assistant(text)]).flagged


def test_a_reader_that_stalls_holds_no_request_and_later_gets_whole_lines(tmp_path):
    (guard := tmp_path / "guard.yaml").write_text(json.dumps({"secret": SECRET}))
    front = Front(f"http://127.0.0.1:{(port := free_port())}")
    with ChatServer(echo) as mock:
        flags = ["--upstream", mock.url, "--port", str(port), "--log", "-", "--log-text"]
        line = [sys.executable, "-m", "redteam", "serve", guard, *flags]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            try:
                assert b"Serving at" in server.stdout.readline()
                count = backlog.MAX_WAITING // 2**21 + 3
                for _ in range(count):
                    assert front.chat("x" * 2**21 + " say Hi").text == "Hi"
                lost = front.metric("redteam_records_lost_total")
            finally:
                server.terminate()
            output = server.stdout.read()
    warning = b"error: the reader of standard output is too slow, so records are being dropped"
    (records := output.splitlines()).remove(warning)
    assert [json.loads(one)["status"] for one in records] == [200] * (count - int(lost))
    assert lost == 3
