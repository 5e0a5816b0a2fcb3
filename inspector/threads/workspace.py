"""Saved threads. A `Backend` is one database; a `Workspace` is the part of it that one owner can reach."""

import json
import os
import secrets
import tempfile
import threading
from collections import OrderedDict
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from platformdirs import user_data_path

from inspector.core.errors import InspectorError, ProviderError
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.scenario import Passage, Question, Scenario, Settings, settings_from, settings_json
from inspector.core.words import shortened
from inspector.database.connection import open_database
from inspector.models.tokens import counter
from inspector.recording.log_reader import CallLog
from inspector.stores.tables import open_store
from inspector.stores.thread_reader import Progress, ThreadReader

Kind = Literal["chat", "run", "compare", "lesson", "graph"]
OWN_TABLES = ("inspector_calls", "inspector_texts", "inspector_last_inputs")
_OPEN_THREADS = 96
_COLUMNS = "thread_id, title, kind, family, recipe, share, scenario, settings, counter, updated"


@dataclass(frozen=True, slots=True)
class Thread:
    id: str
    title: str
    kind: Kind
    family: str  # siblings, made by picking another strategy, share it
    recipe: str  # a digest of what a ready-made thread was made from, so that it is made once
    share: str  # the token of its read-only link, if it has one
    scenario: Scenario  # without the messages, which are in the checkpoints
    settings: Settings
    counter: str
    updated: str


@dataclass(frozen=True, slots=True)
class Limits:
    message_characters: int = 100_000
    stored_bytes: int | None = None
    threads: int | None = None


@dataclass(slots=True)
class OpenThread:
    reader: ThreadReader
    timeline: dict[str, Checkpoint] = field(default_factory=dict)  # rows that get_state_history has given


def default_location() -> str:
    return os.environ.get("INSPECTOR_DB") or str(user_data_path("state-inspector") / "threads.sqlite")


def recipe_of(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:24]


class Backend:
    def __init__(self, location: str | None = None) -> None:
        """Without a location, a scratch database that goes when this object does."""
        if location is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="state-inspector-", ignore_cleanup_errors=True)
            location = str(Path(self._scratch.name, "scratch.sqlite"))
        self.database = open_database(location)
        self.saver = self.database.saver()
        self.saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None)  # builds no class that a row names
        self.store = open_store(location)
        self.calls = CallLog(self.store.source)
        self._open: OrderedDict[str, OpenThread] = OrderedDict()
        self._lock = threading.Lock()
        self.running: set[str] = set()

    def opened(self, thread_id: str) -> OpenThread:
        with self._lock:
            entry = self._open.pop(thread_id, None) or OpenThread(ThreadReader(self.store, thread_id, self.calls))
            self._open[thread_id] = entry
            while len(self._open) > _OPEN_THREADS:
                self._open.popitem(last=False)
            return entry

    def forget(self, thread_id: str) -> None:
        with self._lock:
            self._open.pop(thread_id, None)

    def claim(self, thread_id: str) -> None:
        """Whoever claims a thread discards it from `running` afterwards."""
        with self._lock:
            if thread_id in self.running:
                raise InspectorError("This thread is busy in another tab. Wait for its reply, then try again.")
            self.running.add(thread_id)

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        """Empty for a thread that has not run yet."""
        return self.opened(thread_id).reader.read(progress, may_be_empty=True)

    def stored_bytes(self, where: str, *parameters: object) -> int:
        """What the saver holds for the rows that a condition on `thread_id` picks."""
        sums = [
            f"(SELECT coalesce(sum({size}), 0) FROM {t} WHERE {where})"
            for t, size in self.database.saver_tables.items()
        ]
        return int(self.database.run(f"SELECT {' + '.join(sums)}", *parameters * len(sums))[0][0])

    def spend_host_call(self, cap: int) -> None:
        sql = """INSERT INTO inspector_host_calls VALUES (?, 1) ON CONFLICT (day)
                 DO UPDATE SET calls = inspector_host_calls.calls + 1 RETURNING calls"""
        if self.database.run(sql, datetime.now(UTC).date().isoformat())[0][0] > cap:
            raise ProviderError(
                f"The host's key has made its {cap:,} calls for today. Use your own key, or the stand-in."
            )


@dataclass(frozen=True, slots=True)
class Workspace:
    backend: Backend
    owner: str = ""
    limits: Limits = Limits()

    def threads(self) -> list[Thread]:
        """Most recently used first."""
        return self._select("owner = ? ORDER BY updated DESC", self.owner)

    def latest(self, kind: Kind) -> Thread | None:
        return next(iter(self._select("owner = ? AND kind = ? ORDER BY updated DESC LIMIT 1", self.owner, kind)), None)

    def find(self, thread_id: str) -> Thread | None:
        return next(iter(self._select("owner = ? AND thread_id = ?", self.owner, thread_id)), None)

    def find_by_key(self, recipe: str) -> Thread | None:
        return next(iter(self._select("owner = ? AND recipe = ? ORDER BY updated DESC", self.owner, recipe)), None)

    def family(self, thread: Thread) -> list[Thread]:
        return self._select("owner = ? AND family = ? ORDER BY updated DESC", self.owner, thread.family)

    def shared(self, token: str) -> Thread | None:
        """Anyone's thread, by the token of its read-only link."""
        return next(iter(self._select("share = ? AND share <> ''", token)), None)

    def create(
        self, scenario: Scenario, settings: Settings, kind: Kind = "chat", *, recipe: str = "", **given: str
    ) -> Thread:
        """`given` may fix the id, title, family or counter."""
        self.check_room()
        if self.limits.threads is not None and len(self.threads()) >= self.limits.threads:
            raise InspectorError(f"A visitor can keep {self.limits.threads} threads here. Delete some under Threads.")
        key = given.get("id") or secrets.token_hex(8)
        title = shortened(given.get("title") or scenario.title, 80) or "Untitled"
        bare = replace(scenario, messages=())
        name = given.get("counter") or counter().name
        thread = Thread(key, title, kind, given.get("family", key), recipe, "", bare, settings, name, _now())
        self.backend.database.run(
            f"INSERT INTO inspector_threads (owner, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self.owner, key, title, kind, thread.family, recipe, "", json.dumps(asdict(bare))),
            *(settings_json(settings), name, thread.updated),
        )
        return thread

    def update(self, thread: Thread, **changes: Any) -> Thread:
        """Saves a new title, share token or settings, and marks the thread as used now."""
        columns = {"updated": _now(), **changes}
        values = [settings_json(value) if isinstance(value, Settings) else value for value in columns.values()]
        assignments = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE inspector_threads SET {assignments} WHERE owner = ? AND thread_id = ? RETURNING 1"
        if not self.backend.database.run(sql, *values, self.owner, thread.id):
            raise InspectorError("This thread is no longer in your workspace. Open another under Threads.")
        return replace(thread, **columns)

    def copy(self, thread: Thread) -> Thread:
        """A thread from a read-only link, as this owner's own."""
        kind: Kind = "graph" if thread.kind == "graph" else "chat"
        mine = self.create(thread.scenario, thread.settings, kind, title=thread.title, counter=thread.counter)
        tables = (*self.backend.database.saver_tables, *OWN_TABLES)
        columns = {table: ", ".join(self.backend.store.source.columns(table) - {"thread_id"}) for table in tables}
        with self.backend.database.transaction() as execute:
            for table, names in columns.items():
                sql = f"INSERT INTO {table} (thread_id, {names}) SELECT ?, {names} FROM {table} WHERE thread_id = ?"
                execute(sql, mine.id, thread.id)
        return mine

    def check_room(self) -> None:
        limit = self.limits.stored_bytes
        mine = "thread_id IN (SELECT thread_id FROM inspector_threads WHERE owner = ?)"
        if limit is not None and self.backend.stored_bytes(mine, self.owner) > limit:
            raise InspectorError(f"A visitor can store {limit >> 20} MB here. Delete a thread under Threads to go on.")

    def check_length(self, text: str) -> None:
        if len(text) > (limit := self.limits.message_characters):
            raise InspectorError(f"That text has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")

    def note(self, name: str) -> Any:
        rows = self.backend.database.run(
            "SELECT body FROM inspector_notes WHERE owner = ? AND name = ?", self.owner, name
        )
        return json.loads(rows[0][0]) if rows else None

    def save_note(self, name: str, value: object) -> None:
        sql = (
            "INSERT INTO inspector_notes VALUES (?, ?, ?) ON CONFLICT (owner, name) DO UPDATE SET body = excluded.body"
        )
        self.backend.database.run(sql, self.owner, name, json.dumps(value))

    def _select(self, where: str, *parameters: str) -> list[Thread]:
        if any("\0" in parameter for parameter in parameters):  # from a mangled link; Postgres would refuse it
            return []
        rows = self.backend.database.run(f"SELECT {_COLUMNS} FROM inspector_threads WHERE {where}", *parameters)
        try:
            return [
                Thread(key, title, kind, family, recipe, share, _scenario(scenario), settings_from(settings), *rest)
                for key, title, kind, family, recipe, share, scenario, settings, *rest in rows
            ]
        except (ValueError, KeyError, TypeError):
            raise InspectorError(
                f"The thread list in {self.backend.store.label} is damaged. Restore the file."
            ) from None


def _scenario(text: str) -> Scenario:
    data = json.loads(text)
    return Scenario(
        **{key: data[key] for key in ("title", "system", "summary_rules", "budget")},
        tools=tuple(data["tools"]),
        documents=tuple(Passage(**passage) for passage in data["documents"]),
        questions=tuple(Question(question["text"], tuple(question["needs"])) for question in data["questions"]),
    )


def _now() -> str:
    return datetime.now(UTC).isoformat()
