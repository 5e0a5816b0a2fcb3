"""Rules about what forgetting did to a conversation."""

import json
from collections.abc import Iterator
from itertools import pairwise, takewhile

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.answers import last_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call, Checkpoint, Message, ToolCall
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.unsaved_runs import by_run
from inspector.core.verdicts.facts import Fact, said_before
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.provider_context import received
from inspector.core.verdicts.tracing import trace
from inspector.core.verdicts.values import values_in_text
from inspector.core.words import counted, shortened

_FEWEST_RUNS = 3


@rule(
    "user-had-to-repeat",
    "warning",
    "Keep such values in the input: send more history, have the summary keep ids, or put them in the system prompt.",
    needs_calls=True,
)
def user_had_to_repeat(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    if not history.calls:
        return
    seen: set[str] = set()
    for row in history.root:
        for message in (each for each in history.changes[row.id].added if each.is_from_user):
            values = set(values_in_text(message.text))
            for value in sorted(values & seen):
                if sighting := _repeated(subject, row, message, value):
                    yield sighting
                    return
            seen |= values


def _repeated(subject: CheckedThread, row: Checkpoint, message: Message, value: str) -> Sighting | None:
    history = subject.history
    answer = last_answer(history, history.before(row) or row)
    if not (answer and answer.output):
        return None
    source = next((m for m in said_before(history, answer) if m.is_from_user and value in values_in_text(m.text)), None)
    traced = trace(history, answer, Fact(value, source, value), subject.count) if source else None
    if not (source and traced and traced.status == "lost"):
        return None
    text = (
        f"This answer did not have {shortened(value, 60)} in its input ({traced.cause}), "
        "and the user's next message gave it again."
    )
    return Sighting(history.row_of(answer) or row, text, messages=[source, message])


@rule(
    "tool-called-again",
    "info",
    "Keep that result in the input for longer, or keep its main values.",
    needs_calls=True,
    checks_inputs=True,
)
def tool_called_again(subject: CheckedThread) -> Iterator[Sighting]:
    history, seen = subject.history, set()
    repeats: list[tuple[Checkpoint, Call, str, Message]] = []
    for row, call in subject.calls:
        for asked in call.output.tool_calls if call.output else ():
            key = (call.agent, asked.name, _arguments(asked))
            if key in seen and (result := _forgotten_result(history, call, asked)):
                repeats.append((row, call, asked.name, result))
            seen.add(key)
    if repeats:
        row, _, name, result = repeats[0]
        extra_calls = {call.id: subject.count(call.input) for _, call, _, _ in repeats}
        why, fix = "after its result had left the input", ""
        if history.checkpoints and all(result.tool_call_id != each.tool_call_id for each in history.versions):
            why = "because its result was read once and never stored"
            fix = "Store the agent's tool calls and results with its last message."
        text = (
            f"{name} was called again with the same arguments, {why}. In this thread, that "
            f"cost {counted(len(extra_calls), 'more model call')} and about {sum(extra_calls.values()):,} input tokens."
        )
        yield Sighting(row, text, messages=[result], fix=fix)


def _arguments(call: ToolCall) -> str:
    try:
        return json.dumps(json.loads(call.arguments), sort_keys=True)
    except (ValueError, RecursionError):
        return call.arguments


def _forgotten_result(history: History, call: Call, asked: ToolCall) -> Message | None:
    """The last earlier result of the same request, if none of them is in the input."""
    results = []
    for earlier in history.calls[: history.call_position[call.id]]:
        calls = earlier.output.tool_calls if earlier.output else ()
        waiting = {each.id for each in calls if each.name == asked.name and _arguments(each) == _arguments(asked)}
        if waiting and _is_on_the_way(history, earlier, call):
            results += [each for each in _results_after(history, earlier) if each.tool_call_id in waiting]
    is_sent = any(result in reversed(call.input) for result in results) or any(
        sent.fingerprint == result.fingerprint or holds_text(sent.text, result.text)
        for result in results
        for sent in call.input
    )
    return results[-1] if results and not is_sent and received(history, call).is_settled else None


def _is_on_the_way(history: History, earlier: Call, call: Call) -> bool:
    """On the same branch, and in a conversation that the call goes on with. A new run of a sub-agent has its own."""
    rows = [history.row_of(earlier), history.row_of(call)]
    if rows[0] and rows[1] and history.top(rows[0]) not in history.line(history.top(rows[1])):
        return False
    if earlier.namespace == call.namespace:
        return earlier.run is None or call.run is None or earlier.run.id == call.run.id
    question = last_question(earlier.input)
    return question is not None and question.has_id and question in call.input


def _results_after(history: History, asker: Call) -> list[Message]:
    """As they were stored, or else as the next call of the same graph got them."""
    stored = history.result_of(asker)
    children = history.children(stored) if stored else ()
    added = [message for row in children for message in history.changes[row.id].added if message.role == "tool"]
    later = history.calls[history.call_position[asker.id] + 1 :]
    reader = next((call for call in later if (call.namespace, call.node) == (asker.namespace, asker.node)), None)
    got = takewhile(lambda message: message.role == "tool", reversed(reader.input if reader else ()))
    return [message for message in added or got if not message.is_error]


@rule(
    "instructions-removed",
    "warning",
    "Give the instructions as system_prompt, or add them in the node. In the state, they can be removed.",
    needs_calls=True,
    reads_list=True,
)
def instructions_removed(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        before, removed = history.before(row), history.changes[row.id].removed
        first = before.messages[0] if before and removed else None
        if not (first and first.role == "system" and first in removed) or _is_a_summary(history, first):
            continue
        later = {step.id for step in history.line(row) if step.id > row.id}
        answers = [call for step, call in subject.answers if step.id in later]
        if answers and not any(_may_have_instructions(history, call, first) for call in answers):
            text = f"The system message left the state, and {counted(len(answers), 'later answer')} had none."
            yield Sighting(row, text, messages=[first])
            return


def _is_a_summary(history: History, message: Message) -> bool:
    """One that came in while other messages went, or from a summarizer's step."""
    added_at = history.versions.get(message)
    if message.is_summary or not added_at:
        return message.is_summary
    return bool(history.changes[added_at.id].removed) or any(
        is_summarizer(history, c) for c in history.calls_at(added_at)
    )


def _may_have_instructions(history: History, call: Call, removed: Message) -> bool:
    if not received(history, call).is_settled:
        return True
    prompts = (m for m in call.input if m.role == "system" and not _is_a_summary(history, m))
    return any(prompts) or any(holds_text(message.text, removed.text) for message in call.input)


@rule(
    "no-checkpointer",
    "warning",
    "Compile the graph with a checkpointer. A thread id alone keeps nothing.",
    needs_calls=True,
    checks_inputs=True,
)
def no_checkpointer(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    runs = list(by_run(history.calls).values())
    if history.checkpoints or not history.thread_id or len(runs) < _FEWEST_RUNS:
        return
    if not all(received(history, call).is_settled for call in history.calls):
        return
    for earlier, run in pairwise(runs):
        reply = earlier[-1].output.text if earlier[-1].output else ""
        if any(m.role == "ai" for m in run[0].input) or (
            reply and any(holds_text(m.text, reply) for c in run for m in c.input)
        ):
            return
    text = f"{len(runs):,} runs used this thread id, but nothing was stored, and no input has an earlier reply."
    yield Sighting(Checkpoint(""), text, node=runs[0][0].node)
