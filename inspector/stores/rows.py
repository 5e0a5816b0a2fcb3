"""One decoded checkpoint row becomes a record, with no graph to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.delta import replay
from inspector.core.thread.messages import as_messages
from inspector.core.thread.records import Checkpoint, Named, Unreadable, Write
from inspector.stores.decode import DELTA_SNAPSHOT

_START = "__start__"
_PULL = "~__pregel_pull, "
_PLUMBING = ("branch:", "start:", "join:", "__start__", "__pregel_", "__interrupt__", "__input__")


def from_row(
    blank: Checkpoint, stored: Any, blobs: Mapping[str, Any], parent: Checkpoint | None, parent_writes: Sequence[Write]
) -> Checkpoint:
    """`blank` has the row's ids and metadata, `stored` its decoded checkpoint and `blobs` the values kept apart."""
    key = parent.messages_key if parent else ""
    if isinstance(stored, dict) and isinstance(stored.get("channel_versions"), dict):
        stored = {"channel_values": {}, **stored}  # some Postgres savers keep every value in the blobs
    if not isinstance(stored, dict) or not isinstance(stored.get("channel_values"), dict):
        problem = f"it is {stored.reason if isinstance(stored, Unreadable) else 'damaged'}"
        return replace(to_checkpoint(blank, {}, parent), problem=problem)
    values = {str(name): value for name, value in {**stored["channel_values"], **blobs}.items()}
    versions, seen = _table(stored.get("channel_versions")), _table(stored.get("versions_seen"))
    # Early releases gave each node a channel that holds the node's own name.
    state = {n: v for n, v in values.items() if not n.startswith(_PLUMBING) and not (n in seen and v == n)}
    deltas = {name for name, value in state.items() if isinstance(value, Named) and value.name == DELTA_SNAPSHOT}
    state |= {name: state[name].data for name in deltas}
    deltas |= {"messages", *_table(blank.metadata.get("counters_since_delta_snapshot"))}
    if parent:
        deltas |= parent.rebuilt
    rebuilt = frozenset(name for name in deltas if name in versions and name not in values)
    for name in rebuilt:
        state[name] = _rebuild(name, parent, parent_writes)
    if parent:  # one copy of an unchanged value serves every checkpoint
        state |= {name: old for name, old in parent.fields.items() if name in state and state[name] == old}
    lost = state.get(key or "messages")
    if not key and lost is None and not any(map(as_messages, state.values())):  # they may be under any key
        lost = next((value for value in blobs.values() if isinstance(value, Unreadable)), None)
    pending = values.get("__pregel_tasks") or stored.get("pending_sends")
    sends = [_send_target(send) for send in pending] if isinstance(pending, list) else []
    blank = replace(
        blank,
        given=values.get(_START) if blank.metadata.get("source") == "input" else None,
        time=str(stored.get("ts", "")),
        next=(*sends, *_triggered(values, versions, seen)),
        sends=frozenset(sends),
        problem=f"its state is {lost.reason}" if isinstance(lost, Unreadable) else "",
        seen=seen,
        rebuilt=rebuilt,
        by_reference=rebuilt | frozenset(blobs),
    )
    return to_checkpoint(blank, state, parent)


def _rebuild(name: str, parent: Checkpoint | None, parent_writes: Sequence[Write]) -> Any:
    if parent is None or parent.problem:
        return Unreadable("stored as changes to a checkpoint that is missing or unreadable")
    holds_messages = name in (parent.messages_key, "messages")
    before = list(parent.messages) if name == parent.messages_key else parent.fields.get(name)
    writes = [write for write in parent_writes if write.channel == name]
    ordered = sorted(writes, key=lambda write: write.task_path)
    value = replay(before, (write.value for write in ordered), holds_messages=holds_messages)
    return list(as_messages(value) or ()) if holds_messages else value


def with_entrypoint(rows: Sequence[Checkpoint], writes: Sequence[Write]) -> tuple[Checkpoint, ...]:
    """Under the Functional API an input starts the entrypoint, not a node named `__start__`."""
    pulled = {w.checkpoint_id: w.task_path.removeprefix(_PULL) for w in writes if w.task_path.startswith(_PULL)}
    names = {row.namespace: pulled[row.id] for row in rows if row.next == (_START,) and row.id in pulled}
    for row in rows:  # older files have no task paths, but show which node has read the input
        for name, seen in row.seen.items():
            if _START in _table(seen) and name != "__interrupt__":
                names[row.namespace] = name
    return tuple(
        replace(row, next=(names[row.namespace],))
        if row.next == (_START,) and names.get(row.namespace, _START) != _START
        else row
        for row in rows
    )


def _triggered(values: Mapping[str, Any], versions: Mapping[str, Any], seen: Mapping[str, Any]) -> list[str]:
    nodes = []
    for channel, value in values.items():
        node = channel.rpartition(":")[2]
        finished = True
        if isinstance(value, list) and len(value) == 2 and isinstance(value[1], bool) and channel != "__start__":
            value, finished = value  # the channel of a node with defer=True
        if channel.startswith("join:"):  # waits for all of `a+b`
            arrived = value.data if isinstance(value, Named) else value
            triggered = isinstance(arrived, list) and len(arrived) > channel.count("+")
        else:
            triggered = channel.startswith(("branch:", "start:", "__start__"))
        if triggered and finished and _table(seen.get(node)).get(channel) != versions.get(channel):
            nodes.append(node)
    return nodes


def _send_target(send: Any) -> str:
    data = send.data if isinstance(send, Named) else send
    return str(data[0] if isinstance(data, list) and data else _table(data).get("node", "?"))


def _table(value: Any) -> Mapping[str, Any]:
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}
