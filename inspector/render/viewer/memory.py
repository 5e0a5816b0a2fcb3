"""The records of the Summary field and RemoveMessage panels."""

from inspector.core.thread.changes import diff_text
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.removals import BranchRemovals, MessageRange, name_steps, surviving_copies
from inspector.core.verdicts.stored_vs_sent import unread_by_summarizer
from inspector.render.markdown import markdown_html, plain_text
from inspector.render.viewer.message_table import MessageTable
from inspector.render.viewer.shapes import RangeRecord, RemovalRecord, SideRecord, SummaryRecord
from inspector.render.viewer.subject import Subject


def summary_writers(history: History) -> dict[str, Checkpoint]:
    """For each checkpoint that has a summary, the step that wrote that version."""
    writers: dict[str, Checkpoint] = {}
    for row in history.checkpoints:
        before = history.before(row)
        if row.summary:
            writers[row.id] = writers[before.id] if before and before.summary == row.summary else row
    return writers


def summary_record(
    history: History, table: MessageTable, written: Checkpoint, previous: Checkpoint | None
) -> SummaryRecord:
    assert written.summary
    summary, before = written.summary, previous.summary.text if previous and previous.summary else ""
    pieces = diff_text(plain_text(before), plain_text(summary.text)) if before else []
    place = f"Kept in {summary.where}." if summary.where != "summary" else ""
    return SummaryRecord(
        text=summary.text,
        html=markdown_html(summary.text),
        pieces=[(piece.operation, piece.text) for piece in pieces],
        previous=history.label(previous) if previous else "",
        place=place if summary.where else f"Not a field here: it is message #{history.numbers[summary.message_id]}.",
        is_field=bool(summary.where) and "." not in summary.where,
        unread=table.ranges(tuple(unread_by_summarizer(history, written)), written.id),
    )


def removal_record(
    subject: Subject, table: MessageTable, removals: BranchRemovals, earlier: Checkpoint
) -> RemovalRecord:
    sides = [SideRecord(subject.history.label(row), len(row.messages)) for row in (earlier, removals.latest)]
    return RemovalRecord(sides, [_range(subject, table, run, earlier) for run in removals.diff(earlier)])


def _range(subject: Subject, table: MessageTable, run: MessageRange, earlier: Checkpoint) -> RangeRecord:
    history, step = subject.history, run.removed_at
    record = RangeRecord(run.change, table.ranges(run.messages, earlier.id))
    if not step:
        return record
    record.step, record.by = step.id, history.node(step) or "update_state"
    record.survives = name_steps(history, run.survives_in)
    first = run.messages[0].id
    longest = surviving_copies(history, first)
    if longest != run.survives_in:
        record.survives += f", and #{history.numbers[first]} in {name_steps(history, longest)}"
    # A node that only removes makes no call, so its settings are those of the call just before it.
    calls = [call for row in (step, history.parent(step) or step) for call in history.calls_at(row)]
    if calls and history.node(step):
        record.reason = subject.reasons(calls[0]).removed
    return record
