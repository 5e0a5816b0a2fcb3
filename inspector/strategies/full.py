"""Full: send every stored message."""

from langchain_core.messages import AnyMessage

from inspector.strategies.strategy import Chat, Strategy


def everything(chat: Chat) -> list[AnyMessage]:
    return chat.messages


CODE = """
def to_send(state):
    return state["messages"]
"""

FULL = Strategy("full", "Full", "Stores everything and sends everything.", everything, CODE)
