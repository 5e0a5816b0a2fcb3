"""A comparison as tables, for the screen, the terminal and the report."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from inspector.core.cost.prices import TokenCounter
from inspector.core.cost.prompt_cache import SHORTEST_CACHED, rule_for
from inspector.core.scoring.comparison import REPLAY_CAVEAT, Comparison, tokens_used
from inspector.core.scoring.outcome import Kind, Outcome, Taken
from inspector.core.verdicts.every_call import badness
from inspector.core.verdicts.needs import LOWER_BOUND
from inspector.core.words import shortened
from inspector.render.html import MARKS, Paging, render

Table = tuple[list[str], list[list[Any]]]
TAKEN_HEADS: dict[Kind, str] = {
    "need": "Needs not sent",
    "result": "Tool results never read",
    "message": "User's messages dropped",
}
_NOTHING = "–"


def leading_table(comparison: Comparison, *, with_links: bool = False) -> Table:
    rows: list[list[Any]] = []
    own = [each for each in comparison.outcomes if each.option.is_own and each not in comparison.leading]
    for each in (*comparison.leading, *own):
        rows.append([each.option.label, _cost(comparison, each), comparison.trade_off(each)])
        if with_links:
            rows[-1].append(_link(comparison, each, "", "Show") if each.taken else "")
    heads = ["Option", "Cost", "Trade-off"]
    return [*heads, ""] if with_links else heads, rows


def options_table(comparison: Comparison, *, with_links: bool = False) -> Table:
    """One row for each option. A column that says nothing is left out."""
    rows = []
    for each in comparison.outcomes:
        row: dict[str, Any] = {"Input tokens": f"{each.work.estimated_input:,}", "Cost": _cost(comparison, each)}
        for kind, head in TAKEN_HEADS.items() if comparison.is_replay else ():
            size = len(each.taken_of(kind))
            words = f"{size:,} of {each.needs:,}" if kind == "need" else f"{size:,}"
            row[head] = _link(comparison, each, kind, words) if size and with_links else words
        row["Facts"] = _facts(each)
        row["Cheaper from turn"] = comparison.break_even_turn(each, comparison.prices.cost) or _NOTHING
        row["Fewer tokens from turn"] = comparison.break_even_turn(each, tokens_used) or _NOTHING
        row = dict.fromkeys(row, _NOTHING) if each.problem else row
        rows.append({"Option": each.option.label, **row, "No figure, because": each.problem or _NOTHING})
    heads = [head for head in rows[0] if any(row[head] != _NOTHING for row in rows)] if rows else []
    return heads, [[row[head] for head in heads] for row in rows]


def _link(comparison: Comparison, outcome: Outcome, kind: str, words: str) -> dict[str, str]:
    return {"action": "finding", "value": f"{comparison.outcomes.index(outcome)}:{kind}", "words": words}


def _cost(comparison: Comparison, outcome: Outcome) -> str:
    share, prices = comparison.cost_share(outcome), comparison.prices
    money = f"{prices.cost(outcome.work):.6f}" if prices.are_given else ""
    return " · ".join(filter(None, ["" if share is None else f"{share:.0%}", money])) or _NOTHING


def _facts(outcome: Outcome) -> object:
    """Such as `2 kept, 1 to check`."""
    stated = sorted((each for each in outcome.facts if not each.was_never_stated), key=badness)
    if not stated:
        return _NOTHING
    counts = Counter("kept" if each.is_kept else MARKS[each.verdict][1] for each in stated)
    words = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return {"status": "yes" if stated[-1].is_kept else stated[-1].verdict, "words": words}


def taken_table(taken: Sequence[Taken]) -> Table:
    names = {"need": "a need", "result": "a tool result that no call read", "message": "a message of the user's"}
    rows = []
    for each in taken:
        happened = {"status": each.status, "note": each.cause} if each.kind == "need" else {"status": "withheld"}
        name = names[each.kind] + ("" if each.is_new else ", as in the recording")
        rows.append([each.thread_id, name, shortened(each.text, 120), happened])
    return ["Thread", "What", "Text", "What happens"], rows


def facts_table(comparison: Comparison) -> Table:
    usable = [each for each in comparison.outcomes if each.facts and not each.problem]
    phrases = list(dict.fromkeys(trace.fact.phrase for each in usable for trace in each.facts))
    rows = []
    for each in usable:
        traces = {trace.fact.phrase: trace for trace in each.facts}
        rows.append([each.option.label, *({"trace": traces[key]} if key in traces else _NOTHING for key in phrases)])
    return ["Option", *(shortened(phrase, 60) for phrase in phrases)], rows


def work_table(comparison: Comparison) -> Table:
    """The figures that the costs are worked out from."""
    heads = ["Option", "Calls", "Input tokens", "of them, summarizing", "Tool schemas"]
    heads += ["Billed input", "of it, cached", "Cache write surcharge", "Output", "Billed figures from"]
    rows = []
    for each in (each for each in comparison.outcomes if not each.problem):
        work, (tokens_in, cached, tokens_out) = each.work, each.work.billed
        figures = [work.calls, work.estimated_input, each.summarizing.estimated_input, work.schemas]
        figures += [tokens_in, cached, round(work.write_surcharge), tokens_out]
        source = "our estimate" if work.provider_input is None else "the provider"
        rows.append([each.option.label, *(f"{figure:,}" for figure in figures), source])
    return heads, rows


def about_costs(comparison: Comparison) -> str:
    prices = comparison.prices
    rule = prices.cache_rule or rule_for(comparison.model)
    return (
        f"Cost = ((billed input − cached × {1 - prices.cached_share:g} + surcharge) × {prices.input:g} + output × "
        f"{prices.output:g}) ÷ 1,000,000{'' if prices.are_given else ', with example prices'}. "
        f"Cache rule “{rule.name}”: {rule.label}. It assumes a warm cache and a start of {SHORTEST_CACHED:,} tokens "
        f"or more. Claude caches only if the requests ask for it. Tokens: {comparison.checks.counter.label}."
    )


def about_replay(comparison: Comparison) -> str:
    checked = "at every call" if comparison.checks.at_every_call else "at the last call only"
    about_facts = f"Facts were checked {checked}." if comparison.checks.pinned else ""
    return " ".join(filter(None, [comparison.coverage, about_facts, LOWER_BOUND, REPLAY_CAVEAT]))


def answer_html(outcome: Outcome, question: int, counter: TokenCounter, paging: Paging) -> str:
    """One option's answer to one question, and what became of the facts."""
    answer, tokens, others = outcome.answers[question], 0, []
    if answer.compared:
        tokens = counter(answer.compared.call.input)
        others = [counter(call.input) for call in answer.calls if call.output and call.id != answer.compared.call.id]
    return render("answer", outcome=outcome, answer=answer, tokens=tokens, others=others, paging=paging)


def work_bars_html(outcomes: Sequence[Outcome]) -> str:
    """Each option's input tokens as one bar, with the summarizer's share apart."""
    bars = []
    for each in (outcome for outcome in outcomes if not outcome.problem):
        total, summarizing = each.work.estimated_input, each.summarizing.estimated_input
        parts = {"human": total - summarizing, "summary": summarizing}
        bars.append({"label": each.option.label, "parts": parts, "total": total, "calls": each.work.calls})
    return render("work_bars", bars=bars, names={"human": "answer calls", "summary": "summarizer calls"})
