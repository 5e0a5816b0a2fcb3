"""Compare, for one conversation that has happened or for a whole store: each is replayed under each option."""

from dataclasses import replace
from functools import partial

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import Outcome, Taken
from inspector.core.scoring.transcript import MOST_TURNS
from inspector.core.setup.settings import Settings
from inspector.core.thread.history import History
from inspector.core.words import counted
from inspector.models.choice import ModelChoice
from inspector.playing import trying
from inspector.playing.all_threads import MOST_THREADS, on_transcript, try_store
from inspector.stores.source import HistorySource
from inspector.threads import hosting
from inspector.threads.cache_keys import digest
from inspector.ui.checkpoints.open_store import current_store
from inspector.ui.compare.controls import Request, pick_details
from inspector.ui.compare.results import show_replay
from inspector.ui.shared import jobs
from inspector.ui.shared.judging import judge_button
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.notices import notice
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, session_cache

_MOST_FREE_TURNS = 60  # a longer replay waits for a click
_MOST_SHARED_THREADS = 20


def replayed_conversation(visitor: Visitor, request: Request, *, leads: bool) -> Comparison | None:
    """`leads`: it is the page's first result. None until the replay has run; a short one runs at once offline."""
    source, model, workspace = request.source, current_model(), visitor.workspace
    transcript, replays = source.transcript, workspace.backend.replays
    if transcript.problem:
        notice(f"This thread cannot be replayed truthfully, so there is no figure: {transcript.problem}.", "warning")
        return None
    if leads and model.is_real:
        pick_details(workspace, request)
    chosen = [request.options[name] for name in (request.in_detail if model.is_real else request.options)]
    options = trying.with_baseline(transcript, chosen)
    key = (workspace.owner, digest(source.key, source.version, model.name, model.base_url, model.reply_limit))
    played = replays.get(key) or {}

    def missing() -> list[Settings]:
        return [option.settings for option in options if option.settings and option.settings not in played]

    def play(job: jobs.Job) -> None:
        if visitor.is_shared and len(transcript.messages) > hosting.SHARED_CONVERSATION_MESSAGES:
            raise InspectorError(f"Here a replay can have {hosting.SHARED_CONVERSATION_MESSAGES} messages.")
        transcript.check_turns(hosting.SHARED_REPLAY_TURNS if visitor.is_shared else MOST_TURNS)
        try:
            trying.try_options(
                transcript, options, request.checks, job.stoppable(model), job.progress_if_watched, played
            )
        finally:
            replays.put(key, played, sum(each.size for each in played.values() if isinstance(each, History)))

    def price() -> str:
        calls = counted(trying.most_calls(transcript, missing()), "call")
        return f"Replay: up to {calls} to {literal(model.name)}" if model.is_real else "Replay"

    is_free = not model.is_real and len(transcript.turns) <= _MOST_FREE_TURNS and (leads or bool(played))
    wanted = jobs.Offer("replay", "Replaying turns", play, lambda: bool(missing()), price, is_free, (key, options))
    if not jobs.offer(workspace.owner, wanted):
        return None
    scored = partial(trying.try_options, transcript, options, request.checks, model, None, played)
    outcomes = session_cache("compare.outcomes", (key, options, request.checks), "Checking…", scored)
    comparison = trying.comparison_of(transcript, outcomes, request.checks, request.prices)

    def history_with(outcome: Outcome, taken: Taken) -> History:
        return next(
            each for each in (outcome.history, transcript.history) if each and taken.call_id in each.call_position
        )

    show_replay(comparison, history_with)
    if leads:
        judge_button(workspace, (trace for each in outcomes for trace in each.facts))
    return comparison


def all_threads(visitor: Visitor, request: Request) -> Comparison | None:
    opened, checks = current_store(visitor), request.checks
    if not opened:
        return None

    def work(job: jobs.Job) -> None:
        most = _MOST_SHARED_THREADS if visitor.is_shared else MOST_THREADS
        opened.comparison = try_store(
            opened.source, opened.selection, checks, request.prices, progress=job.progress_if_watched, most=most
        )

    def is_missing() -> bool:
        return not opened.comparison or opened.comparison.checks != checks

    wanted = jobs.Offer(
        "all threads",
        "Replaying threads",
        work,
        is_missing,
        lambda: "Try again",
        True,
        (opened.key, opened.selection, checks),
    )
    if not (jobs.offer(visitor.workspace.owner, wanted) and opened.comparison):
        return None
    comparison = replace(opened.comparison, title=request.source.transcript.scenario.title, prices=request.prices)
    show_replay(comparison, partial(_played_again, opened.source))
    if st.button("Replay again", help="With the store's threads as they are now"):
        opened.comparison = None
        st.rerun()
    return comparison


def _played_again(source: HistorySource, outcome: Outcome, taken: Taken) -> History:
    """The histories of a whole store are not kept."""
    stored, settings = source.history(taken.thread_id), outcome.option.settings
    if settings is None or taken.call_id in stored.call_position:
        return stored
    transcript = trying.transcript_of(stored)
    play = partial(trying.play, transcript, on_transcript(settings, transcript), ModelChoice())
    return session_cache("compare.loss", (stored, settings), "Replaying…", play)
