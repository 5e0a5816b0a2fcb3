"""The few lines of plain LangGraph that a user pastes into their own graph to get a strategy."""

import ast
import re
from string import Template

from inspector.core.cost.prices import EXACT
from inspector.core.setup.settings import Settings
from inspector.strategies.catalog import strategy_named

_FROM_LANGCHAIN = "HumanMessage RemoveMessage SystemMessage convert_to_messages filter_messages trim_messages".split()  # noqa: SIM905
_LONGEST_SHOWN_PROMPT = 400
_IMPORT = re.compile(r"^(?:from|import) .*", re.MULTILINE)
_EXACT_COUNTER = (
    "from langchain_openai import ChatOpenAI",
    'count_tokens = ChatOpenAI(model="gpt-4o-mini", api_key="unused").get_num_tokens_from_messages  # no model call',
)
_ROUGH_COUNTER = ("from langchain_core.messages.utils import count_tokens_approximately as count_tokens", "")
_SPLIT_TURN = """
def split_turn(messages):  # the earlier history, and the current turn
    start = max((i for i, m in enumerate(messages) if m.type == "human"), default=0)
    return messages[:start], messages[start:]
"""
_ANSWER = """
def answer(state):  # your model node; `model` is your chat model
    return {"messages": [model.invoke(SYSTEM + to_send(state))]}
"""


def take_away(settings: Settings, counter_name: str = EXACT) -> str:
    strategy = strategy_named(settings.strategy)
    summary = "summary(state)" if settings.send_summary else "[]"
    code = Template(strategy.filled(strategy.code, settings)).safe_substitute(summary_if_sent=summary)
    imports, constants = [], [f"SYSTEM = [SystemMessage({settings.system!r})]" if settings.system else "SYSTEM = []"]
    if strategy.summarizes:
        constants.append(f"RULES = SystemMessage({settings.summary_rules!r})")
    if "count_tokens" in code:
        imported, defined = _EXACT_COUNTER if counter_name == EXACT else _ROUGH_COUNTER
        imports.append(imported)
        constants.append(defined)
    if "split_turn" in code:
        code = f"{_SPLIT_TURN}\n{code}"
    imports += re.findall(_IMPORT, code)
    code = re.sub(_IMPORT, "", code)
    used = [name for name in _FROM_LANGCHAIN if name == "SystemMessage" or name in code]
    imports.insert(0, f"from langchain_core.messages import {', '.join(used)}")
    functions = re.sub(r"\n{2,}", "\n\n", f"{code}\n{_ANSWER}").strip()
    return "\n\n".join(["\n".join(imports), "\n".join(filter(None, constants)), functions]) + "\n"


def with_short_prompt(settings: Settings) -> Settings:
    """For code on a screen, where a real agent's system prompt would bury the lines that matter."""
    is_long = len(settings.system) > _LONGEST_SHOWN_PROMPT
    return settings.changed(system="(put your system prompt here)") if is_long else settings


def function_from(code: str, name: str) -> str:
    """Empty if the code has no such function."""
    found = (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef) and node.name == name)
    return next((ast.get_source_segment(code, node) or "" for node in found), "")


def memory_test(phrase: str) -> str:
    """A test that holds a fact, for a conversation that was downloaded as `conversation.json`."""
    return f"""import json
from pathlib import Path

import inspector
from inspector.testing import assert_sent


def test_the_fact_reaches_the_model():  # `graph` is yours, compiled with a checkpointer
    config = {{"configurable": {{"thread_id": "test"}}, "callbacks": [inspector.Recorder()]}}
    graph.invoke({{"messages": json.loads(Path("conversation.json").read_bytes())}}, config)
    assert_sent(inspector.from_graph(graph, config), {phrase!r})
"""
