"""What happened at a step, in one plain sentence."""

from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.stored_vs_sent import Status, StoredVsSent
from inspector.core.summaries import is_summarizer
from inspector.core.words import counted

_ABOUT_SUMMARY = {
    Status.SENT: ", plus the summary",
    Status.UNKNOWN: ", and perhaps a part of the summary",
    Status.WITHHELD: ", but not the stored summary",
}


def headline(history: History, checkpoint: Checkpoint, compared: StoredVsSent | None) -> str:
    """`compared` is that of the call shown on the checkpoint's row."""
    if checkpoint.problem:
        return f"This checkpoint cannot be shown: {checkpoint.problem}."
    stored = counted(len(checkpoint.messages), "message")
    effects = _effects(history, checkpoint)
    if compared:
        return _about_call(history, checkpoint, compared, effects)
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


def _about_call(history: History, checkpoint: Checkpoint, compared: StoredVsSent, effects: list[str]) -> str:
    call, state = compared.call, compared.state
    if state.problem:
        return f"The {call.node} node called the model. What was stored is unknown, because {state.problem}."
    reached = len(compared.with_fate(Status.SENT, Status.CHANGED))
    got = f"{reached:,} of {counted(len(state.messages), 'stored message')}{_remarks(compared)}"
    if call.output is None:
        outcome = "failed" if call.error else "has not returned"
        unchanged = "; the state is unchanged" if history.read_by(call) is checkpoint else ""
        return f"The {call.node} node sent {got}, but the call {outcome}{unchanged}."
    if is_summarizer(history, call):
        return f"The summarizer read {got}, then the node {_listed(effects) or 'changed nothing'}."
    stored = counted(len(state.messages), "message")
    sentence = f"The model got {reached:,} of the {stored} stored before its reply{_remarks(compared)}"
    if compared.summary and state.summary and not state.summary.message_id:
        sentence += _ABOUT_SUMMARY[compared.summary]
    gone = {m.id for row in history.ancestry(checkpoint) for m in history.changes[row.id].removed}
    if gone := gone - {message.id for message in state.messages} - set(compared.fates):
        verb = "survives" if len(gone) == 1 else "survive"
        sentence += f"; {counted(len(gone), 'removed message')} {verb} in earlier checkpoints"
    return f"{sentence}."


def _remarks(compared: StoredVsSent) -> str:
    counts = {
        "pasted into a prompt": len(compared.pasted),
        "changed on the way": len(compared.with_fate(Status.CHANGED)),
        "more unknown": len(compared.with_fate(Status.UNKNOWN)),
    }
    remarks = ", ".join(f"{number:,} {words}" for words, number in counts.items() if number)
    return f" ({remarks})" if remarks else ""


def _effects(history: History, checkpoint: Checkpoint) -> list[str]:
    change, before = history.changes[checkpoint.id], history.before(checkpoint)
    effects = []
    if checkpoint.summary != (before.summary if before else None):
        effects.append("wrote the summary" if checkpoint.summary else "cleared the summary")
    for verb, messages in (
        ("inherited", change.inherited),
        ("added", change.added),
        ("edited", change.edited),
        ("removed", change.removed),
    ):
        if messages:
            effects.append(f"{verb} {counted(len(messages), 'message')}")
    return effects


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
