"""Rules about what nodes and callers put into the message list."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.messages import attachments
from inspector.core.thread.records import Message
from inspector.core.words import counted, shortened, without_dates

_SHORTEST_PROMPT = 8  # characters that stay the same


@rule(
    "history-overwritten",
    "error",
    "Declare the list with the add_messages reducer.",
    fix_code=fixes.ADD_REDUCER,
    reads_list=True,
)
def history_overwritten(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        change, before = history.changes[row.id], history.before(row)
        lost = [message for message in change.removed if message.role != "system"]
        if not (before and lost and change.added) or len(lost) < sum(m.role != "system" for m in before.messages):
            continue
        # One message that stands for the others is a summary, and an equal text under a new id is no loss.
        is_summary = row.summary != before.summary or any(
            "summar" in m.text[:80].lower() and len(lost) > 2 for m in change.added
        )
        if is_summary or {message.fingerprint for message in lost} & {message.fingerprint for message in row.messages}:
            continue
        contents = [message.fingerprint for message in row.messages]
        if any([message.fingerprint for message in written] == contents for written in subject.written_lists(row)):
            text = f"The list was replaced by {counted(len(change.added), 'new message')}, with no RemoveMessage."
            yield Sighting(row, f"{text} {counted(len(lost), 'earlier message')} left the state.", messages=lost)


@rule(
    "system-message-repeated",
    "warning",
    "Add the system prompt in the node without storing it, or give it a fixed id.",
    fix_code=fixes.FIXED_ID,
    explains="system",
    reads_list=True,
    checks_inputs=True,
)
def system_message_repeated(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row, call in subject.calls if not history.checkpoints else ():
        prompts = Counter(
            without_dates(m.text) for m in call.input if m.role == "system" and len(m.text) >= _SHORTEST_PROMPT
        )
        if (copies := max(prompts.values(), default=0)) > 1:
            yield Sighting(row, f"System messages pile up: the input has {copies:,} copies of one.", node=call.node)
            return
    alike: defaultdict[str, dict[str, Message]] = defaultdict(dict)
    for row in history.checkpoints:
        for message in (each for each in history.changes[row.id].added if each.role == "system"):
            pattern = without_dates(message.text)
            others = [each for key, each in alike[pattern].items() if key != message.id and history.holds(row, key)]
            alike[pattern][message.id] = message
            if others and (len(pattern) >= _SHORTEST_PROMPT or others[0].text == message.text):
                tip = history.tip(row).messages
                copies = sum(each.role == "system" and without_dates(each.text) == pattern for each in tip)
                if copies > 1:  # else a later step has cleaned them up
                    text = f"System messages pile up: {copies:,} stored copies of “{shortened(message.text, 60)}”"
                    yield Sighting(row, text, messages=[*others, message])
                    return


@rule(
    "trim-had-no-effect",
    "warning",
    "add_messages merges by id, so write RemoveMessage(id=REMOVE_ALL_MESSAGES) before the shorter list.",
    fix_code=fixes.REMOVE_ALL_FIRST,
    reads_list=True,
)
def trim_had_no_effect(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    # A subgraph hands back its whole list, which can be shorter than its parent's for other reasons.
    callers = {caller.id for row in history.checkpoints if (caller := history.caller(row))}
    for row in history.checkpoints:
        before = history.parent(row)
        if (
            not before
            or before.id in callers
            or before.sends
            or history.changes[row.id].removed
            or history.node(row) == "__start__"
        ):
            continue
        for written in subject.written_lists(row):
            kept = [message for message in written if message.id and history.holds(before, message.id)]
            if _is_window(kept, before.messages) and all(message.role != "remove" for message in written):
                ids = {message.id for message in kept}
                text = f"The node wrote back {len(kept):,} of {len(before.messages):,} messages. "
                text += "The reducer kept the rest."
                yield Sighting(row, text, messages=[message for message in before.messages if message.id not in ids])
                return


def _is_window(kept: Sequence[Message], stored: Sequence[Message]) -> bool:
    """Unchanged and up to the newest. One message, or one tool round, is how nodes edit or pass on a step."""
    is_one_step = len(kept) < 2 or all(message.role == "tool" for message in kept[1:])
    return not is_one_step and len(kept) < len(stored) and kept[-1] == stored[-1] and set(kept) <= set(stored)


@rule(
    "empty-message",
    "warning",
    "Remove the blank message, or leave it out of the model's input. Several providers refuse it.",
    fix_code=fixes.SKIP_BLANKS,
    explains=r"empty|blank|whitespace|no parts|\bparts\b|\bcontents?\b|at least",
    reads_list=True,
    checks_inputs=True,
)
def empty_message(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for message, row in history.versions.items():
        if not _is_blank(message):
            continue
        tip = history.tip(row)
        later = tip.messages[tip.messages.index(message) + 1 :] if message in tip.messages else ()
        if later and later[0].role == "tool":  # it asked for that tool in a form that we do not read
            continue
        blank = f"A blank {'user' if message.role == 'human' else 'AI'} message is stored"
        calls = (call for step, call in subject.calls if step.id >= row.id)
        if sent := next(
            (call for call in calls if any(m.fingerprint == message.fingerprint for m in call.input)), None
        ):
            yield Sighting(row, f"{blank}, and {sent.node} sent it to the model.", messages=[message], is_in_input=True)
            return
        if not subject.calls and later:
            yield Sighting(row, f"{blank}, and later calls may have got it.", messages=[message], is_doubtful=True)
            return
    for row, call in subject.calls:
        if (call.error or not history.checkpoints) and any(map(_is_blank, call.input)):
            yield Sighting(row, f"{call.node} sent a blank message to the model.", node=call.node, is_in_input=True)
            return


def _is_blank(message: Message) -> bool:
    return message.role in ("human", "ai") and not (message.text.strip() or message.tool_calls or attachments(message))
