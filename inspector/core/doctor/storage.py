"""Rules about what the checkpoints hold."""

from collections.abc import Iterator, Sequence

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.secrets import MASK
from inspector.core.thread.history import History
from inspector.core.thread.messages import to_json
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.words import counted

PAYLOAD_BYTES = 16 * 1024
PAYLOAD_COPIES = 5
_FEWEST_DOUBLED = 3  # different texts, unless one is too long to be said twice by chance
_LONG_MESSAGE = 20  # characters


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
    checks_inputs=True,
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
    checks_inputs=True,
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
    for row, call in subject.calls if not history.checkpoints else ():
        said = [message.fingerprint for message in call.input if message.role != "system"]
        # The user asked, got a reply, and then the conversation starts again with both.
        if (
            any(said[place : place + 2] == said[:2] for place in range(2, len(said) - 2))
            and len(str(said[0][1])) >= _LONG_MESSAGE
        ):
            yield Sighting(row, "The input has the start of the conversation twice.", node=call.node, is_doubtful=True)
            return
    doubled = list(_doubled(history))
    if len({pair[0].text for _, pair in doubled}) < _FEWEST_DOUBLED:
        doubled = [(row, pair) for row, pair in doubled if len(pair[0].text) >= _LONG_MESSAGE]
    for row, pair in doubled[:1]:
        text = f"The user's message is stored twice in a row, in {counted(len(doubled), 'turn')}."
        fix = "Add the user's message in one place only: in the input, or in a node."
        yield Sighting(row, text, messages=pair, fix=fix)


def _doubled(history: History) -> Iterator[tuple[Checkpoint, Sequence[Message]]]:
    """Within one run. A message that the user sends again, after a failure, comes with a run of its own."""
    for row in history.checkpoints:
        added, pair = history.changes[row.id].added, row.messages[-2:]
        is_new_input = len(added) == 1 and (history.node(row) == "__start__" or row.source != "loop")
        is_twice = len(pair) == 2 and pair[0].is_from_user and pair[0].fingerprint == pair[1].fingerprint
        if is_twice and pair[1] in added and not is_new_input:
            yield row, pair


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
