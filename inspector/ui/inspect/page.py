"""The Inspect screen below its toolbar: the panels, with the chat row and the tools under them."""

from typing import NoReturn

import streamlit as st

from inspector.core.comparison import failure
from inspector.core.errors import ModelError
from inspector.core.history import History
from inspector.core.records import Checkpoint
from inspector.core.turns import landing, next_question
from inspector.core.words import counted
from inspector.graphs.preview import preview
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.render.diagram import diagram_html
from inspector.render.html import render
from inspector.render.panels import Board, panel_html, timeline_page
from inspector.scenarios.catalog import OPENING, builtin
from inspector.threads import hosting
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import Thread, Workspace
from inspector.ui.inspect import actions, toolbar
from inspector.ui.inspect import chat_row as chat
from inspector.ui.inspect import dialogs as editing
from inspector.ui.shared import boards, jobs
from inspector.ui.shared import selection as steering
from inspector.ui.shared import thread_tools as tools
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import CHECKPOINTS
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import Event, View, explained, flash, notice, show, show_flash, view_of


def current_conversation(visitor: Visitor) -> Conversation:
    workspace, link = visitor.workspace, st.query_params
    st.session_state.pop("settings_changed", None)
    if hosting.launch.store and not link and not st.session_state.get("arrived"):
        st.session_state["arrived"] = True
        st.switch_page(CHECKPOINTS)
    if "view" in link:
        thread = workspace.shared(link["view"])
    elif "thread" in link:
        thread = workspace.find(link["thread"])
    else:
        thread = _default_thread(workspace)
    if thread is None:
        _no_thread()
    return Conversation(workspace, thread, current_model())


def _default_thread(workspace: Workspace) -> Thread | None:
    launch = hosting.launch
    thread = workspace.latest("graph" if launch.graph else "chat")
    if thread and thread.settings.strategy == (launch.graph or launch.strategy or thread.settings.strategy):
        actions.go_to(thread)
    elif launch.graph:
        toolbar.open_own_graph(workspace)
    else:
        # With the stand-in, whichever model is chosen: arriving on a page spends nothing.
        toolbar.open_scenario(workspace, builtin()[OPENING], launch.strategy or "summarize", ModelChoice())
    return workspace.find(st.query_params["thread"])


def _no_thread() -> NoReturn:
    show_flash()
    if st.query_params.get("thread") != "none":
        notice(
            "That link leads to no thread here. It was erased, is no longer shared, or is someone else's.", "warning"
        )
    st.button("Go to my threads", type="primary", on_click=st.query_params.clear)
    st.stop()


@st.fragment
def workbench(conversation: Conversation, *, read_only: bool = False) -> None:
    """A fragment, so that a click on a step redraws this and nothing else."""
    if st.session_state.pop("settings_changed", False):  # by the slider in here: the toolbar shows them too
        st.rerun()
    with explained():
        thread = conversation.thread
        if read_only and not conversation.workspace.shared(thread.share):  # its owner has stopped sharing it
            st.rerun()
        job = None if read_only else _settle(conversation)
        history = steering.read_with_progress(
            conversation.workspace.backend.opened(thread.id).reader, may_be_empty=True
        )
        show_flash()
        if not history.checkpoints:
            st.session_state.pop("latest_shown", None)
            if not job:
                notice("This thread is empty. Ask something, and its first checkpoints appear here.", "info")
            chat.chat_row(conversation, history, None, job, read_only)
            return
        view = view_of("inspect", thread.id)
        if view.event.action == "finding":
            view.event = Event("select", view.event.value.rpartition(":")[2])
        newest = landing(history)
        selected, event = steering.steer(view, history, newest, in_url=True)
        if event.action:
            st.session_state.pop("preview", None)
        board = _board(
            conversation, history, selected, view, editable=not (read_only or job or conversation.missing_code)
        )
        with boards.shown(board, view):
            # After a turn the page shows its answer, though compaction ran after it. The chat goes on from the true end.
            just_answered = selected is newest and view.chosen != selected.id
            chat.chat_row(conversation, history, history.latest if just_answered else selected, job, read_only)
            drawn = [panel_html(board, "lifelines")]
            if conversation.edges:
                drawn.append(
                    diagram_html(conversation.edges, (history.node(selected) or "").split(", "), selected.next)
                )
            show(render("below", panels=drawn), "below", view)
            _tools(conversation, history, selected, view)
            _respond(conversation, board, event)
        st.session_state["latest_shown"] = history.latest.id


def _settle(conversation: Conversation) -> jobs.Job | None:
    """Takes in a job that has finished, and gives the one that is still running."""
    running, finished = jobs.collect(conversation.workspace.owner, conversation.thread.id)
    if finished:
        typed = st.session_state.pop("typed", "")
        if finished.error is None or isinstance(finished.error, ModelError):
            st.query_params.pop("checkpoint", None)
        else:
            st.session_state["unsent"] = typed
        history = conversation.history
        # A failure that was recorded is shown with its step, and needs no second notice.
        if finished.error and not (history.checkpoints and failure(history, history.latest) == str(finished.error)):
            flash(str(finished.error))
    return running


def _board(conversation: Conversation, history: History, selected: Checkpoint, view: View, *, editable: bool) -> Board:
    thread = conversation.thread
    strategy = conversation.strategy
    compared, note = None, ""
    if editable and strategy and st.session_state.get("preview") == thread.id:
        selected = history.tip(selected) if selected.next else selected  # the next call follows a finished turn
        question = next_question(thread.scenario, history, selected)
        text = question.text if question else "(your next question)"
        coming = preview(thread.scenario, thread.settings, tokens.counter(thread.counter), selected, text)
        compared = coming.compared
        if coming.to_summarize:
            note = f"The summarizer would first read {counted(coming.to_summarize, 'message')}."
    return Board(
        history,
        selected,
        tokens.counter(thread.counter),
        paging=view.paging,
        rows=conversation.timeline(timeline_page(history, selected, view.paging).items),
        call_number=view.call,
        earlier_id=view.earlier,
        editable=editable,
        inspectable=True,
        summary_switch=thread.settings.send_summary if editable and strategy and strategy.summarizes else None,
        preview=compared,
        preview_note=note,
    )


def _tools(conversation: Conversation, history: History, selected: Checkpoint, view: View) -> None:
    thread = conversation.thread
    with st.container(key="details"):
        tracer, doctor, code, size = st.tabs(
            ["Fact tracer", "Doctor", "Show the code", "Bytes"], key="tools", on_change="rerun"
        )
    if tracer.open:
        with tracer:
            tools.fact_tracer(history, selected, view, thread.scenario.questions)
    elif doctor.open:
        with doctor:
            tools.findings_table(tools.diagnosed(history), view)
    elif code.open:
        with code:
            if thread.kind == "graph" or conversation.missing_code:
                st.caption("This thread ran on your own code, so there is no script to put together.")
            else:
                tools.show_code(thread, history, selected)
    else:
        with size:
            tools.bytes_table(conversation.workspace.backend.opened(thread.id).reader, view)


def _respond(conversation: Conversation, board: Board, event: Event) -> None:
    history, selected = board.history, board.selected
    if event.action == "raw":
        tools.raw_dialog(conversation.workspace.backend.opened(history.thread_id).reader, selected)
    if not board.editable or selected.namespace:
        return
    match event.action:
        case "remove":
            editing.remove_dialog(conversation, history, history.tip(selected))
        case "edit" if message := next((m for m in selected.messages if m.id == event.value), None):
            editing.edit_dialog(conversation, selected, message)
        case "edit_summary":
            editing.edit_dialog(conversation, selected, None)
        case "gone" if event.value in history.spans:
            editing.gone_dialog(conversation, event.value)
        case "switch":
            actions.flip_summary(conversation, history, selected)
        case "again":
            actions.ask_again(conversation, history, selected)
