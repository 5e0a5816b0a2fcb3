"""What the next call would get, worked out without making it."""

from dataclasses import dataclass, replace
from typing import Any

from langgraph.graph import add_messages
from langgraph.runtime import Runtime

from inspector.core.cost.prices import TokenCounter
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings, settings_json
from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import StoredVsSent, compare_with_state
from inspector.graphs import nodes
from inspector.graphs.built_in import BuiltInGraph
from inspector.models.conversion import to_langchain, to_record
from inspector.models.private import private


@dataclass(frozen=True, slots=True)
class Preview:
    """The next call's input, compared with the state."""

    compared: StoredVsSent
    to_summarize: int  # how many messages the summarizer would read first


@private
def preview(scenario: Scenario, settings: Settings, counter: TokenCounter, state: Checkpoint, question: str) -> Preview:
    """What the next call would get from this state, by the answer node's own code and with no model call."""
    setup = BuiltInGraph(scenario, settings, counter_name=counter.name).setup()
    asked = Message("human", question, id="inspector:question")
    values: Any = {"messages": [to_langchain(message) for message in (*state.messages, asked)]}
    values |= {name: state.fields[name] for name in ("summary", "summarized_through") if name in state.fields}
    if scenario.documents:
        values |= nodes.retrieve(values, Runtime(context=setup))
    call = Call(
        "",
        "answer",
        state.id,
        tuple(map(to_record, nodes.model_input(values, setup))),
        settings=settings_json(settings),
    )
    due = nodes.due(values, setup).to_summarize if setup.strategy.node("before") else ()
    return Preview(compare_with_state(state, call), len(due))


@private
def selected(scenario: Scenario, settings: Settings) -> list[Message]:
    """What an answer call gets for the scenario's last turn, after the compaction has run on the turns before it."""
    setup, start = BuiltInGraph(scenario, settings).setup(), turn_start(scenario.messages)
    messages: list[Any] = [to_langchain(message) for message in scenario.messages]
    originals = {id(live): message for live, message in zip(messages, scenario.messages, strict=True)}
    state: Any = {"messages": messages}
    if compaction := setup.strategy.compaction:
        is_before = compaction.when == "before"
        given: Any = state if is_before else {"messages": messages[:start]}
        update = nodes.COMPACTION_NODES[compaction.node](given, Runtime(context=replace(setup, answering=is_before)))
        state = update | {"messages": add_messages([*messages], update.get("messages", []))}
    return [originals.get(id(message)) or to_record(message) for message in nodes.model_input(state, setup)]
