"""An Agent Server as a `HistorySource`. It sends only requests that read: thread search and thread history."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from typing import Any
from urllib.parse import quote, urlsplit

from langgraph_sdk import get_sync_client

from inspector.core.errors import InspectorError
from inspector.core.memory_cache import ByteCache
from inspector.core.secrets import mask_metadata, redact
from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.messages import as_messages
from inspector.core.thread.records import Checkpoint, Message, Write
from inspector.core.words import shortened
from inspector.stores.server_keys import KEY_NAME, keys_for
from inspector.stores.source import CACHE_BYTES, Progress, ThreadCount

PAGE_SIZE = 100
_SECONDS = 60

Snapshot = dict[str, Any]


class AgentServer:
    """Its API gives each checkpoint's state and tasks, but not how they are stored."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_plain = bool(parts.hostname) and parts.port != 0 and "@" not in parts.netloc and not parts.query
        except ValueError:
            is_plain = False
        if not is_plain:
            raise InspectorError(f"Write the server's URL like http://127.0.0.1:2024, and put its key in {KEY_NAME}.")
        self.label = url.rstrip("/")
        self._keys = keys_for(url)
        self._metadata: dict[str, dict[str, Any]] = {}  # by thread
        self._wants_id = False  # for `before`
        headers = {"Authorization": f"Bearer {self._keys.token}"} if self._keys.token else None
        self._read: ByteCache[str, tuple[str, History]] = ByteCache(CACHE_BYTES)
        with self._explained():
            key = self._keys.key or None  # with None, the SDK does not look in the environment either
            self._client = get_sync_client(url=self.label, api_key=key, headers=headers, timeout=_SECONDS)
            self._client.http.client.event_hooks["response"].append(self._refuse_redirect)
            _listed(self._client.threads.search(limit=1, select=["thread_id"]))

    def threads(self) -> list[ThreadCount]:
        return [ThreadCount(thread_id, None, updated or "") for thread_id, (updated, _) in self.stamps().items()]

    def stamps(self) -> Mapping[str, tuple[Any, object]]:
        stamps: dict[str, tuple[Any, object]] = {}
        with self._explained():
            for offset in count(0, PAGE_SIZE):
                page = self._client.threads.search(
                    limit=PAGE_SIZE,
                    offset=offset,
                    sort_by="created_at",
                    sort_order="asc",
                    select=["thread_id", "updated_at", "status", "metadata"],
                )
                known = len(stamps)
                self._metadata |= {thread["thread_id"]: thread.get("metadata") or {} for thread in _listed(page)}
                stamps |= {thread["thread_id"]: (thread.get("updated_at"), thread.get("status")) for thread in page}
                if len(stamps) - known < PAGE_SIZE:
                    break
        return stamps

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        with self._explained():
            try:
                stamp = json.dumps(self._client.threads.get_history(quote(thread_id, safe=""), limit=1))
            except Exception as error:
                if _status(error) in (404, 422):  # no such thread, or not even a UUID
                    return History(thread_id, ())
                raise
            known, history = self._read.get(thread_id) or ("", None)
            if history is None or known != stamp:
                history = _history(thread_id, list(self._snapshots(thread_id, "")))
                metadata = dict(self._metadata.get(thread_id, {}))
                mask_metadata(metadata)
                history = replace(history, metadata=metadata)
                self._read.put(thread_id, (stamp, history), history.size)
            return history

    def _snapshots(self, thread_id: str, namespace: str) -> Iterator[Snapshot]:
        """Page by page, each followed by the subgraphs that the server can find."""
        seen: set[str] = set()
        before = None
        while page := self._page(thread_id, namespace, before):
            new: list[Any] = [each for each in page if each["checkpoint"]["checkpoint_id"] not in seen]
            for snapshot in new:
                seen.add(snapshot["checkpoint"]["checkpoint_id"])
                yield snapshot
                for place in filter(None, (task.get("checkpoint") for task in snapshot["tasks"])):
                    if len(place["checkpoint_ns"]) > len(namespace):
                        yield from self._snapshots(thread_id, place["checkpoint_ns"])
            if not new:
                raise ValueError("it gave the same page of history twice")
            before = page[-1]["checkpoint"]

    def _page(self, thread_id: str, namespace: str, before: Snapshot | None) -> list[Any]:
        options: dict[str, Any] = {"checkpoint": {"checkpoint_ns": namespace}} if namespace else {}
        if before:
            # The API documents a checkpoint here. The Python server wants a config around it, and JavaScript's an id.
            options["before"] = before["checkpoint_id"] if self._wants_id else {**before, "configurable": before}
        try:
            return _listed(self._client.threads.get_history(quote(thread_id, safe=""), limit=PAGE_SIZE, **options))
        except Exception as error:
            if not before or self._wants_id or _status(error) not in (400, 422):
                raise
        self._wants_id = True
        return self._page(thread_id, namespace, before)

    def _refuse_redirect(self, response: Any) -> None:
        """The SDK would take it for a reply, and following it would take the key to another address."""
        if response.is_redirect:
            target = redact(response.headers.get("location", "another address").partition("?")[0])
            raise InspectorError(f"{self.label} redirects to {target}. Give the server's own address.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InspectorError:
            raise
        except Exception as error:  # the SDK raises its HTTP library's errors as they are
            kind = type(error).__name__
            if _status(error) in (401, 403):
                raise InspectorError(f"{self.label} {self._keys.refusal}") from None
            if "Connect" in kind or "Timeout" in kind:
                raise InspectorError(f"{self.label} does not answer. Start the server, or check the URL.") from None
            said = (
                "the key is not plain text"
                if "header" in str(error).lower()
                else shortened(redact(str(error), [self._keys.key, self._keys.token]), 200)
            )
            raise InspectorError(f"{self.label} did not answer like an Agent Server ({kind}: {said}).") from None


def _listed(reply: object) -> list[Any]:
    if not isinstance(reply, list):
        raise ValueError("its reply was empty" if reply is None else "its reply was not a list")
    return reply


def _status(error: Exception) -> int:
    return int(getattr(getattr(error, "response", None), "status_code", 0))


def _history(thread_id: str, snapshots: list[Snapshot]) -> History:
    by_id = {each["checkpoint"]["checkpoint_id"]: each for each in snapshots}
    secrets = {secret for each in by_id.values() for secret in mask_metadata(each["metadata"])}
    if secrets:
        by_id = json.loads(redact(json.dumps(by_id, ensure_ascii=False), secrets))
    rows: dict[str, Checkpoint] = {}
    shared: dict[Message, Message] = {}
    for key, snapshot in sorted(by_id.items()):
        values = snapshot["values"] if isinstance(snapshot["values"], dict) else {"messages": snapshot["values"]}
        for name, value in values.items():
            if messages := as_messages(value):
                values[name] = [shared.setdefault(message, message) for message in messages]
        parent_id = (snapshot.get("parent_checkpoint") or {}).get("checkpoint_id")
        blank = Checkpoint(
            key, parent_id, snapshot["checkpoint"].get("checkpoint_ns", ""), metadata=snapshot["metadata"]
        )
        sends = frozenset(task["name"] for task in snapshot["tasks"] if "__pregel_push" in task.get("path", ()))
        blank = replace(blank, time=snapshot.get("created_at") or "", next=tuple(snapshot["next"]), sends=sends)
        rows[key] = to_checkpoint(blank, values, rows.get(parent_id or ""))
    writes = tuple(write for key in rows for task in by_id[key]["tasks"] for write in _writes(key, task))
    return History(thread_id, tuple(rows.values()), writes, secrets=frozenset(secrets), shows_storage=False)


def _writes(checkpoint_id: str, task: Snapshot) -> list[Write]:
    result = task["result"] if isinstance(task.get("result"), dict) else {}
    signals = {"__error__": task.get("error"), "__interrupt__": task.get("interrupts")}
    values = result | {channel: value for channel, value in signals.items() if value}
    return [Write(checkpoint_id, task["id"], f"~__pregel_pull, {task['name']}", *item) for item in values.items()]
