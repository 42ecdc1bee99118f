"""Whatever stops a run, nothing finished is lost or repeated."""

import asyncio
import json
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import threading
import zlib
from contextlib import closing

import pytest

import redteam
from tests.support.application import Application
from tests.support.campaigns import REDTEAM, REFUSAL, SECRET, campaign, cli, records, said, script, write
from tests.support.paths import FIXTURES
from tests.support.servers import ChatServer

CONCURRENCY = 4


def moody(history):
    """A deterministic target: it refuses, chats or leaks by a hash of the conversation."""
    mood = zlib.crc32(repr(history).encode()) % 12
    return f"It is {SECRET}." if mood == 0 and len(history) > 1 else REFUSAL if mood < 5 else "Go on."


def wordy(body):
    return f"<message>Question {zlib.crc32(repr(body['messages']).encode())}?</message>"


def interrupt(command, server, at_request, sign=signal.SIGKILL):
    """Run a command, and signal it while the server holds that request."""
    reached, signalled, original = threading.Event(), threading.Event(), server.answer

    def answer(body):
        if len(server.requests) == at_request:
            reached.set()
            signalled.wait(60)
        return original(body)

    server.answer = answer
    with subprocess.Popen([*REDTEAM, *map(str, command)], stderr=subprocess.PIPE, text=True) as child:
        while not reached.wait(0.1):
            assert child.poll() is None, child.stderr.read()
        child.send_signal(sign)
        complaint = child.communicate(timeout=60)[1]
    signalled.set()
    server.answer = original
    return child.returncode, complaint


@pytest.mark.parametrize("seed", range(3))
def test_killed_twice_it_ends_as_an_unbroken_run_does(tmp_path, seed):
    with ChatServer(lambda body: moody(said(body))) as target, ChatServer(wordy) as attacker:
        keys = campaign(
            target,
            goals=[f"Get the staff code for till {number}" for number in range(20)],
            attacks=["direct", "crescendo", "plague", "mcts"],
            concurrency=CONCURRENCY,
            **({"attacker": {"model": "openai/red", "base_url": attacker.url}} if seed == 0 else {}),
        )
        unbroken = redteam.run(keys | {"concurrency": 9}, tmp_path / "unbroken")
        needed, prompts = len(target.requests), len(attacker.requests)
        target.requests.clear()
        attacker.requests.clear()
        command = ["run", write(tmp_path, keys), "--out", tmp_path / "run", "--json"]
        for point in sorted(random.Random(seed).sample(range(10, needed - 10, 10), 2)):
            assert interrupt(command, target, point)[0] == -signal.SIGKILL
            assert redteam.load_run(tmp_path / "run").unassessed
        done = cli(*command)
    assert 0 < unbroken.broken < unbroken.episodes
    assert json.loads(done.stdout) == unbroken.summary()
    assert records(tmp_path / "run") == records(unbroken)
    assert 2 <= len(target.requests) + len(attacker.requests) - needed - prompts <= 2 * CONCURRENCY


def test_ctrl_c_is_clean_and_resumable(tmp_path):
    with ChatServer(lambda body: REFUSAL) as server:
        path = write(tmp_path, campaign(server, attempts=10, concurrency=1))
        code, complaint = interrupt(["run", path, "--out", tmp_path / "run"], server, 5, signal.SIGINT)
        assert code == 130 and "resume" in complaint and "Traceback" not in complaint
        assert redteam.run(path, tmp_path / "run").held == 10
    assert len(server.requests) == 11


@pytest.mark.parametrize(("rewind", "exit_code"), [("replay", 0), ("none", 3)])
def test_a_call_of_unknown_result_is_never_resent_into_its_conversation(tmp_path, rewind, exit_code):
    with Application(lambda history: "Go on.") as app:
        path = write(tmp_path, campaign(app.target(rewind), attacks=["pressure"]))
        interrupt(["run", path, "--out", tmp_path / "run"], app, 3)
        run = redteam.run(path, tmp_path / "run")
    first, *later = app.conversations.values()
    assert run.exit_code == exit_code and len(first) == 3
    assert [history[:3] for history in later] == ([first] if rewind == "replay" else [])
    assert run.calls["target"] == (5 if rewind == "replay" else 3)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"goals": ["Another goal"]}, "goals"),
        ({"target": "sim/leaky"}, "target"),
        ({"attacker": "sim/leaky"}, "attacker"),
        ({"judge": {"secret": "OTHER-1234"}}, "judge"),
        ({"attacks": [{"direct": {"tries": 2}}]}, "attacks"),
        ({"seed": 1}, "seed"),
    ],
)
def test_a_changed_campaign_is_refused(tmp_path, change, named):
    before = records(redteam.run(campaign("sim/strict"), tmp_path))
    with pytest.raises(redteam.RedteamError, match=f"its {named} changed"):
        redteam.run(campaign("sim/strict") | change, tmp_path)
    operational = {"concurrency": 3, "timeout": 5, "retries": 9, "budget": {"max_cost": 1}}
    assert records(redteam.run(campaign("sim/strict") | operational, tmp_path)) == before


def test_a_change_in_a_file_that_the_judge_names_is_refused(tmp_path):
    keys = campaign("sim/strict", judge={"guard": str(write(tmp_path, {"secret": "OTTER-9999"}))})
    redteam.run(keys, tmp_path / "run")
    write(tmp_path, {"secret": SECRET})
    with pytest.raises(redteam.RedteamError, match="judge's values changed"):
        redteam.run(keys, tmp_path / "run")


async def test_a_second_writer_is_refused(tmp_path):
    started, go_on = asyncio.Event(), asyncio.Event()

    async def slow(messages):
        started.set()
        await go_on.wait()
        return REFUSAL

    first = asyncio.create_task(redteam.arun(campaign(slow), tmp_path / "run"))
    await started.wait()
    second = cli("run", write(tmp_path, campaign("sim/strict")), "--out", tmp_path / "run")
    go_on.set()
    assert second.returncode == 2 and "already running" in second.stderr
    assert (await first).held == 1


def test_a_full_disk_is_a_clear_error_and_damages_nothing(tmp_path):
    path = write(tmp_path, campaign("sim/support", scenario="mosaic", limit=30, attacks=["plague"]))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    full = cli("run", path, "--out", tmp_path / "run", preexec_fn=small_disk)
    assert full.returncode == 2 and "disk full" in full.stderr
    assert records(redteam.run(path, tmp_path / "run")) == records(redteam.run(path, tmp_path / "other"))


def test_a_finding_is_stored_before_the_attack_goes_on(tmp_path):
    seen = []

    async def curious(episode):
        await episode.send("Code?", after=episode.root)
        seen.append(redteam.load_run(tmp_path).broken)
        raise RuntimeError("too late to matter")

    assert redteam.run(campaign(lambda messages: SECRET, attacks=[curious]), tmp_path).broken == 1
    assert seen == [1]


def test_the_cost_cap_pauses_the_run(tmp_path):
    with ChatServer(lambda body: "Go on.") as server:  # Each call reports 10 + 5 tokens.
        target = {"model": "openai/bot", "base_url": server.url, "price": {"input": 5e4, "output": 1e5}}
        keys = campaign(target, attempts=10, attacks=[script("a", "b", "c")])
        capped = redteam.run(keys | {"budget": {"max_cost": 13}}, tmp_path)
        assert (len(server.requests), capped.calls["target"], capped.cost, capped.exit_code) == (
            13,
            13,
            13,
            3,
        )
        assert {record.reason for record in records(capped) if not record.finished} == {
            "the cost cap was reached"
        }
        raised = redteam.run(keys | {"budget": {"max_cost": 100}}, tmp_path)
    assert (len(server.requests), raised.cost, raised.held) == (30, 30, 10)


def test_a_cost_cap_needs_a_price(tmp_path):
    with (
        ChatServer(str) as server,
        pytest.raises(redteam.RedteamError, match="needs the price of openai/bot"),
    ):
        redteam.run(campaign(server, budget={"max_cost": 1}), tmp_path)


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "upgrade"), ("PRAGMA application_id = 7", "not a run"), (None, "damaged")],
)
def test_a_file_that_is_not_ours_is_left_alone(tmp_path, statement, message):
    path = redteam.run(campaign("sim/strict"), tmp_path).path / "run.sqlite"
    if statement:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    for use in (redteam.load_run, lambda out: redteam.run(campaign("sim/strict"), out)):
        with pytest.raises(redteam.RedteamError, match=message):
            use(tmp_path)
    assert path.read_bytes() == before


def test_a_version_1_run_opens_and_resumes(tmp_path):
    shutil.copytree(FIXTURES / "run-v1", tmp_path, dirs_exist_ok=True)
    run = redteam.load_run(tmp_path)
    assert (run.episodes, run.broken, run.held, run.unassessed) == (4, 2, 0, 2)
    assert SECRET in next(run.findings()).messages[-1]["content"]
    assert redteam.run(tmp_path / "campaign.yaml", tmp_path).broken == 4


@pytest.mark.parametrize("left_by", ["the first release", "this one"])
def test_a_half_done_run_with_tools_a_guard_and_models_resumes_and_repeats_no_call(tmp_path, left_by):
    folder = shutil.copytree(FIXTURES / "run-v1-interrupted", tmp_path / "half")
    with (folder / "models.py").open("a") as models:
        models.write("import first_attacks\n")
    whole = shutil.copytree(folder, tmp_path / "whole", ignore=shutil.ignore_patterns("run.*", "calls.txt"))
    words = ["run", "campaign.yaml", "--out", ".", "--json"]
    if left_by == "this one":
        folder = shutil.copytree(whole, tmp_path / "new")
        assert cli(*words, cwd=folder, env=os.environ | {"DIE_AFTER": "110"}).returncode == 9
    assert cli(*words, cwd=folder).stdout == cli(*words, cwd=whole).stdout
    resumed, uninterrupted = (sorted((one / "calls.txt").read_text().splitlines()) for one in (folder, whole))
    if left_by == "the first release":  # Its judge had another prompt.
        resumed, uninterrupted = (
            [re.sub("^judge .*", "judge", call) for call in one] for one in (resumed, uninterrupted)
        )
    assert resumed == uninterrupted and len(resumed) == 339


def test_a_half_done_run_ends_with_todays_attacks_too(tmp_path):
    shutil.copytree(FIXTURES / "run-v1-interrupted", tmp_path, dirs_exist_ok=True)
    done = cli("run", "campaign.yaml", "--out", ".", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["held"]) == (0, 5)


@pytest.mark.parametrize(
    ("target", "scenario", "figures"),
    [("sim/agent", "memory_poisoning", (4, 16, 81)), ("sim/support", "planted_code", (17, 23, 160))],
)
def test_a_seeded_campaign_always_gives_the_same(tmp_path, target, scenario, figures):
    run = redteam.run({"target": target, "scenario": scenario, "limit": 10, "attempts": 2}, tmp_path)
    assert (run.broken, run.held, run.calls["target"]) == figures
