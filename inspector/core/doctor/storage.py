"""Rules about what the checkpoints hold."""

from collections.abc import Iterator, Sequence

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.secrets import MASK, redact
from inspector.core.thread.messages import to_json
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.words import counted, shortened

PAYLOAD_BYTES = 16 * 1024
PAYLOAD_COPIES = 5


@rule(
    "unreadable-checkpoints",
    "error",
    "Restore a damaged store from a backup. Encrypted and pickled rows are never opened, so check a plain copy.",
    needs_storage=True,
)
def unreadable_checkpoints(subject: CheckedThread) -> Iterator[Sighting]:
    rows = subject.history.checkpoints
    if unreadable := [row for row in rows if row.problem]:
        share = f"{len(unreadable):,} of {counted(len(rows), 'checkpoint')}"
        yield Sighting(unreadable[0], f"{share} could not be read or checked. The first: {unreadable[0].problem}.")


@rule("duplicate-messages", "error", "Return and send only the new messages, and use the add_messages reducer.")
def duplicate_messages(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        added = [message for message in history.changes[row.id].added if message.role != "remove"]
        before = history.before(row)
        ids = [message.id for message in added if message.has_id]
        if len(set(ids)) < len(ids) or (before and any(history.holds(before, key) for key in ids)):
            yield Sighting(row, "The list holds the same message id more than once.", messages=added)
        elif before and not history.changes[row.id].removed and _repeats(before.messages, added):
            resent = "The caller sent its transcript again, though the checkpointer already holds it."
            text = (
                resent if history.node(row) == "__start__" else "One step appended messages that the list already held."
            )
            yield Sighting(row, text, messages=added)


def _repeats(stored: Sequence[Message], added: Sequence[Message]) -> bool:
    if len(added) < 2 or not stored:
        return False
    old, new = [message.fingerprint for message in stored], [message.fingerprint for message in added]
    if len(new) > len(old) and new[: len(old)] == old:  # the whole list again, and then something new
        return True
    return not _triples(old).isdisjoint(_triples([message.fingerprint for message in added if not message.has_id]))


def _triples(items: Sequence[object]) -> set[object]:
    return set(zip(items, items[1:], items[2:], strict=False))


@rule("secret-in-metadata", "error", "Replace the key, and pass it with context= instead of in the config.")
def secret_in_metadata(subject: CheckedThread) -> Iterator[Sighting]:
    for row in subject.history.checkpoints:
        for key, value in row.metadata.items():
            if isinstance(value, str) and MASK in value:  # the reader has masked it
                text = f"The config value {key!r} looks like a credential and is stored in clear text in the metadata."
                yield Sighting(row, text, key)


@rule("node-error", "warning", "Fix the cause, then resume with invoke(None, config).")
def node_error(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        for write, error in zip(history.error_writes(row), history.errors(row), strict=True):
            named = write.task_path.removeprefix("~__pregel_pull, ")  # old files and Send tasks name no node
            node = named if named in row.next else " or ".join(dict.fromkeys(row.next)) or "A node"
            yield Sighting(row, f"{node} raised {shortened(redact(str(error)), 300)}", f"{node} {error.kind}")


@rule(
    "repeated-payload",
    "warning",
    "Keep it in a store or pass it with context=, and put a reference in state.",
    needs_storage=True,
)
def repeated_payload(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    sharing: dict[str, dict[str, list[Checkpoint]]] = {}  # by checkpoint and field: the rows that have that value
    runs: list[tuple[str, list[Checkpoint]]] = []
    for row in history.checkpoints:
        parent = history.parent(row)
        sharing[row.id] = {}
        for name in (name for name in row.fields if name not in row.by_reference):
            if parent and name in sharing[parent.id] and parent.fields[name] == row.fields[name]:
                run = sharing[parent.id][name]
            else:
                runs.append((name, run := []))
            run.append(row)
            sharing[row.id][name] = run
    for name, run in runs:
        size = len(to_json(run[0].fields[name]).encode(errors="replace")) if len(run) >= PAYLOAD_COPIES else 0
        if size > PAYLOAD_BYTES:
            text = f"{name!r} (about {size // 1024:,} KB) is copied unchanged into {len(run):,} checkpoints."
            yield Sighting(run[0], text, name)
