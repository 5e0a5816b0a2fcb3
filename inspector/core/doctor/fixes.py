"""The few lines that fix a fault. The tests apply each one to a graph that has that fault."""

ADD_REDUCER = """from typing import Annotated, TypedDict
from langgraph.graph import add_messages

class State(TypedDict):
    messages: Annotated[list, add_messages]"""

FIXED_ID = """from langchain_core.messages import SystemMessage

def system_message(text):  # the same id replaces the stored one
    return SystemMessage(text, id="system-prompt")"""

REMOVE_ALL_FIRST = """from langchain_core.messages import RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

def keep_only(messages):  # return this from the node
    return {"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *messages]}"""

KEEP_LESS = """from langchain.agents.middleware import SummarizationMiddleware

def summarizer(model, tokens):  # `tokens` must be several times your largest message
    return SummarizationMiddleware(model, trigger=("tokens", tokens), keep=("tokens", tokens // 4))"""

CLEAR_RESULTS = """from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware

def clear_old_results(tokens):  # for create_agent(middleware=[...]); well below the model's limit
    return ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=tokens, keep=1)])"""

SKIP_BLANKS = """def without_blanks(messages):  # send these to the model
    needed = lambda m: m.type == "tool" or getattr(m, "tool_calls", None)
    return [m for m in messages if needed(m) or str(m.content or "").strip()]"""

ONE_RUN_AT_A_TIME = """import threading

locks = {}  # for one process; with several, lock in the database

def invoke_in_turn(graph, state, config):
    with locks.setdefault(config["configurable"]["thread_id"], threading.Lock()):
        return graph.invoke(state, config)"""

CALL_IN_A_TASK = """from langgraph.func import task

@task
def ask_model(messages):  # in the node: ask_model(messages).result(); a resume reuses the saved result
    return model.invoke(messages)"""

CHANGING_TEXT_LAST = """from langchain_core.messages import HumanMessage, SystemMessage

def model_input(fixed_prompt, messages, changing_text):
    return [SystemMessage(fixed_prompt), *messages, HumanMessage(changing_text)]"""

ONLY_BETWEEN_TURNS = """from langchain.agents.middleware import SummarizationMiddleware

class BetweenTurns(SummarizationMiddleware):  # under ainvoke, do the same in abefore_model
    def before_model(self, state, runtime):
        return super().before_model(state, runtime) if state["messages"][-1].type == "human" else None"""

ONE_CALL_AT_A_TIME = """from langchain.agents.middleware import wrap_model_call

@wrap_model_call
def one_call_at_a_time(request, handler):  # for create_agent(middleware=[...])
    return handler(request.override(model_settings={**request.model_settings, "parallel_tool_calls": False}))"""

KEEP_SUBGRAPH_STATE = """def with_memory(builder):  # the subgraph then continues from its last run in this thread
    return builder.compile(checkpointer=True)"""

ANSWER_INVALID_CALLS = """from langchain_core.messages import ToolMessage

def with_errors(reply):  # store these in place of the reply alone
    said = "The arguments were not valid JSON."
    return [reply, *(ToolMessage(said, tool_call_id=c["id"], status="error") for c in reply.invalid_tool_calls)]"""

SAVE_PART = """from langchain_core.messages import AIMessage

def save_part(graph, config, shown, node="model"):  # `shown` is the text that was streamed before the stop
    graph.update_state(config, {"messages": [AIMessage(shown)]}, as_node=node)"""
