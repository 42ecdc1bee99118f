"""`redteam serve` as a process."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import ChatServer, free_port
from tests.support.serving import FACTS, SECRET, call, command, echo, eventually, paused, workers


def refuses(front):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(front.root.rpartition(":")[2]))) != 0


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_share_users_metrics_and_the_log_and_are_replaced(tmp_path):
    log = tmp_path / "log"
    with ChatServer(echo) as mock, command(tmp_path, FACTS, mock.url, "--workers", 2, "--log", log) as front:
        first, second = workers(front)

        def without(worker, text):
            with paused(worker):
                return [front.chat(text, user=str(number)).blocked for number in range(10)]

        assert without(first, "say Larkspur Quillon") == [False] * 10
        assert without(second, "say Marzipan") == [True] * 10
        os.kill(first, signal.SIGKILL)
        eventually(lambda: "was sent SIGKILL" in front.output.read_text())
        assert without(second, "say Marzipan") == [True] * 10
        assert front.metric("redteam_requests_total", route="chat") == 30
        assert front.metric("redteam_decisions_total", decision="block") == 20
        assert len({json.loads(line)["id"] for line in log.read_text().splitlines()}) == 30
        front.process.kill()
        eventually(lambda: refuses(front))


@pytest.mark.parametrize(("count", "stop"), [(1, signal.SIGINT), (2, signal.SIGTERM), (2, signal.SIGHUP)])
def test_shutdown_finishes_requests_in_progress(tmp_path, count, stop):
    go_on = threading.Event()

    async def held(body):
        await asyncio.to_thread(go_on.wait, 60)
        return SECRET

    with (
        ChatServer(held) as mock,
        command(tmp_path, {"secret": SECRET}, mock.url, "--workers", count) as front,
        ThreadPoolExecutor() as pool,
    ):
        assert call(f"{front.url}/check", b"{}", {"Content-Encoding": "gzip"}).status == 400
        assert call(f"{front.url}/check", b"{}", {"X-Long": "a" * 9000}).status == 400
        pending = pool.submit(front.chat, "Hi")
        eventually(lambda: mock.requests)
        front.process.send_signal(stop)
        eventually(lambda: refuses(front))
        go_on.set()
        assert pending.result().blocked
        assert front.process.wait(30) == 0
    assert front.output.read_text() == f"Serving at {front.url}\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("missing.yaml", "no such guard file"),
        ("prompt_leak", "write `prompt_leak: {}`"),
        ("guard.yaml --upstream localhost:8000", "--upstream should be a URL"),
        ("guard.yaml --port {taken}", "address already in use"),
        ("guard.yaml --api-keys-env sk-typed-by-mistake", "name of an environment variable"),
        ("guard.yaml --redis redis://:sk-typed@127.0.0.1:{free}", "Redis failed"),
        ("guard.yaml --workers 2 --capture .", "cannot write"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(tmp_path, flags, cause):
    (tmp_path / "guard.yaml").write_text(f"secret: {SECRET}")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        words = flags.format(taken=taken.getsockname()[1], free=free_port()).split()
        line = [sys.executable, "-m", "redteam", "serve", *words]
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert cause in result.stderr and result.stderr.count("\n") == 1 and "sk-typed" not in result.stderr
