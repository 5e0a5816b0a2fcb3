"""Compare, for a conversation that has happened: it is replayed under each strategy."""

from dataclasses import replace

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.scoring.comparison import advice
from inspector.core.scoring.score import options_of
from inspector.core.scoring.transcript import REPLAY_CAVEAT, Curve, exchanges
from inspector.core.setup.settings import Settings
from inspector.core.verdicts.needs import LOWER_BOUND
from inspector.core.words import counted
from inspector.playing import player as replay
from inspector.playing.stored_bytes import with_stored_bytes
from inspector.render import comparison
from inspector.render.comparison_files import Report, break_even_lines
from inspector.threads import hosting
from inspector.threads.cache_keys import digest
from inspector.ui.compare.controls import Comparison, pick_details
from inspector.ui.compare.results import show_losses, show_results
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, session_cache

_MOST_FREE_TURNS = 60  # a longer replay waits for a click


def replayed_conversation(visitor: Visitor, request: Comparison, report: Report, *, leads: bool) -> Report:
    """`leads`: it is the page's first result."""
    recording, model = request.source.recording, current_model()
    if recording.problem:
        notice(f"This thread cannot be replayed truthfully, so there is no figure: {recording.problem}.", "warning")
        return report
    if leads and model.is_real:
        pick_details(visitor.workspace, request)
    curves = _curves(visitor, request, leads=leads)
    if not curves:
        return report
    basis = ([curve.history for curve in curves], [curve.label for curve in curves], request.measure)
    options = session_cache(
        "compare.options", basis, "Checking…", lambda: options_of(recording, curves, request.measure)
    )
    report = replace(report, curves=curves, options=options)
    notice(
        f"Over {counted(len(curves[0].history.calls), 'replayed call')}. {advice(options, report.prices)}", "title new"
    )
    show_results("replayed", options, report)
    st.caption(f"{REPLAY_CAVEAT} {LOWER_BOUND}" + ("" if model.is_real else " Summaries were written offline."))
    if request.choices.pinned:
        show_table("replayed_facts", *comparison.replayed_facts_table(options))
    _losses(report)
    section = st.expander("Break-even, turn by turn", key="break_even", on_change="rerun")
    if section.open:
        from inspector.ui.compare.charts import replay_charts

        with section:
            notice("\n".join(break_even_lines(report)), "info")
            replay_charts(with_bytes(report))
    return report


def with_bytes(report: Report) -> Report:
    def count() -> list[Curve]:
        return [with_stored_bytes(report.recording, curve) for curve in report.curves]

    basis = [(curve.history, curve.label) for curve in report.curves]
    return replace(report, curves=session_cache("compare.bytes", basis, "Counting the stored bytes…", count))


def _losses(report: Report) -> None:
    losing = {each.label: each for each in report.options if len(each.needs_that_are("sent")) < len(each.needs)}
    if not losing:
        return
    section = st.expander("What each option would lose", key="losses_of", on_change="rerun")
    if not section.open:
        return
    with section:
        label = st.selectbox("Option", list(losing), width=330)
        histories = [curve.history for curve in report.curves if curve.label == label]
        histories += filter(None, [report.recording.history])  # for the calls that no strategy changes
        show_losses(losing[label], lambda need: next(each for each in histories if need.call_id in each.call_position))


def _curves(visitor: Visitor, request: Comparison, *, leads: bool) -> list[Curve]:
    """Empty until the replay has run. A short one starts at once with the stand-in."""
    source, model, workspace = request.source, current_model(), visitor.workspace
    recording, replays = source.recording, workspace.backend.replays
    runs = {name: request.runs[name] for name in ["full", *(request.in_detail if model.is_real else request.runs)]}
    key = (workspace.owner, digest(source.key, source.version, model.name, model.base_url, model.reply_limit))
    finished = replays.get(key) or {}
    most = hosting.SHARED_REPLAY_TURNS if visitor.is_shared else replay.MAX_TURNS

    def missing() -> list[Settings]:
        return [each for each in runs.values() if each not in finished]

    def play(job: jobs.Job) -> None:
        if visitor.is_shared and len(recording.scenario.messages) > hosting.SHARED_CONVERSATION_MESSAGES:
            raise InspectorError(f"Here a replay can have {hosting.SHARED_CONVERSATION_MESSAGES} messages.")
        try:
            replay.replay_all(recording, runs, job.stoppable(model), job.progress_if_watched, most, finished)
        finally:
            replays.put(key, finished, sum(curve.history.size for curve in finished.values()))

    def price() -> str:
        calls = counted(replay.most_calls(recording, missing()), "call")
        return f"Replay: up to {calls} to {literal(model.name)}" if model.is_real else "Replay"

    is_short = len(exchanges(recording)) <= _MOST_FREE_TURNS
    is_free = not model.is_real and is_short and (leads or bool(finished))
    wanted = jobs.Offer("replay", "Replaying turns", play, lambda: bool(missing()), price, is_free, (key, runs))
    return (
        replay.replay_all(recording, runs, model, None, most, finished) if jobs.offer(workspace.owner, wanted) else []
    )
