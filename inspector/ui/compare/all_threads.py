"""Compare, for a whole store: every option as a point, and the one to choose."""

from dataclasses import replace
from functools import partial

import streamlit as st

from inspector.core.scoring.comparison import Result, advice
from inspector.core.scoring.transcript import REPLAY_CAVEAT
from inspector.core.thread.history import History
from inspector.core.verdicts.needs import LOWER_BOUND, Need
from inspector.models.choice import ModelChoice
from inspector.playing import player as replay
from inspector.playing.all_threads import MOST_THREADS, for_recording, try_options
from inspector.playing.stored import recording_of
from inspector.render.comparison_files import Report
from inspector.stores.source import HistorySource
from inspector.threads.cache_keys import digest
from inspector.ui.checkpoints.open_store import current_store
from inspector.ui.compare.controls import Comparison
from inspector.ui.compare.results import show_losses, show_results
from inspector.ui.shared import jobs
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import session_cache

_MOST_SHARED_THREADS = 20


def all_threads(visitor: Visitor, request: Comparison, report: Report) -> Report:
    opened = current_store(visitor)
    if not opened:
        return report
    measure = request.measure
    basis = digest(measure.pinned, measure.at_every_call, measure.rule and measure.rule.name)

    def work(job: jobs.Job) -> None:
        most = _MOST_SHARED_THREADS if visitor.is_shared else MOST_THREADS
        opened.trial = (basis, try_options(opened.source, measure, progress=job.progress_if_watched, most=most))

    def is_missing() -> bool:
        return not opened.trial or opened.trial[0] != basis

    wanted = jobs.Offer(
        "all threads", "Replaying threads", work, is_missing, lambda: "Try again", True, (opened.key, basis)
    )
    if not (jobs.offer(visitor.workspace.owner, wanted) and opened.trial):
        return report
    trial = opened.trial[1]
    report = replace(report, options=trial.results, coverage=trial.coverage, recorded_model=trial.model)
    _show(opened.source, report)
    if st.button("Replay again", help="With the store's threads as they are now"):
        opened.trial = None
        st.rerun()
    return report


def _show(source: HistorySource, report: Report) -> None:
    from inspector.ui.compare.charts import options_chart

    notice(advice(report.options, report.prices), "title new")
    st.markdown(
        f"A *need* is an id that a tool call took from an earlier message. There are {len(report.options[0].needs):,}."
    )
    clicked = options_chart(report)
    st.caption(
        "Point at an option for its name, and click it to see what it would lose. Sending less can cost more, because "
        f"it breaks the prompt cache. {REPLAY_CAVEAT} {LOWER_BOUND} Fixed rules wrote the summaries, not your model."
    )
    st.text(report.coverage)
    for result in report.options:
        if result.label == clicked:
            show_losses(result, partial(_history_with, source, result))
    with st.expander("Every option, as a table"):
        show_results("all", report.options, report)


def _history_with(source: HistorySource, result: Result, need: Need) -> History:
    """The thread of a need, as the option would have run it."""
    stored = source.history(need.thread_id)
    if need.call_id in stored.call_position:
        return stored
    recording, _ = recording_of(stored)
    settings = for_recording(result.settings, recording)
    return session_cache(
        "compare.loss", (stored, settings), "Replaying…", lambda: replay.replay_one(recording, settings, ModelChoice())
    )
