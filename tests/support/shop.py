"""A shop's store: release 2 doubles a tool's output, and in some threads a window hides the order number."""

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from tests.support.graphs import Scripted, chain

TOPICS = ("Where is my parcel?", "I want to return a lamp.", "My invoice is wrong.", "Can I change the address?")


def _reply(messages):
    usage = {"input_tokens": sum(len(m.text) for m in messages) // 4, "output_tokens": 5, "total_tokens": 0}
    if messages[-1].text.startswith("Please look"):
        call = {"id": f"call_{len(messages)}", "name": "search_orders", "args": {}}
        return AIMessage("", tool_calls=[call], usage_metadata=usage)
    return AIMessage("I have noted that.", usage_metadata=usage)


def write_shop(outside, threads, forgetful=()):
    model = Scripted(reply=_reply)

    def agent(state, config):
        start = 2 if int(config["configurable"]["thread_id"][1:]) in forgetful and state["messages"][4:] else 0
        return {"messages": [model.invoke([SystemMessage("You help customers."), *state["messages"][start:]])]}

    def tools(state, config):
        rows = "".join(f"row {n}: a lamp, shipped. " for n in range(40 * int(config["metadata"]["release"])))
        return {"messages": [ToolMessage(rows, tool_call_id=state["messages"][-1].tool_calls[0]["id"])]}

    builder = chain(agent).add_node(tools).add_edge("tools", "agent")
    builder.add_conditional_edges("agent", lambda state: "tools" if state["messages"][-1].tool_calls else "__end__")
    graph = outside.compile(builder)
    for number in range(threads):
        order = f"ORD-{48000 + number}"
        metadata = {"release": "1" if number < threads // 2 else "2"}
        if number == 0:
            metadata["api_key"] = "sk-abcdefghijklmnopqrstuvwx"
        config = {**outside.config, "configurable": {"thread_id": f"t{number}"}, "metadata": metadata}
        turns = [f"{TOPICS[number % 4]} It is {order}.", f"Write to person{number}@example.com.", "Please look."]
        for text in [*turns, *([f"As I said, it is {order}."] if number % 5 == 0 else [])]:
            graph.invoke({"messages": [HumanMessage(text)]}, config)
