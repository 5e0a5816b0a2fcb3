"""What happened at a step, in one plain sentence."""

from inspector.core.history import History
from inspector.core.ledger import Ledger, Status, state_read
from inspector.core.records import Checkpoint
from inspector.core.words import counted


def headline(history: History, checkpoint: Checkpoint, ledger: Ledger | None) -> str:
    """`ledger` is that of the call shown on the checkpoint's row."""
    if checkpoint.problem:
        return f"This checkpoint cannot be shown: {checkpoint.problem}."
    stored = counted(len(checkpoint.messages), "message")
    effects = _effects(history, checkpoint)
    if ledger:
        return _about_call(history, checkpoint, ledger, effects)
    node = history.node(checkpoint)
    if checkpoint.source == "input":
        sentence = f"A new input arrived but is not applied yet, so the state holds {stored}"
    elif checkpoint.source == "fork":
        sentence = f"A new branch starts here as a copy of its parent, with {stored}"
    else:
        actor = "The input" if node == "__start__" else f"The {node} node" if node else "This step"
        actor = "update_state" if checkpoint.source == "update" else actor
        sentence = f"{actor} {_listed(effects) or 'changed no message'}, so the state holds {stored}"
    if not history.children(checkpoint):
        if history.errors(checkpoint):
            sentence += "; the next node failed"
        elif history.interrupts(checkpoint):
            sentence += "; the run is paused at an interrupt"
    return f"{sentence}."


def _about_call(history: History, checkpoint: Checkpoint, ledger: Ledger, effects: list[str]) -> str:
    call = ledger.call
    state = state_read(history, call)
    got = f"{len(ledger.fates):,} of {counted(len(state.messages), 'stored message')}"
    if call.output is None:
        outcome = "failed" if call.error else "has not returned"
        return f"The {call.node} node sent {got}, but the call {outcome}; the state is unchanged."
    if history.is_summarizer(call):
        return f"The summarizer read {got}, then the node {_listed(effects) or 'changed nothing'}."
    sentence = (
        f"The model got {len(ledger.fates):,} of the {counted(len(state.messages), 'message')} stored before its reply"
    )
    if changed := list(ledger.fates.values()).count(Status.CHANGED):
        sentence += f" ({changed:,} changed on the way)"
    if state.summary and not state.summary.message_id:
        sentence += ", plus the summary" if ledger.got_summary else ", but not the stored summary"
    gone = {m.id for row in history.ancestry(checkpoint) for m in history.changes[row.id].removed}
    if gone := gone - {message.id for message in state.messages} - set(ledger.fates):
        verb = "survives" if len(gone) == 1 else "survive"
        sentence += f"; {counted(len(gone), 'removed message')} {verb} in earlier checkpoints"
    return f"{sentence}."


def _effects(history: History, checkpoint: Checkpoint) -> list[str]:
    change, before = history.changes[checkpoint.id], history.before(checkpoint)
    effects = []
    if checkpoint.summary != (before.summary if before else None):
        effects.append("wrote the summary" if checkpoint.summary else "cleared the summary")
    for verb, messages in (("added", change.added), ("edited", change.edited), ("removed", change.removed)):
        if messages:
            effects.append(f"{verb} {counted(len(messages), 'message')}")
    return effects


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
