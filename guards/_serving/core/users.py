"""Where a user's guard state waits between conversations: in this host's memory, or in Redis."""

import asyncio
import sqlite3
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guards._loading import load
from redteam import CallError
from redteam.plugin import GuardRunner, GuardSource, InputError, require_extra

MAX_USERS = 100_000
MAX_CHARACTERS = 2**28

_PRUNE_EVERY = 500
_REDIS_CONNECTIONS = 64
_REDIS_SECONDS = 10
_REDIS_SWAP = """
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return 1
"""


class MemoryUsers:
    """One process's own. All entries last equally long, so the first is always the next to go."""

    def __init__(self, ttl: int) -> None:
        self._ttl = ttl
        self._entries: OrderedDict[str, tuple[str, float]] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()  # A wrapped client may be used from several threads' loops.

    async def get(self, key: str) -> str:
        return self._value(key)

    async def swap(self, key: str, old: str, new: str) -> bool:
        with self._lock:
            if self._value(key) != old:
                return False
            entries, now = self._entries, time.time()
            self._characters += len(new) - len(entries.pop(key, ("", 0))[0])
            entries[key] = new, now + self._ttl
            while len(entries) > 1 and (
                len(entries) > MAX_USERS
                or self._characters > MAX_CHARACTERS
                or next(iter(entries.values()))[1] <= now
            ):
                self._characters -= len(entries.popitem(last=False)[1][0])
        return True

    async def close(self) -> None:
        self._entries.clear()

    def _value(self, key: str) -> str:
        value, expires = self._entries.get(key, ("", 0))
        return value if expires > time.time() else ""


class LocalUsers:
    """SQLite, in a scratch file that one server's workers share."""

    def __init__(self, ttl: int, shared: Path) -> None:
        self._ttl = ttl
        self._swaps = 0
        self._db = sqlite3.connect(shared, isolation_level=None, check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS users (key TEXT PRIMARY KEY, value TEXT, expires REAL);
            CREATE INDEX IF NOT EXISTS by_expiry ON users (expires);
            """
        )

    async def get(self, key: str) -> str:
        with _failing(sqlite3.Error, "the user store"):
            return self._value(key)

    async def swap(self, key: str, old: str, new: str) -> bool:
        with _failing(sqlite3.Error, "the user store"), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if self._value(key) != old:
                return False
            self._db.execute("REPLACE INTO users VALUES (?, ?, ?)", (key, new, time.time() + self._ttl))
            self._swaps += 1
            if self._swaps % _PRUNE_EVERY == 0:
                self._prune()
        return True

    async def close(self) -> None:
        self._db.close()

    def _value(self, key: str) -> str:
        query = "SELECT value FROM users WHERE key = ? AND expires > ?"
        row = self._db.execute(query, (key, time.time())).fetchone()
        return str(row[0]) if row else ""

    def _prune(self) -> None:
        query = "SELECT expires FROM users ORDER BY expires DESC LIMIT 1 OFFSET ?"
        (surplus,) = self._db.execute(query, (MAX_USERS,)).fetchone() or (0,)
        self._db.execute("DELETE FROM users WHERE expires <= ?", (max(surplus, time.time()),))


class RedisUsers:
    def __init__(self, ttl: int, url: str) -> None:
        self._ttl = ttl
        require_extra("redis", "Sharing state between replicas", "redis")
        from redis import RedisError
        from redis.asyncio import Redis
        from redis.asyncio.retry import Retry
        from redis.backoff import NoBackoff

        try:
            self._redis = Redis.from_url(
                url,
                decode_responses=True,
                socket_timeout=3,
                socket_connect_timeout=3,
                retry=Retry(NoBackoff(), 1),  # Once, for a connection left over from before a restart.
            )
        except ValueError as error:
            raise InputError("the Redis URL should look like redis://127.0.0.1:6379/0") from error
        self._errors = (RedisError, OSError, UnicodeDecodeError)
        # First come, first served. In redis-py's blocking pool, newcomers can starve a waiter.
        self._connections = asyncio.Semaphore(_REDIS_CONNECTIONS)

    async def get(self, key: str) -> str:
        return str(await self._run("GET", f"redteam:user:{key}") or "")

    async def swap(self, key: str, old: str, new: str) -> bool:
        return bool(await self._run("EVAL", _REDIS_SWAP, 1, f"redteam:user:{key}", old, new, self._ttl))

    async def _run(self, *command: str | int) -> object:
        with _failing(self._errors, "Redis"):
            async with asyncio.timeout(_REDIS_SECONDS), self._connections:
                return await self._redis.execute_command(*command)  # type: ignore[no-untyped-call]

    async def close(self) -> None:
        await self._redis.aclose()


def open_users(
    ttl: int, redis: str | None, shared: Path | None = None
) -> MemoryUsers | LocalUsers | RedisUsers | None:
    if not ttl:
        return None
    if redis:
        return RedisUsers(ttl, redis)
    return LocalUsers(ttl, shared) if shared else MemoryUsers(ttl)


def open_runner(guard: GuardSource, notice: str, user_ttl: int, redis: str | None = None) -> GuardRunner:
    """For a guard inside the caller's own process, from the arguments that they gave."""
    if user_ttl < 0:
        raise InputError("user_ttl should be 0 or more seconds")
    return GuardRunner(load(guard), notice=notice, users=open_users(user_ttl, redis))


@contextmanager
def _failing(errors: type[Exception] | tuple[type[Exception], ...], store: str) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise CallError(f"{store} failed: {str(error) or 'it did not answer in time'}") from error
