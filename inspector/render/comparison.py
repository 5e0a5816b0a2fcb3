"""A comparison as columns and tables."""

from collections.abc import Sequence
from typing import Any

from inspector.core.cost.prices import Prices, TokenCounter, Work
from inspector.core.cost.prompt_cache import SHORTEST_CACHED, rule_for
from inspector.core.scoring.answers import Cell, Column, Sweep
from inspector.core.scoring.comparison import Result, baseline_of, cost_share, same_results, trade_off
from inspector.core.verdicts.every_call import worst_of_each
from inspector.core.verdicts.needs import Need, NeedStatus, need_status
from inspector.core.verdicts.tracing import Trace
from inspector.render.html import Paging, render

Table = tuple[list[str], list[list[Any]]]
_LISTED_CALLS = 10
_LISTED_MISSES = 20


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
    """Options with the same result share a row. A column that says nothing is left out."""
    baseline, rows = baseline_of(results), []
    for each, *same in same_results(results):
        plain, cached = (_cost(each, baseline, prices, with_cache=cache) for cache in (False, True))
        row: dict[str, Any] = {
            "Strategy": " = ".join(result.label for result in (each, *same)),
            "Needs sent": _kept([need.status for need in each.needs]),
            "Facts kept": _kept(list(map(need_status, each.stated_traces))),
            "Input tokens": f"{each.work.billed[0]:,}",
            "Cost": plain,
            "With caching": cached,
        }
        if each.problem:
            row |= dict.fromkeys(list(row)[1:], "–") | {"Input tokens": {"status": "warning", "words": "no figure"}}
        rows.append(row | {"Trade-off": trade_off(each, baseline, prices)})
    heads = [head for head in rows[0] if any(row[head] != "–" for row in rows)] if rows else []
    if "With caching" in heads and all(row["Cost"] == row["With caching"] for row in rows):
        heads.remove("With caching")
    return heads, [[row[head] for head in heads] for row in rows]


def _cost(result: Result, baseline: Result | None, prices: Prices, *, with_cache: bool) -> str:
    share = cost_share(result, baseline, prices, with_cache=with_cache)
    money = f"{prices.cost(result.work, with_cache=with_cache):.6f}" if prices.are_given else ""
    return " · ".join(filter(None, ["" if share is None else f"{share:.0%}", money])) or "–"


def _kept(statuses: Sequence[NeedStatus]) -> object:
    if not statuses:
        return "–"
    marks = {"lost": "no", "unknown": "unclear", "summarized": "summarized", "sent": "yes"}
    worst = next(mark for status, mark in marks.items() if status in statuses)
    return {"status": worst, "words": f"{statuses.count('sent'):,} of {len(statuses):,}"}


def misses_table(results: Sequence[Result]) -> Table:
    rows = []
    for result in results:
        missed = [need for need in result.needs if need.status != "sent"]
        rows += [
            [result.label, need.thread_id, need.value, need.tool, need_mark(need)] for need in missed[:_LISTED_MISSES]
        ]
    return ["Option", "Thread", f"Need (up to {_LISTED_MISSES} for each)", "Used by", "What happens"], rows


def need_mark(need: Need) -> dict[str, str]:
    return {"status": need.status, "note": "" if need.status == "summarized" else need.cause}


def work_bars_html(results: Sequence[Result]) -> str:
    """Each option's input tokens as one bar, with the summarizer's share apart."""
    bars = []
    for each in (result for result in results if not result.problem):
        summarizing = each.summarizing.estimated_input
        parts = {
            "human": each.work.estimated_input - summarizing,
            "summary": summarizing,
            "tool_schemas": each.work.schemas,
        }
        bars.append({"label": each.label, "parts": parts, "total": sum(parts.values()), "calls": each.work.calls})
    names = {"human": "answer calls", "summary": "summarizer calls", "tool_schemas": "tool schemas"}
    return render("work_bars", bars=bars, names=names)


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
        listed = (
            " + ".join(f"{size:,}" for size in work.inputs) + " = " if 1 < len(work.inputs) <= _LISTED_CALLS else ""
        )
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


def _counted_by(work: Work) -> str:
    if work.provider_input is None:
        return "our estimate"
    return "the provider; cached is estimated" if work.provider_cached is None else "the provider"


def about_costs(prices: Prices, counter: TokenCounter, model: str) -> str:
    rule = prices.cache_rule or rule_for(model)
    return (
        f"Cost = (input × {prices.input:g} + output × {prices.output:g}) ÷ 1,000,000. "
        f"With caching, a cached token counts as {prices.cached_share:g} of one. Cache rule “{rule.name}”: "
        f"{rule.label}. "
        f"It assumes a warm cache, and a start of {SHORTEST_CACHED:,} tokens or more. Tokens: {counter.label}."
    )


def sweep_table(sweep: Sweep) -> Table:
    rows = [[phrase, "none keeps it" if least is None else f"{least:,}"] for phrase, least in sweep.smallest.items()]
    return ["Fact", "Smallest budget at which Trim keeps it"], rows


def replayed_facts_table(results: Sequence[Result]) -> Table:
    usable = [each for each in results if not each.problem]
    worst = [{each.fact.phrase: each for each in worst_of_each(result.traces)} for result in usable]
    phrases = list(dict.fromkeys(phrase for traces in worst for phrase in traces))
    rows = [
        [result.label, *(_mark(traces.get(phrase)) for phrase in phrases)]
        for result, traces in zip(usable, worst, strict=True)
    ]
    return ["Strategy", *phrases], rows


def _mark(trace: Trace | None) -> object:
    if trace and trace.is_left_to_summary:
        return {"status": "summarized"}
    return {"status": trace.status, "note": trace.cause} if trace else "no answer"


def facts_table(columns: Sequence[Column]) -> Table:
    """Every question's facts at once, one row a fact."""
    rows = []
    for cells in zip(*(column.cells for column in columns), strict=True):
        for phrase in dict.fromkeys(trace.fact.phrase for cell in cells for trace in cell.traces):
            found = [next((trace for trace in cell.traces if trace.fact.phrase == phrase), None) for cell in cells]
            marks = list(map(_mark, found))
            rows.append([cells[0].question.text, phrase, *marks])
    return ["Question", "Fact", *(column.label for column in columns)], rows
