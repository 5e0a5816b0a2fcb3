"""One decoded checkpoint row becomes a record, with no graph to ask."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from inspector.core.convert import to_checkpoint
from inspector.core.delta import replay
from inspector.core.messages import as_messages
from inspector.core.records import Checkpoint, Named, Unreadable, Write
from inspector.stores.decode import DELTA_SNAPSHOT

_PLUMBING = ("branch:", "start:", "join:", "__start__", "__pregel_", "__interrupt__", "__input__")


def from_row(
    blank: Checkpoint, stored: Any, blobs: Mapping[str, Any], parent: Checkpoint | None, parent_writes: Sequence[Write]
) -> Checkpoint:
    """`blank` has the row's ids and metadata, `stored` its decoded checkpoint and `blobs` the values kept apart."""
    key = parent.messages_key if parent else ""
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
        state[name] = _rebuild(name, blank, parent, parent_writes)
    if parent:  # one copy of an unchanged value serves every checkpoint
        state |= {name: old for name, old in parent.fields.items() if name in state and state[name] == old}
    lost = state.get(key or "messages")
    blank = replace(
        blank,
        time=str(stored.get("ts", "")),
        next=_next(stored, values, versions, seen),
        problem=f"its messages are {lost.reason}" if isinstance(lost, Unreadable) else "",
        seen=seen,
        rebuilt=rebuilt,
        by_reference=rebuilt | frozenset(blobs),
    )
    return to_checkpoint(blank, state, parent)


def _rebuild(name: str, blank: Checkpoint, parent: Checkpoint | None, parent_writes: Sequence[Write]) -> Any:
    if parent is None or parent.problem:
        return Unreadable("stored as changes to a checkpoint that is missing or unreadable")
    holds_messages = name in (parent.messages_key, "messages")
    before = list(parent.messages) if name == parent.messages_key else parent.fields.get(name)
    # A fork copies its parent as it was: the parent's writes belong to the branch that ran first.
    writes = [] if blank.metadata.get("source") == "fork" else [w for w in parent_writes if w.channel == name]
    ordered = sorted(writes, key=lambda write: write.task_path)
    value = replay(before, (write.value for write in ordered), holds_messages=holds_messages)
    return list(as_messages(value) or ()) if holds_messages else value


def _next(
    stored: Mapping[str, Any], values: Mapping[str, Any], versions: Mapping[str, Any], seen: Mapping[str, Any]
) -> tuple[str, ...]:
    sends = values.get("__pregel_tasks") or stored.get("pending_sends")
    nodes = [_send_target(send) for send in sends] if isinstance(sends, list) else []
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
    return tuple(nodes)


def _send_target(send: Any) -> str:
    data = send.data if isinstance(send, Named) else send
    return str(data[0] if isinstance(data, list) and data else _table(data).get("node", "?"))


def _table(value: Any) -> Mapping[str, Any]:
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}
