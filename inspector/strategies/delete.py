"""Delete: after each answer, remove all but the last few messages from the state."""

from inspector.strategies import full
from inspector.strategies.strategy import Chat, Compaction, Plan, Strategy
from inspector.strategies.window import CUT_CODE, KEEP, cut_for_last


def delete_old(chat: Chat) -> Plan:
    return Plan(to_remove=chat.messages[: cut_for_last(chat.messages, chat.numbers["keep"])])


LINE = "[RemoveMessage(id=m.id) for m in messages[: cut_for_last(messages, $keep)]]"
CODE = f"""{CUT_CODE}

def delete(state):  # a node, after answer
    messages = state["messages"]
    return {{"messages": {LINE}}}

{full.CODE}"""

DELETE = Strategy(
    name="delete",
    label="Delete",
    explanation="After each answer, RemoveMessage takes all but the last $keep out of the state.",
    select=full.everything,
    code=CODE,
    settings=(KEEP,),
    compaction=Compaction("delete", "after", delete_old, "Only the last $keep messages stay.", LINE),
)
