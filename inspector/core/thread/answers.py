"""The one rule for "which call answered?"."""

from collections import Counter, defaultdict

from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.timeline import starts_turn

_RUN_ID = "lc_run-"  # how LangChain names a reply to which the provider gave no id


def last_answer(history: History, checkpoint: Checkpoint) -> Call | None:
    """The call that last replied at or before a checkpoint, in a subgraph too.

    A router or a grader counts only if no call of its turn joined the conversation. A summarizer never counts.
    """
    inner: defaultdict[str, list[Checkpoint]] = defaultdict(list)
    for row in history.checkpoints:
        if (top := history.top(row)) is not row:
            inner[top.id].append(row)
    others: list[Call] = []
    for row in reversed(history.ancestry(checkpoint)):
        nested = inner[row.id] if row is not checkpoint or history.is_stuck(row) else []
        for call in reversed([call for step in (row, *nested) for call in history.calls_at(step)]):
            if not is_summarizer(history, call):
                if history.is_answer(call) or not call.output:
                    return call
                others.append(call)
        if others and (row.source == "input" or any(m.is_from_user for m in history.changes[row.id].added)):
            break
    return others[0] if others else None


def turn_answer(history: History, end: Checkpoint) -> Call | None:
    """The last answer, if it belongs to the turn that ends at this checkpoint."""
    answer = last_answer(history, end)
    row = history.row_of(answer) if answer else None
    if row and any(starts_turn(history, step) for step in history.ancestry(end) if step.id > row.id):
        return None
    return answer


def newest_answer(history: History) -> Call | None:
    """The call that answered the latest turn. With no checkpoints, the run that made the last call is that turn."""
    if history.checkpoints:
        return turn_answer(history, history.latest)
    in_runs = [call for call in history.calls if call.run]
    for call in reversed(in_runs or history.calls):
        run = history.around(call)
        if run.checkpoints and (answer := last_answer(run, run.latest)):
            return answer
        if not is_summarizer(history, call):
            return call
    return next(reversed(history.calls), None)


def answers_up_to(history: History, last: Call) -> list[Call]:
    """The answers on a call's branch, with that call as the last. With no checkpoints, all earlier calls count."""
    row = history.row_of(last)
    line = {step.id for step in history.line(history.top(row))} if row else set()
    found = []
    for call in history.calls[: history.call_position[last.id]]:
        place = history.row_of(call)
        is_on_line = place is not None and history.top(place).id in line and history.is_answer(call)
        if (is_on_line or row is None) and not is_summarizer(history, call):
            found.append(call)
    return [*found, last]


def unrecorded_replies(history: History) -> list[Message]:
    """The stored replies of a model, after the first recorded call, that no record has. A recorder may come late."""
    first = min((call.checkpoint_id for call in history.calls if history.row_of(call)), default=None)
    replies: dict[str, Message] = {}
    for row in history.checkpoints:
        if first is not None and row.id > first and row.source == "loop" and history.node(row) != "__start__":
            replies |= {m.id: m for m in history.changes[row.id].added if m.model or m.id.startswith(_RUN_ID)}
    outputs = [call.output for call in history.calls if call.output]
    ids = {each.id for each in outputs}
    # A node can store a reply under another id. One record then accounts for one reply with its text.
    spare = Counter(each.shown.strip() for each in outputs if each.id not in replies)
    found = []
    for reply in (each for each in replies.values() if each.id not in ids):
        spare[reply.shown.strip()] -= 1
        if spare[reply.shown.strip()] < 0:
            found.append(reply)
    return found
