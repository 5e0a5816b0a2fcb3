"""Summary + recent: send a summary and the newest turns, and remove nothing."""

from inspector.strategies import trim
from inspector.strategies.strategy import Chat, Compaction, Plan, Strategy
from inspector.strategies.summarize import REQUEST_CODE, SUMMARY_CODE


def summarize_overflow(chat: Chat) -> Plan:
    covered = next((i + 1 for i, message in enumerate(chat.earlier) if message.id == chat.summarized_through), 0)
    return Plan(to_summarize=chat.earlier[covered:]) if covered < trim.first_that_fits(chat) else Plan()


CODE = f"""{SUMMARY_CODE}

def recent(earlier):
    return {trim.LINE}


def summarize(state):  # a node, before answer; declare `summarized_through: str` too
    earlier, _ = split_turn(state["messages"])
    covered = next((i + 1 for i, m in enumerate(earlier) if m.id == state.get("summarized_through")), 0)
    if len(messages := earlier[covered:]) <= len(recent(earlier)):
        return {{}}
    written = model.invoke({REQUEST_CODE}, QUIET)
    return {{"summary": written.text, "summarized_through": messages[-1].id}}


def to_send(state):
    earlier, current = split_turn(state["messages"])
    return $summary_if_sent + $after_summary
"""

SUMMARY_RECENT = Strategy(
    name="summary-recent",
    label="Summary + recent",
    explanation="Stores every message and a summary. Sends the summary and the newest turns that fit $budget tokens.",
    select=trim.within_budget,
    code=CODE,
    after_summary="recent(earlier) + current",
    acts_when="the earlier messages take more than $budget tokens",
    settings=(trim.BUDGET,),
    reason=trim.REASON,
    line=trim.LINE,
    compaction=Compaction("summarize", "before", summarize_overflow),
)
