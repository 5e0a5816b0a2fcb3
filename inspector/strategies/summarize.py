"""Summarize: when the chat is long, write a summary and remove the messages that it replaces."""

from inspector.core.setup.settings import Setting
from inspector.core.thread.prompt import SUMMARY_LEAD, SUMMARY_REQUEST
from inspector.strategies.full import everything
from inspector.strategies.strategy import Chat, Compaction, Plan, Strategy
from inspector.strategies.window import CUT_CODE, start_of_last

TRIGGER = Setting("trigger", "Trigger: summarize above this many messages", 6)


def summarize_and_delete(chat: Chat) -> Plan:
    if len(chat.messages) <= chat.numbers["trigger"]:
        return Plan()
    return Plan(chat.messages, chat.messages[: start_of_last(chat.messages, 2)])


SUMMARY_CODE = f"""
def summary(state):  # declare `summary: str` in your state
    return [HumanMessage("{SUMMARY_LEAD}" + state["summary"])] if state.get("summary") else []
"""
REQUEST_CODE = f'[RULES, *summary(state), *messages, HumanMessage("{SUMMARY_REQUEST}")]'
LINE = "[RemoveMessage(id=m.id) for m in old_messages]"
CODE = f"""{CUT_CODE}
{SUMMARY_CODE}

def summarize(state):  # a node, after answer
    messages = state["messages"]
    if len(messages) <= $trigger:
        return {{}}
    written = model.invoke({REQUEST_CODE}, QUIET)
    old_messages = messages[: start_of_last(messages, 2)]
    removals = {LINE}
    return {{"summary": written.text, "messages": removals}}


def to_send(state):
    return $summary_if_sent + $after_summary
"""

SUMMARIZE = Strategy(
    name="summarize",
    label="Summarize",
    explanation="With more than $trigger messages, writes a summary after the answer and removes all but the last 2.",
    select=everything,
    code=CODE,
    after_summary='state["messages"]',
    acts_when="a turn ends with more than $trigger messages",
    settings=(TRIGGER,),
    compaction=Compaction(
        "summarize",
        "after",
        summarize_and_delete,
        "With more than $trigger messages, a summary replaces all but the last 2.",
        LINE,
    ),
)
