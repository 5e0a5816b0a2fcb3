"""Rules about tool calls and their results."""

import json
from collections.abc import Iterator, Sequence

from inspector.core.doctor import fixes
from inspector.core.doctor.rule import CheckedThread, Sighting, rule
from inspector.core.thread.blocks import THINKING
from inspector.core.thread.history import History, subgraph_name
from inspector.core.thread.messages import attachments, written_messages
from inspector.core.thread.records import Checkpoint, Message
from inspector.core.thread.tool_pairs import BrokenPair, broken_pairs
from inspector.core.verdicts.stored_vs_sent import compare_call, state_read

_ABOUT_TOOLS = r"tool|function.?(call|response)|no result|call_\w"


@rule(
    "tool-result-lost",
    "error",
    "Let the model make one tool call at a time, so that a handoff is never made beside another call.",
    fix_code=fixes.ONE_CALL_AT_A_TIME,
    explains=_ABOUT_TOOLS,
    reads_list=True,
)
def tool_result_lost(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    for row in history.checkpoints:
        caller = history.caller(row)
        if not (caller and history.is_stuck(row) and row.messages and len(row.messages[-1].tool_calls) > 1):
            continue
        asked = row.messages[-1]
        written = {m.tool_call_id for write in history.writes_at(row) for m in written_messages(write.value)}
        for after in (child for child in history.children(caller) if child.source == "loop" and child.id > row.id):
            arrived = {message.tool_call_id for message in history.tip(after).messages + after.messages}
            lost = [call for call in asked.tool_calls if call.id not in arrived]
            if lost and len(lost) < len(asked.tool_calls):
                names = ", ".join(dict.fromkeys(call.name for call in lost))
                ran = "ran" if any(call.id in written for call in lost) else "was called beside it"
                text = f"A handoff left subgraph {subgraph_name(row.namespace)}. "
                text += f"{names} {ran}, but its result never reached the parent graph."
                yield Sighting(after, text, messages=[asked])


@rule(
    "thinking-block-removed",
    "error",
    "Trim or summarize only between turns. A tool loop must keep the AI message with its thinking block.",
    fix_code=fixes.ONLY_BETWEEN_TURNS,
    explains="thinking|reasoning",
    reads_list=True,
)
def thinking_block_removed(subject: CheckedThread) -> Iterator[Sighting]:
    history = subject.history
    if not any(map(_has_thinking, history.versions)):
        return
    text = "A cut inside the current turn took the AI message with the turn's thinking block"
    for row in history.checkpoints:
        before = history.before(row) if history.changes[row.id].removed else None
        if before and (cut := _cut_thinking(before.messages, row.messages)):
            yield Sighting(row, f"{text} out of the state.", messages=[cut])
    for row, call in subject.calls:
        compared = compare_call(history, call)
        cut = _cut_thinking(compared.state.messages, [twin for twin in compared.stored if twin])
        if cut and compared.is_settled:
            yield Sighting(row, f"{text} out of the input.", messages=[cut], node=call.node)


def _has_thinking(message: Message) -> bool:
    return bool(message.blocks) and any(kind in THINKING for kind in attachments(message))


def _cut_thinking(whole: Sequence[Message], kept: Sequence[Message]) -> Message | None:
    """In a running tool loop: the message that went, if what stays of the turn starts with no thinking."""
    if not (whole and (whole[-1].role == "tool" or whole[-1].tool_calls)):
        return None
    start = max(
        (i for i, m in enumerate(whole) if m.role == "human" or (m.role == "ai" and not m.tool_calls)), default=-1
    )
    turn, kept_ids = [m for m in whole[start + 1 :] if m.role == "ai"], {message.id for message in kept}
    first_kept = next((message for message in turn if message.id in kept_ids), None)
    if not first_kept or _has_thinking(first_kept):
        return None
    return next(filter(_has_thinking, turn[: turn.index(first_kept)]), None)


def _sighting(row: Checkpoint, pair: BrokenPair, whole: Sequence[Message], where: str, node: str = "") -> Sighting:
    """`whole` is the list that the broken one was taken from, as far as that is known."""
    cause, fix, code = "", "", ""
    asked = next((call for call in pair.message.tool_calls if call.id == pair.call_id), None)
    askers = [message for message in whole if any(call.id == pair.call_id for call in message.tool_calls)]
    results = [message for message in whole if message.tool_call_id == pair.call_id]
    if asked and not _is_json(asked.arguments):
        cause = f" The arguments for {asked.name} were not valid JSON, so it never ran."
        fix, code = "Answer such a call with an error, so that the model can try again.", fixes.ANSWER_INVALID_CALLS
    elif asked and len(askers) > max(len(results), 1):
        cause = f" {len(askers):,} different calls share that id."
        fix = "Give each tool call an id of its own before you store the reply."
    elif asked and results and pair not in broken_pairs(whole):
        cause = " The result exists, but a cut split it from its call."
        fix = "Cut after the last result of a tool call, or at a human message."
    text = f"In {where}, {pair.refusal}.{cause} Providers refuse such an input."
    return Sighting(row, text, messages=[pair.message], node=node, is_in_input=bool(node), fix=fix, fix_code=code)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


@rule(
    "orphan-tool-result",
    "error",
    "Cut at a human message, or drop a tool call together with its results.",
    explains=_ABOUT_TOOLS,
    reads_list=True,
    checks_inputs=True,
)
def orphan_tool_result(subject: CheckedThread) -> Iterator[Sighting]:
    return _broken(subject, "orphan-tool-result")


@rule(
    "unanswered-tool-call",
    "error",
    "Add a ToolMessage for each call before the next model call, also when a tool fails.",
    explains=_ABOUT_TOOLS,
    reads_list=True,
    checks_inputs=True,
)
def unanswered_tool_call(subject: CheckedThread) -> Iterator[Sighting]:
    return _broken(subject, "unanswered-tool-call")


def _broken(subject: CheckedThread, code: str) -> Iterator[Sighting]:
    history = subject.history
    added = (message for change in history.changes.values() for message in change.added)
    if any(message.tool_calls or message.role == "tool" for message in added):
        yield from _first_in_state(subject, code)
    for row, call in subject.calls:
        if pair := next((pair for pair in subject.broken_pairs.get(call.id, ()) if pair.code == code), None):
            whole = state_read(history, call).messages or call.input
            yield _sighting(row, pair, whole, f"the input of {call.node}", call.node)
            return


def _first_in_state(subject: CheckedThread, code: str) -> Iterator[Sighting]:
    history = subject.history
    if not any(pair.code == code for pair in _ever_broken(history)):
        return
    seen = set()
    for row in history.checkpoints:
        # A pair that a node fixes before the model next speaks did no harm.
        spoke = any(message.role == "ai" for message in history.changes[row.id].added)
        if not (spoke or not history.children(row) or history.errors(row)):
            continue
        for pair in (pair for pair in _broken_in(row) if pair.code == code and pair not in seen):
            seen.add(pair)
            first = row
            while (before := _state_before(history, first)) and pair in _broken_in(before):
                first = before
            whole = (history.before(first) or first).messages if history.changes[first.id].removed else first.messages
            if not _may_be_a_log(subject, first, pair):
                yield _sighting(first, pair, whole, "the state")
                return
            text = f"In the state, {pair.refusal}. That does no harm while no model is sent this list as it is."
            yield Sighting(history.versions.get(pair.message, first), text, messages=[pair.message], is_doubtful=True)


def _ever_broken(history: History) -> Iterator[BrokenPair]:
    """A quick look. A list that only grows keeps each broken pair, so only the last before each change is read."""
    for row in history.checkpoints:
        changes = [history.changes[child.id] for child in history.children(row)]
        if not changes or any(change.removed or change.edited for change in changes):
            yield from _broken_in(row)


def _state_before(history: History, row: Checkpoint) -> Checkpoint | None:
    """A subgraph's first step may only have inherited a fault."""
    return history.caller(row) if history.changes[row.id].inherited else history.before(row)


def _may_be_a_log(subject: CheckedThread, row: Checkpoint, pair: BrokenPair) -> bool:
    """Nothing failed, and either the later calls are recorded, or another node went on in the same run."""
    history = subject.history
    if any(history.errors(step) for step in history.checkpoints if step.id >= row.id):
        return False
    if later := [call for step, call in subject.calls if step.id >= row.id and history.get(step.id)]:
        return not any(subject.broken_pairs.get(call.id) for call in later)
    following = row.messages[row.messages.index(pair.message) + 1 :]
    is_structured_output = bool(pair.message.tool_calls and following) and following[0].role == "ai"
    return is_structured_output and history.node(row) != history.node(history.versions.get(pair.message, row))


def _broken_in(row: Checkpoint) -> list[BrokenPair]:
    return broken_pairs(row.messages, may_be_pending=True)
