"""Rules about how runs, interrupts and subgraphs went."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.history import History, subgraph_name
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.words import without_dates


@rule(
    "concurrent-runs",
    "error",
    "Run one request at a time on a thread. On an Agent Server, use the enqueue or reject multitask strategy.",
    fix_code=fixes.ONE_RUN_AT_A_TIME,
)
def concurrent_runs(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    firsts = [row for row in history.root if not row.parent_id]
    for siblings in (firsts, *(history.children(row) for row in history.root)):
        if len(siblings) < 2:
            continue
        ends = {row.id: _run_from(history, row)[-1].id for row in siblings}
        stepped = [row for row in siblings if row.source == "loop"]
        running: list[Checkpoint] = []  # the inputs whose runs had not ended when the next one came
        for new in (row for row in siblings if row.source == "input"):
            running = [row for row in running if ends[row.id] > new.id]
            overlapping = [*running, *(row for row in stepped if ends[row.id] > new.id and _had_begun(history, row))]
            running.append(new)
            for other in overlapping:
                alive = {row.id for row in history.ancestry(history.latest)}
                dead = _run_from(history, new if new.id not in alive else other)
                lost = [
                    m for row in dead for m in history.changes[row.id].added if not history.holds(history.latest, m.id)
                ]
                if lost:
                    text = "Two runs overlapped. This one's turn is on a dead branch, so later turns lack it."
                    yield Sighting(dead[-1], text, messages=lost)
                    return


def _run_from(history: History, start: Checkpoint) -> list[Checkpoint]:
    """The steps that followed without a pause."""
    rows = [start]
    while not _has_paused(history, rows[-1]) and (ran := [r for r in history.children(rows[-1]) if r.source == "loop"]):
        rows.append(ran[0])
    return rows


def _has_paused(history: History, row: Checkpoint) -> bool:
    return bool(history.interrupts(row) or history.errors(row))


def _had_begun(history: History, step: Checkpoint) -> bool:
    """Whether a step belongs to a run that was going on at its parent. A resume begins later."""
    parent = history.parent(step)
    return parent is not None and not _has_paused(history, parent)


@rule(
    "node-rerun-on-resume",
    "warning",
    "A resume starts the node again from its top. Move interrupt() to a node of its own, or make the call a task.",
    fix_code=fixes.CALL_IN_A_TASK,
    needs_calls=True,
)
def node_rerun_on_resume(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    by_node: defaultdict[tuple[str, str], list[Call]] = defaultdict(list)
    for _, call in subject.calls:
        if call.output and (read := history.read_by(call)) and history.interrupts(read):
            by_node[read.id, call.node].append(call)
    for (row_id, node), calls in by_node.items():
        row = history.checkpoints[history.position[row_id]]
        writes = history.writes_at(row)
        paused = {write.task_path.rpartition(", ")[2] for write in writes if write.channel == "__interrupt__"}
        is_resumed = history.children(row) or any(write.channel == "__resume__" for write in writes)
        inputs = Counter(
            tuple(without_dates(m.shown) if m.role == "system" else m.shown for m in call.input) for call in calls
        )
        if is_resumed and node not in row.sends and paused & {node, ""} and max(inputs.values()) > 1:
            replies = {call.output.shown for call in calls if call.output}
            other = (
                " The replies differed, so the stored one may not be the one that was approved."
                if len(replies) > 1
                else ""
            )
            text = (
                f"A model call before interrupt() was made again on resume: {len(calls):,} calls for one step.{other}"
            )
            yield Sighting(history.row_of(calls[-1]) or row, text, node, node=node)


@rule(
    "subgraph-starts-empty",
    "info",
    "If it should remember, compile it with checkpointer=True, or give it the parent's messages.",
    fix_code=fixes.KEEP_SUBGRAPH_STATE,
)
def subgraph_starts_empty(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    starts: defaultdict[str, dict[str, Checkpoint]] = defaultdict(dict)  # by name and namespace: its first messages
    for row in history.checkpoints:
        if row.namespace and row.messages and not history.top(row).sends:
            starts[subgraph_name(row.namespace)].setdefault(row.namespace, row)
    for name, runs in starts.items():
        by_turn = {question.id: row for row in runs.values() if (question := last_question(history.top(row).messages))}
        later = list(by_turn.values())[1:]
        if later and not any(message.role == "ai" for row in later for message in row.messages):
            text = f"Should subgraph {name} remember earlier turns? It started afresh in {len(by_turn):,} turns."
            yield Sighting(later[0], text, name, node=name)
