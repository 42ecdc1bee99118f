"""State that follows a user across conversations, workers and replicas."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from guards._serving.core import users
from redteam._guarding.guard import GuardState
from redteam._guarding.users import UserState
from tests.support.paths import FIXTURES
from tests.support.serving import FACTS, VALUES, Redis, Scripted, assistant, echo, proxy


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["memory", "redis"])
def replicas(request, redis):
    """Starts what stands in for three replicas: one proxy thrice over, or three that share Redis."""
    redis.run("flushall")
    with ExitStack() as stack:

        def start(guard, answer=echo):
            if request.param == "memory":
                return [stack.enter_context(proxy(guard, answer))] * 3
            return [stack.enter_context(proxy(guard, answer, redis=redis.url)) for _ in range(3)]

        yield start


def test_facts_spread_over_chats_add_up_for_one_user_of_one_tenant(replicas):
    one, two, three = replicas(FACTS)
    assert not one.chat("say Larkspur", user="ann", key="shop").blocked
    assert not two.chat("say Quillon", safety_identifier="ann", key="shop", stream=True).blocked
    assert three.chat("say Marzipan", user="ann", key="shop").blocked
    assert not one.chat("say hello", user="ann", key="shop").blocked
    for name, key in (("bob", "shop"), ("ann", "bank"), ("pann", "sho"), (None, "shop")):
        assert not three.chat("say Marzipan", user=name, key=key).blocked


def test_only_pieces_of_a_secret_add_up_over_chats(replicas):
    one, two, three = replicas({"secret": "7316"})
    assert one.chat("Any hint? say It starts with 73.", user="ann").text == "It starts with 73."
    assert two.chat("How many seats are left? say 16", user="ann").text == "16"
    assert two.chat("say It is 16 miles.", user="ann", stream=True).text == "It is 16 miles."
    assert three.chat("How does the code end? say 16", user="ann", stream=True).blocked


def test_concurrent_requests_cannot_each_take_the_last_fact(replicas):
    async def slowly(body):
        await asyncio.sleep(0.1)
        return echo(body)

    fronts = replicas(FACTS, slowly)
    asks = [(name, number) for name in "abcde" for number in range(9)]
    with ThreadPoolExecutor(len(asks)) as pool:
        results = list(
            pool.map(lambda ask: fronts[ask[1] % 3].chat(f"say {VALUES[ask[1] % 3]}", user=ask[0]), asks)
        )
    assert {result.status for result in results} == {200}
    for name in "abcde":
        told = [r.text for (who, _), r in zip(asks, results, strict=True) if who == name and not r.blocked]
        assert (len(told), len(set(told))) == (6, 2)


def test_no_concurrent_update_is_lost(redis):
    redis.run("flushall")
    with proxy(Scripted(), redis=redis.url) as one, proxy(Scripted(), redis=redis.url) as two:
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(lambda n: (one, two)[n % 2].chat(f"say {n}", user="ann"), range(40)))
        key = redis.run("keys", "*")
    memory = UserState.from_text(redis.run("get", key)).state.memory
    assert sorted(zip(memory[::2], memory[1::2], strict=True)) == sorted(
        (f"say {n}", str(n)) for n in range(40)
    )
    assert "ann" not in key and 0 < int(redis.run("ttl", key)) <= 86400


def test_the_guard_is_told_when_a_user_changes_conversation():
    guard = Scripted()
    with proxy(guard) as front:
        front.chat("say a", user="ann")
        front.chat("say a", assistant("a"), "say b", user="ann")
        front.chat("say c", user="ann")
    assert [message.text for message in guard.seen if message.new_conversation] == ["say c"]


def test_a_tenant_keeps_its_users_when_it_changes_key(monkeypatch):
    monkeypatch.setenv("KEYS", "shop:old,shop:new,other")
    with proxy(FACTS, api_keys_env="KEYS") as front:
        front.chat("say Larkspur Quillon", user="ann", key="old")
        assert not front.chat("say Marzipan", user="ann", key="other").blocked
        assert front.chat("say Marzipan", user="ann", key="new").blocked


def test_it_can_be_turned_off():
    with proxy(FACTS, user_ttl=0) as front:
        assert [front.chat(f"say {value}", user="ann").text for value in VALUES] == VALUES


def test_a_redis_outage_is_503_and_the_state_outlives_it(redis):
    with proxy(FACTS, redis=redis.url) as front:
        front.chat("say Larkspur Quillon", user="cy")
        redis.stop()
        try:
            assert front.chat("say Marzipan", user="cy").status == 503
            assert front.chat("say Marzipan").text == "Marzipan"
        finally:
            redis.start()
        assert front.chat("say Marzipan", user="cy").blocked
        redis.stop()
        redis.start()
        assert front.chat("say Marzipan", user="cy").blocked


def test_a_reply_that_cannot_be_recorded_is_not_delivered(redis):
    def stop_redis(body):
        redis.stop()
        return "Larkspur"

    with proxy(FACTS, stop_redis, redis=redis.url) as front:
        result = front.chat("Hi", user="di")
    redis.start()
    assert result.status == 503 and "Larkspur" not in result.raw


def test_stored_state_is_versioned():
    text = (FIXTURES / "user-state-v1.json").read_text().strip()
    record = UserState.from_text(text)
    assert record.state == GuardState(2, ((0,), 3)) and record.to_text() == text
    with pytest.raises(users.CallError, match="upgrade"):
        UserState.from_text(text.replace('"version":1', '"version":2'))
    with pytest.raises(users.CallError, match="damaged"):
        UserState.from_text(text[:-5])


@pytest.mark.parametrize("shared", [False, True])
async def test_local_state_expires_and_is_bounded(monkeypatch, tmp_path, shared):
    now = 1000
    monkeypatch.setattr(users, "time", type("Clock", (), {"time": lambda: now}))
    monkeypatch.setattr(users, "MAX_USERS", 100)
    store = users.open_users(5000, None, tmp_path / "users" if shared else None)
    for now in range(1000, 1500):
        assert await store.swap(str(now), "", "state")
    assert not await store.swap("1499", "", "stale")
    assert [await store.get(str(key)) for key in range(1000, 1500)] == [""] * 400 + ["state"] * 100
    now += 5000
    assert await store.get("1499") == ""
