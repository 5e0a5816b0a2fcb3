"""A comparison as JSON, as CSV and as a self-contained HTML report."""

from collections.abc import Sequence
from typing import Any

from inspector.core.scoring.comparison import Comparison, tokens_used
from inspector.core.scoring.outcome import Answer, Outcome
from inspector.render import comparison as tables
from inspector.render.csv_file import csv_bytes
from inspector.render.html import Paging, render, table_html

_LISTED_TAKEN = 20


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    counter = {"token_counter": comparison.checks.counter.name}
    if not comparison.is_replay:
        rows = [_answer_json(comparison, each, answer) for each in comparison.outcomes for answer in each.answers]
        return {
            "rows": rows,
            "totals": {each.option.name: _totals(comparison, each) for each in comparison.outcomes},
            **counter,
        }
    best = _option_json(comparison, comparison.best) if comparison.best else None
    options = [_option_json(comparison, each) for each in comparison.outcomes]
    return {"options": options, "best": best, "coverage": comparison.coverage, **counter}


def _option_json(comparison: Comparison, outcome: Outcome) -> dict[str, Any]:
    share, statuses = comparison.cost_share(outcome), [each.status for each in outcome.taken_of("need")]
    figures = {
        "input_tokens": outcome.work.estimated_input,
        "cost_share": None if share is None else round(share, 6),
        "summarizer_calls": outcome.summarizing.calls,
    }
    if comparison.is_replay:
        figures |= {
            "needs": outcome.needs,
            **{f"needs_{status}": statuses.count(status) for status in ("lost", "summarized", "unknown")},
            "results_unread": len(outcome.taken_of("result")),
            "user_messages_dropped": len(outcome.taken_of("message")),
            "break_even_turn": comparison.break_even_turn(outcome, tokens_used),
            "cost_break_even_turn": comparison.break_even_turn(outcome, comparison.prices.cost),
        }
    return {
        "strategy": outcome.option.name,
        "settings": dict(outcome.option.numbers),
        **(dict.fromkeys(figures) if outcome.problem else figures),
        "facts": {each.fact.phrase: each.in_words for each in outcome.facts},
        "problem": outcome.problem,
    }


def _answer_json(comparison: Comparison, outcome: Outcome, answer: Answer) -> dict[str, Any]:
    return {
        "strategy": outcome.option.name,
        "question": answer.question.text,
        "answer": answer.text,
        "input_tokens": comparison.checks.counter(answer.compared.call.input) if answer.compared else None,
        "sources": list(answer.sources),
        "facts": {each.fact.phrase: each.status for each in answer.traces},
        "causes": {each.fact.phrase: each.cause for each in answer.traces if each.cause},
        "error": answer.error or None,
    }


def _totals(comparison: Comparison, outcome: Outcome) -> dict[str, Any]:
    work, prices = outcome.work, comparison.prices
    billed_input, billed_cached, billed_output = work.billed
    return {
        "calls": work.calls,
        "input_tokens": work.estimated_input,
        "summarizer_input_tokens": outcome.summarizing.estimated_input,
        "tool_schema_tokens": work.schemas,
        "billed_input_tokens": billed_input,
        "billed_cached_tokens": billed_cached,
        "billed_output_tokens": billed_output,
        "cost": None if outcome.problem else round(prices.cost(work, with_cache=False), 9),
        "cost_with_cache": None if outcome.problem else round(prices.cost(work), 9),
    }


def comparison_csv(comparison: Comparison) -> bytes:
    """One row for each option."""
    rows = [{"option": each.option.label, **_option_json(comparison, each)} for each in comparison.outcomes]
    return csv_bytes(list(rows[0]), ([_as_cell(value) for value in row.values()] for row in rows))


def _as_cell(value: object) -> object:
    return "; ".join(f"{name}: {each}" for name, each in value.items()) if isinstance(value, dict) else value


def report_html(comparisons: Sequence[Comparison]) -> str:
    """A conversation can have been both asked and replayed."""
    first = comparisons[0]
    sections = [section for each in comparisons for section in _sections(each)]
    models = [each.model for each in comparisons if not each.is_replay]
    return render(
        "report", title=f"Comparison: {first.title}", models=models, counter=first.checks.counter, sections=sections
    )


def _sections(comparison: Comparison) -> list[tuple[str, str]]:
    def table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
        return table_html(heads, rows, Paging(everything=True)) if rows else ""

    def said(text: str) -> str:
        return render("notice", kind="info", text=text)

    lead = (
        table(*tables.leading_table(comparison)) + said(tables.about_replay(comparison)) if comparison.is_replay else ""
    )
    sections = [
        (comparison.sentence, lead + table(*tables.options_table(comparison))),
        ("Facts", table(*tables.facts_table(comparison))),
        ("How the costs add up", table(*tables.work_table(comparison)) + said(tables.about_costs(comparison))),
    ]
    for each in comparison.leading:
        title = f"What “{each.option.label}” takes away (up to {_LISTED_TAKEN})"
        sections.append((title, table(*tables.taken_table(each.newly_taken[:_LISTED_TAKEN]))))
    for place, asked in enumerate(comparison.outcomes[0].answers):
        parts = []
        for each in comparison.outcomes:
            compared = each.answers[place].compared
            sent = zip(compared.call.input, compared.origins, strict=True) if compared else ()
            parts.append(tables.answer_html(each, place, comparison.checks.counter, Paging(everything=True)))
            parts.append(table(["Role", "From", "Actual input"], [[m.role, {"status": at}, m.shown] for m, at in sent]))
        sections.append((asked.question.text, "".join(parts)))
    return [section for section in sections if section[1]]
