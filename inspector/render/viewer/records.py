"""Everything that the viewer draws for one thread. The browser works out no status and no count of its own."""

from dataclasses import replace
from typing import Any

from inspector.core.cost.input_parts import PART_NAMES, breakdown, breakdowns
from inspector.core.display.alignment import without_call
from inspector.core.display.headline import headline
from inspector.core.thread.changes import diff_fields
from inspector.core.thread.history import branch_name, subgraph_name
from inspector.core.thread.interrupts import answers_in
from inspector.core.thread.messages import to_json, tool_failure
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.removals import BranchRemovals
from inspector.core.thread.timeline import TurnGroup, turn_groups
from inspector.core.verdicts.stored_vs_sent import StoredVsSent, compare_call
from inspector.core.words import counted, shortened
from inspector.render.viewer.calls import call_record, preview_record, stretch_records, tally
from inspector.render.viewer.loose_calls import loose_groups
from inspector.render.viewer.memory import removal_record, summary_record, summary_writers
from inspector.render.viewer.message_table import MessageTable
from inspector.render.viewer.subject import Subject

# The work for one set of records: one unit for each message that has to be looked at by itself, and for each 50
# characters of prompts. Steps nearest the selected one come first. Those past the limit get only a timeline row.
WORK_LIMIT = 300_000
_CHARACTERS_A_UNIT = 50
_SOURCES = {
    "input": "the input has arrived",
    "loop": "a node has run",
    "update": "update_state was called",
    "fork": "a copy that starts a branch",
}
_ROW_WORDS = {"input": "arrives", "__start__": "stores the input", "update": "by hand", "fork": "copy"}

Record = dict[str, Any]


def viewer_records(subject: Subject, around: str = "") -> Record:
    return _Builder(subject).build(around)


class _Builder:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._history = subject, subject.history
        self._table = MessageTable(subject.history, subject.counter)
        self._sizes = breakdowns(subject.history, subject.counter)
        self._listed = {row.id: row for row in subject.listed}
        self._writers = summary_writers(subject.history)
        self._branches: dict[str, BranchRemovals] = {}  # by the id of the branch's last step
        self._summaries: dict[str, Record] = {}  # by the step that wrote it
        self._removals: dict[str, Record] = {}  # by "EARLIER LATEST"
        self._work = 0

    def build(self, around: str) -> Record:
        history, groups = self._history, turn_groups(self._history)
        steps = {row.id: self._row(row) for group in groups for row in group.rows}
        turns = [self._turn(group) for group in groups]
        for heading, rows in loose_groups(history, self._table, self._sizes):
            turns.append(heading)
            steps |= {row["id"]: row for row in rows}
        self._add_details(steps, around)
        return {
            "id": history.thread_id,
            "messages": self._table.entries,
            "diffs": self._table.diffs,
            "turns": turns,
            "steps": list(steps.values()),
            "summaries": self._summaries,
            "removals": self._removals,
            "chart": [self._bar(call) for call in history.calls],
            "parts": list(PART_NAMES.items()),
            "counter": self._subject.counter.label,
            "marked": [i for i, entry in enumerate(self._table.entries) if entry.get("id") in self._subject.marked],
            "byStandIn": any(call.model == STAND_IN for call in history.calls),
            "hasMemory": bool(self._summaries or self._writers)
            or any(change.removed for change in history.changes.values()),
            "hasNoCheckpointer": not history.checkpoints and any(call.run for call in history.calls),
            "leftOut": sum("rows" not in step for step in steps.values()),
        }

    def _add_details(self, steps: dict[str, Record], around: str) -> None:
        history, ids = self._history, list(steps)
        centre, stored_characters = ids.index(around) if around in steps else len(ids), self._table.characters
        for index in sorted(range(len(ids)), key=lambda index: (abs(index - centre) // 100, index != centre, index)):
            if self._work + (self._table.characters - stored_characters) // _CHARACTERS_A_UNIT > WORK_LIMIT:
                break
            if row := history.get(key := ids[index]):
                steps[key] |= self._details(row)
            else:
                steps[key] |= self._loose_details(history.calls[history.call_position[key]])

    def _turn(self, group: TurnGroup) -> Record:
        turn: Record = {"steps": len(group.rows), "branch": group.branch}
        if group.question:
            turn["question"] = self._table.index(group.question, group.rows[0].id)
        if parent := group.forked_from:
            turn |= {
                "from": parent.id,
                "note": f"Branch {branch_name(group.branch)}, from step {self._history.label(parent)}",
            }
        return turn

    def _row(self, row: Checkpoint) -> Record:
        history, listed = self._history, self._listed.get(row.id, row)
        change, name = history.changes[row.id], history.node(row) or listed.source
        results = [message for message in change.added if message.role == "tool"] if name != "__start__" else []
        tools = [call.name for message in change.added[-1:] for call in message.tool_calls]
        tools += [self._table.entries[self._table.index(message, row.id)].get("name", "") for message in results]
        failed = next((message for message in results if tool_failure(message)), None)
        record = {
            "subgraph": subgraph_name(row.namespace) if row.namespace else "",
            "detail": ", ".join(dict.fromkeys(filter(None, tools))) or _ROW_WORDS.get(name, ""),
            "hasCall": bool(history.calls_at(row)),
            "toolError": [self._table.index(failed, row.id)] if failed else [],
            "trouble": self._trouble(row),
            "added": len(change.added),
            "removed": len(change.removed),
            "edited": len(change.edited),
        }
        return {
            "id": row.id,
            "label": history.label(row),
            "name": name,
            "count": None if row.problem else len(row.messages),
            "source": f"{listed.source}, {_SOURCES[listed.source]}" if listed.source in _SOURCES else listed.source,
            "next": ", ".join(dict.fromkeys(listed.next)),
        } | {key: value for key, value in record.items() if value}

    def _trouble(self, row: Checkpoint) -> list[list[str]]:
        """Pairs of a severity and a text. A failure that a retry got past is only a note."""
        history = self._history
        is_past = any(child.source == "loop" for child in history.children(row))
        trouble = [["warning", f"unreadable: {row.problem}"]] if row.problem else []
        if not any(call.error and history.read_by(call) is row for call in history.calls_at(row)):
            words = ["info", "failed, then ran again"] if is_past else ["error", "failed"]
            trouble += [[words[0], f"next node {words[1]}: {error[:2000]}"] for error in history.errors(row)]
        else:
            trouble.append(["error", "the next call failed"])
        answers = answers_in(history.writes_at(row))
        answered = f" · answered: {', '.join(answers)[:2000]}" if answers else ""
        return trouble + [["warning", f"interrupt: {value[:2000]}{answered}"] for value in history.interrupts(row)]

    def _loose_details(self, call: Call) -> Record:
        compared = compare_call(self._history, call)
        step = replace(compared.state, id=call.id, namespace=call.namespace)
        details: Record = {"rows": [], "calls": [self._call(step, compared)]}
        if step.summary:
            self._summaries[call.id] = summary_record(self._history, self._table, step, None)
            details["summary"] = call.id
        return details

    def _details(self, row: Checkpoint) -> Record:
        history, preview = self._history, self._subject.preview
        calls = [self._call(row, compare_call(history, call)) for call in history.calls_at(row)]
        if preview and preview.state.id == row.id:
            size = breakdown(row, preview.call, self._subject.counter)
            calls.append(preview_record(self._subject, self._table, preview, size, self._subject.preview_note))
        stretches = [] if calls else without_call(history, row)
        details = {
            "calls": calls,
            "headline": "" if calls else headline(history, row),
            "tally": tally(stretches),
            "fields": self._fields(row),
            "rebuilt": sorted(row.rebuilt),
            "summary": self._summary(row),
            "removal": self._removal(row),
        }
        rows = stretch_records(self._table, stretches, row.id)
        return {"rows": rows} | {key: value for key, value in details.items() if value}

    def _call(self, row: Checkpoint, compared: StoredVsSent) -> Record:
        if compared.whole_at is None:
            self._work += len(compared.state.messages) + len(compared.call.input)
        return call_record(self._subject, self._table, row, compared, self._sizes[compared.call.id])

    def _fields(self, row: Checkpoint) -> list[list[str]]:
        before = self._history.before(row)
        shown_elsewhere = (row.summary.where if row.summary else "", "summarized_through")
        changes = [] if row.problem else diff_fields(before.fields if before else {}, row.fields)
        return [
            [
                change.name,
                change.operation,
                "" if change.operation == "cleared" else shortened(to_json(change.after), 200),
            ]
            for change in changes
            if change.name not in shown_elsewhere
        ]

    def _summary(self, row: Checkpoint) -> str:
        if not (written := self._writers.get(row.id)):
            return ""
        if written.id not in self._summaries:
            before = self._history.before(written)
            previous = self._writers.get(before.id) if before else None
            self._summaries[written.id] = summary_record(self._history, self._table, written, previous)
        return written.id

    def _removal(self, row: Checkpoint) -> str:
        tip = self._history.tip(row)
        if tip.id not in self._branches:
            self._branches[tip.id] = BranchRemovals(self._history, tip)
        if not (earlier := self._branches[tip.id].earlier_for(row)):
            return ""
        if (key := f"{earlier.id} {tip.id}") not in self._removals:
            self._work += len(earlier.messages) + len(tip.messages)
            self._removals[key] = removal_record(self._subject, self._table, self._branches[tip.id], earlier)
        return key

    def _bar(self, call: Call) -> Record:
        row, size = self._history.row_of(call), self._sizes[call.id]
        place = self._history.calls_at(row).index(call) if row else 0
        return {
            "step": row.id if row else call.id,
            "call": place,
            "parts": list(size.parts.values()),
            "tokens": size.total,
        }


def left_out_notice(records: Record) -> str:
    """For a viewer that cannot ask for more."""
    if not records["leftOut"]:
        return ""
    steps = counted(records["leftOut"], "step")
    return f"This thread is very long. The {steps} farthest from the one that opens first have only a timeline row."
