"""The controls of the Compare page. They show the saved state, and save each change to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from inspector.core.cost.prices import Prices
from inspector.core.cost.prompt_cache import CACHE_RULES
from inspector.core.doctor.trials import TRIABLE, trial_of
from inspector.core.scoring.outcome import Checks, Option
from inspector.core.scoring.transcript import Transcript, from_scenario
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import LARGEST_NUMBER, Settings
from inspector.models import tokens
from inspector.playing.trying import transcript_of
from inspector.scenarios.catalog import FIRST_COMPARED, builtin
from inspector.stores.source import existing_history
from inspector.strategies.catalog import STRATEGIES, declared_settings, label_with_numbers, strategy_label
from inspector.threads import hosting
from inspector.threads.cache_keys import digest
from inspector.threads.judgements import saved_judge
from inspector.threads.workspace import Workspace
from inspector.ui.checkpoints.open_store import current_store
from inspector.ui.compare import state as states
from inspector.ui.compare.state import Choices, PageChoices
from inspector.ui.compare.uploads import forget_upload, load_upload, save_upload, upload_titles
from inspector.ui.shared.notices import explained, flash, flash_errors, notice, show_flash
from inspector.ui.shared.upload_dialog import OWN, upload_dialog
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, saved_widget, session_cache

_STORED = "stored"
_ALL_THREADS = f"{_STORED} all"
_PRICES = (
    ("input", "Price of a million input tokens", 1e6),
    ("output", "Price of a million output tokens", 1e6),
    ("cached_share", "A cached token's share of the input price", 1.0),
)


@dataclass(frozen=True, slots=True)
class Source:
    """The conversation that is being compared."""

    key: str  # under which its choices are saved
    transcript: Transcript
    version: str = ""  # changes when a stored thread does

    @property
    def is_all_threads(self) -> bool:
        return self.key == _ALL_THREADS


@dataclass(frozen=True, slots=True)
class Request:
    """What the controls ask for."""

    source: Source
    choices: Choices
    options: Mapping[str, Option]
    in_detail: Sequence[str]
    checks: Checks
    prices: Prices


def controls(visitor: Visitor) -> Request:
    workspace, page = visitor.workspace, _page_choices(visitor.workspace)
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        source = _source(visitor, page)
        choices, widget = _choices(workspace, source), partial(_choice_widget, workspace, source)
        hint = "Facts to follow, with ; between them"
        st.text_input(
            "A fact to follow",
            placeholder=hint,
            max_chars=500,
            label_visibility="collapsed",
            width=330,
            **widget("phrase"),
        )
        with st.popover("Question and facts"), st.container(key="saved_fields_ask"):
            if not source.is_all_threads:
                st.text_input("A question of your own", max_chars=2000, **widget("question"))
                st.number_input("Follow a message, by its #", 1, LARGEST_NUMBER, None, **widget("number"))
            st.checkbox("In a replay, check the facts at every call", **widget("at_every_call"))
        if not source.is_all_threads:
            with st.popover("Settings"), st.container(key="saved_fields"):
                _settings(workspace, source, choices)
        with st.popover("Prices"), st.container(key="saved_fields_prices"):
            _prices(workspace, page)
    show_flash()
    checks = Checks(
        tokens.counter(), choices.pinned, choices.at_every_call, page.prices.cache_rule, saved_judge(workspace)
    )
    options = states.options_of(choices, source.transcript.scenario)
    return Request(
        source, choices, options, states.in_detail(page, choices, hosting.launch.strategy), checks, page.prices
    )


def pick_details(workspace: Workspace, request: Request) -> None:
    chosen = [name for name in request.in_detail if name in STRATEGIES]
    st.segmented_control(
        "Show in detail",
        list(STRATEGIES),
        selection_mode="multi",
        format_func=lambda name: literal(strategy_label(name)),
        **saved_widget("compare.strategies", chosen, partial(_set_on_page, workspace, "strategies")),
    )


def variants(workspace: Workspace, request: Request) -> None:
    """A strategy with settings of its own, as one more row and column."""
    source, choices = request.source, request.choices
    st.subheader("Try other settings", anchor=False)
    saved = _choice_widget(workspace, source, "modified")
    name = st.selectbox("Strategy to modify", list(STRATEGIES), format_func=strategy_label, width=260, **saved)
    strategy, start = STRATEGIES[name], request.options[name].settings
    assert start
    with st.form(f"variant.{name}", border=False), explained():
        variant: dict[str, Any] = {"strategy": name}
        with st.container(horizontal=True):
            for each in strategy.settings:
                variant[each.name] = st.number_input(each.label, 0, LARGEST_NUMBER, start.number(each), width=330)
        if strategy.summarizes:
            rules = st.text_area("Summary instructions", start.summary_rules, max_chars=5000)
            variant |= {"summary_rules": rules} if rules != start.summary_rules else {}
        if st.form_submit_button("Add it to the comparison", type="primary", disabled=len(variant) == 1):
            change(workspace, source, partial(states.add_variant, variant=variant))
            st.rerun()
    for label, added in states.labelled_variants(choices).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            remove = partial(change, workspace, source, partial(states.remove_variant, variant=added))
            st.button(f"Remove {literal(label)}", on_click=remove)
            if "summary_rules" in added:
                notice(added["summary_rules"], "info")


def change(workspace: Workspace, source: Source, action: Callable[[Choices], Choices]) -> None:
    """On the state as it is saved now, since another tab may have changed it."""
    workspace.save_note(f"compare {source.key}", states.as_note(action(_choices(workspace, source))))


def _choices(workspace: Workspace, source: Source) -> Choices:
    return states.choices_from(workspace.note(f"compare {source.key}") or {})


def _choice_widget(workspace: Workspace, source: Source, name: str) -> dict[str, Any]:
    def save(value: Any) -> None:
        change(workspace, source, lambda choices: replace(choices, **{name: value}))

    return saved_widget(f"compare {source.key}.{name}", getattr(_choices(workspace, source), name), save)


def _page_choices(workspace: Workspace) -> PageChoices:
    return PageChoices(**workspace.note("compare page") or {})


def _set_on_page(workspace: Workspace, name: str, value: Any) -> None:
    workspace.save_note("compare page", asdict(replace(_page_choices(workspace), **{name: value})))


def _settings(workspace: Workspace, source: Source, choices: Choices) -> None:
    def save(name: str, value: Any) -> None:
        change(workspace, source, lambda now: states.set_number(now, name, value))

    for each in declared_settings():
        saved = saved_widget(
            f"compare {source.key}.{each.name}", choices.numbers.get(each.name), partial(save, each.name)
        )
        default = states.defaults_in_words(each.name, source.transcript.scenario)
        st.number_input(each.label, 0, LARGEST_NUMBER, None, placeholder=default, **saved)
    if source.key in upload_titles(workspace) and st.button("Forget this conversation…"):
        _forget(workspace, source.key)


@st.dialog("Forget this conversation?")
def _forget(workspace: Workspace, key: str) -> None:
    st.text("Its results are erased too, also those that you paid for.")
    if st.button("Erase it", type="primary"):
        with flash_errors():
            flash(f"The conversation and its results are erased. {forget_upload(workspace, key)}", "info")
        st.rerun()


def _prices(workspace: Workspace, page: PageChoices) -> None:
    st.caption("Costs are shown as shares. Give both of your provider's prices to see them as money too.")
    for name, label, most in _PRICES:
        saved = saved_widget(f"compare page.{name}", getattr(page, name), partial(_set_on_page, workspace, name))
        st.number_input(label, 0.0, most, None, 0.05, "%g", placeholder=f"{getattr(Prices(), name):g}", **saved)
    rules = {"": "That of the recorded model"} | {name: f"{name}: {rule.label}" for name, rule in CACHE_RULES.items()}
    saved = saved_widget("compare page.cache_rule", page.cache_rule, partial(_set_on_page, workspace, "cache_rule"))
    st.radio("Cache rule", list(rules), format_func=rules.__getitem__, **saved)


def _source(visitor: Visitor, page: PageChoices) -> Source:
    workspace, stored = visitor.workspace, _stored(visitor)
    key = st.session_state.setdefault("compare.conversation", page.conversation)  # each tab has its own
    scenario = builtin().get(key) or (load_upload(workspace, key) if key in upload_titles(workspace) else None)
    if not scenario:
        key, scenario = FIRST_COMPARED, builtin()[FIRST_COMPARED]
    titles = {name: each.title for name, each in builtin().items()} | upload_titles(workspace)
    if stored:
        titles[_STORED] = stored.transcript.scenario.title

    def pick(picked: object) -> None:
        if picked == OWN:
            st.session_state["compare.dialog"] = True
        elif picked != _STORED:
            st.session_state["compare.conversation"] = picked
            _set_on_page(workspace, "conversation", picked)
            st.query_params.clear()

    def use(uploaded: Scenario) -> None:
        pick(save_upload(workspace, uploaded))

    saved = saved_widget("compare.scenario", _STORED if stored else key, pick)
    labels = titles | {OWN: OWN}
    st.selectbox(
        "Conversation", list(labels), format_func=labels.__getitem__, label_visibility="collapsed", width=270, **saved
    )
    if st.session_state.pop("compare.dialog", False):
        upload_dialog(visitor, use)
    return stored or Source(key, session_cache("compare.transcript", key, "Reading…", lambda: from_scenario(scenario)))


def _stored(visitor: Visitor) -> Source | None:
    if not st.query_params.keys() & {"thread", "threads"}:
        return None
    opened, thread_id, step = (
        current_store(visitor),
        st.query_params.get("thread"),
        st.query_params.get("checkpoint", ""),
    )
    if not opened:
        st.query_params.clear()
        flash("The store with that thread is no longer open. Open it again on Your checkpoints.", "warning")
        return None
    if thread_id is None:
        return Source(_ALL_THREADS, from_scenario(Scenario(title=f"All threads of {opened.name}")), opened.key)
    history = existing_history(opened.source, thread_id)
    transcript = session_cache(
        "compare.stored", (history, step), "Reading the thread…", lambda: transcript_of(history, step)
    )
    version = digest(history.tip(history.top(history.get(step) or history.latest)).id, len(history.calls))
    source, row = Source(f"{_STORED} {digest(thread_id)}", transcript, version), history.get(step)
    if row and st.query_params.get("try") in TRIABLE:
        variant = trial_of(st.query_params.pop("try"), history, row, tokens.count)
        with flash_errors():
            change(visitor.workspace, source, partial(states.add_variant, variant=variant))
            flash(f"The fix is tried below, as “{label_with_numbers(Settings().changed(**variant))}”.", "info")
    return source
