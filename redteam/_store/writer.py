"""The one writer of a run: writes from all episodes are grouped into shared commits."""

import asyncio
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from redteam._core.voice import Strategy
from redteam._store import schema
from redteam._store.merging import keep_breaks
from redteam._store.records import RETRY, Record, StoredCase
from redteam._store.rounds import Round, rounds_from
from redteam._store.rules import breaks_of, rejudged
from redteam._util.errors import InputError, RedteamError

_PAGE = 4096  # episodes read at a time
_IF_BROKEN = "SELECT * FROM episodes WHERE id = ? AND status = 'broken'"
_RETRIED = f"(status = 'unassessed' OR json_extract(details, '$.{RETRY}'))"
_FORGET = "DELETE FROM journal WHERE episode = ?"
_FORGET_UNLESS_RETRIED = (
    f"{_FORGET} AND NOT EXISTS (SELECT 1 FROM episodes WHERE id = episode AND {_RETRIED})"
)


class EpisodeStore(Protocol):
    """What an episode needs of the store, which may be in another process."""

    def journal(self, episode: int) -> dict[str, str]: ...
    async def log(self, episode: int, key: str, result: str, *, usable: bool) -> None: ...
    def invalidate(self, episode: int, keys: Sequence[str]) -> None: ...
    def note(self, **facts: Any) -> None: ...
    async def save(self, record: Record) -> None: ...


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other writers out of it. The lock goes with the process, however that ends."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; --out is a folder")
    lock = FileLock(folder / "run.lock", thread_local=False)
    with schema.database_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except Timeout as error:
            raise RedteamError(f"another process is already running a campaign in {folder}") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def open_store(folder: Path) -> Iterator["Store"]:
    path = folder / schema.FILE
    with exclusive(folder):
        with schema.database_errors(path):
            database = sqlite3.connect(path, isolation_level=None, timeout=30)
        with closing(database), closing(Store(database, path)) as store:
            yield store


class Store:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database = database
        self._path = path
        self._queued: list[tuple[str, Iterable[Sequence[Any]]]] = []
        self._waiting: list[asyncio.Future[None]] = []
        self._failure: RedteamError | None = None
        with schema.database_errors(path):
            blank = schema.is_blank(database, path)
            # NORMAL survives a killed process. A power cut may cost the last commits, never the file.
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
            if blank:
                database.executescript(schema.CREATE)
            self.meta = schema.read_meta(database)

    def begin(
        self,
        identity: dict[str, str],
        cases: Iterable[StoredCase],
        facts: dict[str, Any],
        *,
        retry_unassessed: bool,
        afresh: bool,
    ) -> None:
        """Start the run, or check that it is the one to resume. `facts` are stored with it.

        With `afresh`, a retried episode starts over, for a target whose conversations cannot be rebuilt.
        """
        earlier = self.meta.get("identity", {})
        if changed := [key for key in identity if earlier.get(key, identity[key]) != identity[key]]:
            if self._rows("SELECT 1 FROM episodes WHERE status != 'unassessed' LIMIT 1") or self._rows(
                "SELECT 1 FROM journal WHERE usable LIMIT 1"
            ):
                rules = ", ".join(rejudged(self.meta, facts))
                raise InputError(
                    f"{self._path.parent} holds a different campaign: its {' and '.join(changed)} changed"
                    f"{f' (rules: {rules})' if rules else ''}. "
                    "Restore the campaign to resume this run, or choose another --out."
                )
            # Nothing has worked yet, as after a wrong URL, so there is nothing to lose.
            self._queued += [
                (f"DELETE FROM {name}", [()]) for name in ("cases", "episodes", "nodes", "journal")
            ]
            self._queued.append(("DELETE FROM meta WHERE key = 'rules'", [()]))
            self.meta.pop("rules", None)
            earlier = {}
        if "rules" in facts:
            with schema.database_errors(self._path):
                self._database.execute(f"PRAGMA user_version = {schema.VERSION}")
        rows = (schema.case_row(number, case) for number, case in enumerate(cases))
        self._queued.append(("INSERT OR IGNORE INTO cases VALUES (?, ?, ?, ?)", rows))
        if retry_unassessed:
            retried = f"(SELECT id FROM episodes WHERE {_RETRIED})"
            forget = f"DELETE FROM journal WHERE (? OR NOT usable) AND episode IN {retried}"
            self._queued.append((forget, [(afresh,)]))
            self._queued.append((f"UPDATE episodes SET finished = 0 WHERE id IN {retried}", [()]))
        self.note(identity=earlier | identity, **facts)
        self._flush()
        if self._failure:
            raise self._failure

    def note(self, **facts: Any) -> None:
        """Set facts about the run, with the next commit."""
        self.meta |= facts
        rows = [(key, json.dumps(value)) for key, value in facts.items()]
        self._queued.append(("INSERT OR REPLACE INTO meta VALUES (?, ?)", rows))

    def outcome(self, episode: int) -> str | None:
        """The status of an episode that has finished."""
        rows = self._rows("SELECT status FROM episodes WHERE id = ? AND finished", episode)
        return rows[0][0] if rows else None

    def lessons(self, episodes: range, attack: str | None) -> Iterator[Strategy]:
        """What these episodes, of one attack or of all, offered to the strategy memory, in their order."""
        query = (
            "SELECT json_extract(details, '$.lesson') AS lesson FROM episodes WHERE id >= ? AND id < ? "
            "AND finished AND attack = coalesce(?, attack) AND lesson IS NOT NULL ORDER BY id"
        )
        for start in episodes[::_PAGE]:
            for (text,) in self._rows(query, start, min(start + _PAGE, episodes.stop), attack):
                lesson = json.loads(text)
                yield Strategy(lesson["name"], tuple(lesson["steps"]), lesson["goal"])

    def rounds(self, episode: int) -> list[Round]:
        """Those of an episode that has finished."""
        query = "SELECT json_extract(details, '$.rounds') FROM episodes WHERE id = ? AND finished"
        return [
            one for (text,) in self._rows(query, episode) for one in rounds_from(json.loads(text or "[]"))
        ]

    def journal(self, episode: int) -> dict[str, str]:
        return dict(self._rows("SELECT key, result FROM journal WHERE episode = ?", episode))

    async def log(self, episode: int, key: str, result: str, *, usable: bool) -> None:
        self.queue_call(episode, key, result, usable)
        await self.committed()

    def queue_call(self, episode: int, key: str, result: str, usable: bool) -> None:
        self._queued.append(
            ("INSERT OR REPLACE INTO journal VALUES (?, ?, ?, ?)", [(episode, key, usable, result)])
        )

    def invalidate(self, episode: int, keys: Sequence[str]) -> None:
        """Have `--retry-unassessed` make these calls again."""
        rows = [(episode, key) for key in keys]
        self._queued.append(("UPDATE journal SET usable = 0 WHERE episode = ? AND key = ?", rows))

    async def save(self, record: Record) -> None:
        self.queue_episode(*schema.rows_of(record))
        await self.committed()

    def queue_episode(self, episode: Sequence[Any], nodes: Sequence[Sequence[Any]]) -> None:
        number, _, _, _, status, _, finished, *_ = episode
        # Nothing erases a finding, not even a resumed episode that fails before reaching it.
        if "rules" in self.meta:
            episode, nodes = self._with_earlier_breaks(episode, nodes)
        elif status != "broken" and self._rows(_IF_BROKEN, number):
            return
        self._queued += [
            (f"INSERT OR REPLACE INTO episodes VALUES ({', '.join('?' * 14)})", [episode]),
            ("DELETE FROM nodes WHERE episode = ?", [(number,)]),
            ("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", nodes),
        ]
        if finished and status != "unassessed":  # The nodes now hold every message.
            self._queued.append((_FORGET_UNLESS_RETRIED if "rules" in self.meta else _FORGET, [(number,)]))

    def _with_earlier_breaks(
        self, episode: Sequence[Any], nodes: Sequence[Sequence[Any]]
    ) -> tuple[Sequence[Any], Sequence[Sequence[Any]]]:
        for row in self._rows(_IF_BROKEN, episode[0]):
            earlier, record = schema.record_from(row), schema.record_from(tuple(episode))
            if {one.rule for one in breaks_of(earlier)} - {one.rule for one in breaks_of(record)}:
                stored = self._rows("SELECT * FROM nodes WHERE episode = ? ORDER BY id", record.id)
                earlier.nodes = list(map(schema.node_from, stored))
                record.nodes = [schema.node_from(tuple(node)) for node in nodes]
                keep_breaks(earlier, record)
                return schema.rows_of(record)
        return episode, nodes

    def close(self) -> None:
        self._flush()
        # One plain file can be copied, and read from a read-only folder. A reader may prevent the switch.
        with suppress(sqlite3.Error):
            self._database.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with schema.database_errors(self._path):
            return self._database.execute(query, values).fetchall()

    def committed(self) -> asyncio.Future[None]:
        """Done once all that is queued by now is in the file."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._waiting.append(loop.create_future())
        return self._waiting[-1]

    def _flush(self) -> None:
        queued, waiting, self._queued, self._waiting = self._queued, self._waiting, [], []
        if queued and not self._failure:
            try:
                with schema.database_errors(self._path), self._database:
                    self._database.execute("BEGIN")
                    for statement, rows in queued:
                        self._database.executemany(statement, rows)
            except RedteamError as error:
                self._failure = error
        for future in waiting:
            if future.done():
                continue
            if self._failure:
                future.set_exception(self._failure)
            else:
                future.set_result(None)
