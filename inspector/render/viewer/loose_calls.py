"""The timeline's rows for calls that belong to no stored step, such as those of a graph with no checkpointer."""

from collections.abc import Mapping

from inspector.core.cost.input_parts import Breakdown
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call
from inspector.core.thread.unsaved_runs import by_run
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.words import counted
from inspector.render.viewer.message_table import MessageTable
from inspector.render.viewer.shapes import StepRecord, TurnRecord


def loose_groups(
    history: History, table: MessageTable, sizes: Mapping[str, Breakdown]
) -> list[tuple[TurnRecord, list[StepRecord]]]:
    """Each heading with its rows: the calls of no run, and then each run."""
    calls = history.unplaced_calls
    groups = {
        "Outside any graph": [call for call in calls if not call.node],
        "Calls at no step": [call for call in calls if call.node and not call.run],
    }
    for number, run in enumerate(by_run(calls).values(), 1):
        groups[f"Run {number} · {counted(sum(sizes[call.id].total for call in run), 'token')}"] = run
    listed = (call for members in groups.values() for call in members)
    numbers = {call.id: number for number, call in enumerate(listed, 1)}
    found = []
    for note, members in groups.items():
        if members:
            heading = TurnRecord(len(members), branch=-1, note=note)
            if members[0].state and (question := last_question(members[0].state.messages)):
                heading.question = table.index(question, members[0].id)
            found.append((heading, [_row(history, call, numbers[call.id], sizes[call.id]) for call in members]))
    return found


def _row(history: History, call: Call, number: int, size: Breakdown) -> StepRecord:
    row = StepRecord(call.id, f"call {number}", call.node or "model", None, has_call=True, is_loose=True)
    row.detail = counted(size.total, "token")
    if call.state:
        compared = compare_call(history, call)
        sent, row.count = len(compared.with_fate(Status.SENT, Status.CHANGED)), len(call.state.messages)
        row.detail = f"{sent:,} of {row.count:,} sent{' + Σ' if compared.got_summary else ''}"
    return row
