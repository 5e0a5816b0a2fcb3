"""Fate: each request reached a call, and each tool result was read. Only runs whose calls we have are judged."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.agents import agent_of
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question, turn_start, written_messages
from inspector.core.thread.records import Call, Checkpoint, Message, ToolCall
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.timeline import turn_groups
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call, state_read
from inspector.core.verdicts.truncation import truncation_notice
from inspector.core.words import content_words, shortened

_SHORTEST_QUERY = 8  # characters
_TASK_ARGUMENTS = ("task", "task_description", "description", "request", "instruction", "instructions", "question")


@rule(
    "never-read",
    "warning",
    "Trim, clear or summarize only what a call has already read, and always send the current turn.",
    needs_calls=True,
    is_general=True,
    reads_list=True,
)
def never_read(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    if not history.calls:
        return
    for run in turn_groups(history):
        calls = sorted((call for row in run.rows for call in history.calls_at(row)), key=lambda c: c.checkpoint_id)
        if calls:
            yield from _unread_requests(subject, run.rows, calls)
            yield from _unread_results(subject, run.rows, calls)
            yield from _unread_tasks(subject, calls)


def _after(calls: Sequence[Call], step_id: str) -> Sequence[Call]:
    return calls[bisect_right(calls, step_id, key=lambda call: call.checkpoint_id) :]


def _request_at(history: History, row: Checkpoint) -> Message | None:
    """The last message that came in with a run. Earlier ones are a history, which may be trimmed at once."""
    if row.source == "input":
        lists = (
            [value for value in row.given.values() if isinstance(value, list)] if isinstance(row.given, dict) else []
        )
        given = [m for value in lists for m in written_messages([each for each in value if not isinstance(each, str)])]
        is_stored = any(
            history.changes[child.id].arrived or history.changes[child.id].edited for child in history.children(row)
        )
        return None if is_stored else last_question(given)
    return last_question(history.changes[row.id].added)


def _unread_requests(subject: CheckedThread, rows: Sequence[Checkpoint], calls: Sequence[Call]) -> Iterator[Sighting]:
    history = subject.history
    for row in rows:
        request = _request_at(history, row)
        if not request or history.versions.get(request, row) is not row:
            continue
        later = [call for call in _after(calls, row.parent_id or "") if call.namespace.startswith(row.namespace)]
        if any(_may_have_read(history, call, request) for call in calls):
            continue
        if _could_have_read(subject, later):
            who = "The sub-agent's request" if row.namespace else "The user's message"
            text = f"{who} “{shortened(request.text, 60)}” reached none of its run's model calls."
            yield Sighting(row, text, "request", [request])


def _unread_results(subject: CheckedThread, rows: Sequence[Checkpoint], calls: Sequence[Call]) -> Iterator[Sighting]:
    history = subject.history
    stored: dict[str, list[tuple[Checkpoint, Message]]] = {}
    for row in rows:
        for message in history.changes[row.id].added:
            stored.setdefault(message.tool_call_id, []).append((row, message))
    for asker in calls:
        for asked in asker.output.tool_calls if asker.output else ():
            results = (each for each in stored.get(asked.id, ()) if asked.id and each[0].id > asker.checkpoint_id)
            if not (found := next(results, None)):
                continue
            (row, result), readers = found, history.calls[history.call_position[asker.id] + 1 :]
            if any(_may_have_read(history, call, result) for call in readers):
                continue
            # With no later call in the same graph, the result ended that graph's run.
            later = [call for call in _after(calls, asker.checkpoint_id) if call.namespace == asker.namespace]
            if _could_have_read(
                subject, [call for call in later if call.checkpoint_id >= row.id or not history.read_by(call)]
            ):
                other = next((m.text for m in later[0].input if m.tool_call_id == asked.id), None)
                instead = "" if other is None else f" The next call got “{shortened(other, 40)}” in its place."
                yield Sighting(row, f"No call ever read this result of {asked.name}.{instead}", "result", [result])
                return


def _unread_tasks(subject: CheckedThread, calls: Sequence[Call]) -> Iterator[Sighting]:
    history = subject.history
    for asker in calls:
        asked = asker.output.tool_calls if asker.output else ()
        if not asked or len({each.name for each in asked}) > 1 or not any(map(_task_in, asked)):
            continue
        others = []
        for call in _after(calls, asker.checkpoint_id):
            if agent_of(history, call) == agent_of(history, asker):
                break
            if not is_summarizer(history, call):
                others.append(call)
        for task in filter(None, map(_task_in, asked)):
            if others and not any(_has_task(history, call, task) for call in others):
                name = agent_of(history, others[0]) or others[0].node
                text = f"The task “{shortened(task, 60)}” was given to {asked[0].name}, but no call of {name} got it."
                fix = "Put the task into the sub-agent's messages or its prompt."
                yield Sighting(history.row_of(others[0]) or Checkpoint(""), text, "task", fix=fix)


def _task_in(asked: ToolCall) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        texts = map(json.loads(asked.arguments).get, _TASK_ARGUMENTS)
        return next((text for text in texts if isinstance(text, str) and len(text) >= _SHORTEST_QUERY), "")
    return ""


def _has_task(history: History, call: Call, task: str) -> bool:
    return not compare_call(history, call).is_settled or any(holds_text(m.shown, task) for m in reversed(call.input))


def _may_have_read(history: History, call: Call, message: Message) -> bool:
    """A result that was cut or reformatted was read. One that was replaced by other words was not."""
    if message in reversed(call.input) or not message.text.strip():
        return True
    compared = compare_call(history, call)
    if not compared.is_settled or compared.fate(message) in (Status.SENT, Status.UNKNOWN):
        return True
    for sent in compared.call.input:
        if message.role == "tool" and sent.tool_call_id == message.tool_call_id:
            if content_words(sent.text) & content_words(message.text):
                return True
        elif (message.has_id and sent.id == message.id) or holds_text(sent.text, message.text):
            return True
    return False


def _could_have_read(subject: CheckedThread, calls: Sequence[Call]) -> bool:
    """Whether there are calls that went on with the run, none of which may have got a message in other words."""
    history = subject.history
    calls = [call for call in calls if not is_summarizer(history, call)]
    return bool(calls) and not any(
        _may_have_other_words(subject, history.row_of(call) or Checkpoint(""), compare_call(history, call))
        for call in calls
    )


@rule(
    "question-not-sent",
    "warning",
    "Trim only the earlier history, and always append the current turn.",
    needs_calls=True,
    checks_inputs=True,
)
def question_not_sent(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row, call in subject.answers:
        messages = state_read(history, call).messages
        question = None if call.input[-len(messages) :] == messages else last_question(messages)
        if not question or question in call.input[-1:]:
            continue
        if any(message.role == "ai" and not message.tool_calls for message in messages[turn_start(messages) :]):
            continue  # the question has its answer, and this call works on that
        compared = compare_call(history, call)
        if compared.fate(question) is Status.WITHHELD and not _may_have_other_words(subject, row, compared):
            yield Sighting(row, f"{call.node} answered without getting the latest question.", messages=[question])


def _may_have_other_words(subject: CheckedThread, row: Checkpoint, compared: StoredVsSent) -> bool:
    """Whether the node wrote something that can carry a message in other words, such as a rewritten query."""
    call = compared.call
    if subject.is_worker(call):
        return True
    pairs = zip(call.input, compared.stored, compared.origins, strict=True)
    own = [(message, origin) for message, stored, origin in pairs if not stored]
    if any(message.role != "system" and origin is not Status.FROM_SUMMARY for message, origin in own):
        return True
    if own and len(own) == len(call.input):  # prompts alone: only one that never changes cannot depend on the question
        contents = [message.fingerprint for message in call.input]
        others = ([m.fingerprint for m in other.input] for _, other in subject.calls if other.id != call.id)
        may_be_worker = subject.history.read_by(call) is None  # without its checkpoint, a Send cannot be seen
        return may_be_worker or contents not in others
    summary = compared.state.summary
    derived = [other.output.text for other in subject.calls_before(row, call) if other.output]
    derived += [value for value in compared.state.fields.values() if isinstance(value, str)]
    derived = [text for text in derived if len(text) >= _SHORTEST_QUERY and not (summary and text == summary.text)]
    return any(holds_text(message.text, text) for message, _ in own for text in derived)


@rule(
    "input-truncated",
    "warning",
    "Raise the server's context size (in Ollama: OLLAMA_CONTEXT_LENGTH), or trim the history yourself.",
    needs_calls=True,
    checks_inputs=True,
)
def input_truncated(subject: CheckedThread) -> Iterator[Sighting]:
    for row, call in subject.calls:
        if call.provider.may_truncate:  # the request asked for it
            continue
        if notice := truncation_notice(subject.history, call, subject.count):
            yield Sighting(row, notice)
            return
