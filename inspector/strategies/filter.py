"""Filter: leave out the tool calls and results of earlier turns."""

from langchain_core.messages import AIMessage, AnyMessage

from inspector.strategies.strategy import Chat, Strategy


def without_tools(chat: Chat) -> list[AnyMessage]:
    kept: list[AnyMessage] = []
    for message in chat.earlier:
        if isinstance(message, AIMessage) and (message.tool_calls or message.invalid_tool_calls):
            kept += [AIMessage(message.text, id=message.id, name=message.name)] if message.text else []
        elif message.type != "tool":
            kept.append(message)
    return kept + chat.current


LINE = "filter_messages(earlier, exclude_tool_calls=True)"
CODE = f"""
def to_send(state):
    earlier, current = split_turn(state["messages"])
    return {LINE} + current
"""

FILTER = Strategy(
    name="filter",
    label="Filter",
    explanation="Stores everything, sends all but earlier tool calls and results. A chat with no tools is sent whole.",
    select=without_tools,
    code=CODE,
    acts_when="an earlier turn has called a tool",
    reason="left out as tool calls or results of an earlier turn",
    line=LINE,
)
