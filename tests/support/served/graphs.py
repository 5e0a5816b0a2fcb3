"""What the tests' Agent Server serves."""

import os

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph_sdk import Auth

from inspector import Recorder

auth = Auth()
model = FakeListChatModel(responses=["Noted."])


@auth.authenticate
async def check_key(headers: dict):
    if headers.get(b"x-api-key") != b"right-key":
        raise Auth.exceptions.HTTPException(403, f"Wrong key {headers.get(b'x-api-key')}")
    return {"identity": "tester"}


def answer(state):
    if state["messages"][-1].text == "fail":
        raise ValueError("on purpose")
    return {"messages": [AIMessage("ok")]}


async def reply(state):
    return {"messages": [await model.ainvoke(state["messages"][-1:])]}


plain = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
inner = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
nested = StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner").compile()
recorded = nested.with_config(callbacks=[Recorder(os.environ["CALLS_FILE"])])
