"""The chart of where a store's input tokens go."""

from collections.abc import Mapping, Sequence

from inspector.core.cost.input_parts import PART_NAMES
from inspector.core.cost.usage import REPORTED, CallUsage, Total, about_totals
from inspector.core.selection import Selection
from inspector.core.words import counted
from inspector.render.html import render

_MOST_BARS = 8
_NAMES = PART_NAMES | {REPORTED: "the provider's count"}


def usage_html(totals: Mapping[str, Total], by: str, calls: Sequence[CallUsage], selection: Selection) -> str:
    groups = list(totals.items())
    shown = groups[-_MOST_BARS:] if by == "day" else groups[:_MOST_BARS]
    bars = [
        {
            "label": _NAMES[key] if by == "part" else key,
            "total": total,
            "note": "" if by in ("part", "tool") else _note(total),
        }
        for key, total in shown
    ]
    if len(groups) > len(shown):
        rest = Total()
        for key in totals.keys() - dict(shown).keys():
            rest.add(totals[key])
        bars.append({"label": counted(len(groups) - len(shown), "other"), "total": rest, "note": ""})
    names = {} if by in ("part", "tool") else _NAMES
    return render(
        "usage",
        bars=bars,
        names=names,
        order=_NAMES,
        summary=f"{about_totals(calls)} {selection.sentence}",
    )


def _note(total: Total) -> str:
    notes = [f"{total.tokens // total.calls:,} in an average call"]
    notes += [f"{size // total.calls:,} of them from {tool}" for tool, size in total.tools.most_common(1)]
    notes += [f"provider: {total.provider_tokens:,}"] if total.reported_calls else []
    return f"({'; '.join(notes)})"
