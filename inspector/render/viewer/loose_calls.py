"""The timeline's rows for calls that belong to no stored step, such as those of a graph with no checkpointer."""

from collections.abc import Mapping
from typing import Any

from inspector.core.cost.input_parts import Breakdown
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call
from inspector.core.thread.unsaved_runs import by_run
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from inspector.core.words import counted
from inspector.render.viewer.message_table import MessageTable

Record = dict[str, Any]


def loose_groups(
    history: History, table: MessageTable, sizes: Mapping[str, Breakdown]
) -> list[tuple[Record, list[Record]]]:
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
            heading: Record = {"note": note, "steps": len(members), "branch": -1}
            if members[0].state and (question := last_question(members[0].state.messages)):
                heading["question"] = table.index(question, members[0].id)
            found.append((heading, [_row(history, call, numbers[call.id], sizes[call.id]) for call in members]))
    return found


def _row(history: History, call: Call, number: int, size: Breakdown) -> Record:
    row = {"id": call.id, "label": f"call {number}", "name": call.node or "model", "hasCall": True, "isLoose": True}
    if not call.state:
        return row | {"detail": counted(size.total, "token")}
    compared = compare_call(history, call)
    sent, stored = len(compared.with_fate(Status.SENT, Status.CHANGED)), len(call.state.messages)
    summary = " + Σ" if compared.got_summary else ""
    return row | {"count": stored, "detail": f"{sent:,} of {stored:,} sent{summary}"}
