"""The HTML of what stands below the viewer: lifelines and fact traces."""

from collections.abc import Sequence

from inspector.core.display.lifelines import lifelines, living_messages
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.verdicts.tracing import Trace
from inspector.render.html import Paging, render

_LIFELINE_STEPS = 24


def lifelines_html(history: History, selected: Checkpoint, paging: Paging) -> str:
    steps = paging.page("steps", history.line(selected), len(history.ancestry(selected)) - 1, _LIFELINE_STEPS)
    page = paging.page("lives", living_messages(history, steps.items), size=24)
    rows = lifelines(history, steps.items, page.items)
    return render("lifelines", history=history, selected=selected, steps=steps, page=page, rows=rows)


def traces_html(history: History, traces: Sequence[Trace], paging: Paging) -> str:
    return render("traces", history=history, traces=traces, paging=paging)
