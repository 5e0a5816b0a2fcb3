"""Rules about what a model call got."""

from collections.abc import Iterator

from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.messages import last_question, turn_start
from inspector.core.thread.records import Checkpoint
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call, state_read
from inspector.core.verdicts.truncation import truncation_notice

_SHORTEST_QUERY = 8  # characters


@rule(
    "question-not-sent",
    "warning",
    "Trim only the earlier history, and always append the current turn.",
    needs_calls=True,
)
def question_not_sent(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row, call in subject.answers:
        messages = state_read(history, call).messages
        question = last_question(messages)
        if not question or question in call.input[-1:]:
            continue
        if any(message.role == "ai" and not message.tool_calls for message in messages[turn_start(messages) :]):
            continue  # the question has its answer, and this call works on that
        compared = compare_call(history, call)
        if compared.fate(question) is Status.WITHHELD and not _may_stand_for_question(subject, row, compared):
            yield Sighting(row, f"{call.node} answered without getting the latest question.")
            return


def _may_stand_for_question(subject: CheckedThread, row: Checkpoint, compared: StoredVsSent) -> bool:
    """Whether the node wrote something that can carry the question in other words, such as a rewritten query."""
    call = compared.call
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
)
def input_truncated(subject: CheckedThread) -> Iterator[Sighting]:
    for row, call in subject.calls:
        if call.provider.may_truncate:  # the request asked for it
            continue
        if notice := truncation_notice(subject.history, call, subject.count):
            yield Sighting(row, notice)
            return
