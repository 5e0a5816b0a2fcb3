"""Outcome: no node and no recorded call failed, even if the app hid that."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule, writer_of
from inspector.core.errors import STOPPED
from inspector.core.secrets import redact
from inspector.core.thread.blocks import THINKING
from inspector.core.thread.history import History
from inspector.core.thread.messages import attachments
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.words import counted, shortened

_CANCELLED = ("CancelledError", "GeneratorExit", "KeyboardInterrupt", STOPPED)
_RETRY_MIDDLEWARE = "Model call failed after"  # how the reply starts that ModelRetryMiddleware writes
_CHANGE_THE_INPUT = "The provider refused this input, so resuming fails again. Change the input first."
_ERROR_PIECE = 40  # characters
_CACHE_MARK = "cache_control"
_MOST_CACHE_MARKS = 4
_REFUSED = re.compile(
    r"(?:code|status|error|HTTP)\W{1,3}(?:400|413|422)\b|BadRequest|invalid_request|InvalidArgument", re.IGNORECASE
)
_ABOUT_REASONING = re.compile("reasoning|thinking|signature", re.IGNORECASE)


@rule("node-error", "warning", "Fix the cause, then resume with invoke(None, config).")
def node_error(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        for write, error in zip(history.error_writes(row), history.errors(row), strict=True):
            if str(error).startswith(_CANCELLED):
                continue
            node = writer_of(row, write) or "A node"
            failed = next((call for call in reversed(history.calls_at(row)) if call.error), None)
            cause, fix = _about_input(history, failed.input if failed else row.messages, failed, str(error))
            text = f"{node} raised {shortened(redact(str(error)), 300).rstrip('.')}.{cause}"
            yield Sighting(row, text, f"{node} {error.kind}", fix=fix, error=str(error))


@rule(
    "call-failed",
    "warning",
    "Fix the cause. Let a failure reach your app, and never store an error's text as the model's reply.",
    is_general=True,
    checks_inputs=True,
)
def call_failed(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    failed = [(row, call) for row, call in subject.every_call if call.error and not call.error.startswith(_CANCELLED)]
    for row, call in failed:
        raised = (str(error) for error in history.errors(history.read_by(call) or row))
        if any(not error.startswith(_CANCELLED) for error in raised):
            continue  # a node's error
        share = f"{len(failed):,} of {counted(len(history.calls), 'call')} failed"
        cause, fix = _about_input(history, call.input, call, call.error)
        text = f"{share}. This one: {shortened(call.error, 300).rstrip('.')}.{cause}"
        stored = _stored_as_reply(history, row, call)
        has_recovered = _next_try_succeeded(history, call)
        if stored:
            text += " The error was stored as a reply, so later calls get it as the model's own words."
        elif has_recovered:
            text += " The next try succeeded."
        fix = f"{fix} Never store an error's text as the model's reply." if fix and stored else fix
        yield Sighting(row, text, str(has_recovered), stored, call.node, has_recovered, fix=fix, error=call.error)
    for message, row in history.versions.items():
        if not failed and message.role == "ai" and message.text.startswith(_RETRY_MIDDLEWARE):
            text = f"A call failed, and the error was stored as a reply: “{shortened(redact(message.text), 300)}”"
            yield Sighting(row, text, messages=[message], error=message.text)
    yield from _cut_off(subject)
    yield from _cancelled(subject)


def _stored_as_reply(history: History, row: Checkpoint, call: Call) -> list[Message]:
    said = call.error.partition(": ")[2][:_ERROR_PIECE] or call.error
    added = history.changes[row.id].added if history.get(row.id) else ()
    return [message for message in added if message.role == "ai" and said in message.text]


def _next_try_succeeded(history: History, failed: Call) -> bool:
    """A try is a call by the same node about the same last message, as from a retry or a fallback."""
    for call in history.calls[history.call_position[failed.id] + 1 :]:
        is_same_step = bool(call.checkpoint_id) and call.checkpoint_id == failed.checkpoint_id
        has_same_end = [each.shown for each in call.input[-1:]] == [each.shown for each in failed.input[-1:]]
        if call.node == failed.node and not (is_same_step or has_same_end):
            return False
        if call.node == failed.node and call.output:
            return True
    return False


def _cut_off(subject: CheckedThread) -> Iterator[Sighting]:
    for row, call in subject.every_call:
        if call.was_cut_off:
            is_summary = is_summarizer(subject.history, call)
            text = f"The {'summary' if is_summary else 'reply'} was cut off at the output limit, so its end is missing."
            fix = "Raise the model's output limit, or ask for a shorter text."
            yield Sighting(row, text, "cut off", node=call.node, is_doubtful=not is_summary, fix=fix)


def _cancelled(subject: CheckedThread) -> Iterator[Sighting]:
    """It is only a note until the conversation goes on without the reply."""
    history = subject.history
    stopped = {
        row.id: (row, f"The call by {call.node} was cancelled, and its reply was not stored.")
        for row, call in subject.every_call
        if call.error.startswith(_CANCELLED)
    }
    for row in history.checkpoints:
        if not history.calls and any(str(error).startswith(_CANCELLED) for error in history.errors(row)):
            stopped[row.id] = (row, f"The run was cancelled in {', '.join(row.next)}, and no reply was stored.")
    for row, text in stopped.values():
        top = history.top(row)
        later = [step for step in history.line(top) if step.id > top.id] if history.get(row.id) else []
        if history.calls and all(call.checkpoint_id != row.id for call in history.calls) and top is row:
            later = [row, *later] if history.get(row.id) else []  # the call is shown on a step that came after it
        added = (message for step in later for message in history.changes[step.id].added)
        following = next((message for message in added if message.role == "ai" or message.is_from_user), None)
        if following and following.role == "ai":
            continue
        text += " The conversation went on without it, though the user may have read a part." if following else ""
        fix = "When a run is stopped, save the text that the user has seen with update_state."
        is_noted = following is None or not history.calls
        yield Sighting(
            row, text, "cancelled", node=", ".join(row.next), is_doubtful=is_noted, fix=fix, fix_code=fixes.SAVE_PART
        )


def _about_input(history: History, messages: Sequence[Message], failed: Call | None, error: str) -> tuple[str, str]:
    """What in a refused input explains the error, and the fix. Both are empty when the input may be fine."""
    is_refused = bool(_REFUSED.search(error))
    marks = sum(message.blocks.count(f'"{_CACHE_MARK}"') for message in messages)
    if marks > _MOST_CACHE_MARKS and (is_refused or _CACHE_MARK in error):
        cause = f" The input has {marks} cache_control marks, and Anthropic takes {_MOST_CACHE_MARKS}."
        return (
            cause,
            "Mark a copy of the message in wrap_model_call, so that no mark is stored. Take the stored ones out.",
        )
    thoughts = {m.id for m in messages if m.blocks and any(kind in THINKING for kind in attachments(m))}
    writers = {call.model for call in history.calls if call.output and call.output.id in thoughts}
    is_foreign = is_refused and failed is not None and bool(writers - {failed.model})
    if thoughts and (is_foreign or ((is_refused or failed) and _ABOUT_REASONING.search(error))):
        cause = " The input has a reasoning block from an earlier reply, which another provider cannot take."
        return cause, "If the model has changed, drop the reasoning blocks of earlier replies before the call."
    if is_refused and failed and (shape := _odd_shape(messages)):
        return f" {shape}, which some providers refuse.", _CHANGE_THE_INPUT
    if is_refused and _ABOUT_REASONING.search(error):
        return "", "Send each reply's reasoning back with it, or turn thinking off. ChatOpenAI drops reasoning_content."
    return "", _CHANGE_THE_INPUT if is_refused else ""


def _odd_shape(messages: Sequence[Message]) -> str:
    turns = list(dropwhile(lambda message: message.role == "system", messages))
    if not turns:
        return "The input has no message besides the system prompt"
    if any(message.role == "system" for message in turns):
        return "The input has a system message after its start"
    if turns[0].role != "human":
        return "The input does not start with a user's message"
    return "The input ends with an AI message" if turns[-1].role == "ai" else ""
