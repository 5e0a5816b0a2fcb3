"""A comparison as JSON, as CSV and as a self-contained HTML report."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.comparing.columns import Cell, Column, Sweep
from inspector.core.comparing.replays import REPLAY_CAVEAT, Curve, Recording, verdict
from inspector.core.comparing.results import Result, ranking_note, result_of
from inspector.core.cost.prices import Prices, TokenCounter, break_even
from inspector.core.thread.messages import last_question
from inspector.core.thread.prompt import model_label
from inspector.core.verdicts.facts import conversation
from inspector.core.verdicts.stored_vs_sent import PARTS, tokens_by_part
from inspector.core.verdicts.tracing import Trace
from inspector.render import comparison
from inspector.render.comparison import Table
from inspector.render.html import Paging, render, table_html


@dataclass(frozen=True)
class Report:
    """All that a comparison has shown: questions asked, a replay, or both."""

    recording: Recording
    counter: TokenCounter
    model: str
    prices: Prices
    columns: Sequence[Column] = ()
    curves: Sequence[Curve] = ()
    pinned: Sequence[str | int] = ()  # the facts to follow through the replay
    sweep: Sweep | None = None

    @property
    def asked(self) -> list[Result]:
        return [result_of(column) for column in self.columns]

    @property
    def replayed(self) -> list[Result]:
        return [
            Result(c.label, c.settings, c.traces(self.recording, self.pinned, self.counter), c.work, c.summarizing)
            for c in self.curves
        ]


def report_json(report: Report, *, last_calls: bool = False) -> dict[str, Any]:
    """With `last_calls`, a replay gets one row for each strategy's last answer."""
    names = [each.name for each in report.curves] or [each.name for each in report.columns]
    results = report.replayed or report.asked
    rows = [_cell_json(column, cell, report.counter) for column in report.columns for cell in column.cells]
    data = {
        "rows": rows,
        "totals": {n: _totals(r, report.prices) for n, r in zip(names, results, strict=True)},
        "token_counter": report.counter.name,
    }
    if not report.curves:
        return data
    played = {}
    for curve, result in zip(report.curves, results, strict=True):
        played[curve.name] = {
            "tokens": curve.tokens,
            "cached_tokens": curve.cached_tokens,
            "stored_bytes": curve.stored_bytes,
            "summarizer_calls": curve.summarizing.calls,
            "break_even_turn": break_even(report.curves[0].tokens, curve.tokens),
            **_facts_json(result.traces),
        }
        if last_calls:
            asked = last_question(conversation(curve.last, curve.last.latest))
            question, size = asked.text if asked else "", report.counter(curve.answer.input)
            rows.append(
                {
                    "strategy": curve.name,
                    "question": question,
                    "answer": None,
                    "input_tokens": size,
                    "sources": [],
                    **_facts_json(result.traces),
                    "error": None,
                }
            )
    return data | {"replay": played}


def _cell_json(column: Column, cell: Cell, counter: TokenCounter) -> dict[str, Any]:
    return {
        "strategy": column.name,
        "question": cell.question.text,
        "answer": cell.answer,
        "input_tokens": counter(cell.compared.call.input) if cell.compared else None,
        "sources": list(cell.sources),
        **_facts_json(cell.traces),
        "error": cell.error or None,
    }


def _facts_json(traces: Sequence[Trace]) -> dict[str, Any]:
    return {
        "facts": {t.fact.phrase: t.status for t in traces},
        "causes": {t.fact.phrase: t.cause for t in traces if t.cause},
    }


def _totals(result: Result, prices: Prices) -> dict[str, Any]:
    work = result.work
    billed_input, billed_cached, billed_output = work.billed
    return {
        "calls": work.calls,
        "input_tokens": work.estimated_input,
        "summarizer_input_tokens": result.summarizing.estimated_input,
        "tool_schema_tokens": work.schemas,
        "billed_input_tokens": billed_input,
        "billed_cached_tokens": billed_cached,
        "billed_output_tokens": billed_output,
        "cost": None if result.problem else round(prices.cost(work, with_cache=False), 9),
        "cost_with_cache": None if result.problem else round(prices.cost(work, with_cache=True), 9),
    }


def report_csv(report: Report) -> bytes:
    """One row for each question under each strategy. Without questions, one for each replayed turn."""
    if not report.columns:
        return _csv_bytes(*_turns_table(report.curves))
    prices, smallest = report.prices, report.sweep.smallest if report.sweep else {}
    rows = []
    for column, result in zip(report.columns, report.asked, strict=True):
        totals = {f"strategy_{name}": value for name, value in _totals(result, prices).items()}
        about = {"base_strategy": column.settings.strategy, "settings": _numbers(column)}
        about |= {
            "input_price": f"{prices.input:g}",
            "output_price": f"{prices.output:g}",
            "cached_price_share": f"{prices.cached_share:g}",
        }
        for cell in column.cells:
            budgets = "; ".join(
                f"{t.fact.phrase}: {smallest[t.fact.phrase]}"
                for t in cell.traces
                if smallest.get(t.fact.phrase) is not None
            )
            framing = report.counter.overhead if cell.compared else ""
            rows.append(
                _cell_row(column, cell, report.counter)
                | totals
                | about
                | {"framing_tokens": framing, "smallest_trim_budget": budgets}
            )
    return _csv_bytes(list(rows[0]), [list(row.values()) for row in rows])


def _cell_row(column: Column, cell: Cell, counter: TokenCounter) -> dict[str, object]:
    call = cell.compared.call if cell.compared else None
    parts = tokens_by_part(cell.compared, counter.one) if cell.compared else {}
    return {
        "strategy": column.name,
        "question": cell.question.text,
        "answer": cell.answer or "",
        "model": model_label(call.model) if call else "",
        "input_tokens": counter(call.input) if call else "",
        **{f"{part}_tokens": parts.get(part, "") for part in PARTS},
        "sources": "; ".join(cell.sources),
        "facts": "; ".join(f"{t.fact.phrase}: {t.verdict}" for t in cell.traces),
        "unsupported_numbers": "; ".join(cell.unsupported),
        "error": cell.error,
    }


def _turns_table(curves: Sequence[Curve]) -> Table:
    series = [(f"{curve.name} tokens", curve.tokens) for curve in curves]
    series += [(f"{curve.name} bytes", curve.stored_bytes) for curve in curves]
    series += [(f"{curve.name} cached tokens", curve.cached_tokens) for curve in curves]
    rows = [[turn, *values] for turn, values in enumerate(zip(*(values for _, values in series), strict=True), 1)]
    return ["Turn", *(head for head, _ in series)], rows


def report_html(report: Report) -> str:
    whole, columns, counter = Paging(everything=True), report.columns, report.counter

    def said(*texts: str) -> str:
        return "".join(render("notice", kind="info", text=text) for text in texts if text)

    def costs(results: Sequence[Result]) -> str:
        tables = (comparison.result_table(results, report.prices), comparison.work_table(results))
        notes = said(ranking_note(results, report.prices), comparison.about_costs(report.prices, counter))
        return "".join(table_html(*table, whole) for table in tables) + notes

    sections = []
    if columns:
        settings = [[c.label, c.settings.strategy, _numbers(c), c.settings.summary_rules] for c in columns]
        sections += [
            ("Result, over all questions", costs(report.asked)),
            ("Facts", table_html(*comparison.facts_table(columns), whole)),
        ]
        for place, cell in enumerate(columns[0].cells):
            answers = [comparison.cell_html(column, place, counter, whole) for column in columns]
            inputs = [table_html(*comparison.input_table(column.cells[place]), whole) for column in columns]
            sections.append((cell.question.text, "<br>".join(map(str.__add__, answers, inputs))))
        sections.append(
            ("Settings", table_html(["Column", "Strategy", "Numbers", "Summary instructions"], settings, whole))
        )
    if sweep := report.sweep:
        points = [
            [budget, size, sweep.facts_kept(budget)] for budget, size in zip(sweep.budgets, sweep.tokens, strict=True)
        ]
        tables = table_html(*comparison.sweep_table(sweep), whole) + table_html(
            ["Budget", "Tokens sent", "Facts kept"], points, whole
        )
        sections.append(("Budget sweep", tables))
    if curves := report.curves:
        facts = table_html(*comparison.replayed_facts_table(report.replayed), whole) if report.pinned else ""
        sections.append(("The conversation, replayed", said(REPLAY_CAVEAT) + costs(report.replayed) + facts))
        verdicts = said(*(verdict(curves[0], curve) for curve in curves[1:]))
        sections.append(("Break-even, in running totals", verdicts + table_html(*_turns_table(curves), whole)))
    title = f"Comparison: {report.recording.scenario.title}"
    return render("report", title=title, models=[report.model], counter=counter, sections=sections)


def _csv_bytes(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in (heads, *rows))
    return out.getvalue().encode("utf-8-sig", errors="replace")  # the mark tells Excel that it is UTF-8


def _numbers(column: Column) -> str:
    return ", ".join(f"{name} {value:,}" for name, value in column.numbers.items())


def _inert(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@")))
    return f"'{cell}" if risky else cell
