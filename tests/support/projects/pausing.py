"""Graphs that stop for an answer, and two whose middleware has only one form."""

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from inspector.graphs.tools import add
from inspector.models.standin_model import StandIn


def colour(state):
    return {"messages": [("ai", f"Colour: {interrupt('Which colour?')}")]}


def size(state):
    return {"messages": [("ai", f"Size: {interrupt({'ask': 'size'})['size']}")]}


def confirm(state):
    return {"messages": [("ai", f"{interrupt('Sure?')}, {interrupt('Sure?')}")]}


@wrap_model_call
def only_sync(request, handler):
    return handler(request)


@wrap_model_call
async def only_async(request, handler):
    return await handler(request)


two = StateGraph(MessagesState).add_node(colour).add_node(size).add_edge(START, "colour").add_edge(START, "size")
twice = StateGraph(MessagesState).add_node(confirm).add_edge(START, "confirm")
reviewed = create_agent(StandIn(), [add], middleware=[HumanInTheLoopMiddleware({"add": True})])
sync_agent = create_agent(StandIn(), [add], middleware=[only_sync])
async_agent = create_agent(StandIn(), [add], middleware=[only_async])
