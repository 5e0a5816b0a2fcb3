"""Everything that the viewer draws for one thread. The browser works out no status and no count of its own."""

from dataclasses import replace

from inspector.core.cost.input_parts import PART_NAMES, breakdown, breakdowns
from inspector.core.display.alignment import without_call
from inspector.core.display.headline import headline
from inspector.core.errors import STOPPED
from inspector.core.thread.agents import agent_at, agent_runs
from inspector.core.thread.changes import diff_fields
from inspector.core.thread.history import branch_name
from inspector.core.thread.interrupts import answers_in
from inspector.core.thread.messages import last_question, to_json, tool_failure
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.removals import BranchRemovals
from inspector.core.thread.timeline import TurnGroup, is_idle, turn_groups
from inspector.core.thread.turns import newest_step
from inspector.core.verdicts.stored_vs_sent import StoredVsSent, compare_call
from inspector.core.words import counted, shortened
from inspector.render.html import MARKS
from inspector.render.viewer.calls import call_record, preview_record, stretch_records
from inspector.render.viewer.loose_calls import loose_groups
from inspector.render.viewer.memory import removal_record, summary_record, summary_writers
from inspector.render.viewer.message_table import MessageTable
from inspector.render.viewer.shapes import (
    AgentRecord,
    BarRecord,
    CallRecord,
    RemovalRecord,
    StepRecord,
    SummaryRecord,
    ThreadRecord,
    TurnRecord,
)
from inspector.render.viewer.subject import Subject

# The work for one set of records: one unit for each message that has to be looked at by itself, and for each 50
# characters of prompts. Steps nearest the selected one come first. Those past the limit get only a timeline row.
WORK_LIMIT = 300_000
_CHARACTERS_A_UNIT = 50
_LONGEST_TROUBLE = 2000  # characters
_ROW_WORDS = {"input": "arrives", "__start__": "stores it", "update": "by hand", "fork": "copy"}


def viewer_records(subject: Subject, selected: str = "") -> ThreadRecord:
    return _Builder(subject).build(selected)


class _Builder:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._history = subject, subject.history
        self._table = MessageTable(subject.history, subject.counter)
        self._sizes = breakdowns(subject.history, subject.counter)
        self._listed = {row.id: row for row in subject.listed}
        self._writers = summary_writers(subject.history)
        self._agent_runs = agent_runs(subject.history)
        self._branches: dict[str, BranchRemovals] = {}  # by the id of the branch's last step
        self._summaries: dict[str, SummaryRecord] = {}
        self._removals: dict[str, RemovalRecord] = {}
        self._work = 0

    def build(self, selected: str) -> ThreadRecord:
        history, groups = self._history, turn_groups(self._history)
        steps = [self._row(row) for group in groups for row in group.rows]
        turns = [self._turn(group) for group in groups]
        for heading, rows in loose_groups(history, self._table, self._sizes):
            turns.append(heading)
            steps += rows
        self._add_details(steps, selected)
        return ThreadRecord(
            id=history.thread_id,
            messages=self._table.entries,
            diffs=self._table.diffs,
            turns=turns,
            steps=steps,
            summaries=self._summaries,
            removals=self._removals,
            chart=[self._bar(call) for call in history.calls],
            parts=list(PART_NAMES.items()),
            counter=self._subject.counter.label,
            marked=[i for i, entry in enumerate(self._table.entries) if entry.id in self._subject.marked],
            by_stand_in=any(call.model == STAND_IN for call in history.calls),
            has_memory=bool(self._summaries or self._writers) or any(c.removed for c in history.changes.values()),
            has_no_checkpointer=not history.checkpoints and any(call.run for call in history.calls),
            left_out=sum(step.rows is None for step in steps),
            selected=selected,
            newest=newest_step(history),
            statuses=MARKS,
        )

    def _add_details(self, steps: list[StepRecord], selected: str) -> None:
        history, stored_characters = self._history, self._table.characters
        centre = next((index for index, step in enumerate(steps) if step.id == selected), len(steps))
        for index in sorted(range(len(steps)), key=lambda index: (abs(index - centre) // 100, index != centre, index)):
            if self._work + (self._table.characters - stored_characters) // _CHARACTERS_A_UNIT > WORK_LIMIT:
                break
            step = steps[index]
            if row := history.get(step.id):
                self._fill(step, row)
            else:
                self._fill_loose(step, history.calls[history.call_position[step.id]])

    def _turn(self, group: TurnGroup) -> TurnRecord:
        turn = TurnRecord(len(group.rows), group.branch)
        if group.question:
            turn.question = self._table.index(group.question, group.rows[0].id)
        if group.forked_from:
            turn.forked_from = group.forked_from.id
            turn.note = f"Branch {branch_name(group.branch)}, from step {self._history.label(group.forked_from)}"
        return turn

    def _row(self, row: Checkpoint) -> StepRecord:
        history, listed = self._history, self._listed.get(row.id, row)
        change, name = history.changes[row.id], history.node(row) or listed.source
        results = [message for message in change.added if message.role == "tool"] if name != "__start__" else []
        tools = [call.name for message in change.added[-1:] for call in message.tool_calls]
        tools += [self._table.entries[self._table.index(message, row.id)].name for message in results]
        failed = next((message for message in results if tool_failure(message)), None)
        return StepRecord(
            id=row.id,
            label=history.label(row),
            name=name,
            count=None if row.problem else len(row.messages),
            source=listed.source,
            next=", ".join(dict.fromkeys(listed.next)),
            subgraph=agent_at(history, row) if row.namespace else "",
            agent=self._agent(row),
            is_idle=is_idle(history, row),
            is_stuck=history.is_stuck(row),
            detail=", ".join(dict.fromkeys(filter(None, tools))) or _ROW_WORDS.get(name, ""),
            has_call=bool(history.calls_at(row)),
            tool_error=self._table.index(failed, row.id) if failed else None,
            trouble=self._trouble(row),
            added=len(change.added),
            removed=len(change.removed),
            edited=len(change.edited),
        )

    def _agent(self, row: Checkpoint) -> AgentRecord | None:
        run = self._agent_runs.get(row.id)
        if not run:
            return None
        given, returned = (
            self._table.index(m, row.id) if m else None for m in (last_question(run.given), run.returned)
        )
        return AgentRecord(run.name, given, len(run.given), returned, run.ending)

    def _trouble(self, row: Checkpoint) -> list[tuple[str, str]]:
        """A failure that a retry got past is only a note."""
        history = self._history
        trouble = [("warning", f"unreadable: {row.problem}")] if row.problem else []
        if any(call.id in self._subject.differences for call in history.calls_at(row)):
            trouble.append(("info", "not the recorded input"))
        errors = [str(error)[:_LONGEST_TROUBLE] for error in history.errors(row)]
        failed_calls = [call.error for call in history.calls_at(row) if call.error and history.read_by(call) is row]
        if STOPPED in (*errors, *failed_calls):
            trouble.append(("info", "stopped"))
        elif failed_calls and history.calls_at(row)[-1].error:
            trouble.append(("error", "the next call failed"))
        elif any(child.source == "loop" for child in history.children(row)):
            trouble += [("info", f"next node failed, then ran again: {error}") for error in errors]
        else:
            trouble += [("error", f"next node failed: {error}") for error in errors]
        answers = ", ".join(answers_in(history.writes_at(row)))[:_LONGEST_TROUBLE]
        answered = f" · answered: {answers}" if answers else ""
        asked = (value[:_LONGEST_TROUBLE] for value in history.interrupts(row))
        return trouble + [("warning", f"interrupt: {value}{answered}") for value in asked]

    def _fill_loose(self, step: StepRecord, call: Call) -> None:
        compared = compare_call(self._history, call)
        state = replace(compared.state, id=call.id, namespace=call.namespace)
        step.rows, step.calls = [], [self._call(state, compared)]
        if state.summary:
            self._summaries[call.id] = summary_record(self._history, self._table, state, None)
            step.summary = call.id

    def _fill(self, step: StepRecord, row: Checkpoint) -> None:
        history, preview = self._history, self._subject.preview
        calls = [self._call(row, compare_call(history, call)) for call in history.calls_at(row)]
        if preview and preview.state.id == row.id:
            size = breakdown(row, preview.call, self._subject.counter)
            calls.append(preview_record(self._subject, self._table, preview, size, self._subject.preview_note))
        step.rows, step.calls = [], calls
        if not calls:
            stretches = without_call(history, row)
            step.rows = stretch_records(self._table, stretches, row.id)
            step.headline, step.gone = headline(history, row), self._table.removed_up_to(row.id) or None
        step.fields, step.rebuilt = self._fields(row), sorted(row.rebuilt)
        step.summary, step.removal = self._summary(row), self._removal(row)

    def _call(self, row: Checkpoint, compared: StoredVsSent) -> CallRecord:
        if compared.whole_at is None:
            self._work += len(compared.state.messages) + len(compared.call.input)
        if self._subject.followed:
            self._work += len(self._history.numbers)
        return call_record(self._subject, self._table, row, compared, self._sizes[compared.call.id])

    def _fields(self, row: Checkpoint) -> list[tuple[str, str, str]]:
        before = self._history.before(row)
        shown_elsewhere = (row.summary.where if row.summary else "", "summarized_through")
        changes = [] if row.problem else diff_fields(before.fields if before else {}, row.fields)
        return [
            (
                change.name,
                change.operation,
                "" if change.operation == "cleared" else shortened(to_json(change.after), 200),
            )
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
        tip = self._history.newest_tip(row)
        if tip.id not in self._branches:
            self._branches[tip.id] = BranchRemovals(self._history, tip)
        if not (earlier := self._branches[tip.id].earlier_for(row)):
            return ""
        if (key := f"{earlier.id} {tip.id}") not in self._removals:
            self._work += len(earlier.messages) + len(tip.messages)
            self._removals[key] = removal_record(self._subject, self._table, self._branches[tip.id], earlier)
        return key

    def _bar(self, call: Call) -> BarRecord:
        row, size = self._history.row_of(call), self._sizes[call.id]
        place = self._history.calls_at(row).index(call) if row else 0
        return BarRecord(row.id if row else call.id, place, list(size.parts.values()), size.total)


def left_out_notice(records: ThreadRecord) -> str:
    """For a viewer that cannot ask for more."""
    if not records.left_out:
        return ""
    steps = counted(records.left_out, "step")
    return f"This thread is very long. The {steps} farthest from the one that opens first have only a timeline row."
