"""One owner's saved threads and notes."""

import json
import secrets
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Passage, Question, Scenario
from inspector.core.setup.settings import Settings, settings_from, settings_json
from inspector.core.words import shortened
from inspector.models.tokens import counter
from inspector.recording.call_tables import CALL_TABLES
from inspector.threads.backend import Backend

# disposable: a result on Compare that costs nothing to make again. It counts against no limit, and may be deleted.
Kind = Literal["chat", "run", "compare", "disposable", "lesson", "graph"]
FIRST_TITLE_LENGTH = 40  # of a title that is made from the first message: the shortest copy of a text that is stored
UNTITLED = "Untitled"
_COLUMNS = (
    "thread_id, title, kind, family, recipe, share, scenario, settings, counter, updated"  # recipe: the cache key
)


@dataclass(frozen=True, slots=True)
class SavedThread:
    """A row of the thread list. The conversation itself is in the checkpoints."""

    id: str
    title: str
    kind: Kind
    family: str  # siblings, made by picking another strategy, share it
    cache_key: str  # a digest of what a ready-made thread was made from, so that it is made once
    share: str  # the token of its read-only link, if it has one
    scenario: Scenario  # without the messages, which are in the checkpoints
    settings: Settings
    counter: str
    updated: str


@dataclass(frozen=True, slots=True)
class Limits:
    """What one owner may store. None is no limit."""

    message_characters: int = 100_000
    stored_bytes: int | None = None
    threads: int | None = None

    def check_length(self, text: str) -> None:
        if len(text) > (limit := self.message_characters):
            raise InspectorError(f"That text has {len(text):,} characters, and the limit is {limit:,}. Shorten it.")


@dataclass(frozen=True, slots=True)
class Workspace:
    """The part of a `Backend` that one owner can reach."""

    backend: Backend
    owner: str = ""
    limits: Limits = Limits()

    def threads(self) -> list[SavedThread]:
        """Most recently used first."""
        return self._select("owner = ? ORDER BY updated DESC", self.owner)

    def kept_threads(self) -> list[SavedThread]:
        return [thread for thread in self.threads() if thread.kind != "disposable"]

    def latest(self, kind: Kind) -> SavedThread | None:
        return next(iter(self._select("owner = ? AND kind = ? ORDER BY updated DESC LIMIT 1", self.owner, kind)), None)

    def find(self, thread_id: str) -> SavedThread | None:
        return next(iter(self._select("owner = ? AND thread_id = ?", self.owner, thread_id)), None)

    def find_by_key(self, cache_key: str) -> SavedThread | None:
        return next(iter(self._select("owner = ? AND recipe = ? ORDER BY updated DESC", self.owner, cache_key)), None)

    def family(self, thread: SavedThread) -> list[SavedThread]:
        return self._select("owner = ? AND family = ? ORDER BY updated DESC", self.owner, thread.family)

    def shared(self, token: str) -> SavedThread | None:
        """Anyone's thread, by the token of its read-only link."""
        return next(iter(self._select("share = ? AND share <> ''", token)), None)

    def create(
        self, scenario: Scenario, settings: Settings, kind: Kind = "chat", *, cache_key: str = "", **given: str
    ) -> SavedThread:
        """`given` may fix the id, title, family or counter."""
        self.check_room()
        if self.limits.threads is not None and len(self.kept_threads()) >= self.limits.threads:
            raise InspectorError(f"A visitor can keep {self.limits.threads} threads here. Delete some under Threads.")
        key = given.get("id") or secrets.token_hex(8)
        title = shortened(given.get("title") or scenario.title, 80) or UNTITLED
        bare = replace(
            scenario, messages=(), questions=tuple(replace(q, rounds=()) for q in scenario.questions), tool_schemas=""
        )
        name = given.get("counter") or counter().name
        thread = SavedThread(key, title, kind, given.get("family", key), cache_key, "", bare, settings, name, _now())
        self.backend.database.run(
            f"INSERT INTO inspector_threads (owner, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(self.owner, key, title, kind, thread.family, cache_key, "", json.dumps(asdict(bare))),
            *(settings_json(settings), name, thread.updated),
        )
        return thread

    def update(self, thread: SavedThread, **changes: Any) -> SavedThread:
        """Saves a new title, kind, share token or settings, and marks the thread as used now."""
        columns = {"updated": _now(), **changes}
        values = [settings_json(value) if isinstance(value, Settings) else value for value in columns.values()]
        assignments = ", ".join(f"{name} = ?" for name in columns)
        sql = f"UPDATE inspector_threads SET {assignments} WHERE owner = ? AND thread_id = ? RETURNING 1"
        if not self.backend.database.run(sql, *values, self.owner, thread.id):
            raise InspectorError("This thread is no longer in your workspace. Open another under Threads.")
        return replace(thread, **columns)

    def copy(self, thread: SavedThread) -> SavedThread:
        """A thread from a read-only link, as this owner's own."""
        kind: Kind = "graph" if thread.kind == "graph" else "chat"
        mine = self.create(thread.scenario, thread.settings, kind, title=thread.title, counter=thread.counter)
        tables = (*self.backend.database.saver_tables, *CALL_TABLES)
        columns = {table: ", ".join(self.backend.store.db.columns(table) - {"thread_id"}) for table in tables}
        with self.backend.database.transaction() as execute:
            for table, names in columns.items():
                sql = f"INSERT INTO {table} (thread_id, {names}) SELECT ?, {names} FROM {table} WHERE thread_id = ?"
                execute(sql, mine.id, thread.id)
        return mine

    def check_room(self) -> None:
        limit = self.limits.stored_bytes
        mine = "thread_id IN (SELECT thread_id FROM inspector_threads WHERE owner = ? AND kind <> 'disposable')"
        if limit is not None and self.backend.stored_bytes(mine, self.owner) > limit:
            raise InspectorError(
                f"A visitor can store {limit >> 20} MB here. Delete a thread under Threads to continue."
            )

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

    def notes(self, prefix: str) -> dict[str, Any]:
        rows = self.backend.database.run(
            "SELECT name, body FROM inspector_notes WHERE owner = ? AND name LIKE ?", self.owner, f"{prefix}%"
        )
        return {name: json.loads(body) for name, body in sorted(rows)}

    def delete_note(self, name: str) -> None:
        self.backend.database.run("DELETE FROM inspector_notes WHERE owner = ? AND name = ?", self.owner, name)

    def _select(self, where: str, *parameters: str) -> list[SavedThread]:
        rows = self.backend.database.run(f"SELECT {_COLUMNS} FROM inspector_threads WHERE {where}", *parameters)
        try:
            return [
                SavedThread(
                    key, title, kind, family, cache_key, share, _scenario(scenario), settings_from(settings), *rest
                )
                for key, title, kind, family, cache_key, share, scenario, settings, *rest in rows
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
