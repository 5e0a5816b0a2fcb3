"""What happened at a step, in one plain sentence."""

from inspector.core.errors import STOPPED
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call
from inspector.core.verdicts.tracing import unread_blocks
from inspector.core.verdicts.truncation import Count, truncation_notice
from inspector.core.words import counted

_ABOUT_SUMMARY = {
    Status.SENT: ", plus the summary",
    Status.UNKNOWN: ", and perhaps a part of the summary",
    Status.WITHHELD: ", but not the stored summary",
}


def headline(
    history: History,
    checkpoint: Checkpoint,
    compared: StoredVsSent | None = None,
    *,
    may_be_cut: bool = False,
    removed: int = 0,
) -> str:
    """`compared` is that of the call shown on this row. `may_be_cut`: its server reported too few tokens.

    `removed` is how many messages had left the state before that call.
    """
    if checkpoint.problem:
        return f"This checkpoint cannot be shown: {checkpoint.problem}."
    stored = counted(len(checkpoint.messages), "message")
    effects = _effects(history, checkpoint)
    if compared:
        return _about_call(history, checkpoint, compared, effects, may_be_cut, removed)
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
        if any(error.text == STOPPED for error in history.errors(checkpoint)):
            sentence += "; you stopped the run here"
        elif history.errors(checkpoint):
            sentence += "; the next node failed"
        elif history.interrupts(checkpoint):
            sentence += "; the run is paused at an interrupt"
    return f"{sentence}."


def _about_call(
    history: History, checkpoint: Checkpoint, compared: StoredVsSent, effects: list[str], may_be_cut: bool, removed: int
) -> str:
    call, state = compared.call, compared.state
    if state.problem:
        return f"The {call.node} node called the model. What was stored is unknown, because {state.problem}."
    if call.output is None:
        outcome = {"": "has not returned", STOPPED: "was stopped"}.get(call.error, "failed")
        ending = "; the state is unchanged" if history.read_by(call) is checkpoint else ", and was made again"
        return f"The {call.node} node sent {share_sent(compared)}, but the call {outcome}{ending}."
    if is_summarizer(history, call):
        return f"The summarizer read {share_sent(compared)}, then the node {_listed(effects) or 'changed nothing'}."
    if not removed or may_be_cut:
        return about_input(compared, may_be_cut)
    gone = f"{counted(removed, 'message')} {'was' if removed == 1 else 'were'} removed earlier"
    if len(stored_in_input(compared)) == len(state.messages) > 0 and not _remarks(compared):
        return f"{gone}, so the model got only the {len(state.messages):,} still stored{about_summary(compared)}."
    return f"{gone}. {about_input(compared, may_be_cut)}"


def about_input(compared: StoredVsSent, may_be_cut: bool) -> str:
    sent = f"{share_sent(compared)}{about_summary(compared)}"
    return f"The node sent {sent}, but the server may have cut the input." if may_be_cut else f"The model got {sent}."


def input_notices(history: History, call: Call, compared: StoredVsSent, count: Count) -> list[str]:
    """Why the model may have read something other than the input that is shown."""
    notices = [truncation_notice(history, call, count)]
    if compared.management:
        lead = f"{counted(len(compared.left_out), 'message')} of the input: " if compared.left_out else ""
        told = lead + compared.management
        notices.append(f"{told[0].upper()}{told[1:]}.")
    if kinds := unread_blocks(message for message in call.input if message.blocks):
        notices.append(f"The input has content that cannot be read or counted here: {', '.join(kinds)}.")
    return list(filter(None, notices))


def stored_in_input(compared: StoredVsSent) -> tuple[Message, ...]:
    """The stored messages that the call got, changed or not."""
    if compared.whole_at is not None:
        return compared.state.messages
    return tuple(compared.with_fate(Status.SENT, Status.CHANGED))


def has_changed_anything(history: History) -> bool:
    """Whether a message was ever removed, left out of an input or changed in one."""
    if any(change.removed for change in history.changes.values()):
        return True
    compared = (compare_call(history, call) for call in reversed(history.calls))
    return any(each.whole_at is None and each.with_fate(Status.WITHHELD, Status.CHANGED) for each in compared)


def share_sent(compared: StoredVsSent) -> str:
    """Such as `all 3 stored messages` or `only the last 5 of 11 stored messages`."""
    stored = compared.state.messages
    reached = stored_in_input(compared)
    remarks = "" if compared.whole_at is not None else _remarks(compared)
    if not stored:
        return "no stored message, since there was none"
    if len(reached) == len(stored):
        return {1: "the 1 stored message", 2: "both stored messages"}.get(
            len(stored), f"all {len(stored):,} stored messages"
        ) + remarks
    if not reached and not compared.is_settled:
        return f"an unknown part of {counted(len(stored), 'stored message')}"
    if not reached:
        return f"none of {counted(len(stored), 'stored message')}{remarks}"
    only = "" if compared.with_fate(Status.UNKNOWN) else "only "
    last = "the last " if stored[-len(reached) :] == reached else ""
    return f"{only}{last}{len(reached):,} of {counted(len(stored), 'stored message')}{remarks}"


def about_summary(compared: StoredVsSent) -> str:
    summary = compared.state.summary
    return _ABOUT_SUMMARY[compared.summary] if compared.summary and summary and not summary.message_id else ""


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
