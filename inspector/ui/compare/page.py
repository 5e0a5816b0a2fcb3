"""The parts of the Compare page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from inspector.compare import replay
from inspector.compare.strategy_run import DEFAULT_STRATEGIES, StrategyRun, run_comparison, sweep
from inspector.core.comparison import Column, Curve, comparable, verdict
from inspector.core.errors import InspectorError
from inspector.core.scenario import Question, Scenario
from inspector.core.settings import LARGEST_NUMBER, Settings, settings_for
from inspector.core.words import counted, shortened
from inspector.models import tokens
from inspector.render import comparison as reports
from inspector.scenarios.catalog import FIRST_COMPARED, LONG, builtin
from inspector.strategies.catalog import STRATEGIES, declared_settings
from inspector.strategies.trim import BUDGET
from inspector.threads import hosting
from inspector.threads.workspace import Workspace
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_html, show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.navigation import open_in_inspect
from inspector.ui.shared.notices import notice
from inspector.ui.shared.upload_dialog import OWN, upload_dialog
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, persistent_widget

MODIFIED = "Your modification"
_QUICK_REPLAY_TURNS = 10


@dataclass(frozen=True, slots=True)
class Comparison:
    """What the controls at the top of the page ask for."""

    workspace: Workspace
    original: Scenario  # as it was given; `scenario` has its last user turn as the question, if it had none
    scenario: Scenario
    baseline: Settings
    runs: Sequence[StrategyRun]
    pinned: Sequence[str]


def compare_page(visitor: Visitor) -> None:
    comparison = controls(visitor)
    run_what_is_missing(comparison)
    columns = [run.column(comparison.pinned) for run in comparison.runs]
    question = answers(comparison, columns)
    modification(comparison)
    prices = work(columns)
    budget_sweep(comparison, question)
    export(comparison, columns, break_even(visitor, comparison), prices)


def controls(visitor: Visitor) -> Comparison:
    state = st.session_state
    scenarios = {scenario.title: scenario for scenario in builtin().values()} | state.get("compare.own", {})
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        original = scenarios[_pick_scenario(visitor, list(scenarios))]
        names = st.segmented_control(
            "Strategies",
            list(STRATEGIES),
            selection_mode="multi",
            format_func=lambda name: literal(STRATEGIES[name].label),
            label_visibility="collapsed",
            **persistent_widget("compare.strategies", [*DEFAULT_STRATEGIES, *filter(None, [hosting.launch.strategy])]),
        )
        baseline, mark = settings_for(original), state.get("compare.loaded", 0)
        prefix = f"compare.{original.title}.{mark}"
        with st.popover("Settings"):
            for setting in declared_settings():
                saved = persistent_widget(f"{prefix}.{setting.name}", baseline.number(setting))
                baseline = baseline.changed(
                    **{setting.name: st.number_input(setting.label, 0, LARGEST_NUMBER, **saved)}
                )
        with st.popover("Ask or pin"):
            asked = st.text_input(
                "A question of your own", max_chars=2000, **persistent_widget(f"{prefix}.question", "")
            ).strip()
            phrase = st.text_input(
                "Pin a phrase to trace", max_chars=500, **persistent_widget(f"{prefix}.phrase", "")
            ).strip()
            number = st.number_input(
                "or a message, by its #", 1, max(len(original.messages), 1), None, key=f"{prefix}.number"
            )
    if not names:
        raise InspectorError("Choose at least one strategy.")
    own = (Question(asked),) if asked else ()
    scenario = comparable(replace(original, questions=tuple(dict.fromkeys((*own, *original.questions)))))
    if not scenario.messages:
        raise InspectorError(
            "This scenario has no earlier messages, so every strategy would send the same. Pick another."
        )
    model, workspace = current_model(), visitor.workspace
    runs = [StrategyRun(workspace, scenario, replace(baseline, strategy=n), model) for n in STRATEGIES if n in names]
    if (modified := state.get("compare.modified")) and modified[0] == original:
        runs.append(StrategyRun(workspace, scenario, baseline.changed(**modified[1]), model, MODIFIED))
    pinned = [phrase, *(message.shown for message in original.messages[(number or 0) - 1 : number or 0])]
    return Comparison(workspace, original, scenario, baseline, runs, list(filter(None, pinned)))


def _pick_scenario(visitor: Visitor, titles: list[str]) -> str:
    state = st.session_state

    def use(scenario: Scenario) -> None:
        comparable(scenario)
        title = f"{shortened(scenario.title, 60)} (yours)"
        state.update({"compare.own": {title: scenario}, "compare.title": title, "compare.loaded": id(scenario)})

    def pick() -> None:
        state["compare.upload" if state["compare.scenario"] == OWN else "compare.title"] = state["compare.scenario"]

    state["compare.scenario"] = title = state.get("compare.title", builtin()[FIRST_COMPARED].title)
    st.selectbox(
        "Scenario", [*titles, OWN], key="compare.scenario", on_change=pick, label_visibility="collapsed", width=270
    )
    if state.pop("compare.upload", None):
        upload_dialog(visitor, use)
    return str(title)


def run_what_is_missing(comparison: Comparison) -> None:
    """At once with the stand-in. A real model, or a second try, waits for a click."""
    owner, model, runs = comparison.workspace.owner, current_model(), comparison.runs

    def start() -> None:
        def ask(job: jobs.Job) -> None:
            run_comparison([replace(run, model=job.stoppable(model)) for run in runs], job.progress)

        jobs.start(owner, "compare", "Asking questions", ask, 1.5)

    with st.container():
        attempt = ([run.cache_key for run in runs], comparison.scenario.questions)
        untried = not model.is_real and st.session_state.get("compare.tried") != attempt
        if untried and not jobs.running(owner, "compare") and any(c.calls_needed() for c in runs):
            st.session_state["compare.tried"] = attempt
            start()
        if jobs.pending(owner, "compare"):
            return
        if calls := sum(run.calls_needed() for run in runs):
            rounds = ", plus one for each tool round" if comparison.scenario.tools else ""
            if st.button(f"Run: {counted(calls, 'call')} to {literal(model.name)}{rounds}", type="primary"):
                start()
                st.rerun()


def answers(comparison: Comparison, columns: Sequence[Column]) -> Question:
    questions = comparison.scenario.questions
    labels = [f"Question {n} of {len(questions)}: {shortened(q.text, 200)}" for n, q in enumerate(questions, 1)]
    index = labels.index(st.selectbox("Question", labels, label_visibility="collapsed"))
    subject = (index, [column.history.thread_id for column in columns])
    if place := show_html("columns", partial(reports.columns_html, columns, index, tokens.counter()), subject):
        open_in_inspect(place)
    heads, rows = reports.facts_table(columns)
    if len(questions) > 1 and rows:
        st.subheader("Facts, over all questions", anchor=False)
        show_table("facts", heads, rows)
    return questions[index]


def modification(comparison: Comparison) -> None:
    st.subheader(MODIFIED, anchor=False)
    baseline, names = comparison.baseline, list(STRATEGIES)
    with st.form(f"modification.{comparison.original.title}", border=False):
        left, right = st.columns([1, 3])
        changes = {
            "strategy": left.selectbox("Strategy to modify", names, names.index("summary-recent")),
            "budget": left.number_input("Your budget", 0, 10**9, baseline.number(BUDGET)),
            "summary_rules": right.text_area(
                "Your summary instructions", baseline.summary_rules, height=116, max_chars=5000
            ),
        }
        if st.form_submit_button("Add it as a column above", type="primary"):
            st.session_state["compare.modified"] = (comparison.original, changes)
            st.rerun()
    if comparison.runs[-1].name and st.button("Take that column away"):
        del st.session_state["compare.modified"]
        st.rerun()


def work(columns: Sequence[Column]) -> tuple[float, float]:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Work, over all questions", anchor=False)
        price_in, price_out = (
            st.number_input(
                f"Price of a million {kind} tokens",
                0.0,
                1e6,
                step=0.05,
                width=230,
                **persistent_widget(f"price.{kind}", 0.0),
            )
            for kind in ("input", "output")
        )
    show_table("work", *reports.work_table(columns, (price_in, price_out)))
    st.caption(f"A summary is written once and counted once. Tokens: {tokens.counter().label}.")
    return price_in, price_out


def budget_sweep(comparison: Comparison, question: Question) -> None:
    from inspector.ui.compare.charts import (
        sweep_charts,  # Altair and pandas load only once the answers are on the screen
    )

    st.subheader("Budget sweep", anchor=False)
    st.caption("What Trim would send for the question above at each budget, and which facts it keeps. No model call.")
    scenario = comparison.scenario
    phrases = [*(need for each in scenario.questions for need in each.needs), *comparison.pinned]
    swept = sweep(scenario, comparison.baseline, question, phrases)
    sweep_charts(swept, comparison.baseline.number(BUDGET))
    if swept.smallest:
        rows = [
            [phrase, "none keeps it" if least is None else f"{least:,}"] for phrase, least in swept.smallest.items()
        ]
        show_table("smallest", ["Fact", "Smallest budget that keeps it"], rows)


def break_even(visitor: Visitor, comparison: Comparison) -> Sequence[Curve]:
    from inspector.ui.compare.charts import replay_charts

    st.subheader("Break-even", anchor=False)
    scenario, model, owner = comparison.original, current_model(), comparison.workspace.owner
    runs = {run.name or run.settings.strategy: run.settings for run in comparison.runs}
    turns, basis = len(replay.exchanges(scenario.messages)), (scenario, model)
    hint = f" For a longer one, pick “{builtin()[LONG].title}”." if turns <= _QUICK_REPLAY_TURNS else ""
    st.caption(f"Plays {counted(turns, 'turn')} with their recorded replies; only summaries are written anew.{hint}")
    most = hosting.SHARED_REPLAY_TURNS if visitor.is_shared else replay.MAX_TURNS

    if st.session_state.get("replayed", ("",))[0] != basis:
        st.session_state["replayed"] = (basis, {})
    finished, name = st.session_state["replayed"][1], jobs.for_this_tab("replay")

    def play(job: jobs.Job | None = None) -> list[Curve]:
        return replay.replay_all(
            scenario, runs, job.stoppable(model) if job else model, job.progress if job else None, most, finished
        )

    with st.container():
        if not turns or jobs.pending(owner, name):
            return ()
        if missing := [each for each in replay.with_baseline(runs).values() if each not in finished]:
            calls = f": up to {counted(replay.most_calls(scenario, missing), 'call')} to {literal(model.name)}"
            if st.button(f"Replay{calls if model.is_real else ''}", type="primary"):
                jobs.start(owner, name, "Replaying turns", play, 1.5)
                st.rerun()
            return ()
    curves = play()
    for curve in curves[1:]:
        notice(verdict(curves[0], curve), "info")
    replay_charts(curves)
    return curves


def export(
    comparison: Comparison, columns: Sequence[Column], curves: Sequence[Curve], prices: tuple[float, float]
) -> None:
    st.subheader("Export", anchor=False)
    counter, title = tokens.counter(), comparison.scenario.title
    with st.container(horizontal=True):
        files = {
            "HTML report": ("comparison.html", lambda: reports.report_html(title, columns, counter, curves, prices)),
            "CSV": ("comparison.csv", lambda: reports.comparison_csv(columns, counter)),
        }
        for label, (name, make) in files.items():
            st.download_button(f"Download the {label}", make, name, on_click="ignore")  # type: ignore[arg-type]
