"""Delete: after each answer, remove all but the last few messages from the state."""

from inspector.strategies import full
from inspector.strategies.strategy import Chat, Compaction, Plan, Strategy
from inspector.strategies.window import CUT_CODE, KEEP, start_of_last


def delete_old(chat: Chat) -> Plan:
    return Plan(to_remove=chat.messages[: start_of_last(chat.messages, chat.numbers["keep"])])


LINE = "[RemoveMessage(id=m.id) for m in old_messages]"
CODE = f"""{CUT_CODE}

def delete(state):  # a node, after answer
    messages = state["messages"]
    old_messages = messages[: start_of_last(messages, $keep)]
    return {{"messages": {LINE}}}

{full.CODE}"""

DELETE = Strategy(
    name="delete",
    label="Delete",
    explanation="After each answer, RemoveMessage takes all but the last $keep out of the state.",
    select=full.everything,
    code=CODE,
    acts_when="a turn ends with more than $keep messages",
    settings=(KEEP,),
    compaction=Compaction("delete", "after", delete_old, "Only the last $keep messages stay.", LINE),
)
