"""The Inspect page: the toolbar, the viewer, the chat row, and the tools under them."""

from dataclasses import replace
from typing import NoReturn

import streamlit as st

from inspector.core.cost.prices import EXACT
from inspector.core.display.headline import has_changed_anything
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.thread.turns import next_question
from inspector.core.words import counted
from inspector.graphs.preview import preview
from inspector.graphs.take_away import input_line
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.render.diagram import diagram_dot
from inspector.render.viewer.calls import focus_of
from inspector.scenarios.catalog import OPENING, builtin
from inspector.stores.live_store import items_in
from inspector.strategies.catalog import STRATEGIES
from inspector.threads import hosting
from inspector.threads.conversation import Conversation
from inspector.threads.erasure import versions_of
from inspector.threads.playback import ran_with
from inspector.threads.workspace import UNTITLED, SavedThread, Workspace
from inspector.ui.inspect import actions
from inspector.ui.inspect import state as states
from inspector.ui.inspect.chat_row import chat_row
from inspector.ui.inspect.dialogs import edit_dialog, remove_dialog
from inspector.ui.inspect.erasing import gone_dialog
from inspector.ui.inspect.new_thread import offer_real_run, open_own_graph, open_scenario
from inspector.ui.inspect.own_graph import typed_context
from inspector.ui.inspect.state import InspectState
from inspector.ui.inspect.toolbar import shared_banner, toolbar
from inspector.ui.shared import jobs, thread_tools
from inspector.ui.shared.judging import JOB, start_judging, unasked
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import CHECKPOINTS, write_address
from inspector.ui.shared.notices import explained, notice, show_flash
from inspector.ui.shared.viewer import Action, read_with_progress, show_viewer, take_action
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, open_tab

_CHAT_ROW_PIXELS = 74
# get_state_history rebuilds every message of every row, so it is asked for the newest rows only.
_LISTED_ROWS, _LISTED_IF_LONG = 40, 4
_LONG_STATE = 400  # messages


def inspect_page(visitor: Visitor) -> None:
    st.session_state.pop("settings_changed", None)
    if hosting.launch.store and not st.query_params and not st.session_state.get("arrived"):
        st.session_state["arrived"] = True
        st.switch_page(CHECKPOINTS)
    conversation = Conversation(
        visitor.workspace, _current_thread(visitor.workspace), current_model(), context=typed_context()
    )
    is_mine = bool(visitor.workspace.find(conversation.thread.id))
    if is_mine:
        toolbar(visitor, conversation)
    else:
        shared_banner(conversation)
    _workbench(conversation, read_only=not is_mine)


def _current_thread(workspace: Workspace) -> SavedThread:
    if not actions.follow_address():
        _open_default(workspace)
    state: InspectState = st.session_state["inspect"]
    thread = workspace.find(state.thread_id) if state.thread_id else workspace.shared(st.query_params.get("view", ""))
    if thread and thread.kind == "disposable" and state.thread_id:  # once it is opened, the user may add to it
        thread = workspace.update(thread, kind="compare")
    return thread or _no_thread(state.thread_id)


def _open_default(workspace: Workspace) -> None:
    launch = hosting.launch
    thread = workspace.latest("graph" if launch.graph else "chat")
    if (linked := st.query_params.get("strategy", "")) in STRATEGIES:
        open_scenario(workspace, builtin()[OPENING], linked, ModelChoice(), untouched=True)
    elif thread and thread.settings.strategy == (launch.graph or launch.strategy or thread.settings.strategy):
        actions.go_to(thread.id)
    elif launch.graph:
        open_own_graph(workspace)
    else:
        # With the stand-in, whichever model is chosen: arriving on a page spends nothing.
        open_scenario(workspace, builtin()[OPENING], launch.strategy or "summarize", ModelChoice())


def _no_thread(thread_id: str) -> NoReturn:
    show_flash()
    if thread_id == "none":
        write_address(thread=thread_id)
    else:
        notice(
            "That link leads to no thread here. It was erased, is no longer shared, or is someone else's.", "warning"
        )
    st.button("Go to my threads", type="primary", on_click=st.query_params.clear)
    st.stop()


@st.fragment
def _workbench(conversation: Conversation, *, read_only: bool) -> None:
    """A fragment, so that a move in the viewer redraws this and nothing else."""
    if st.session_state.pop("settings_changed", False):  # the slider is in here, and the toolbar shows settings too
        st.rerun()
    workspace, message = conversation.workspace, actions.take_message()
    with explained(retries=True):
        # Since the whole page was drawn, another tab may have changed the thread, or its owner stopped sharing it.
        thread = workspace.shared(conversation.thread.share) if read_only else workspace.find(conversation.thread.id)
        if not thread:
            st.rerun()
        conversation = replace(conversation, thread=thread)
        if message and not read_only:
            actions.send(conversation, message)
            if thread.title == UNTITLED:  # the first message names the thread, and the toolbar shows that name
                st.rerun()
        job = None if read_only else actions.settle(conversation)
        history = read_with_progress(workspace.backend.source, thread.id)
        state, action = actions.current(history), take_action(actions.VIEWER)
        if action and action.name == "edit_summary":
            state = actions.save(states.before_editing(state, history))
        if action and action.name == "follow":
            state = actions.save(states.follow(state, history, action.value))
        can_change = not (read_only or job or conversation.missing_code)
        _notices(conversation, history, state)
        with st.container():
            if history.checkpoints:
                _viewer(conversation, history, state, editable=can_change, is_running=job is not None)
            elif not job:
                notice("This thread is empty. Ask something, and its first checkpoints appear here.", "info")
        if read_only:
            st.caption("Copy this thread to your workspace to continue from any step.")
        else:
            chat_row(conversation, history, state, job)
        place = {"view": thread.share} if read_only else {"thread": thread.id}
        write_address(**place, checkpoint=state.selected)
        if history.checkpoints:
            _tools(conversation, history, states.shown(state, history))
        step = history.get(action.step_id) if action else None
        if action and step:
            _respond(conversation, history, step, action, can_change=can_change)


def _notices(conversation: Conversation, history: History, state: InspectState) -> None:
    thread, strategy = conversation.thread, conversation.strategy
    show_flash()
    with st.container(key="explanation"):
        about = (
            strategy.filled(strategy.explanation, thread.settings) if strategy else f"Runs {thread.settings.strategy}."
        )
        about = about if strategy and not strategy.version else literal(about)
        if strategy and strategy.acts_when and not has_changed_anything(history):
            about += (
                f" **Nothing has changed yet:** it acts when {strategy.filled(strategy.acts_when, thread.settings)}."
            )
        if tokens.counter(thread.counter).name == EXACT:
            st.caption(about)
        else:
            st.caption(f"{about} **Token counts are rough estimates.**", help=tokens.HOW_TO_GET_EXACT)
    with st.container(horizontal=True, vertical_alignment="center"):
        if not jobs.pending(conversation.workspace.owner, JOB) and not state.notice:
            offer_real_run(conversation, history)
        if state.followed and history.checkpoints and not state.followed.among(history.versions):
            notice("The message that you follow is not in this thread.", "info")
        if state.notice:
            notice(state.notice.text, state.notice.kind)
            if state.notice.link and st.button("Go back to it", type="tertiary"):
                actions.go_to(*state.notice.link)
                st.rerun()


def _viewer(
    conversation: Conversation, history: History, state: InspectState, *, editable: bool, is_running: bool
) -> None:
    thread, strategy = conversation.thread, conversation.strategy
    counter, selected = tokens.counter(thread.counter), state.selected
    rows = _LISTED_IF_LONG if len(history.latest.messages) > _LONG_STATE else _LISTED_ROWS
    listed = conversation.timeline(history.checkpoints[-rows:])
    subject = replace(actions.subject_of(conversation, history), marked=thread_tools.marked(thread.id), listed=listed)
    if editable and strategy and state.preview:
        end = states.end_of_turn(state, history)
        question = next_question(thread.scenario, history, end)
        coming = preview(
            thread.scenario, thread.settings, counter, end, question.text if question else "(your next question)"
        )
        note = (
            f"The summarizer would first read {counted(coming.to_summarize, 'message')}." if coming.to_summarize else ""
        )
        subject, selected = replace(subject, preview=coming.compared, preview_note=note), end.id
    show_viewer(
        actions.VIEWER,
        subject,
        selected,
        room_below=_CHAT_ROW_PIXELS,
        addressed=st.query_params.get("view"),
        arrowKeys=True,
        raw=True,
        editable=editable,
        isRunning=is_running,
        canAskAgain=bool(strategy),
        canFollow=True,
        followed=bool(state.followed),
        judge=conversation.model.name if conversation.model.is_real and editable else "",
        summaryLine=input_line(thread.settings) if strategy and strategy.has_summary_field else "",
        summarySwitch=thread.settings.send_summary if strategy and strategy.has_summary_field else None,
    )


def _tools(conversation: Conversation, history: History, selected: Checkpoint) -> None:
    thread, clicked = conversation.thread, ""
    with st.container(key="details"):
        second = "Store" if conversation.user_graph else "Show the code"
        name, tab = open_tab(["Fact tracer", second, "Lifelines", "Graph", "Doctor", "Bytes"], "tools")
    with tab:
        if name == "Fact tracer":
            thread_tools.fact_tracer(
                conversation.workspace, _with_store(conversation, history), selected, thread.scenario.questions
            )
        elif name == "Show the code" and conversation.strategy:
            thread_tools.show_code(thread)
        elif name == "Store":
            thread_tools.store_table(_with_store(conversation, history), selected)
        elif name == "Lifelines":
            clicked = thread_tools.lifelines(history, selected)
        elif name == "Graph" and (edges := conversation.edges()):
            st.caption("Filled: it ran at this step. Dashed: a conditional edge.")
            st.graphviz_chart(diagram_dot(edges, history.nodes(selected)))
        elif name == "Doctor":
            clicked = thread_tools.findings_table(thread_tools.diagnosed(history)).rpartition(":")[2]
        elif name == "Bytes":
            thread_tools.bytes_table(conversation.workspace.backend.store, history)
        else:
            st.caption("This thread ran on your own code, so there is nothing to show here.")
    if clicked:
        actions.save(states.select(actions.current(history), history, clicked))
        st.rerun()


def _with_store(conversation: Conversation, history: History) -> History:
    graph = conversation.user_graph
    return replace(history, store_items=items_in(graph.store)) if graph else history


def _respond(
    conversation: Conversation, history: History, step: Checkpoint, action: Action, *, can_change: bool
) -> None:
    workspace, thread, state = conversation.workspace, conversation.thread, actions.current(history)
    if action.name == "raw":
        thread_tools.show_raw(workspace.backend.store, thread.id, step)
    if not can_change:
        return
    match action.name:
        case "gone" if versions := versions_of(history, action.value):
            gone_dialog(workspace, thread, versions)
        case "remove" if history.newest_tip(step).messages:
            remove_dialog(
                history,
                history.newest_tip(step),
                lambda ids: actions.apply(conversation, "Removing", states.remove(state, history, ids)),
            )
        case "edit" if message := next((m for m in step.messages if m.id == action.value), None):
            edit_dialog(
                "Message",
                message.text,
                workspace.limits.check_length,
                lambda text: actions.apply(
                    conversation, "Editing", states.edit_message(state, history, action.value, text)
                ),
            )
        case "edit_summary":
            summary = states.edit_target(state, history).summary
            edit_dialog(
                "Summary",
                summary.text if summary else "",
                workspace.limits.check_length,
                lambda text: actions.apply(conversation, "Editing", states.edit_summary(state, history, text)),
            )
        case "judge":
            subject = actions.subject_of(conversation, history)
            calls = [call for call in history.calls_at(step) if call.output]
            start_judging(workspace, unasked(t for call in calls for t in focus_of(subject, call, tokens.count).traces))
        case "again":
            actions.apply(conversation, "Asking again", states.ask_again(state, history))
        case "switch":
            changed = actions.change_settings(conversation, send_summary=not thread.settings.send_summary)
            settings, model = changed.thread.settings, changed.model
            outcome = states.flip_summary(
                state, history, lambda call: ran_with(call, settings, model.name), is_free=not model.is_real
            )
            actions.apply(changed, "Asking again", outcome)
