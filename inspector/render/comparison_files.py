"""A comparison as JSON, as CSV and as a self-contained HTML report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from inspector.core.cost.prices import Prices, TokenCounter, break_even, work_of
from inspector.core.scoring.answers import Cell, Column, Sweep
from inspector.core.scoring.comparison import Result, advice, best_of, cost_share, ranking_note, result_of
from inspector.core.scoring.transcript import REPLAY_CAVEAT, Curve, Transcript, cost_verdict, verdict
from inspector.core.thread.messages import last_question
from inspector.core.thread.prompt import model_label
from inspector.core.verdicts.every_call import worst_of_each
from inspector.core.verdicts.facts import conversation
from inspector.core.verdicts.needs import LOWER_BOUND
from inspector.core.verdicts.stored_vs_sent import PARTS, tokens_by_part
from inspector.core.verdicts.tracing import Trace
from inspector.render import comparison
from inspector.render.comparison import Table
from inspector.render.csv_file import csv_bytes
from inspector.render.html import Paging, render, table_html


@dataclass(frozen=True)
class Report:
    """All that a comparison has shown: questions asked, a replay, or both."""

    recording: Transcript
    counter: TokenCounter
    model: str
    prices: Prices
    columns: Sequence[Column] = ()
    curves: Sequence[Curve] = ()
    options: Sequence[Result] = ()  # the results of the replays, beside what was really run
    sweep: Sweep | None = None
    # For several threads:
    coverage: str = ""
    recorded_model: str = ""

    @property
    def called_model(self) -> str:
        """The one whose cache rule applies."""
        return next(
            (call.model for call in self.recording.answers), self.recorded_model if self.options else self.model
        )

    @property
    def truthful_curves(self) -> Sequence[Curve]:
        return () if self.recording.problem else self.curves

    @property
    def asked(self) -> list[Result]:
        return [result_of(column) for column in self.columns]


def report_json(report: Report, *, last_calls: bool = False) -> dict[str, Any]:
    """With `last_calls`, a replay gets one row for each strategy's last answer."""
    rows = [_cell_json(column, cell, report.counter) for column in report.columns for cell in column.cells]
    totals = {column.name: _totals(result_of(column), report.prices) for column in report.columns}
    data: dict[str, Any] = {"rows": rows, "totals": totals, "token_counter": report.counter.name}
    if report.curves:
        data["replay"] = {}
    for curve in report.truthful_curves:
        traces = next(each.traces for each in report.options if each.settings is curve.settings)
        calls = curve.history.calls
        summarizing = work_of((call for call in calls if call.node != "answer"), report.counter)
        work = work_of(calls, report.counter, report.prices.cache_rule)
        totals[curve.name] = _totals(Result(curve.label, curve.settings, traces, work, summarizing), report.prices)
        data["replay"][curve.name] = {
            "tokens": curve.tokens,
            "cached_tokens": curve.cached_tokens(report.counter, report.prices.cache_rule),
            "stored_bytes": curve.stored_bytes,
            "summarizer_calls": summarizing.calls,
            "break_even_turn": break_even(report.curves[0].tokens, curve.tokens),
            "cost_break_even_turn": break_even(
                *(c.running_costs(report.counter, report.prices) for c in (report.curves[0], curve))
            ),
            **_facts_json(traces),
        }
        if last_calls:
            rows.append(_last_call_json(curve, traces, report.counter))
    if report.options:
        best = best_of(report.options, report.prices)
        data["options"] = [_option_json(each, report) for each in report.options]
        data["best"] = _option_json(best, report) if best else None
    return data | ({"coverage": report.coverage} if report.coverage else {})


def _last_call_json(curve: Curve, traces: Sequence[Trace], counter: TokenCounter) -> dict[str, Any]:
    asked = last_question(conversation(curve.history, curve.history.latest))
    return {
        "strategy": curve.name,
        "question": asked.text if asked else "",
        "answer": None,
        "input_tokens": counter(curve.answer.input),
        "sources": [],
        **_facts_json(traces),
        "error": None,
    }


def _option_json(result: Result, report: Report) -> dict[str, Any]:
    # Where the real calls are unknown, nothing can be a share of them.
    first = report.options[0]
    share = cost_share(result, None if first.problem else first, report.prices)
    figures = {
        "input_tokens": result.work.estimated_input,
        "cost_share": None if share is None else round(share, 6),
        "needs": len(result.needs),
        **{f"needs_{status}": len(result.needs_that_are(status)) for status in ("lost", "summarized", "unknown")},
    }
    return {
        "strategy": result.settings.strategy,
        "settings": dict(result.numbers),
        **(dict.fromkeys(figures) if result.problem else figures),
        "facts": {each.fact.phrase: each.verdict for each in worst_of_each(result.traces)},
        "problem": result.problem,
    }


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


def options_csv(report: Report) -> bytes:
    """One row for each replayed option."""
    rows = [_option_json(each, report) for each in report.options]
    cells = ([_listed(value) if isinstance(value, dict) else value for value in row.values()] for row in rows)
    return csv_bytes(list(rows[0]), cells)


def _listed(values: Mapping[str, object]) -> str:
    return "; ".join(f"{name}: {value}" for name, value in values.items())


def turns_csv(report: Report) -> bytes:
    return csv_bytes(*_turns_table(report))


def report_csv(report: Report) -> bytes:
    """One row for each question under each strategy. Without questions, one for each replayed turn."""
    if not report.columns:
        return turns_csv(report) if report.truthful_curves else options_csv(report)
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
    return csv_bytes(list(rows[0]), [list(row.values()) for row in rows])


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


def _turns_table(report: Report) -> Table:
    curves, rule = report.curves, report.prices.cache_rule
    series = [(f"{curve.name} tokens", curve.tokens) for curve in curves]
    series += [(f"{curve.name} bytes", curve.stored_bytes) for curve in curves]
    series += [(f"{curve.name} cached tokens", curve.cached_tokens(report.counter, rule)) for curve in curves]
    rows = [[turn, *values] for turn, values in enumerate(zip(*(values for _, values in series), strict=True), 1)]
    return ["Turn", *(head for head, _ in series)], rows


def break_even_lines(report: Report) -> list[str]:
    full, *others = report.curves
    return [f"{verdict(full, each)} {cost_verdict(full, each, report.counter, report.prices)}" for each in others]


def report_html(report: Report) -> str:
    whole, columns, counter = Paging(everything=True), report.columns, report.counter

    def said(*texts: str) -> str:
        return "".join(render("notice", kind="info", text=text) for text in texts if text)

    def costs(results: Sequence[Result]) -> str:
        result = table_html(*comparison.result_table(results, report.prices), whole)
        work = table_html(*comparison.work_table(results), whole)
        notes = said(
            ranking_note(results, report.prices), comparison.about_costs(report.prices, counter, report.called_model)
        )
        return result + comparison.work_bars_html(results) + work + notes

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
            both = (answer + sent for answer, sent in zip(answers, inputs, strict=True))
            sections.append((cell.question.text, "<br>".join(both)))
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
    if options := report.options:
        facts = table_html(*comparison.replayed_facts_table(options), whole) if options[-1].traces else ""
        misses = table_html(*comparison.misses_table(options), whole) if not all(o.keeps_all for o in options) else ""
        lead = said(advice(options, report.prices), report.coverage, REPLAY_CAVEAT, LOWER_BOUND)
        sections.append(("The conversation, replayed", lead + costs(options) + facts + misses))
    if report.truthful_curves:
        verdicts = said(*break_even_lines(report))
        sections.append(("Break-even, in running totals", verdicts + table_html(*_turns_table(report), whole)))
    title = f"Comparison: {report.recording.scenario.title}"
    return render("report", title=title, models=[report.model], counter=counter, sections=sections)


def _numbers(column: Column) -> str:
    return ", ".join(f"{name} {value:,}" for name, value in column.numbers.items())
