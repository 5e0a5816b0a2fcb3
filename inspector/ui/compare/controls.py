"""The controls of the Compare page, and what they ask for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from inspector.compare.stored import recording_of
from inspector.compare.strategy_run import DEFAULT_STRATEGIES
from inspector.core.comparing.replays import Recording
from inspector.core.cost.prices import Prices
from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import LARGEST_NUMBER, Settings, settings_for
from inspector.scenarios.catalog import FIRST_COMPARED, builtin
from inspector.stores.source import existing_history
from inspector.strategies.catalog import STRATEGIES, declared_settings, strategy_label
from inspector.threads import hosting
from inspector.threads.cache_keys import digest
from inspector.ui.checkpoints.open_store import current_store
from inspector.ui.compare.choices import Choices, forget_upload, load_upload, save_upload, upload_titles
from inspector.ui.shared.notices import notice, show_flash
from inspector.ui.shared.upload_dialog import OWN, upload_dialog
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, saved_widget, session_cache

_STORED = "stored"


@dataclass(frozen=True, slots=True)
class Comparison:
    """What the controls ask for."""

    recording: Recording
    is_stored: bool  # a thread of the store that is open on Your checkpoints
    choices: Choices  # those that belong to this conversation
    runs: Mapping[str, Settings]  # every strategy by its name, then each variant by its label
    chosen: Sequence[str]  # the runs to show in detail
    question: str
    pinned: Sequence[str | int]
    prices: Prices


def controls(visitor: Visitor) -> Comparison:
    workspace, common = visitor.workspace, Choices(visitor.workspace, "page")
    with st.container(key="toolbar", horizontal=True, vertical_alignment="center"):
        key, recording, missing = _conversation(visitor, common)
        own = Choices(workspace, key)
        with st.container(width=330):
            phrase = st.text_input(
                "A fact to follow",
                placeholder="A fact to follow: words from a message",
                max_chars=500,
                label_visibility="collapsed",
                **own.widget("phrase", ""),
            )
        with st.popover("Ask or pin"), st.container(key="saved_fields_ask"):
            is_stored = key.startswith(_STORED)
            question = (
                ""
                if is_stored
                else st.text_input("A question of your own", max_chars=2000, **own.widget("question", ""))
            )
            number = st.number_input("Follow a message, by its #", 1, LARGEST_NUMBER, **own.widget("number", None))
        baseline = settings_for(recording.scenario)
        with st.popover("Settings"), st.container(key="saved_fields"):
            for setting in declared_settings():
                st.number_input(setting.label, 0, LARGEST_NUMBER, **own.widget(setting.name, baseline.number(setting)))
                chosen = own.get(setting.name, None)  # with None, each strategy keeps its own default
                baseline = baseline.changed(**{setting.name: chosen})
            if key in upload_titles(workspace):
                st.button("Forget this conversation", on_click=forget_upload, args=[workspace, key])
        with st.popover("Prices"), st.container(key="saved_fields_prices"):
            prices = _prices(common)
    show_flash()
    if missing:
        notice(missing, "warning")
    runs = {name: baseline.changed(strategy=name) for name in STRATEGIES}
    variants = {
        _label(changes): baseline.changed(**changes)
        for changes in own.get("variants", [])
        if changes["strategy"] in STRATEGIES
    }
    default = [*DEFAULT_STRATEGIES, *filter(None, [hosting.launch.strategy])]
    chosen = [*(name for name in STRATEGIES if name in common.get("strategies", default)), *variants]
    pinned = [each for each in (phrase.strip(), number) if each]
    return Comparison(recording, is_stored, own, runs | variants, chosen, question.strip(), pinned, prices)


def pick_details(visitor: Visitor, request: Comparison) -> None:
    saved = saved_widget(
        "compare.strategies",
        [n for n in request.chosen if n in STRATEGIES],
        lambda names: Choices(visitor.workspace, "page").set("strategies", names),
    )
    st.segmented_control(
        "Show in detail",
        list(STRATEGIES),
        selection_mode="multi",
        format_func=lambda name: literal(strategy_label(name)),
        **saved,
    )


def variants(request: Comparison) -> None:
    """A strategy with settings of its own, as one more row and column."""
    own, added = request.choices, request.choices.get("variants", [])
    st.subheader("Try other settings", anchor=False)
    name = st.selectbox(
        "Strategy to modify",
        list(STRATEGIES),
        format_func=strategy_label,
        width=260,
        **own.widget("modified", "summary-recent"),
    )
    strategy, start = STRATEGIES[name], request.runs[name]
    last: dict[str, Any] = next((each for each in reversed(added) if each["strategy"] == name), {})
    with st.form(f"variant.{name}", border=False):
        changes: dict[str, Any] = {"strategy": name}
        with st.container(horizontal=True):
            for each in strategy.settings:
                changes[each.name] = st.number_input(
                    each.label, 0, LARGEST_NUMBER, last.get(each.name, start.number(each)), width=330
                )
        if strategy.summarizes:
            rules = st.text_area("Summary instructions", last.get("summary_rules", start.summary_rules), max_chars=5000)
            changes |= {"summary_rules": rules} if rules != start.summary_rules else {}
        if st.form_submit_button("Add it to the comparison", type="primary", disabled=len(changes) == 1):
            own.set("variants", [*(each for each in added[-4:] if _label(each) != _label(changes)), changes])
            st.rerun()
    with st.container(horizontal=True):
        for each in added:
            st.button(
                f"Remove {literal(_label(each))}",
                on_click=own.set,
                args=["variants", [other for other in added if other != each]],
            )


def _label(changes: Mapping[str, Any]) -> str:
    numbers = [f"{name.replace('_', ' ')} {value:,}" for name, value in changes.items() if isinstance(value, int)]
    rules = [f"own instructions {digest(changes['summary_rules'])[:3]}"] if "summary_rules" in changes else []
    return ", ".join([strategy_label(changes["strategy"]), *numbers, *rules])


def _prices(common: Choices) -> Prices:
    default = Prices()
    st.caption("The defaults are examples. Put in your provider's prices.")
    fields = [
        ("Price of a million input tokens", "input", 1e6),
        ("Price of a million output tokens", "output", 1e6),
        ("A cached token's share of the input price", "cached_share", 1.0),
    ]
    values = {
        name: st.number_input(
            label, 0.0, most, step=0.05, format="%g", **common.widget(name, float(getattr(default, name)))
        )
        for label, name, most in fields
    }
    return Prices(**values)


def _conversation(visitor: Visitor, common: Choices) -> tuple[str, Recording, str]:
    """The key of its choices, the conversation, and a sentence on what is missing from it."""
    workspace = visitor.workspace
    key, stored = common.get("conversation", FIRST_COMPARED), _stored(visitor)
    scenario = builtin().get(key) or (load_upload(workspace, key) if key in upload_titles(workspace) else None)
    if not scenario:
        key, scenario = FIRST_COMPARED, builtin()[FIRST_COMPARED]
    titles = {name: each.title for name, each in builtin().items()} | upload_titles(workspace)
    titles |= {_STORED: stored[0].scenario.title} if stored else {}

    def pick(picked: object) -> None:
        if picked == OWN:
            st.session_state["compare.dialog"] = True
        elif picked != _STORED:
            common.set("conversation", picked)
            st.query_params.clear()

    def use(uploaded: Scenario) -> None:
        pick(save_upload(workspace, uploaded))

    saved = saved_widget("compare.scenario", _STORED if stored else key, pick)
    st.selectbox(
        "Conversation",
        [*titles, OWN],
        format_func=lambda k: titles.get(k, k),
        label_visibility="collapsed",
        width=270,
        **saved,
    )
    if st.session_state.pop("compare.dialog", False):
        upload_dialog(visitor, use)
    return (f"{_STORED} {digest(st.query_params['thread'])}", *stored) if stored else (key, Recording(scenario), "")


def _stored(visitor: Visitor) -> tuple[Recording, str] | None:
    if "thread" not in st.query_params:
        return None
    if not (opened := current_store(visitor)):
        st.query_params.clear()
        raise InspectorError("The store with that thread is no longer open. Open it on Your checkpoints, or reload.")
    history, step = existing_history(opened.source, st.query_params["thread"]), st.query_params.get("checkpoint", "")
    return session_cache("compare.stored", (history, step), "Reading the thread…", lambda: recording_of(history, step))
