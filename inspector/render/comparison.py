"""A comparison as columns and tables."""

from collections.abc import Sequence
from typing import Any

from inspector.core.comparing.columns import Cell, Column, Sweep
from inspector.core.comparing.results import Result, baseline_of, trade_off
from inspector.core.cost.prices import Prices, TokenCounter, Work
from inspector.core.cost.prompt_cache import SHORTEST_CACHED
from inspector.render.html import Paging, render

Table = tuple[list[str], list[list[Any]]]
_LISTED_CALLS = 10


def cell_html(column: Column, question: int, counter: TokenCounter, paging: Paging) -> str:
    """One strategy's answer to one question, and what became of the facts."""
    cell, tokens, others = column.cells[question], 0, []
    if cell.compared:
        tokens = counter(cell.compared.call.input)
        others = [counter(call.input) for call in cell.calls if call.output and call.id != cell.compared.call.id]
    return render("cell", column=column, cell=cell, tokens=tokens, others=others, paging=paging)


def input_table(cell: Cell) -> Table:
    """For a file that runs no script, and so cannot have the viewer."""
    sent = zip(cell.compared.call.input, cell.compared.origins, strict=True) if cell.compared else ()
    return ["Role", "From", "Actual input"], [[m.role, {"status": origin}, m.shown] for m, origin in sent]


def result_table(results: Sequence[Result], prices: Prices) -> Table:
    baseline, rows = baseline_of(results), []
    for each in results:
        costs = [f"{prices.cost(each.work, with_cache=cache):.6f}" for cache in (False, True)]
        facts = {"status": _facts_status(each), "words": f"{each.kept} of {len(each.traces)}"}
        figures = [facts if each.traces else "–", f"{each.work.billed[0]:,}", *costs]
        missing = [{"status": "warning", "words": "incomplete"}, "–", "–", "–"]
        rows.append([each.label, *(missing if each.problem else figures), trade_off(each, baseline, prices)])
    return ["Strategy", "Facts kept", "Input tokens", "Cost", "With caching", "Trade-off"], rows


def work_table(results: Sequence[Result]) -> Table:
    """The figures that the costs are worked out from."""
    heads = [
        "Strategy",
        "Calls",
        "Messages, call by call",
        "of it, summarizing",
        "Tool schemas",
        "Input",
        "of it, cached",
        "Output",
        "Counted by",
    ]
    rows = []
    for each in results:
        work = each.work
        listed = " + ".join(f"{size:,}" for size in work.inputs) + " = " if 1 < work.calls <= _LISTED_CALLS else ""
        counts = (each.summarizing.estimated_input, work.schemas, *work.billed)
        label = f"{each.label} ({each.problem})" if each.problem else each.label
        rows.append(
            [
                label,
                f"{work.calls:,}",
                f"{listed}{work.estimated_input:,}",
                *(f"{n:,}" for n in counts),
                _counted_by(work),
            ]
        )
    return heads, rows


def _facts_status(result: Result) -> str:
    if result.kept == len(result.traces):
        return "yes"
    return "no" if any(trace.status == "lost" for trace in result.traces) else "unclear"


def _counted_by(work: Work) -> str:
    if work.provider_input is None:
        return "our estimate"
    return "the provider; cached is estimated" if work.provider_cached is None else "the provider"


def about_costs(prices: Prices, counter: TokenCounter) -> str:
    return (
        f"Cost = (input × {prices.input:g} + output × {prices.output:g}) ÷ 1,000,000. "
        f"With caching, a cached token counts as {prices.cached_share:g} of one. Our estimate of cached tokens assumes "
        f"a warm cache, and a shared start of {SHORTEST_CACHED:,} tokens or more. Tokens: {counter.label}."
    )


def sweep_table(sweep: Sweep) -> Table:
    rows = [[phrase, "none keeps it" if least is None else f"{least:,}"] for phrase, least in sweep.smallest.items()]
    return ["Fact", "Smallest budget at which Trim keeps it"], rows


def replayed_facts_table(results: Sequence[Result]) -> Table:
    facts = zip(*(each.traces for each in results), strict=True)
    rows = [[row[0].fact.phrase, *({"status": t.status, "note": t.cause} for t in row)] for row in facts]
    return ["Fact, at the last call", *(each.label for each in results)], rows


def facts_table(columns: Sequence[Column]) -> Table:
    """Every question's facts at once, one row a fact."""
    rows = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        for phrase in dict.fromkeys(trace.fact.phrase for cell in cells for trace in cell.traces):
            found = [next((trace for trace in cell.traces if trace.fact.phrase == phrase), None) for cell in cells]
            marks = [{"status": trace.status, "note": trace.cause} if trace else "no answer" for trace in found]
            rows.append([cells[0].question.text, phrase, *marks])
    return ["Question", "Fact", *(column.label for column in columns)], rows
