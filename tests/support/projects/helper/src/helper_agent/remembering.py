from contextlib import asynccontextmanager

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime

from .context import Context, chat_model


async def reply(state: MessagesState, runtime: Runtime[Context]):
    shelf = ("notes", runtime.context.user_id)
    notes = [item.value["text"] for item in await runtime.store.asearch(shelf, query="anything")]
    answer = await chat_model(runtime.context).ainvoke([("system", f"Notes: {notes}"), state["messages"][-1]])
    await runtime.store.aput(shelf, str(len(notes)), {"text": state["messages"][-1].text})
    return {"messages": [answer]}


@asynccontextmanager
async def make_graph(config):
    yield StateGraph(MessagesState, context_schema=Context).add_node(reply).add_edge(START, "reply").compile()
