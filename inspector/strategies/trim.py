"""Trim: send the newest whole turns that fit a token budget."""

from langchain_core.messages import AnyMessage, trim_messages

from inspector.core.setup.scenario import DEFAULT_BUDGET
from inspector.core.setup.settings import Setting
from inspector.strategies.strategy import Chat, Strategy

BUDGET = Setting("budget", "Budget: tokens of earlier history", DEFAULT_BUDGET, is_tokens=True)


def first_that_fits(chat: Chat) -> int:
    """Where the newest earlier turns that fit the budget begin."""
    kept = trim_messages(
        chat.earlier, max_tokens=chat.numbers["budget"], token_counter=chat.count, strategy="last", start_on="human"
    )
    return len(chat.earlier) - len(kept)


def within_budget(chat: Chat) -> list[AnyMessage]:
    return chat.messages[first_that_fits(chat) :]


REASON = "did not fit the budget of $budget tokens for earlier turns"
LINE = 'trim_messages(earlier, max_tokens=$budget, strategy="last", start_on="human", token_counter=count_tokens)'
CODE = f"""
def to_send(state):
    earlier, current = split_turn(state["messages"])
    kept = {LINE}
    return kept + current
"""

TRIM = Strategy(
    name="trim",
    label="Trim",
    explanation="Stores everything, sends the question and the newest earlier turns that fit $budget tokens.",
    select=within_budget,
    code=CODE,
    settings=(BUDGET,),
    reason=REASON,
    line=LINE,
)
