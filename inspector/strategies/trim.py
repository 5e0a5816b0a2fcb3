"""Trim: send the newest whole turns that fit a token budget."""

from collections.abc import Mapping
from math import ceil

from langchain_core.messages import AnyMessage, trim_messages

from inspector.core.setup.scenario import DEFAULT_BUDGET
from inspector.core.setup.settings import Setting
from inspector.strategies.strategy import Chat, Strategy

BUDGET = Setting("budget", "Budget: tokens of earlier history", DEFAULT_BUDGET, is_tokens=True)
STEP = Setting(
    "step", "Step: cut this many tokens at once, so that a prompt cache lasts (0 is off)", 0, is_optional=True
)


def first_that_fits(chat: Chat) -> int:
    """Where the newest earlier turns that fit the budget begin."""
    budget, step = chat.numbers["budget"], chat.numbers.get("step", 0)
    if step:  # a whole number of steps is cut, so the start stays in its place until the next one is due
        total = chat.count(chat.earlier)
        budget = max(total - ceil(max(total - budget, 0) / step) * step, 0)
    kept = trim_messages(chat.earlier, max_tokens=budget, token_counter=chat.count, strategy="last", start_on="human")
    return len(chat.earlier) - len(kept)


def within_budget(chat: Chat) -> list[AnyMessage]:
    return chat.messages[first_that_fits(chat) :]


REASON = "did not fit the budget of $budget tokens for earlier turns"
LINE = 'trim_messages(earlier, max_tokens=$budget, strategy="last", start_on="human", token_counter=count_tokens)'
_LINE = LINE.replace("$budget", "$limit")
CODE = f"""$in_steps
def to_send(state):
    earlier, current = split_turn(state["messages"])
    kept = {_LINE}
    return kept + current
"""
_IN_STEPS = """
from math import ceil

def in_steps(total, budget={budget}, step={step}):  # cuts whole steps, so the start of the input seldom moves
    return max(total - ceil(max(total - budget, 0) / step) * step, 0)

"""


def _pieces(numbers: Mapping[str, int]) -> dict[str, str]:
    if not numbers["step"]:
        return {"limit": str(numbers["budget"]), "in_steps": "", "how": ""}
    how = f", cut in steps of {numbers['step']}"
    return {"limit": "in_steps(count_tokens(earlier))", "in_steps": _IN_STEPS.format(**numbers), "how": how}


TRIM = Strategy(
    name="trim",
    label="Trim",
    explanation="Stores everything, sends the question and the newest earlier turns that fit $budget tokens$how.",
    select=within_budget,
    code=CODE,
    acts_when="the earlier messages take more than $budget tokens",
    settings=(BUDGET, STEP),
    reason=f"{REASON}$how",
    line=_LINE,
    pieces=_pieces,
)
