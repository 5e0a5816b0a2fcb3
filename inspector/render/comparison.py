"""A comparison as columns, a work table, CSV, JSON and a self-contained report."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

from inspector.core.comparison import Cell, Column, Curve, verdict
from inspector.core.costs import Counter, break_even, price
from inspector.core.prompt import model_label
from inspector.core.stored_vs_sent import PARTS, tokens_by_part
from inspector.render.html import Paging, render, table_html
from inspector.render.panels import input_cards

Table = tuple[list[str], list[list[Any]]]
NOT_REPORTED = "not reported"


def columns_html(columns: Sequence[Column], question: int, counter: Counter, paging: Paging) -> str:
    views = []
    for index, column in enumerate(columns):
        cell = column.cells[question]
        view: dict[str, Any] = {"column": column, "cell": cell, "key": f"column{index}.", "tokens": 0}
        if cell.compared and cell.end:
            page = paging.page(view["key"], cell.compared.call.input)
            view |= {
                "page": page,
                "cards": input_cards(column.history, counter, cell.compared, page),
                "tokens": counter(cell.compared.call.input),
                "parts": tokens_by_part(cell.compared, counter.one),
            }
        views.append(view)
    widest = max(view["tokens"] for view in views)
    return render("columns", views=views, widest=widest, counter=counter, paging=paging, links=not paging.everything)


def work_table(columns: Sequence[Column], prices: tuple[float, float] = (0, 0)) -> Table:
    heads = [
        "Strategy",
        "Calls",
        "Estimated input",
        "of it, summarizing",
        "Provider input",
        "Provider output",
        "Seconds",
    ]
    rows = []
    for column in columns:
        work = column.work
        row = [column.label, f"{work.calls:,}", f"{work.estimated_input:,}", f"{column.compaction.estimated_input:,}"]
        row += [NOT_REPORTED if n is None else f"{n:,}" for n in (work.provider_input, work.provider_output)]
        row.append(f"{work.seconds:.2f}")
        if any(prices):
            row.append(f"{price(work, *prices):.6f}{' (estimated)' if work.provider_input is None else ''}")
        rows.append(row)
    return [*heads, "Cost"] if any(prices) else heads, rows


def facts_table(columns: Sequence[Column]) -> Table:
    """Every question's facts at once, one row a fact."""
    rows = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        for phrase in dict.fromkeys(trace.fact.phrase for cell in cells for trace in cell.traces):
            found = [next((trace for trace in cell.traces if trace.fact.phrase == phrase), None) for cell in cells]
            marks = [{"status": trace.status, "note": trace.cause} if trace else "no answer" for trace in found]
            rows.append([cells[0].question.text, phrase, *marks])
    return ["Question", "Fact", *(column.label for column in columns)], rows


def replay_table(curves: Sequence[Curve]) -> Table:
    turns = range(len(curves[0].tokens))
    heads = ["Turn", *(f"{curve.name} {unit}" for unit in ("tokens", "bytes") for curve in curves)]
    return heads, [[t + 1, *(c.tokens[t] for c in curves), *(c.stored_bytes[t] for c in curves)] for t in turns]


def comparison_json(columns: Sequence[Column], counter: Counter) -> dict[str, Any]:
    rows = [
        {
            "strategy": column.name,
            "question": cell.question.text,
            "answer": cell.answer,
            "input_tokens": counter(cell.compared.call.input) if cell.compared else None,
            "sources": list(cell.sources),
            "facts": {trace.fact.phrase: trace.status for trace in cell.traces},
            "causes": {trace.fact.phrase: trace.cause for trace in cell.traces if trace.cause},
            "error": cell.error or None,
        }
        for column in columns
        for cell in column.cells
    ]
    totals = {c.name: {"calls": c.work.calls, "input_tokens": c.work.estimated_input} for c in columns}
    return {"rows": rows, "totals": totals, "token_counter": counter.name}


def replay_json(curves: Sequence[Curve], counter: Counter) -> dict[str, Any]:
    totals = {c.name: {"calls": c.answer_calls + c.summarizer_calls, "input_tokens": c.input_tokens} for c in curves}
    played = {
        curve.name: {
            "tokens": curve.tokens,
            "stored_bytes": curve.stored_bytes,
            "summarizer_calls": curve.summarizer_calls,
            "break_even_turn": break_even(curves[0].tokens, curve.tokens),
        }
        for curve in curves
    }
    return {"rows": [], "totals": totals, "token_counter": counter.name, "replay": played}


def comparison_csv(columns: Sequence[Column], counter: Counter) -> bytes:
    heads = ["strategy", "question", "answer", "model", "input_tokens", *(f"{part}_tokens" for part in PARTS)]
    heads += ["sources", "facts", "unsupported_numbers", "error", "strategy_calls", "strategy_input_tokens"]
    return csv_bytes(heads, [_csv_row(column, cell, counter) for column in columns for cell in column.cells])


def csv_bytes(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in (heads, *rows))
    return out.getvalue().encode("utf-8-sig", errors="replace")  # the mark tells Excel that it is UTF-8


def report_html(
    title: str,
    columns: Sequence[Column],
    counter: Counter,
    curves: Sequence[Curve] = (),
    prices: tuple[float, float] = (0, 0),
    model: str = "",
) -> str:
    whole = Paging(everything=True)
    cells = columns[0].cells if columns else ()
    sections = [(cell.question.text, columns_html(columns, i, counter, whole)) for i, cell in enumerate(cells)]
    if columns:
        settings = [[c.label, _numbers(c), c.settings.summary_rules] for c in columns]
        sections.append(("Work, over all questions", table_html(*work_table(columns, prices), whole)))
        sections.append(("Settings", table_html(["Strategy", "Numbers", "Summary instructions"], settings, whole)))
    if curves:
        said = "".join(render("notice", kind="info", text=verdict(curves[0], curve)) for curve in curves[1:])
        sections.append(("Break-even, in running totals", said + table_html(*replay_table(curves), whole)))
    models = dict.fromkeys(call.model for column in columns for cell in column.cells for call in cell.calls)
    return render(
        "report",
        title=f"Comparison: {title}",
        models=list(models or filter(None, [model])),
        counter=counter,
        sections=sections,
    )


def _numbers(column: Column) -> str:
    return ", ".join(f"{name} {value:,}" for name, value in column.numbers.items())


def _csv_row(column: Column, cell: Cell, counter: Counter) -> list[object]:
    row: list[object] = [column.name, cell.question.text, cell.answer or ""]
    if cell.compared:
        call = cell.compared.call
        row += [model_label(call.model), counter(call.input), *tokens_by_part(cell.compared, counter.one).values()]
    else:
        row += [""] * (2 + len(PARTS))
    facts = "; ".join(f"{t.fact.phrase}: {t.verdict}" for t in cell.traces)
    row += ["; ".join(cell.sources), facts, "; ".join(cell.unsupported), cell.error]
    return [*row, column.work.calls, column.work.estimated_input]


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@")))
    return f"'{cell}" if risky else cell
