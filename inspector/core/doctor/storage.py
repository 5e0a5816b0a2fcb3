"""Rules about what the checkpoints hold."""

import re
from collections.abc import Iterator, Sequence

from inspector.core.doctor.rule import CheckedThread, Sighting, rule, writer_of
from inspector.core.secrets import MASK, redact
from inspector.core.thread.blocks import THINKING
from inspector.core.thread.history import History
from inspector.core.thread.messages import attachments, to_json
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.words import counted, shortened

PAYLOAD_BYTES = 16 * 1024
PAYLOAD_COPIES = 5
_CACHE_MARK = "cache_control"
_MOST_CACHE_MARKS = 4
_REFUSED = re.compile(
    r"(?:code|status|error|HTTP)\W{1,3}(?:400|413|422)\b|BadRequest|invalid_request|InvalidArgument", re.IGNORECASE
)
_ABOUT_REASONING = re.compile("reasoning|thinking|signature", re.IGNORECASE)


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


@rule(
    "calls-missing",
    "warning",
    "Export every page of a trace. Restore a damaged calls file, or prune this thread from it.",
)
def calls_missing(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    if history.damage:
        yield Sighting(history.latest if history.checkpoints else Checkpoint(""), f"The {history.damage}.")


@rule(
    "duplicate-messages",
    "error",
    "Return and send only the new messages, and use the add_messages reducer.",
    reads_list=True,
)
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
            node = writer_of(row, write) or "A node"
            failed = next((call for call in reversed(history.calls_at(row)) if call.error), None)
            cause, fix = _about_input(history, failed.input if failed else row.messages, failed, str(error))
            text = f"{node} raised {shortened(redact(str(error)), 300)}{cause}"
            yield Sighting(row, text, f"{node} {error.kind}", fix=fix)


def _about_input(history: History, messages: Sequence[Message], failed: Call | None, error: str) -> tuple[str, str]:
    """What in a refused input explains the error, and the fix. Both are empty when the input may be fine."""
    is_refused = bool(_REFUSED.search(error))
    marks = sum(message.blocks.count(f'"{_CACHE_MARK}"') for message in messages)
    if marks > _MOST_CACHE_MARKS and (is_refused or _CACHE_MARK in error):
        cause = f" The input has {marks} cache_control marks, and Anthropic takes {_MOST_CACHE_MARKS}."
        return (
            cause,
            "Mark a copy of the message in wrap_model_call, so that no mark is stored. Take the stored ones out.",
        )
    thoughts = {m.id for m in messages if m.blocks and any(kind in THINKING for kind in attachments(m))}
    writers = {call.model for call in history.calls if call.output and call.output.id in thoughts}
    is_foreign = is_refused and failed is not None and bool(writers - {failed.model})
    if thoughts and (is_foreign or _ABOUT_REASONING.search(error)):
        cause = " The input has a reasoning block from an earlier reply, which another provider cannot take."
        return cause, "If the model has changed, drop the reasoning blocks of earlier replies before the call."
    return "", "The provider refused this input, so resuming fails again. Change the input first." if is_refused else ""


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
