"""Assertions about a thread's memory, for pytest. None of them passes for lack of evidence."""

from inspector.api.thread import NOT_RECORDED, Thread
from inspector.api.views import CallView, TraceView
from inspector.core.input_parts import PART_NAMES
from inspector.core.pasting import unescaped
from inspector.core.words import contains, shortened
from inspector.models import tokens

__all__ = ["assert_healthy", "assert_max_input_tokens", "assert_not_sent", "assert_sent"]
__tracebackhide__ = True  # pytest then shows the line of the test, not ours


def assert_sent(thread: Thread, phrase: str, call: CallView | int | None = None) -> None:
    """The phrase reached the last answer, or `call`: in its own message, or in the summary.

    >>> assert_sent(thread, "sesame")
    Traceback (most recent call last):
    AssertionError: 'sesame' did not reach the call by answer at step 4. It was lost at step 4: trimmed.
    """
    traced = thread.trace(phrase, call)
    if traced.status == "lost":
        where = "It was lost" if traced.step is None else f"It was lost at step {traced.step}"
        raise AssertionError(f"{phrase!r} did not reach {_named(traced.call)}. {where}: {traced.cause}.")
    if traced.status not in ("sent", "in_summary"):
        raise AssertionError(_unsettled(traced))


def assert_not_sent(thread: Thread, phrase: str, call: CallView | int | None = None) -> None:
    """The phrase is nowhere in the input of the last answer, or of `call`.

    >>> assert_not_sent(thread, "sesame")
    """
    traced = thread.trace(phrase, call)
    for message in traced.call.input if traced.call else ():
        if contains(message.shown, phrase) or contains(unescaped(message.shown), unescaped(phrase)):
            place = "the summary" if traced.status == "in_summary" else f"a {message.role} message"
            quote = shortened(traced.quote or message.shown, 200)
            raise AssertionError(f"{phrase!r} reached {_named(traced.call)}, in {place}: {quote!r}")
    if traced.status != "lost":
        raise AssertionError(_unsettled(traced))


def assert_max_input_tokens(thread: Thread, limit: int) -> None:
    """No recorded call has more than `limit` input tokens. Tool schemas are not counted.

    >>> assert_max_input_tokens(thread, 8000)
    """
    if not thread.calls:
        raise AssertionError(f"The input size is unknown: {NOT_RECORDED}.")
    call, counter = max(thread.calls, key=lambda each: each.input_tokens), tokens.counter()
    if call.input_tokens > limit:
        parts = sorted(
            (item for item in call.parts.items() if item[1] and item[0] != "tool_schemas"), key=lambda item: -item[1]
        )
        lines = [
            f"The input of {_named(call)} has {call.input_tokens:,} tokens, and the limit is {limit:,}.",
            f"By part ({counter.label}): {', '.join(f'{PART_NAMES[name]} {size:,}' for name, size in parts)}.",
            "The largest messages:",
            *(f"  {counter.one(m):,} tokens: {m!r}" for m in sorted(call.input, key=counter.one, reverse=True)[:3]),
        ]
        raise AssertionError("\n".join(lines))


def assert_healthy(thread: Thread) -> None:
    """The doctor finds no warning and no error. It needs both checkpoints and recorded calls.

    >>> assert_healthy(thread)
    """
    if faults := [finding for finding in thread.findings if finding.severity != "info"]:
        raise AssertionError("\n".join(f"{f.severity} {f.code}: {f.message}\n  Fix: {f.fix}" for f in faults))
    if not thread.checkpoints:
        raise AssertionError("The thread's health is unknown: it has no checkpoints. Compile with a checkpointer.")
    if all(call.step is None for call in thread.calls):
        raise AssertionError(
            f"The thread's health is unknown: {'no recorded call matches its steps' if thread.calls else NOT_RECORDED}."
        )


def _named(call: CallView | None) -> str:
    if call is None:
        return "the model"
    return f"the call by {call.node or 'the model'}{'' if call.step is None else f' at step {call.step}'}"


def _unsettled(traced: TraceView) -> str:
    quote = f" The closest text: {shortened(traced.quote, 200)!r}" if traced.quote else ""
    return f"It is unknown whether {traced.phrase!r} reached {_named(traced.call)}: {traced.cause.rstrip('.')}.{quote}"
