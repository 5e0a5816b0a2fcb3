"""The Compare page's charts. Lines differ in dash as well as in colour."""

from collections.abc import Sequence

import altair as alt
import pandas as pd
import streamlit as st

from inspector.core.comparing.columns import Sweep
from inspector.core.comparing.replays import Curve

_COLOURS = [
    "#7d8796",
    "#2f83d6",
    "#b45cc4",
    "#d9692a",
    "#1f9e78",
    "#b98a12",
    "#1c9db3",
    "#c4507a",
    "#6a8f1f",
    "#8a6a4a",
]
_HEIGHT = 250


def sweep_charts(sweep: Sweep, budget: int) -> None:
    budgets = sorted({*sweep.budgets, budget, round(sweep.budgets[-1] * 1.1)})
    frame = pd.DataFrame(
        {"budget": budgets, "tokens": map(sweep.tokens_at, budgets), "facts": map(sweep.facts_kept, budgets)}
    )
    x = alt.X("budget:Q", title="Budget, in tokens (dashed: the present one)")
    now = alt.Chart(pd.DataFrame({"budget": [budget]})).mark_rule(strokeDash=[4, 4], color=_COLOURS[0]).encode(x=x)
    most = max(len(sweep.smallest), 1)
    axes = (
        alt.Y("tokens:Q", title="Tokens sent"),
        alt.Y(
            "facts:Q",
            title="Facts kept",
            scale=alt.Scale(domain=[0, most]),
            axis=alt.Axis(values=list(range(most + 1)), format="d"),
        ),
    )
    for column, y, colour in zip(st.columns(2), axes, (_COLOURS[1], _COLOURS[4]), strict=True):
        line = alt.Chart(frame).mark_line(interpolate="step-after", color=colour, strokeWidth=3)
        column.altair_chart(
            line.encode(x=x, y=y, tooltip=["budget", "tokens", "facts"]) + now, height=_HEIGHT, width="stretch"
        )


def replay_charts(curves: Sequence[Curve]) -> None:
    frame = pd.DataFrame(
        {"strategy": curve.label, "turn": turn, "tokens": tokens, "bytes": size}
        for curve in curves
        for turn, (tokens, size) in enumerate(zip(curve.tokens, curve.stored_bytes, strict=True), 1)
    )
    played = len(curves[0].tokens)
    turns = list(range(0, played + 1, played // 15 + 1))
    names = [curve.label for curve in curves]
    legend = alt.Legend(title=None, orient="top-left", symbolType="stroke")
    lines = (
        alt.Chart(frame)
        .mark_line(strokeWidth=3)
        .encode(
            x=alt.X("turn:Q", title="Turn", axis=alt.Axis(values=turns, format="d")),
            color=alt.Color("strategy:N", scale=alt.Scale(domain=names, range=_COLOURS), legend=legend),
            strokeDash=alt.StrokeDash("strategy:N", scale=alt.Scale(domain=names), legend=legend),
            tooltip=["strategy", "turn", "tokens", "bytes"],
        )
    )
    axes = (("tokens:Q", "Tokens so far, with summarizing"), ("bytes:Q", "Bytes stored"))
    for column, (field, title) in zip(st.columns(2), axes, strict=True):
        y = alt.Y(field, title=title, axis=alt.Axis(format="~s"))
        column.altair_chart(lines.encode(y=y), height=_HEIGHT + 50, width="stretch")
