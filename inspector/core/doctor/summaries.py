"""Rules about the conversation's summary."""

from collections.abc import Iterator

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.convert import names_the_conversation
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.summaries import is_summarizer, summary_versions
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call, state_read, unread_by_summarizer
from inspector.core.verdicts.values import values_in_text
from inspector.core.words import counted, shortened

_LOOP_LENGTH = 3
_FAILED_SUMMARIES = (
    "error generating summary",
    "previous conversation was too long to summarize",
    "no previous conversation history",
)


@rule("summary-is-error", "error", "Raise trim_tokens_to_summarize or fix the call, then fork from the step before.")
def summary_is_error(subject: CheckedThread) -> Iterator[Sighting]:
    for row in subject.history.checkpoints:
        if row.summary and row.summary.text.casefold().startswith(_FAILED_SUMMARIES):
            text = f"The history was replaced by a placeholder, not a summary: “{shortened(row.summary.text, 120)}”"
            yield Sighting(row, text)


@rule(
    "summary-not-sent",
    "warning",
    "Add the summary to the model's input in the node; storing it does nothing.",
    needs_calls=True,
    checks_inputs=True,
)
def summary_not_sent(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row, call in subject.answers:
        if (
            not state_read(history, call).summary
            or (compared := compare_call(history, call)).summary is not Status.WITHHELD
        ):
            continue
        # Another node of the turn, such as one that rewrites the question, may be the one that needs the summary.
        others = (other for other in subject.calls_before(row, call) if not is_summarizer(history, other))
        if not any(compare_call(history, other).got_summary for other in others) and _missed_its_history(
            history.around(call), compared
        ):
            yield Sighting(row, f"The state holds a summary of the conversation, but {call.node} did not send it.")
            return


def _missed_its_history(history: History, compared: StoredVsSent) -> bool:
    """Whether the summary stands for messages that the call did not get."""
    versions = summary_versions(history, history.get(compared.state.id) or compared.state)
    if not (versions and compared.state.summary):
        return False
    since = [row for row in history.ancestry(compared.state) if row.id >= versions[0].id]
    removed = any(history.changes[row.id].removed for row in since)
    readers = [call for row in versions for call in history.calls_at(row) if is_summarizer(history, call)]
    read = {m.id for call in readers for m in compare_call(history, call).with_fate(Status.SENT, Status.CHANGED)}
    # The name, the summarizer call and the removal are three signs. One alone does not settle what the field is.
    signs = [names_the_conversation(compared.state.summary), bool(read), removed]
    return sum(signs) >= 2 and (removed or any(message.id in read for message in compared.with_fate(Status.WITHHELD)))


@rule(
    "summarizer-skipped-messages",
    "warning",
    "Give the summarizer every message that will be removed (SummarizationMiddleware: trim_tokens_to_summarize=None).",
    needs_calls=True,
)
def summarizer_skipped_messages(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    skipped = [(row, unread) for row in history.checkpoints if (unread := unread_by_summarizer(history, row))]
    if not skipped:
        return
    messages = list(dict.fromkeys(message for _, unread in skipped for message in unread))
    steps = f", in {len(skipped):,} summaries" if len(skipped) > 1 else ""
    text = f"{counted(len(messages), 'message')} left the state without the summarizer reading them{steps}."
    values = list(dict.fromkeys(value for m in messages if m.is_from_user for value in values_in_text(m.text)))
    text += f" In them, the user gave {shortened(', '.join(values), 80)}." if values else ""
    yield Sighting(skipped[0][0], text, messages=messages)


@rule("summary-loop", "warning", "Keep much less than the trigger, or raise the trigger.", fix_code=fixes.KEEP_LESS)
def summary_loop(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    # For each step: the summaries in a row with at most one reply between them, and the replies since the last one.
    runs: dict[str, tuple[tuple[Checkpoint, ...], int]] = {}
    longest: tuple[Checkpoint, ...] = ()
    for row in history.checkpoints:
        change, before = history.changes[row.id], history.before(row)
        summaries, replies = runs[before.id] if before else ((), 0)
        rewrote = before and (row.summary != before.summary or any(message.is_summary for message in change.added))
        if row.summary and rewrote and change.removed and row.source == "loop":
            summaries, replies = (*summaries, row) if replies <= 1 else (row,), 0
            longest = max(longest, summaries, key=len)
        runs[row.id] = (summaries, replies + sum(message.role == "ai" for message in change.added))
    if len(longest) >= _LOOP_LENGTH:
        kept = longest[-1].messages
        # The trigger is not stored. But no state that set off a summary was below it.
        triggers = [old.messages for row in longest if (old := history.before(row)) and old.step + 1 == row.step]
        is_proven = any(len(kept) >= len(old) or subject.count(kept) >= subject.count(old) for old in triggers)
        text = (
            f"Summarizing ran {len(longest):,} times in a row, once for each reply. What it keeps "
            f"{'is over' if is_proven else 'may be too close to'} its trigger: "
            f"{counted(len(kept), 'message')}, about {subject.count(kept):,} tokens."
        )
        yield Sighting(longest[0], text, is_doubtful=not is_proven)
