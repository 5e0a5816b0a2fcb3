"""The Inspect page's state, and each action as a pure function that gives the next state and what to run.

Nothing here imports Streamlit or changes a thread, so `tests/ui/test_inspect_state.py` needs no browser.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from inspector.core.display.focus import Followed, followed_as
from inspector.core.scoring.answers import failure
from inspector.core.thread.answers import last_answer
from inspector.core.thread.history import History
from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.tool_pairs import broken_pairs
from inspector.core.thread.turns import landing, manual_changes, open_question, turn_end, turn_opening
from inspector.core.verdicts.facts import conversation
from inspector.core.words import counted
from inspector.threads.operations import (
    Ask,
    AskWithEdits,
    EditMessage,
    EditSummary,
    Operation,
    PlayWaiting,
    Remove,
    Resume,
    mark_of,
)


@dataclass(frozen=True, slots=True)
class Notice:
    """A sentence above the viewer, which stays until the next action."""

    text: str
    kind: str = "info"
    link: tuple[str, str] | None = None  # the thread and the checkpoint that hold what was left behind


@dataclass(frozen=True, slots=True)
class InspectState:
    """All that one browser tab remembers about the Inspect page."""

    thread_id: str
    selected: str = ""  # the id of the step on screen
    is_picked: bool = False  # False: the page chose the step, so an action means the end of that turn
    preview: bool = False  # show what the next call would get
    draft: str = ""  # text to put into the chat box
    sending: str = ""  # the question that is being asked, until it is saved
    notice: Notice | None = None
    followed: Followed | None = None


STILL_RUNNING = Notice("The thread is still running, so your message is back in the chat box.", "warning")
Decision = tuple[InspectState, Sequence[Operation]]


# Moving


def arrive(state: InspectState, history: History, linked: str) -> InspectState:
    """Opens a thread at the step that its address names, or else at its newest turn."""
    if not history.checkpoints:
        return state
    newest, row = landing(history), history.get(linked)
    if linked and not row and all(call.id != linked for call in history.unplaced_calls):
        stale = Notice("The checkpoint in that link is not in this thread, so this is its newest turn.", "warning")
        return replace(state, selected=newest.id, notice=stale)
    # The address is written when a turn ends. After a restart in mid-call, it still names the turn before.
    if not row or (history.is_unfinished and row is _previous_landing(history)):
        row = newest
    return replace(state, selected=row.id, is_picked=row is not newest)


def select(state: InspectState, history: History, step_id: str) -> InspectState:
    is_newest = bool(history.checkpoints) and step_id == landing(history).id
    return replace(state, selected=step_id, is_picked=not is_newest, preview=False, notice=None)


def follow(state: InspectState, history: History, message_id: str) -> InspectState:
    """With no id, the following ends."""
    said = conversation(history, history.tip(shown(state, history)))
    message = next((each for each in (*said, *history.versions) if each.id == message_id), None)
    return replace(state, followed=followed_as(message, said) if message else None)


def with_preview(state: InspectState, history: History) -> InspectState:
    """A preview is of the next call, so the end of the turn comes on screen."""
    return replace(state, selected=end_of_turn(state, history).id, preview=True) if history.checkpoints else state


def before_editing(state: InspectState, history: History) -> InspectState:
    """If the page chose the step, it moves to the end of that turn, so that an edit does not undo the later steps."""
    return replace(state, selected=edit_target(state, history).id)


def finished(state: InspectState, history: History, error: str, is_saved: bool) -> InspectState:
    """After a run. `is_saved` says whether it wrote any checkpoint or call."""
    state = replace(state, notice=None) if state.notice == STILL_RUNNING else state
    if error and not is_saved:
        return replace(state, draft=state.sending or state.draft, sending="", notice=Notice(error, "error"))
    state = replace(state, selected=landing(history).id if history.checkpoints else "", is_picked=False, sending="")
    if error and not (history.checkpoints and failure(history, history.latest) == error):  # else the step shows it
        earlier = state.notice or Notice("")
        return replace(state, notice=Notice(f"{error} {earlier.text}".strip(), "error", earlier.link))
    return state


def shown(state: InspectState, history: History) -> Checkpoint:
    return history.get(state.selected) or landing(history)


def on_top_level(state: InspectState, history: History) -> InspectState:
    """A thread cannot continue inside a subgraph, so a subgraph's step stands for the step that ran it."""
    if history.checkpoints and (step := shown(state, history)).namespace:
        return replace(state, selected=history.top(step).id)
    return state


def end_of_turn(state: InspectState, history: History) -> Checkpoint:
    """Where the chat continues: the end of the turn on screen, even if a summary was written after its answer."""
    return turn_end(history, shown(state, history))


# Asking


def ask(state: InspectState, history: History, text: str) -> Decision:
    if not history.checkpoints:
        return replace(state, sending=text, notice=None), [Ask(text, None)]
    at = end_of_turn(state, history)
    question = open_question(at)
    if at.source == "input" or (question and question.text == text):
        kept = "" if question else text
        return _start(replace(state, draft=kept), history, Resume(at))
    if question and set(broken_pairs(at.messages)) - set(broken_pairs(at.messages, may_be_pending=True)):
        waiting = "A tool call is still waiting for its result. Resume the run or drop the question, then send again."
        return replace(state, draft=text, notice=Notice(waiting, "warning")), []
    state, operations = _start(replace(state, sending=text), history, Ask(text, at))
    if question and not state.notice:
        unanswered = f"Your earlier question has no answer. It stays in the state as #{history.numbers[question.id]}."
        state = replace(state, notice=Notice(unanswered))
    return state, operations


def retry(state: InspectState, history: History, value: object = None) -> Decision:
    """Continues a turn that failed or paused, and then any turns that were waiting behind it."""
    end = end_of_turn(state, history)
    state, operations = _start(state, history, Resume(end, value, seen=mark_of(history, end)))
    return state, [*operations, PlayWaiting()]


def run_again(state: InspectState, history: History) -> Decision:
    """Runs the nodes after the step on screen once more, on a new branch."""
    return _start(state, history, Resume(shown(state, history), forks=True))


def drop_question(state: InspectState, history: History, *, reword: bool) -> Decision:
    """Takes back a question that has no answer. To reword it, its text goes into the chat box."""
    at = end_of_turn(state, history)
    if not (question := open_question(at)):
        return state, []
    ids = tuple(message.id for message in at.messages[turn_start(at.messages) :])
    return _start(replace(state, draft=question.text if reword else state.draft), history, Remove(at, ids))


def ask_again(state: InspectState, history: History) -> Decision:
    opening = turn_opening(history, shown(state, history))
    return _start(replace(state, is_picked=True), history, Resume(opening)) if opening else (state, [])


def later_edits(state: InspectState, history: History) -> tuple[Checkpoint, ...]:
    """The changes by hand, up to the step on screen, that came after its question was answered."""
    row = shown(state, history)
    answer = last_answer(history, row)
    answered_at = history.result_of(answer) if answer else None
    if row.source != "update" or row.next or not answered_at:
        return ()
    return tuple(manual_changes(history, [step for step in history.ancestry(row) if step.id > answered_at.id]))


def ask_with_edits(state: InspectState, history: History) -> Decision:
    opening, edits = turn_opening(history, shown(state, history)), later_edits(state, history)
    if not (opening and edits):
        return state, []
    return _start(replace(state, is_picked=True), history, AskWithEdits(opening, edits))


def flip_summary(
    state: InspectState, history: History, is_wanted: Callable[[Call], bool], *, is_free: bool
) -> Decision:
    """After the summary switch has changed: shows the question on screen answered the other way, if that loses nothing.

    `is_wanted` tells a call that ran with the new settings. `is_free` says that a call costs nothing.
    """
    row = shown(state, history)
    opening = turn_opening(history, row)
    later = Notice("The switch applies from the next call on.")
    if not (opening and opening.summary):
        return with_preview(replace(state, notice=later), history), []
    if edits := manual_changes(history, [step for step in history.line(row) if step.id > opening.id]):
        kept = Notice(f"{later.text} Your edits are kept.")
        return with_preview(replace(state, selected=max(row.id, edits[-1].id), notice=kept), history), []
    starts = {opening.id, *(child.id for child in history.children(opening) if child.source == "fork")}
    for call in history.calls:
        if call.checkpoint_id in starts and is_wanted(call) and (result := history.result_of(call)):
            return replace(select(state, history, result.id), notice=_later_turns(history, row)), []
    if is_free:
        return replace(state, preview=False, notice=_later_turns(history, row)), [Resume(opening)]
    return replace(state, notice=Notice(f"{later.text} To see its effect on this question, press Ask again.")), []


# Editing


def remove(state: InspectState, history: History, ids: Sequence[str]) -> Decision:
    """From the state that the RemoveMessage panel shows as the latest."""
    return _start(state, history, Remove(history.newest_tip(shown(state, history)), tuple(ids)))


def edit_message(state: InspectState, history: History, message_id: str, text: str) -> Decision:
    for at in (edit_target(state, history), shown(state, history)):
        if message := next((message for message in at.messages if message.id == message_id), None):
            return _start(state, history, EditMessage(at, message, text))
    return replace(state, draft=text, notice=Notice("That message is not stored at this step.", "warning")), []


def edit_summary(state: InspectState, history: History, text: str) -> Decision:
    return _start(state, history, EditSummary(edit_target(state, history), text))


def edit_target(state: InspectState, history: History) -> Checkpoint:
    return shown(state, history) if state.is_picked else end_of_turn(state, history)


def switched(state: InspectState, history: History, sibling_id: str, waiting: int = 0) -> InspectState:
    """The state on a thread that plays the same questions under another strategy. It says what does not come along."""
    tip = history.tip(shown(state, history))
    changes = manual_changes(history, history.ancestry(tip))
    left = [f"{counted(len(changes), 'change')} that you made by hand"] if changes else []
    left += [f"{counted(waiting, 'turn')} still waiting to be played"] if waiting else []
    text = (
        f"This strategy gets the same questions in a thread of its own. Left in the other thread: {' and '.join(left)}."
    )
    return InspectState(
        sibling_id,
        draft=state.draft,
        followed=state.followed,
        notice=Notice(text, link=(history.thread_id, tip.id)) if left else None,
    )


def _start(
    state: InspectState, history: History, operation: Ask | AskWithEdits | Resume | Remove | EditMessage | EditSummary
) -> Decision:
    """Says so if the operation forks and leaves later steps behind."""
    notice = None
    if operation.at and history.children(operation.at):
        tip, label = history.tip(operation.at), history.label(operation.at)
        cause = "" if state.is_picked or operation.at.next else "Another tab had added to this thread. "
        rest = f"The steps up to {history.label(tip)} stay on the old one."
        text = f"{cause}This starts a new branch from step {label}. {rest}"
        notice = Notice(text, link=(history.thread_id, tip.id))
    return replace(state, preview=False, notice=notice), [operation]


def _later_turns(history: History, row: Checkpoint) -> Notice | None:
    tip = history.tip(row)
    if tip is turn_end(history, row):
        return None
    text = f"This shows the question on another branch. The steps up to {history.label(tip)} stay on the old one."
    return Notice(text, link=(history.thread_id, tip.id))


def _previous_landing(history: History) -> Checkpoint | None:
    start = next((row for row in reversed(history.ancestry(history.latest)) if row.source == "input"), None)
    end = history.parent(start) if start else None
    return landing(history, end) if end else None
