from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from langchain_core.messages import AnyMessage
from langgraph.graph import START, StateGraph, add_messages
from langgraph.managed import IsLastStep
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime, get_runtime

from helper_agent.context import Context, chat_model


@dataclass
class Input:
    messages: Annotated[Sequence[AnyMessage], add_messages] = field(default_factory=list)


@dataclass
class State(Input):
    is_last_step: IsLastStep = False


async def whoami() -> str:
    """Name the user."""
    return get_runtime(Context).context.user_id


async def think(state: State, runtime: Runtime[Context]):
    return {"messages": [await chat_model(runtime.context).bind_tools([whoami]).ainvoke(state.messages)]}


builder = StateGraph(State, input_schema=Input, context_schema=Context).add_node(think)
builder.add_node("tools", ToolNode([whoami])).add_edge(START, "think").add_edge("tools", "think")
graph = builder.add_conditional_edges("think", tools_condition).compile()
