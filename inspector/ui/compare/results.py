"""A replay's result: the sentence, the leading options, what each takes away, and the rest behind a click."""

from collections.abc import Callable

import streamlit as st

from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import Outcome, Taken
from inspector.core.thread.history import History
from inspector.models import tokens
from inspector.render import comparison as tables
from inspector.render.viewer.subject import Subject
from inspector.strategies.catalog import reasons_for
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.notices import notice
from inspector.ui.shared.viewer import show_viewer

_MOST_LISTED = 50


def show_replay(comparison: Comparison, history_with: Callable[[Outcome, Taken], History]) -> None:
    from inspector.ui.compare.charts import options_chart  # Altair and pandas are slow to load

    notice(comparison.sentence, "title new")
    clicks = []
    heads, rows = tables.leading_table(comparison, with_links=True)
    if rows:
        table, chart = st.columns([3, 2], gap="medium")
        with table:
            clicks.append(show_table("leading", heads, rows))
            st.caption(tables.about_replay(comparison))
        with chart:
            options_chart(comparison)
    else:
        st.caption(tables.about_replay(comparison))
    listing = st.container()
    if comparison.checks.pinned:
        show_table("replayed_facts", *tables.facts_table(comparison))
    with st.expander("Every option, as a table", expanded=not rows):
        clicks.append(show_table("replayed_results", *tables.options_table(comparison, with_links=True)))
    show_costs("replayed", comparison)
    if clicked := next(filter(None, clicks), ""):
        place, _, kind = clicked.partition(":")
        st.session_state["compare.opened"] = (comparison.outcomes[int(place)].option.label, kind)
    label, kind = st.session_state.get("compare.opened", ("", ""))
    for outcome in (each for each in comparison.outcomes if each.option.label == label):
        with listing:
            _taken_away(outcome, [each for each in outcome.taken if kind in ("", each.kind)], history_with)


def show_costs(key: str, comparison: Comparison) -> None:
    with st.expander("How the costs add up"):
        show_table(f"{key}_work", *tables.work_table(comparison))
        st.caption(tables.about_costs(comparison))


def _taken_away(outcome: Outcome, taken: list[Taken], history_with: Callable[[Outcome, Taken], History]) -> None:
    """The chosen one is shown at the first call that lacked it."""
    shown = sorted(taken, key=lambda each: not each.is_new)[:_MOST_LISTED]
    if not shown:
        return
    more = f", the first {len(shown)} of {len(taken):,}" if len(shown) < len(taken) else ""
    notice(f"What “{outcome.option.label}” takes away{more}", "title info")
    heads, rows = tables.taken_table(shown)
    rows = [[*row, {"action": "finding", "value": n, "words": "Open the call"}] for n, row in enumerate(rows)]
    with st.container(height=220 if len(rows) > 4 else "content", border=False):
        clicked = show_table("losses", [*heads, ""], rows)
    if clicked.isdecimal():
        st.session_state["compare.taken"] = shown[int(clicked)]
    chosen = next((each for each in shown if each == st.session_state.get("compare.taken")), shown[0])
    history = history_with(outcome, chosen)
    row = history.row_of(history.calls[history.call_position[chosen.call_id]])
    marked = frozenset(
        message.id for message in history.versions if chosen.kind != "need" and message.text == chosen.text
    )
    subject = Subject(history, tokens.counter(), reasons_for, marked=marked)
    show_viewer("loss_viewer", subject, row.id if row else "", reports=False, panels=["timeline", "stored", "sent"])
