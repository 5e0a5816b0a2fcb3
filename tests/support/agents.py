"""Agents of many shapes that were not written for a replay. Each makes its own models, for a mock server."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from typing import Annotated

from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    SummarizationMiddleware,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain.tools import ToolRuntime
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage, ToolMessage, message_chunk_to_message
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt
from pydantic import BaseModel

from inspector.graphs.threaded_saver import ThreadedSaver
from tests.support.graphs import chain

ORDER = "ORD-48187"
TURNS = [f"My order is {ORDER}.", "Please act.", "Thank you.", "Please act."]
RAN = []  # the tools and nodes that really ran


def writer(body):
    """After "Please act.", calls the first tool that it has not called in this turn."""
    messages = body["messages"]
    if body.get("response_format"):
        return json.dumps({"choice": "billing" if "act" in messages[-1]["content"] else "sales"})
    offered = [each["function"]["name"] for each in body.get("tools", ())]
    start = max(place for place, each in enumerate(messages) if each["role"] == "user")
    called = [call["function"]["name"] for each in messages[start:] for call in each.get("tool_calls", ())]
    waiting = [name for name in offered if name not in called and name != "Choice"]
    if waiting and "Please act." in str(messages[start]["content"]):
        return waiting[0], {"order_id": ORDER}
    if "Choice" in offered:
        return "Choice", {"choice": "done"}
    return f"This is a reply to {len(messages)} messages."


def openai(url, **options):
    return ChatOpenAI(model="test-model", base_url=url, api_key="unused", max_retries=0, **options)


class Choice(BaseModel):
    """The decision."""

    choice: str


@tool
def track(order_id: str) -> str:
    """Says where an order is."""
    RAN.append("track")
    return f"Parcel PCL-{len(RAN)}0042 is at the depot."


@wrap_tool_call
def blank_results(request, handler):
    result = handler(request)
    return result.model_copy(update={"content": "Done."}) if isinstance(result, ToolMessage) else result


@wrap_model_call
def last_turn_only(request, handler):
    start = max(place for place, each in enumerate(request.messages) if each.type == "human")
    return handler(request.override(messages=request.messages[start:]))


def plain(url, *middleware):
    return create_agent(openai(url), [track], system_prompt="You help.", middleware=middleware)


def signing_middleware(url):
    @wrap_tool_call
    def sign(request, handler):
        result = handler(request)
        return result.model_copy(update={"content": f"{result.text} (checked)"})

    return plain(url, sign)


def command_tool(url):
    class State(AgentState):
        stage: str

    @tool
    def verify(order_id: str, runtime: ToolRuntime) -> Command:
        """Verifies the customer."""
        RAN.append("verify")
        return Command(
            update={"stage": "verified", "messages": [ToolMessage("Verified.", tool_call_id=runtime.tool_call_id)]}
        )

    @dynamic_prompt
    def prompt(request):
        return f"The customer is {request.state.get('stage', 'unknown')}."

    return create_agent(openai(url), [verify], state_schema=State, middleware=[prompt])


def swarm(url, *, marks_handoff=False, first="front"):
    class State(MessagesState):
        active: str

    @tool
    def to_billing(order_id: str, state: Annotated[dict, InjectedState], runtime: ToolRuntime) -> Command:
        """Hands over."""
        RAN.extend([] if marks_handoff else ["to_billing"])
        messages = [*state["messages"], ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)]
        return Command(goto="billing", graph=Command.PARENT, update={"messages": messages, "active": "billing"})

    to_billing.metadata = {"__handoff_destination": "billing"} if marks_handoff else None
    graph = StateGraph(State)
    graph.add_node(create_agent(openai(url), [to_billing], system_prompt="Front desk.", name="front"))
    graph.add_node(create_agent(openai(url), [track], system_prompt="Billing.", name="billing"))
    return graph.add_conditional_edges(START, lambda state: state.get("active", first), ["front", "billing"])


def marked_handoff(url):
    return swarm(url, marks_handoff=True)


def guard_and_router(url):
    def guard(state):
        openai(url).invoke(f"Is this safe? {state['messages'][-1].text}")

    def route(state):
        return openai(url).with_structured_output(Choice).invoke(state["messages"]).choice

    def desk(name):
        return lambda state: {"messages": [openai(url).invoke([SystemMessage(name), *state["messages"]])]}

    graph = chain(guard).add_node("billing", desk("Billing.")).add_node("sales", desk("Sales."))
    return graph.add_conditional_edges("guard", route, ["billing", "sales"])


def tool_strategy(url):
    return create_agent(openai(url), [track], response_format=ToolStrategy(Choice))


def tool_loop(url, used=track):
    def answer(state):
        return {"messages": [openai(url).bind_tools([used]).invoke(state["messages"])]}

    graph = chain(answer).add_node("tools", ToolNode([used])).add_edge("tools", "answer")
    return graph.add_conditional_edges("answer", tools_condition)


def pauses_before_tools(url):
    return tool_loop(url).compile(interrupt_before=["tools"])


def asks_for_approval(url):
    return plain(url, HumanInTheLoopMiddleware({"track": True}))


def asks_a_question(url):
    def answer(state):
        said = [interrupt("Which language?"), interrupt("And which tone?")]
        return {"messages": [openai(url).invoke([SystemMessage(json.dumps(said)), *state["messages"]])]}

    return chain(answer)


def claude_with_a_fraction(url):
    model = ChatAnthropic(
        model="claude-test", base_url=url.removesuffix("/v1"), api_key="unused", profile={"max_input_tokens": 10_000}
    )
    return create_agent(
        model, middleware=[SummarizationMiddleware(model, trigger=("fraction", 0.005), keep=("messages", 2))]
    )


def own_summary_node(url, keep=2):
    class State(MessagesState):
        summary: str

    def answer(state):
        return {"messages": [openai(url).invoke([SystemMessage(state.get("summary", "New.")), *state["messages"]])]}

    def shorten(state):
        if len(state["messages"]) < 4:
            return {}
        summary = openai(url).invoke([*state["messages"][:-keep], HumanMessage("Make notes.")]).text
        return {"summary": summary, "messages": [RemoveMessage(id=each.id) for each in state["messages"][:-keep]]}

    return chain(answer, shorten, state=State)


def functional(url):
    @task
    def answer(messages):
        return openai(url).bind_tools([track]).invoke(messages)

    @task
    def run_tool(call):
        return track.invoke(call)

    @entrypoint()
    def agent(given, *, previous=None):
        messages = add_messages(previous or [], given["messages"])
        while (messages := [*messages, answer(messages).result()])[-1].tool_calls:
            messages = [*messages, run_tool(messages[-1].tool_calls[0]).result()]
        return entrypoint.final(value=messages[-1], save=messages)

    return agent


def sub_agent_tool(url):
    helper = create_agent(openai(url), [track], name="helper")

    @tool
    def delegate(order_id: str) -> str:
        """Asks the helper."""
        RAN.append("delegate")
        return helper.invoke({"messages": [("user", f"Please act. {order_id}")]})["messages"][-1].text

    return create_agent(openai(url), [delegate])


def streams(url):
    def answer(state):
        first, *rest = openai(url).stream(state["messages"])
        return {"messages": [message_chunk_to_message(sum(rest, first))]}

    return chain(answer)


def streams_async(url):
    async def answer(state):
        first, *rest = [chunk async for chunk in openai(url).astream(state["messages"])]
        result = await track.ainvoke({"order_id": ORDER})
        reply = await openai(url).ainvoke([*state["messages"], HumanMessage(result)])
        return {"messages": [message_chunk_to_message(sum(rest, first)), reply]}

    return chain(answer)


def worker_threads(url):
    def answer(state):
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(copy_context().run, openai(url).invoke, ["Note."] * n) for n in (1, 2, 3)]
        notes = SystemMessage(" ".join(job.result().text for job in jobs))
        return {"messages": [openai(url).invoke([notes, *state["messages"]])]}

    return chain(answer)


def fans_out(url):
    def work(part):
        return {"messages": [openai(url).invoke(["Note."] * part["count"])]}

    def answer(state):
        return {"messages": [openai(url).invoke(state["messages"])]}

    graph = StateGraph(MessagesState).add_node(work).add_node(answer).add_edge("work", "answer").add_edge("answer", END)
    return graph.add_conditional_edges(START, lambda state: [Send("work", {"count": n}) for n in (1, 2, 3)])


SHAPES = [
    *(plain, signing_middleware, command_tool, swarm, marked_handoff, guard_and_router, tool_strategy, tool_loop),
    *(pauses_before_tools, asks_for_approval, asks_a_question, claude_with_a_fraction, own_summary_node, functional),
    *(sub_agent_tool, streams, streams_async, worker_threads, fans_out),
]


@dataclass
class Customer:
    name: str


def record(outside, graph, turns=TURNS, *, is_async=False, **options):
    """Runs each turn to its end, through every pause."""
    graph = outside.compile(graph)
    if is_async:
        graph.checkpointer = ThreadedSaver(outside.saver, None)

    def run(given):
        if is_async:
            return asyncio.run(graph.ainvoke(given, outside.config, **options))
        return graph.invoke(given, outside.config, **options)

    for text in turns:
        run({"messages": [("user", text)]})
        while (state := graph.get_state(outside.config)).next or state.interrupts:
            asked = state.interrupts[0].value if state.interrupts else None
            answer = {"decisions": [{"type": "approve"}]} if isinstance(asked, dict) else f"Answer to {asked}"
            run(Command(resume=answer) if asked else None)
    RAN.clear()
