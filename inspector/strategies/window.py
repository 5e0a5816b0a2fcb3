"""Window: send a fixed number of earlier messages."""

from langchain_core.messages import AnyMessage

from inspector.core.setup.settings import Setting
from inspector.strategies.strategy import Chat, Strategy

KEEP = Setting("keep", "Keep: messages", 4)


def start_of_last(messages: list[AnyMessage], keep: int) -> int:
    """Where the last `keep` messages start. The cut moves forward past results whose call it would leave behind."""
    cut = max(len(messages) - keep, 0)
    while cut < len(messages) and messages[cut].type == "tool":
        cut += 1
    return cut


def last_few(chat: Chat) -> list[AnyMessage]:
    return chat.messages[start_of_last(chat.earlier, chat.numbers["keep"]) :]


CUT_CODE = """
def start_of_last(messages, keep):  # never between a tool call and its result
    starts = range(max(len(messages) - keep, 0), len(messages))
    return next((i for i in starts if messages[i].type != "tool"), len(messages))
"""
LINE = "earlier[start_of_last(earlier, $keep) :]"
CODE = f"""{CUT_CODE}

def to_send(state):
    earlier, current = split_turn(state["messages"])
    return {LINE} + current
"""

WINDOW = Strategy(
    name="window",
    label="Window",
    explanation="Stores everything, sends the last $keep earlier messages and the question.",
    select=last_few,
    code=CODE,
    acts_when="there are more than $keep earlier messages",
    settings=(KEEP,),
    reason="fell outside the window of $keep earlier messages",
    line=LINE,
)
