"""The Compare page's charts. Lines differ in dash as well as in colour."""

from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from inspector.core.scoring.answers import Sweep
from inspector.core.scoring.comparison import baseline_of, best_of, cost_share, same_results
from inspector.render.comparison_files import Report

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
_KEEPS, _SUMMARIZES, _LOSES = "sends every need", "leaves some to a summary: not safe", "loses some"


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


def replay_charts(report: Report) -> None:
    rows = []
    for curve in report.curves:
        costs = curve.running_costs(report.counter, report.prices)
        for turn, (tokens, cost, size) in enumerate(zip(curve.tokens, costs, curve.stored_bytes, strict=True), 1):
            rows.append({"strategy": curve.label, "turn": turn, "tokens": tokens, "cost": cost, "bytes": size})
    frame, names = pd.DataFrame(rows), [curve.label for curve in report.curves]
    frame["cost"] /= frame["cost"][len(report.curves[0].tokens) - 1] or 1
    legend = alt.Legend(title=None, orient="bottom", columns=5, symbolType="stroke")
    lines = (
        alt.Chart(frame, width=260, height=_HEIGHT)
        .mark_line(strokeWidth=3)
        .encode(
            x=alt.X("turn:Q", title="Turn", axis=alt.Axis(tickMinStep=1, format="d")),
            color=alt.Color("strategy:N", scale=alt.Scale(domain=names, range=_COLOURS), legend=legend),
            strokeDash=alt.StrokeDash("strategy:N", scale=alt.Scale(domain=names), legend=legend),
            tooltip=["strategy", "turn", "tokens", "bytes"],
        )
    )
    axes = (
        alt.Y("tokens:Q", title="Tokens so far, with summarizing", axis=alt.Axis(format="~s")),
        alt.Y("cost:Q", title="Cost so far, with caching (Full: 100%)", axis=alt.Axis(format=".0%")),
        alt.Y("bytes:Q", title="Bytes stored", axis=alt.Axis(format="~s")),
    )
    st.altair_chart(alt.hconcat(*(lines.encode(y=y) for y in axes)), width="content")


def options_chart(report: Report) -> str:
    """Cost against needs lost. Gives the label of the option that was clicked, if any."""
    baseline, best = baseline_of(report.options), best_of(report.options, report.prices)
    rows = []
    for group in same_results([each for each in report.options if not each.problem]):
        first, kind = group[0], _LOSES
        lost, summarized = len(first.needs_that_are("lost")), len(first.needs_that_are("summarized"))
        if first.keeps_all:
            kind = _KEEPS
        elif summarized and not lost:
            kind = _SUMMARIZES
        is_named = any(each is baseline or each is best for each in group)
        rows.append(
            {
                "option": first.label,
                "same": " = ".join(each.label for each in group[1:]) or "–",
                "cost": cost_share(first, baseline, report.prices),
                "lost": lost,
                "left to a summary": summarized,
                "kind": kind,
                "name": " = ".join(each.label for each in group[:2]) if is_named else "",
                "is_baseline": first is baseline,
            }
        )
    kinds, click = [_KEEPS, _SUMMARIZES, _LOSES], alt.selection_point("click", fields=["option"])
    legend = alt.Legend(title=None, orient="top", labelLimit=300)
    cost_title = f"Cost with caching, as a share of {baseline.label if baseline else 'Full'}"
    base = alt.Chart(pd.DataFrame(rows)).encode(
        x=alt.X("cost:Q", title=cost_title, scale=alt.Scale(zero=False, padding=40), axis=alt.Axis(format=".0%")),
        y=alt.Y(
            "lost:Q",
            title="Needs lost",
            scale=alt.Scale(padding=30, nice=False),
            axis=alt.Axis(tickMinStep=1, format="d", labelExpr="datum.value < 0 ? '' : datum.label"),
        ),
    )
    points = base.mark_point(filled=True, size=170, opacity=0.9, cursor="pointer").encode(
        color=alt.Color(
            "kind:N", scale=alt.Scale(domain=kinds, range=[_COLOURS[4], _COLOURS[2], _COLOURS[3]]), legend=legend
        ),
        shape=alt.Shape("kind:N", scale=alt.Scale(domain=kinds, range=["circle", "diamond", "cross"]), legend=legend),
        tooltip=["option", "same", alt.Tooltip("cost:Q", format=".0%"), "lost", "left to a summary"],
    )
    words: dict[str, Any] = {"fontSize": 14, "fontWeight": "bold", "color": _COLOURS[1], "dy": 19}
    names = [
        base.transform_filter("datum.is_baseline").mark_text(align="left", dx=4, **words).encode(text="name"),
        base.transform_filter("!datum.is_baseline").mark_text(align="right", dx=6, **words).encode(text="name"),
    ]
    line = (
        base.transform_filter("datum.is_baseline")
        .mark_rule(strokeDash=[4, 4], color=_COLOURS[0])
        .encode(y=alt.value(0), y2=alt.value("height"))
    )
    chart = alt.layer(line, *names, points.add_params(click))
    event = st.altair_chart(chart, height=400, width="stretch", key="options_chart", on_select="rerun")
    return next((str(point["option"]) for point in event["selection"].get("click", ())), "")
