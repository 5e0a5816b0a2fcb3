"""Clear tools: replace old tool results in what is sent, with the edit of LangChain's ContextEditingMiddleware."""

from dataclasses import replace

from langchain_core.messages import AnyMessage

from inspector.strategies.strategy import Chat, Strategy
from inspector.strategies.trim import BUDGET
from inspector.strategies.window import KEEP


def cleared(chat: Chat) -> list[AnyMessage]:
    from langchain.agents.middleware import ClearToolUsesEdit  # slow to import, and only two strategies need it

    messages = chat.messages  # a new list, so the edit leaves the state's own as it is
    ClearToolUsesEdit(trigger=chat.numbers["budget"], keep=chat.numbers["keep"]).apply(
        messages, count_tokens=chat.count
    )
    return messages


LINE = "ClearToolUsesEdit(trigger=$budget, keep=$keep)"
CODE = f"""
from langchain.agents.middleware import ClearToolUsesEdit

EDIT = {LINE}  # as in ContextEditingMiddleware, which estimates tokens from characters

def to_send(state):
    messages = list(state["messages"])
    EDIT.apply(messages, count_tokens=count_tokens)
    return messages
"""

CLEAR_TOOLS = Strategy(
    name="clear-tools",
    label="Clear tools",
    explanation="Stores everything. Above $budget tokens, sends “[cleared]” for all but the last $keep tool results.",
    select=cleared,
    code=CODE,
    acts_when="there are more than $budget tokens and more than $keep tool results",
    settings=(replace(BUDGET, label="Budget: clear above this many tokens"), replace(KEEP, label="Keep: tool results")),
    reason="The history is over $budget tokens, so all but the last $keep tool results are cleared.",
    line=LINE,
)
