"""Names what lost a fact that did not reach a call, and the step at which it did."""

from itertools import takewhile
from typing import NamedTuple

from inspector.core.thread.history import History
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.rebuilding import GUESSED
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.thread.removals import removed_by
from inspector.core.thread.summaries import is_offline, is_summarizer, only_quotes, steps_to_summary, summary_versions
from inspector.core.verdicts.facts import Fact, Grade, unstored_results
from inspector.core.verdicts.pasting import holds_text
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call
from inspector.core.verdicts.summary_match import match_summary


class Loss(NamedTuple):
    """What lost a fact, in the words that the screens use, and where."""

    cause: str
    step: Checkpoint | None


def why_lost(history: History, compared: StoredVsSent, fact: Fact) -> Loss:
    state, source, row = compared.state, fact.source, history.row_of(compared.call)
    if source and fact.value and not fact.is_in(source.shown):  # the recording had it there
        return Loss("changed before it was stored", history.versions.get(source))
    if any(fact.is_in(message.shown) for message in compared.left_out):
        return Loss(compared.management, row)
    unstored = (
        [] if source in history.versions or source in state.messages else unstored_results(history, compared.call)
    )
    if result := next((each for each in unstored if fact.is_in(each.text)), None):
        return Loss(f"it was in a result of {result.name or 'a tool'}, which was read once and never stored", None)
    if source is None:
        if item := next((each for each in history.store_items if fact.is_in(each.value)), None):
            return Loss(f"it is in the Store under {item.place}, and was not sent", None)
        return Loss("no earlier message states it" if state.id else "not in the input", None)
    if not compared.got_summary and in_summary(history, state, fact)[0] != "no":
        return Loss("summary not sent", row)
    if compared.call.namespace and all(message.id != source.id for message in state.messages):
        # A subgraph can be given a copy of the message, under another id.
        source = next((m for m in state.messages if m.role == source.role and fact.is_in(m.shown)), source)
    if source.id in compared.guessed:
        return Loss(f"not in the input; whether it was still stored is unknown, because {GUESSED}", None)
    if compared.fate(source) in (Status.CHANGED, Status.UNKNOWN):
        return Loss("changed before sending", row)
    is_stored = any(message.id == source.id for message in state.messages)
    if compared.management and is_stored and not compared.left_out:
        return Loss("dropped by the provider's summary", row)
    versions = summary_versions(history, state)
    if versions and (reader := _last_reader(history, state, fact)):
        later = [reader, *(version for version in versions if version.id > reader.id)]
        step = next((v for v in later if in_summary(history, v, fact)[0] == "no"), later[-1])
        return Loss("edited out of the summary" if step.source == "update" else "dropped by the summarizer", step)
    if compared.call.namespace and not is_stored and not _was_in_subgraph(history, compared, source):
        removal = removed_by(history, history.top(state), source.id) if state.namespace else None
        return Loss("removed", removal) if removal else Loss("not passed to the subgraph", row)
    removal, summarized = removed_by(history, state, source.id), _summarized_at(history, state)
    if state.summary and summarized and (is_stored or removal in summarized):
        return Loss("never shown to the summarizer", removal or versions[-1])
    return Loss(_how_left_out(compared, source), row) if is_stored else Loss("removed", removal)


def in_summary(history: History, state: Checkpoint, fact: Fact) -> tuple[Grade, str]:
    """Whether a state's summary holds a fact, and its closest sentence.

    If its writer never read the user's statement, it does not hold that statement, whatever its words are.
    """
    if not state.summary:
        return "no", ""
    grade, quote = match_summary(fact, state.summary.text, only_quotes=only_quotes(history, state))
    is_exact_value = bool(fact.value) and grade == "yes"
    if grade != "no" and not is_exact_value and summarizer_read(history, state, fact) == "no":
        return "no", ""
    return grade, quote


def summarizer_read(history: History, state: Checkpoint, fact: Fact) -> Grade | None:
    """None when a version of the summary may have been written from the message by a call that we do not have."""
    if not (state.summary and fact.source):
        return None
    if _last_reader(history, state, fact):
        return "yes"
    stated_at = min((span.start for span in history.spans.get(fact.source.id, ())), default=0)
    later = [row for row in summary_versions(history, state) if history.position[row.id] >= stated_at]
    recorded = _summarized_at(history, state)
    return "no" if all(row in recorded for row in later) else None


def is_carried_offline(history: History, compared: StoredVsSent, fact: Fact, excuses_stand_in: bool) -> bool:
    """Whether a call would have got the fact, had each offline summarizer kept all that it read."""
    if not (compared.got_summary and fact.source):
        return False
    carrier = ""  # the offline summary that would hold it
    for row in steps_to_summary(history, compared.state):
        calls = [call for call in history.calls_at(row) if call.output and is_summarizer(history, call)]
        if not calls and row.summary == (history.before(row) or row).summary:
            continue
        offline = [call for call in calls if is_offline(call) or (excuses_stand_in and call.model == STAND_IN)]
        read = "\n".join(message.shown for call in offline for message in call.input)
        has_read = bool(offline) and (fact.is_in(read) or bool(carrier and holds_text(read, carrier)))
        carrier = row.summary.text if has_read and row.summary else ""
    return bool(carrier)


def _summarized_at(history: History, state: Checkpoint) -> list[Checkpoint]:
    versions = summary_versions(history, state)
    return [row for row in versions if any(is_summarizer(history, call) for call in history.calls_at(row))]


def _last_reader(history: History, state: Checkpoint, fact: Fact) -> Checkpoint | None:
    """The last step whose summarizer got the fact's own message, or another in which the user says it."""
    for row in reversed(steps_to_summary(history, state)):
        for call in (call for call in history.calls_at(row) if call.output and is_summarizer(history, call)):
            compared = compare_call(history, call)
            for message in compared.with_fate(Status.SENT, Status.CHANGED, Status.UNKNOWN):
                is_source = fact.source is not None and message.id == fact.source.id
                if is_source or (message.is_from_user and fact.is_in(message.text)):
                    return row
    return None


def _was_in_subgraph(history: History, compared: StoredVsSent, source: Message) -> bool:
    if compared.state.namespace:
        return removed_by(history, compared.state, source.id) is not None
    states = (call.state for call in history.calls if call.namespace == compared.call.namespace)
    return any(state is None or source in state.messages for state in states)


def _how_left_out(compared: StoredVsSent, source: Message) -> str:
    """Trimming drops the oldest messages. If an older one was sent, something else picked among them."""
    older = takewhile(lambda message: message.id != source.id, compared.state.messages)
    is_picked = any(compared.reached(m) and m.role != "system" and not m.is_summary for m in older)
    return "filtered out" if is_picked else "trimmed"
