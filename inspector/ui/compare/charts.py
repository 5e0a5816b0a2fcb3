"""The Compare page's chart: each option's cost against what it takes away."""

import altair as alt
import pandas as pd
import streamlit as st

from inspector.core.scoring.comparison import Comparison
from inspector.core.words import shortened

_NAMED, _OTHERS = "#2f83d6", "#a3acb9"


def options_chart(comparison: Comparison) -> None:
    """The baseline and the leading options are named. Other options that save have their name in a tooltip."""
    named = [each for each in (comparison.baseline, *comparison.leading) if each]
    frame = pd.DataFrame(
        {
            "option": each.option.label,
            "name": shortened(each.option.label, 34) if each in named else "",
            "cost": comparison.cost_share(each),
            "taken away": comparison.harm(each),
            "is_baseline": each is comparison.baseline,
        }
        for each in comparison.outcomes
        if each in named or each in comparison.savers or (each.option.is_own and not each.problem)
    )
    base = alt.Chart(frame).encode(
        x=alt.X(
            "cost:Q",
            title=f"Cost, as a share of {named[0].option.label}",
            scale=alt.Scale(zero=False, padding=30),
            axis=alt.Axis(format=".0%"),
        ),
        y=alt.Y(
            "taken away:Q",
            title="Things taken away",
            scale=alt.Scale(padding=22, nice=False),
            axis=alt.Axis(tickMinStep=1, format="d", labelExpr="datum.value < 0 ? '' : datum.label"),
        ),
    )
    points = base.mark_point(filled=True, size=110, opacity=0.9).encode(
        color=alt.condition("datum.name != ''", alt.value(_NAMED), alt.value(_OTHERS)),
        tooltip=["option", alt.Tooltip("cost:Q", format=".0%"), "taken away"],
    )
    below = alt.expr("datum.is_baseline ? 15 : -11")  # the best option often has the baseline's height
    names = base.mark_text(align="left", dx=-4, dy=below, fontSize=13, fontWeight="bold", color=_NAMED).encode(
        text="name"
    )
    st.altair_chart(points + names, height=280, width="stretch")
