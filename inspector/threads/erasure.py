"""Where a removed message's text still is, and taking it out of the database for good."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.messages import block_texts
from inspector.core.thread.records import Message
from inspector.core.words import sentences, shortened
from inspector.recording.call_tables import CALL_TABLES
from inspector.stores.search import Needle, find
from inspector.stores.source import ThreadCount
from inspector.threads.workspace import FIRST_TITLE_LENGTH, SavedThread, Workspace


@dataclass(frozen=True, slots=True)
class Copies:
    """Where one thread holds a text."""

    thread: SavedThread
    checkpoint_ids: tuple[str, ...]
    summary_ids: tuple[str, ...]  # checkpoints whose summary has at least one sentence of it
    places: dict[str, int]  # writes, call records and so on


def versions_of(history: History, message_id: str) -> list[Message]:
    """Every form that a message has had, on any branch."""
    return [message for message in history.versions if message.id == message_id]


def searchable_texts(message: Message) -> list[str]:
    """A message's words, block by block; for one without any, what else is its own: a call's id, an image's data."""
    blocks = json.loads(message.blocks or "[]")
    texts = [text.strip() for text in block_texts(blocks) or [message.text] if text.strip()]
    others = [call.id for call in message.tool_calls] + re.findall(r'"([^"\\]{20,})"', message.blocks)
    return texts or others


def start_of(text: str) -> str:
    """What every shortened copy of a text begins with, such as a title or a quote in a reply."""
    return shortened(text, FIRST_TITLE_LENGTH).removesuffix("…") or text


def _holds(texts: Sequence[str], value: object) -> bool:
    """Whether a stored value has one of the texts, whole or shortened."""
    if Needle(*texts, *map(start_of, texts), whole_words=True).within(value):
        return True
    cut = [start_of(text) for text in texts if len(text) > FIRST_TITLE_LENGTH]  # these can end inside a word
    return bool(cut) and Needle(*cut).within(value)


def copies_of(workspace: Workspace, *texts: str) -> list[Copies]:
    """One entry for each of this owner's threads that holds any of the texts anywhere."""
    backend, needle = workspace.backend, Needle(*texts, whole_words=True)
    parts = [*texts, *(sentence for text in texts for sentence in sentences(text) if len(sentence.split()) > 2)]
    found = []
    for thread in workspace.threads():
        matches = [
            *find(backend.store, needle, [ThreadCount(thread.id, None)]),
            *backend.calls.find(needle, [thread.id]),
        ]
        places = Counter(match.where for match in matches if match.where != "checkpoint")
        about = [thread.settings.system, thread.settings.summary_rules]
        about += [passage.text for passage in thread.scenario.documents]
        about += [words for question in thread.scenario.questions for words in (question.text, *question.needs)]
        if _holds(texts, about):
            places["thread setting"] = 1
        if _holds(texts, [thread.title, thread.scenario.title]):
            places["title"] = 1
        if matches or places:
            rows = backend.history(thread.id).checkpoints
            quoting = tuple(row.id for row in rows if row.summary and any(part in row.summary.text for part in parts))
            held = [m for m in matches if m.where == "checkpoint" and m.channels != ("summary",)]
            found.append(Copies(thread, tuple(str(m.checkpoint_id) for m in held), quoting, dict(places)))
    return found


def erase(workspace: Workspace, thread_ids: Sequence[str], texts: Sequence[str] = ()) -> str:
    """Deletes these threads, and Compare's uploads and choices that hold any of the texts. Then scrubs the files.

    Says what could not be promised, if anything.
    """
    delete(workspace, thread_ids)
    workspace.backend.replays.discard_if(lambda key: key[0] == workspace.owner)
    for name, note in workspace.notes("compare").items():
        if texts and _holds(texts, note):
            workspace.delete_note(name)
    return workspace.backend.database.scrub()


def delete(workspace: Workspace, thread_ids: Sequence[str]) -> None:
    backend = workspace.backend
    mine = [thread_id for thread_id in thread_ids if workspace.find(thread_id)]
    if backend.running.intersection(mine):
        raise InspectorError("One of these threads is still running. Wait for its reply, then erase again.")
    with backend.database.transaction() as execute:
        for thread_id in mine:
            for table in (*backend.database.saver_tables, *CALL_TABLES, "inspector_threads"):
                execute(f"DELETE FROM {table} WHERE thread_id = ?", thread_id)
    for thread_id in mine:
        backend.forget(thread_id)
