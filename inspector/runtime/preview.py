"""What the next call would get, worked out without making it."""

from dataclasses import dataclass
from typing import Any

from langgraph.runtime import Runtime

from inspector.core.ledger import Ledger, build_ledger
from inspector.core.records import Call, Checkpoint, Message
from inspector.runtime import graph, tokens
from inspector.runtime.assembly import make_setup
from inspector.runtime.bridge import to_langchain, to_record
from inspector.runtime.standin import StandIn
from inspector.runtime.workspace import Thread


@dataclass(frozen=True, slots=True)
class Preview:
    ledger: Ledger
    to_summarize: int  # how many messages the summarizer would read first


def preview(thread: Thread, state: Checkpoint, question: str) -> Preview:
    """What the next call would get from this state, by the answer node's own code and with no model call."""
    setup = make_setup(thread.scenario, thread.settings, StandIn(), tokens.counter(thread.counter))
    asked = Message("human", question, id="inspector:question")
    values: Any = {"messages": [to_langchain(message) for message in (*state.messages, asked)]}
    values |= {name: state.fields[name] for name in ("summary", "summarized_through") if name in state.fields}
    if thread.scenario.documents:
        values |= graph.retrieve(values, Runtime(context=setup))
    call = Call("", "answer", state.id, tuple(map(to_record, graph.model_input(values, setup))))
    due = graph.due(values, setup)[0] if setup.skip_current_turn else []
    return Preview(build_ledger(state, call), len(due))
