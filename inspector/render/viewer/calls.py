"""One model call, in the form that the viewer draws."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.core.cost.input_parts import Breakdown
from inspector.core.cost.prompt_cache import Cached
from inspector.core.display.alignment import Stretch, with_call
from inspector.core.display.focus import Focus, about_fact, missed_statements, on_followed, on_needs, quotes_of
from inspector.core.display.headline import (
    about_input,
    about_summary,
    headline,
    input_notices,
    share_sent,
)
from inspector.core.setup.reasons import Reason, Reasons
from inspector.core.thread.history import History
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.verdicts.differences import in_lines
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent
from inspector.core.verdicts.truncation import Count, truncation_notice
from inspector.models.profiles import context_size
from inspector.render.html import side_by_side
from inspector.render.markdown import plain_text
from inspector.render.viewer.message_table import MessageTable
from inspector.render.viewer.shapes import CallRecord, StretchRecord
from inspector.render.viewer.subject import Subject

_RANKED_CALLS = 50  # the newest ones; ranking the statements that a call missed reads the whole conversation
_CUT_OFF = "The reply was cut off at the output limit. Raise the reply limit or shorten the input, then ask again."
_NO_REPLY = "No reply is recorded: the call is still running, or its process was stopped."


def call_record(
    subject: Subject, table: MessageTable, step: Checkpoint, compared: StoredVsSent, size: Breakdown
) -> CallRecord:
    history = subject.history
    call = history.calls[history.call_position[compared.call.id]]

    def count(messages: Sequence[Message]) -> int:
        return size.message_tokens if messages is call.input else subject.counter(messages)

    summarizes = is_summarizer(history, call)
    focus = Focus() if summarizes or not call.output else focus_of(subject, call, count)
    is_recent = len(history.calls) - history.call_position[call.id] <= _RANKED_CALLS
    missed = missed_statements(history, compared) if is_recent and not summarizes else []
    record = _input_record(subject, table, step, compared, size, is_answer=not summarizes)
    removed = sum(stop - start for start, stop in record.gone or ())
    return replace(
        record,
        title="summarizer" if summarizes else call.agent or call.node or "model",
        headline=_headline(history, step, compared, bool(truncation_notice(history, call, count)), removed),
        verdict=about_fact(history, focus.told, plain_text(focus.told.fact.phrase)) if focus.told else "",
        check=side_by_side(focus.told) if focus.told else (),
        is_to_check=any(each.is_to_check for each in focus.traces),
        statements=[table.index(message, step.id) for message in missed],
        pointed=[table.index(message, step.id) for message in focus.messages],
        quotes={table.index(message, step.id): quote for message, quote in quotes_of(focus).items()} or None,
        pointer=focus.kind,
        reply=table.index(call.output, step.id) if call.output else None,
        model="" if call.model == STAND_IN else call.model,
        usage=_usage(call),
        error=call.error,
        warnings=_warnings(subject, call, compared, count),
        can_ask_again=bool(call.output) and not summarizes,
        is_summarizer=summarizes,
    )


def focus_of(subject: Subject, call: Call, count: Count) -> Focus:
    history, followed = subject.history, subject.followed
    focus = on_followed(history, call, followed, count, subject.judge) if followed else None
    return focus or on_needs(history, call, subject.questions, count, subject.judge) or Focus()


def preview_record(
    subject: Subject, table: MessageTable, compared: StoredVsSent, size: Breakdown, note: str
) -> CallRecord:
    said = f"The next call would get {share_sent(compared)}{about_summary(compared)}. {note}".strip()
    record = _input_record(subject, table, compared.state, compared, size, is_answer=True)
    return replace(record, title="preview", is_preview=True, headline=f"{said} No model was called.")


def stretch_records(table: MessageTable, stretches: Sequence[Stretch], step_id: str) -> list[StretchRecord]:
    records = []
    for stretch in stretches:
        if stretch.fate == Status.CHANGED:
            for stored, sent in zip(stretch.stored, stretch.sent, strict=True):
                table.add_diff(stored, sent, step_id)
        stored_ranges, sent_ranges = table.ranges(stretch.stored, step_id), table.ranges(stretch.sent, step_id)
        records.append(
            StretchRecord(stretch.fate, stretch.change, stretch.positions, stored_ranges or None, sent_ranges or None)
        )
    return records


def _input_record(
    subject: Subject, table: MessageTable, step: Checkpoint, compared: StoredVsSent, size: Breakdown, *, is_answer: bool
) -> CallRecord:
    call = compared.call
    # A sub-agent that stores nothing is shown at its caller's step, whose messages are not its own.
    has_own_state = call.state is not None and call.namespace != step.namespace
    stretches = with_call(compared.state if has_own_state else step, compared)
    if call.schemas:
        stretches.insert(0, Stretch(Status.ADDED, "", sent=call.schemas))
    reasons, cached = subject.reasons(call) if is_answer else Reasons(), subject.cached.get(call.id, Cached())
    picked = reasons.notes(compared.state.messages, call.input) if reasons.notes else {}
    notes = {table.index(m, step.id): picked[m.id] for m in compared.state.messages if m.id in picked} if picked else {}
    if cached.broke_at is not None and call.input and not compared.management:
        at = cached.broke_at
        shown = compared.stored[at] if compared.origins[at] is Status.FROM_STATE else None
        notes[table.index(shown or call.input[at], step.id)] = "cache breaks here"
    limit, is_known = context_size(call.model), compared.state.id and not compared.state.problem
    return CallRecord(
        rows=stretch_records(table, stretches, step.id),
        stored=len(compared.state.messages) if is_known else None,
        sent=len(call.input),
        gone=table.removed_up_to(compared.state.id) or None,
        tokens=size.total,
        parts=list(size.parts.values()),
        largest=[table.index(message, step.id) for message in size.largest],
        context=f"{max(size.total / limit, 0.001):.1%} of {limit:,}" if limit else "",
        gap=_gap(compared, reasons.not_sent),
        summary=compared.summary,
        notes=notes,
        cached=_cached(call, cached),
    )


def _cached(call: Call, estimate: Cached) -> str:
    if call.usage and call.usage.cached_tokens is not None:
        return f"{call.usage.cached_tokens:,} cached"
    return f"≈ {estimate.total:,} cached" if estimate.total else ""


def _headline(history: History, step: Checkpoint, compared: StoredVsSent, may_be_cut: bool, removed: int) -> str:
    if history.get(step.id):
        return headline(history, step, compared, may_be_cut=may_be_cut, removed=removed)
    if compared.state.id:
        return about_input(compared, may_be_cut)
    if not compared.call.node:
        return "This call was made outside any graph, so there is no state to compare it with."
    return "No checkpoint matches this call, so what was stored is unknown."


def _gap(compared: StoredVsSent, reason: Reason) -> Reason:
    if compared.management:
        return Reason(f"not read by the model: {compared.management.partition(':')[0]}")
    return reason if reason.text else Reason(f"not sent by the {compared.call.node or 'graph'} node")


def _warnings(subject: Subject, call: Call, compared: StoredVsSent, count: Count) -> list[str]:
    warnings = [pair.warning for pair in subject.broken_pairs.get(call.id, ())[:3]]
    warnings += input_notices(subject.history, call, compared, count)
    if change := subject.differences.get(call.id):
        warnings.append(f"Against the recording, this input {'; '.join(in_lines(change))}.")
    if call.was_cut_off:
        warnings.append(_CUT_OFF)
    elif not (call.output or call.error):
        warnings.append(_NO_REPLY)
    return warnings


def _usage(call: Call) -> str:
    if call.seconds is None or call.model == STAND_IN:
        return ""
    reported = f"{call.usage.input_tokens:,} in, {call.usage.output_tokens:,} out" if call.usage else "not reported"
    return f"{call.seconds:.2f} s · provider's token count: {reported}"
