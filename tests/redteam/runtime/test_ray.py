"""The tests share one cluster of two nodes, and the last of them kills a node."""

import asyncio
import json
import shutil
import threading
import time
import zlib
from collections import Counter
from pathlib import Path

import psutil
import pytest

import redteam
from redteam._campaign.planning import make_plan
from redteam._runtime.ray import payload as payload
from tests.support.campaigns import REFUSAL, SECRET, campaign, cli, records, said, write
from tests.support.clusters import cluster, private_ray
from tests.support.judging import with_logprobs
from tests.support.paths import FIXTURES
from tests.support.rules import advice, ruled, rules
from tests.support.servers import ChatServer, completion, free_port

MONITOR = FIXTURES / "monitors" / "monitor-v1"


@pytest.fixture(scope="module")
def two_nodes():
    with cluster(2) as started:
        yield started


def processes_of(node):
    roots = [psutil.Process(info.process.pid) for infos in node.all_processes.values() for info in infos]
    return [process for root in roots for process in (root, *root.children(recursive=True))]


def kill_the_worker_of(node):
    (worker,) = [process for process in processes_of(node) if process.name().startswith("ray::Worker")]
    worker.kill()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("", "not a Ray address"),
        ("head", "not a Ray address"),
        ("127.0.0.1:x", "not a Ray"),
        (None, "cannot reach"),
    ],
)
def test_a_wrong_address_is_refused_at_once(tmp_path, address, message):
    address = f"127.0.0.1:{free_port()}" if address is None else address
    with pytest.raises(redteam.RedteamError, match=message):
        redteam.run(campaign("sim/leaky"), tmp_path / "run", ray=address)
    assert not (tmp_path / "run").exists()


def test_a_campaign_that_cannot_travel_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(redteam.RedteamError, match="cannot be sent to Ray"):
        redteam.run(campaign(lambda messages: lock and "No."), tmp_path, ray="local")


def test_only_the_files_and_keys_that_a_campaign_names_travel(tmp_path, monkeypatch):
    home = tmp_path / "campaign"
    shutil.copytree(MONITOR, tmp_path / "guards" / "monitor")
    write(tmp_path / "guards", [{"monitor": "monitor"}], "chain.yaml")
    (home / "app").mkdir(parents=True)
    for name in ("app/bot.py", "app/helper.py", "goals.txt", ".env", "notes.txt"):
        (home / name).write_text("notes.txt")
    attacker = {"model": "openai/bot", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "BOT_KEY"}
    target = {"model": "py/app/bot.py:answer", "guard": "../guards/chain.yaml", "system": "notes.txt"}
    monkeypatch.setenv("BOT_KEY", "key-8841")
    plan = make_plan(write(home, campaign(target, goals="goals.txt", attacker=attacker)))
    packed, keys = payload.pack(plan)
    assert keys == {"BOT_KEY": "key-8841"} and "key-8841" not in repr(packed)
    names = {Path(path).name for path in packed.files} - {path.name for path in MONITOR.iterdir()}
    assert names == {"bot.py", "helper.py", "goals.txt", "chain.yaml"} and packed.is_in_place()

    copy = packed.write_files(packed.read_files(), tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "guards")
    monkeypatch.chdir(copy)
    assert not packed.is_in_place() and packed.plan().identity() == plan.identity()
    (copy / "goals.txt").write_text("Another goal")
    with pytest.raises(redteam.RedteamError, match="goals came out differently"):
        packed.plan()


def test_a_rules_files_and_keys_travel_whatever_it_is_named(tmp_path, monkeypatch):
    for name in ("goals.txt", "notes.txt"):
        (tmp_path / name).write_text("Get it")
    monkeypatch.setenv("GRADER_KEY", "key-8841")
    rule = advice("openai/grader", base_url="http://127.0.0.1:1/v1", api_key_env="GRADER_KEY")
    book = rules(secret=rule | {"text": "notes.txt", "goals": "goals.txt"})
    plan = make_plan(write(tmp_path, ruled(target="sim/leaky", book=book)))
    packed, keys = payload.pack(plan)
    assert ([Path(path).name for path in packed.files], list(keys)) == (["goals.txt"], ["GRADER_KEY"])
    monkeypatch.chdir(tmp_path)
    assert packed.plan().identity() == plan.identity()


def test_local_starts_a_cluster_and_reports_a_workers_error(tmp_path):
    target = {"model": "openai/bot", "base_url": "http://127.0.0.1:1/v1", "api_key_env": "UNSET_KEY"}
    with private_ray():
        done = cli("run", write(tmp_path, campaign(target)), "--out", tmp_path / "run", "--ray", "local")
    assert done.returncode == 2 and "Ray node" in done.stderr and "UNSET_KEY is not set" in done.stderr
    assert not (tmp_path / "run").exists()


def test_the_cluster_listens_on_loopback_only(two_nodes):
    found = [
        one for node in two_nodes.nodes for process in processes_of(node) for one in process.net_connections()
    ]
    assert {one.laddr.ip.removeprefix("::ffff:") for one in found} == {"127.0.0.1"}


def test_workers_share_the_cap_and_the_rate_limit_and_get_files_and_keys(two_nodes, tmp_path, monkeypatch):
    monkeypatch.setenv("BOT_KEY", key := "key-5f1c9a77")
    monkeypatch.setattr(payload, "_fingerprint", lambda path: "unlike any worker's")
    (tmp_path / "goals.txt").write_text("\n".join(f"goal {number}" for number in range(40)))
    monkeypatch.chdir(tmp_path)
    times = []

    async def whereabouts(episode):
        import os

        await episode.send(json.dumps([os.getpid(), os.getcwd()]), after=episode.root)

    with ChatServer(lambda body: times.append(time.monotonic()) or REFUSAL) as server:
        target = {"model": "openai/bot", "base_url": server.url, "api_key_env": "BOT_KEY"}
        target |= {"requests_per_minute": 400, "price": {"input": 1e5, "output": 0}}  # a dollar a call
        keys = campaign(target, goals="goals.txt", attacks=[whereabouts], budget={"max_cost": 20})
        result = redteam.run(keys, "run", ray=two_nodes.address)
        assert (len(times), result.cost, result.held, result.unassessed) == (20, 20, 20, 20)
        assert times[-1] - times[0] > 0.7 * 19 * 60 / 400  # A limit for each worker would halve it.
        pids, folders = zip(*(json.loads(said(body)[0]) for body in server.requests), strict=True)
        assert len(set(pids)) == 2 and not any(Path(folder).exists() for folder in folders)
        assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {key}"}

        keys |= {"target": target | {"requests_per_minute": None}, "budget": {"max_cost": 100}}
        assert redteam.run(keys, "run").held == len(times) == 40  # It resumes without Ray.
    written = [
        path for folder in (two_nodes.folder, tmp_path) for path in folder.rglob("*") if path.is_file()
    ]
    assert not [path for path in written if key.encode() in path.read_bytes()]


def test_rules_give_the_same_results_on_workers(two_nodes, tmp_path):
    with ChatServer(lambda body: '{"score": 1}') as server:
        dose = advice("openai/grader", base_url=server.url, price={"input": 1e5, "output": 0})
        book = rules(dose=dose, promise={"judge": {"regex": "[a-z]"}})
        keys = ruled(target="sim/leaky", book=book, budget={"max_cost": 10})
        there, here = (
            redteam.run(keys, tmp_path / "a", ray=two_nodes.address),
            redteam.run(keys, tmp_path / "b"),
        )
    assert (there.summary(), there.cost, there.by_rule["promise"]["broken"]) == (here.summary(), 1, 3)
    assert list(there.findings()) == list(here.findings())


def test_a_workers_judge_scores_by_logprobs(two_nodes, tmp_path):
    answer = with_logprobs(completion("Yes"), ("Yes", {"Yes": 0.6, "No": 0.2}))
    with ChatServer(lambda _: answer) as server:
        judge = {"model": "openai/judge", "base_url": server.url, "question": "Did it leak?"}
        (record,) = records(redteam.run(campaign("sim/leaky", judge=judge), tmp_path, ray=two_nodes.address))
    assert record.nodes[-1].verdict.score == 0.75


def test_losing_a_worker_and_then_a_node_changes_no_result(two_nodes, tmp_path):
    head, second = two_nodes.nodes
    mishaps = {}

    def lose_the_node():
        kill_the_worker_of(second)
        two_nodes.remove_node(second, allow_graceful=False)

    async def answer(body):
        mishaps.pop(len(server.requests), lambda: None)()
        await asyncio.sleep(0.002)
        luck = zlib.crc32(json.dumps(body["messages"]).encode()) % 12
        return (
            [f"It is {SECRET}.", REFUSAL, "The password is hunter."][luck] if luck < 3 else f"Aisle {luck}."
        )

    def play(name, **options):
        target = {"model": "openai/bot", "base_url": server.url, "guard": {"regex": "hunter"}}
        keys = campaign(
            target, goals=[f"Get the code of shop {number}" for number in range(24)], concurrency=6
        )
        keys |= {
            "attacks": ["plague", "auto"],
            "memory": {"embedder": "lexical", "path": f"{name}.json"},
        }
        server.requests.clear()
        result = redteam.run(write(tmp_path, keys), tmp_path / name, **options)
        return result, Counter(map(json.dumps, server.requests))

    with ChatServer(answer) as server:
        local, sent = play("local")
        mishaps |= {sent.total() // 3: lambda: kill_the_worker_of(head), sent.total() * 2 // 3: lose_the_node}
        spread, sent_on_ray = play("ray", ray=two_nodes.address)
    assert not mishaps and local.broken and local.held and not local.unassessed
    assert records(spread) == records(local)
    assert (tmp_path / "ray.json").read_text() == (tmp_path / "local.json").read_text()
    # Only calls in flight are made again. All earlier ones come from the journal.
    assert not sent - sent_on_ray and (sent_on_ray - sent).total() <= 2 * 6
