"""Assertions about a thread's memory, for pytest. None of them passes for lack of evidence."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

from inspector.api.thread import NOT_RECORDED, Thread, WhichCall
from inspector.api.views import CallView, NeedView, TraceView
from inspector.core.cost.input_parts import PART_NAMES
from inspector.core.errors import InspectorError
from inspector.core.personal import Pseudonyms, short_digest
from inspector.core.secrets import MASK
from inspector.core.thread.answers import unrecorded_replies
from inspector.core.thread.blocks import content_of
from inspector.core.verdicts.tracing import leak, unread_blocks
from inspector.core.words import counted, printable, shortened
from inspector.models import tokens

__all__ = [
    "assert_healthy",
    "assert_max_input_tokens",
    "assert_needs_sent",
    "assert_not_sent",
    "assert_same_inputs",
    "assert_sent",
]
__tracebackhide__ = True  # pytest then shows the line of the test, not ours
_MOST_LISTED = 2
_LOOK = 'To see every input, open the file from after.save_html("after.html").'
_FAR_MORE = 1.5  # times our count; another tokenizer is not expected to count more than this
_PROVIDER_FRAMING = 400  # tokens; some providers add a prompt of their own about tools


def assert_sent(
    thread: Thread,
    phrase: str,
    call: WhichCall = None,
    *,
    agent: str | None = None,
    allow_summarized: bool = False,
    judge: object = None,
) -> None:
    """A value or a phrase reached the last answer, or `call`.

    A value, such as an order number, can be anywhere in the input. A phrase must be in its own message, a later
    statement of it by the user, or the summary. `call`, `agent` and `judge` are as for `Thread.trace`.

    >>> assert_sent(thread, "sesame")
    Traceback (most recent call last):
    AssertionError: 'sesame' did not reach the call by answer at step 4. It was lost at step 4: trimmed.
    """
    traced = thread.trace(phrase, call, agent=agent, judge=judge)
    if traced.is_summarized and allow_summarized:
        return
    if traced.is_summarized:
        raise AssertionError(
            f"{phrase!r} is left to a summary. The replay wrote that summary offline, and your own model may drop it. "
            "To accept that, pass allow_summarized=True."
        )
    if traced.status == "lost":
        where = "It was lost" if traced.step is None else f"It was lost at step {traced.step}"
        judged = f", as {traced.judge} judges" if traced.judge else ""
        raise AssertionError(f"{phrase!r} did not reach {_named(traced.call)}. {where}: {traced.cause}{judged}.")
    if traced.to_check:
        raise AssertionError(
            f"{phrase!r} is to check: {traced.cause}.\n"
            f"  The conversation: {shortened(traced.to_check, 200)!r}\n"
            f"  The summary: {shortened(traced.quote, 200)!r}\n"
            "Pass judge=model, and a chat model settles it."
        )
    if traced.status not in ("sent", "in_summary"):
        raise AssertionError(_unsettled(traced))


def assert_not_sent(thread: Thread, phrase: str, call: WhichCall = None, *, agent: str | None = None) -> None:
    """The text is nowhere in the input of the last answer, or of `call`: not even inside a longer word.

    >>> assert_not_sent(thread, "sesame")
    """
    if thread._history.has_pseudonyms and (saved := Pseudonyms()(phrase)) != phrase:
        assert_not_sent(thread, saved, call, agent=agent)
    if {short_digest(each.casefold()) for each in (phrase, *phrase.split())} & set(thread._history.replaced_names):
        raise AssertionError(f"A name in {phrase!r} was replaced when this thread was saved. Look for its replacement.")
    if call is None:
        _check_runs_agree(thread, lambda run: assert_not_sent(run, phrase, agent=agent))
    if call == "every":
        _check_whole(thread)
        for each in thread.calls:
            if agent in (None, each.agent):
                assert_not_sent(thread, phrase, each)
    traced = thread.trace(phrase, None if call == "every" else call, agent=agent)
    history = thread._history
    place = leak(history, history.calls[history.call_position[traced.call.id]], phrase) if traced.call else None
    if place:
        quote = shortened(place.text, 200)
        raise AssertionError(f"{phrase!r} reached {_named(traced.call)}, in {place.name}: {quote!r}")
    is_masked = any(phrase in secret or secret in phrase for secret in history.secrets)
    if traced.call and is_masked and any(MASK in message.shown for message in traced.call.input):
        raise AssertionError(f"That text is a credential in the metadata, and {_named(traced.call)} got a masked one.")
    if traced.call and (kinds := unread_blocks(traced.call.input)):
        cause = f"the input has a block that cannot be read: {', '.join(kinds)}"
        raise AssertionError(_unsettled(replace(traced, cause=cause, quote="")))
    if traced.status != "lost" and not traced.to_check:  # a summary in other words does not have the text
        raise AssertionError(_unsettled(traced))


def assert_needs_sent(thread: Thread, *, allow_summarized: bool = False) -> None:
    """Every value that a tool call took from an earlier message was in that call's input, and there is at least one.

    `allow_summarized` also accepts one that a replay's offline summarizer read. Your own model may drop that one.

    >>> assert_needs_sent(thread)
    Traceback (most recent call last):
    AssertionError: There is nothing to check: no tool call used a value from an earlier message. Use assert_sent.
    """
    _check_whole(thread)
    _check_runs_agree(thread, lambda run: assert_needs_sent(run, allow_summarized=allow_summarized))
    if not thread.needs:
        why = "no tool call used a value from an earlier message. Use assert_sent" if thread.calls else NOT_RECORDED
        raise AssertionError(f"There is nothing to check: {why}.")
    accepted = ("sent", "summarized") if allow_summarized else ("sent",)
    failed = [need for need in thread.needs if need.status not in accepted]
    if not failed:
        return
    lines = [line for need in failed[:_MOST_LISTED] for line in _about_need(need)]
    lines.append(
        f"{len(failed):,} of {counted(len(thread.needs), 'need')} failed, over {counted(len(thread.calls), 'call')}."
    )
    if any(need.status == "summarized" for need in failed):
        lines.append(
            "summarized: the summarizer read it, and your model decides. To accept that: allow_summarized=True."
        )
    elif finding := next((each for each in thread.findings if each.severity != "info"), None):
        lines.append(f"The doctor found {finding.code}. Fix: {finding.fix}")
    else:
        lines.append(_LOOK)
    raise AssertionError("\n".join(lines))


def _about_need(need: NeedView) -> list[str]:
    cause = "" if need.status == "summarized" else f" ({need.cause})"
    return [
        f"{need.value!r} is {need.status}{cause}.",
        f"  It was in: {need.source!r}" if need.source else "  The message that had it was never stored.",
        f"  It was needed for {printable(need.tool)}, in {_named(need.call)}.",
    ]


def assert_same_inputs(after: Thread, ignore: Sequence[str] | str = ()) -> None:
    """In a replay of your graph, every call got the input that was recorded.

    `ignore` has regular expressions for text that may differ, such as a clock.

    >>> assert_same_inputs(inspector.replay(thread, graph))
    """
    try:
        found = after._differences([ignore] if isinstance(ignore, str) else ignore)
    except InspectorError as error:
        raise AssertionError(str(error)) from None
    if not found:
        return
    lost = [need for need in after.needs if need.status == "lost"]
    lines = [line for need in lost[:1] for line in _about_need(need)]
    lines.append(f"The first input that differs{f' is that of {_named(found[0].call)}. It' if found[0].call else ''}:")
    lines += [f"  {line}" for line in found[0].lines]
    lines.append(f"{counted(len(found), 'input')} changed, and {counted(len(after.calls), 'call')} played.")
    lines += after.notes[:_MOST_LISTED]
    lines.append(f"If that is intended, record the thread again. For a clock, pass ignore=. {_LOOK}")
    raise AssertionError(printable("\n".join(lines)))


def assert_max_input_tokens(thread: Thread, limit: int) -> None:
    """No recorded call has more than `limit` input tokens. Tool schemas are not counted.

    It warns when a provider reported far more than our count and the schemas explain.

    >>> assert_max_input_tokens(thread, 8000)
    """
    _check_whole(thread)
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
    unexplained = []
    for view, record in zip(thread.calls, thread._history.calls, strict=True):
        reported = record.usage.input_tokens if record.usage else 0
        uncounted = unread_blocks(m for m in view.input if not content_of(m.blocks).is_countable)
        if record.provider.is_hidden and not 0 < reported <= limit:
            raise AssertionError(f"The input size of {_named(view)} is unknown: the trace does not have its input.")
        if uncounted and not 0 < reported <= limit:
            cause = f"it has a block that cannot be counted: {', '.join(uncounted)}"
            raise AssertionError(f"The input size of {_named(view)} is unknown: {cause}.")
        if reported > _FAR_MORE * sum(view.parts.values()) + _PROVIDER_FRAMING:
            unexplained.append((reported, view))
    if unexplained:
        reported, view = max(unexplained, key=lambda pair: pair[0])
        warnings.warn(
            f"The provider reported {reported:,} input tokens for {_named(view)}. The limit was checked against our "
            f"count of {view.input_tokens:,}, and tool schemas add {view.parts['tool_schemas']:,}. "
            "The provider may keep context of its own.",
            stacklevel=2,
        )


def assert_healthy(thread: Thread) -> None:
    """The doctor finds no warning and no error. It needs both checkpoints and recorded calls.

    >>> assert_healthy(thread)
    """
    if faults := [finding for finding in thread.findings if finding.severity != "info"]:
        raise AssertionError(
            printable("\n".join(f"{f.severity} {f.code}: {f.message}\n  Fix: {f.fix}" for f in faults))
        )
    if unconfirmed := next((finding for finding in thread.findings if finding.is_unconfirmed), None):
        raise AssertionError(printable(f"The thread's health is unknown. {unconfirmed.message}"))
    if not thread.checkpoints:
        raise AssertionError("The thread's health is unknown: it has no checkpoints. Compile with a checkpointer.")
    if all(call.step is None for call in thread.calls):
        raise AssertionError(
            f"The thread's health is unknown: {'no recorded call matches its steps' if thread.calls else NOT_RECORDED}."
        )
    _check_whole(thread)
    if any(call.provider.is_hidden for call in thread._history.calls):
        raise AssertionError("The thread's health is unknown: the trace does not have every call's input.")
    if unplaced := sum(call.step is None for call in thread.calls):
        warnings.warn(f"No step matches {counted(unplaced, 'call')}, so only the input was checked.", stacklevel=2)


def _check_whole(thread: Thread) -> None:
    if damage := thread._history.damage:
        raise AssertionError(f"The result is unknown: {damage}.")
    if unrecorded := unrecorded_replies(thread._history):
        raise AssertionError(f"The result is unknown: no call is recorded for the reply {unrecorded[0]!r}.")


def _check_runs_agree(thread: Thread, check: Callable[[Thread], None]) -> None:
    def outcome(run: Thread) -> str:
        try:
            check(run)
        except AssertionError:
            return "fails"
        return "passes"

    if doubt := thread._disagreement(outcome):
        raise AssertionError(f"The result is unknown: {doubt}.")


def _named(call: CallView | None) -> str:
    if call is None:
        return "the model"
    who = f"{call.agent} ({call.node})" if call.agent else call.node or "the model"
    return f"the call by {printable(who)}{'' if call.step is None else f' at step {call.step}'}"


def _unsettled(traced: TraceView) -> str:
    quote = f" The closest text: {shortened(traced.quote, 200)!r}" if traced.quote else ""
    return f"It is unknown whether {traced.phrase!r} reached {_named(traced.call)}: {traced.cause.rstrip('.')}.{quote}"
