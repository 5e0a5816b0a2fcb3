"""Other people's graphs, in short form: a scripted model, and a store with call records to run them on."""

import sqlite3
from typing import Any

from langchain_core.language_models import BaseChatModel, FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from inspector import Recorder
from inspector.recording.sources import open_source

QUESTIONS = ('My name is "Ana".\nI keep bees.', "ok", "Where should the hive stand?", "ok", "And in winter?")


class Scripted(BaseChatModel):
    """Replies with what `reply` makes of the input: a text or a message."""

    reply: Any = lambda messages: f"A reply to {len(messages)} messages, {sum(len(m.text) for m in messages)} letters."

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = self.reply(messages)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply) if isinstance(reply, str) else reply)])


def says(text):
    return Scripted(reply=lambda messages: text)


def calls_tool(name, **arguments):
    """A model that calls one tool after each question, and answers when it has the result."""

    def reply(messages):
        if messages[-1].type == "tool":
            return f"The tool says {messages[-1].text}"
        return AIMessage("", tool_calls=[{"id": f"call_{id(messages[-1])}", "name": name, "args": arguments}])

    return Scripted(reply=reply)


def chain(*nodes, state=MessagesState):
    """Nodes in a row. Each is a function or a pair of a name and a function."""
    named = [node if isinstance(node, tuple) else (node.__name__.strip("<>"), node) for node in nodes]
    return StateGraph(state).add_sequence(named).add_edge(START, named[0][0])


class Outside:
    """A store and a calls file, as another program would write them."""

    def __init__(self, folder):
        self.store, self.calls = str(folder / "store.sqlite"), str(folder / "calls.jsonl")
        self.saver = SqliteSaver(sqlite3.connect(self.store, check_same_thread=False))
        self.config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder(self.calls)]}

    def compile(self, graph):
        return graph.compile(self.saver) if isinstance(graph, StateGraph) else graph.copy({"checkpointer": self.saver})

    def chat(self, graph, questions=QUESTIONS, key="messages", **options):
        graph = self.compile(graph)
        for text in questions:
            graph.invoke({key: [("user", text)]}, self.config, **options)
        return self.history

    @property
    def history(self):
        return open_source(self.store, [self.calls]).history("1")


def chat_graph(saver, keep=1000):
    """Answers "Noted." to the last `keep` messages."""
    model = FakeListChatModel(responses=["Noted."])

    def answer(state):
        return {"messages": [model.invoke(state["messages"][-keep:])]}

    return StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile(saver)
