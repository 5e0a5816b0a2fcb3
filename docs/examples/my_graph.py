"""A graph of your own. Drive it with: state-inspector serve --graph docs/examples/my_graph.py:builder"""

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph

model = FakeListChatModel(responses=["Noted."])  # put your own model here


def reply(state: MessagesState) -> dict[str, object]:
    return {"messages": [model.invoke(state["messages"][-3:])]}


builder = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply")
