"""What the next call would get, worked out without making it."""

from dataclasses import dataclass
from typing import Any

from langgraph.runtime import Runtime

from inspector.core.costs import Counter
from inspector.core.records import Call, Checkpoint, Message
from inspector.core.scenario import Scenario, Settings
from inspector.core.stored_vs_sent import StoredVsSent, compare_with_state
from inspector.graphs import nodes as graph
from inspector.graphs.built_in import make_setup
from inspector.models.conversion import to_langchain, to_record
from inspector.models.standin_model import StandIn


@dataclass(frozen=True, slots=True)
class Preview:
    compared: StoredVsSent
    to_summarize: int  # how many messages the summarizer would read first


def preview(scenario: Scenario, settings: Settings, counter: Counter, state: Checkpoint, question: str) -> Preview:
    """What the next call would get from this state, by the answer node's own code and with no model call."""
    setup = make_setup(scenario, settings, StandIn(), counter)
    asked = Message("human", question, id="inspector:question")
    values: Any = {"messages": [to_langchain(message) for message in (*state.messages, asked)]}
    values |= {name: state.fields[name] for name in ("summary", "summarized_through") if name in state.fields}
    if scenario.documents:
        values |= graph.retrieve(values, Runtime(context=setup))
    call = Call("", "answer", state.id, tuple(map(to_record, graph.model_input(values, setup))))
    due = graph.due(values, setup)[0] if setup.skip_current_turn else []
    return Preview(compare_with_state(state, call), len(due))
