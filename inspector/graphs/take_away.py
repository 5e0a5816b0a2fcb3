"""The few lines of plain LangGraph that a user pastes into their own graph to get a strategy."""

import ast
import re
from collections.abc import Sequence
from string import Template

from inspector.core.cost.prices import EXACT
from inspector.core.setup.settings import Settings
from inspector.graphs.as_middleware import middleware_code
from inspector.strategies.catalog import strategy_named

_FROM_LANGCHAIN = "HumanMessage RemoveMessage SystemMessage convert_to_messages filter_messages trim_messages".split()  # noqa: SIM905
_IMPORT = re.compile(r"^(?:from|import) .*", re.MULTILINE)
_EXACT_COUNTER = (
    "from langchain_openai import ChatOpenAI",
    """COUNTER = ChatOpenAI(model="gpt-4o-mini", api_key="unused")  # makes no model call

def count_tokens(messages):  # of the text alone, because this counter refuses some content blocks
    return COUNTER.get_num_tokens_from_messages([m.model_copy(update={"content": m.text}) for m in messages])""",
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
# Never a recorded prompt: it can hold one customer's memories, or the time at which it was made.
_SYSTEM = 'SYSTEM = []  # your own system prompt, as [SystemMessage("…")]'
_QUIET = (
    "from langgraph.constants import TAG_NOSTREAM",
    'QUIET = {"tags": [TAG_NOSTREAM], "metadata": {"lc_source": "summarization"}}  # so that no user sees it stream',
)


def take_away(settings: Settings, counter_name: str = EXACT, *, as_middleware: bool = False) -> str:
    strategy = strategy_named(settings.strategy)
    summary = "summary(state)" if settings.send_summary else "[]"
    code = Template(strategy.filled(strategy.code, settings)).safe_substitute(
        summary_if_sent=summary, after_summary=strategy.after_summary
    )
    if as_middleware:
        code = code.replace("def summarize(state):", "def summarize(state, model):") + middleware_code(strategy)
    else:
        code += f"\n{_ANSWER}"
    imports, constants = [], [] if as_middleware else [_SYSTEM]
    if strategy.summarizes:
        imports.append(_QUIET[0])
        constants += [f"RULES = SystemMessage({settings.summary_rules!r})", _QUIET[1]]
    if "count_tokens" in code:
        imported, defined = _EXACT_COUNTER if counter_name == EXACT else _ROUGH_COUNTER
        imports.append(imported)
        constants.append(defined)
    if "split_turn" in code:
        code = f"{_SPLIT_TURN}\n{code}"
    imports += re.findall(_IMPORT, code)
    code = re.sub(_IMPORT, "", code)
    if used := [name for name in _FROM_LANGCHAIN if name in code + "".join(constants)]:
        imports.insert(0, f"from langchain_core.messages import {', '.join(used)}")
    functions = re.sub(r"\n{2,}", "\n\n", code).strip()
    return "\n\n".join(filter(None, ["\n".join(imports), "\n".join(filter(None, constants)), functions])) + "\n"


def input_line(settings: Settings) -> str:
    """The line of `to_send` that puts the input together, with the summary or without it."""
    summary = "summary(state) + " if settings.send_summary else ""
    return f"return {summary}{strategy_named(settings.strategy).after_summary}"


def function_from(code: str, name: str) -> str:
    """Empty if the code has no such function."""
    found = (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef) and node.name == name)
    return next((ast.get_source_segment(code, node) or "" for node in found), "")


def memory_test(file: str, phrases: Sequence[str], *, has_needs: bool) -> str:
    """A test of the user's graph, on a thread or a conversation that was downloaded as `file`."""
    checks = ["assert_needs_sent(after)"] if has_needs else []
    checks += [f"assert_sent(after, {phrase!r})" for phrase in phrases]
    names = ", ".join(dict.fromkeys(check.partition("(")[0] for check in checks))
    lines = [
        "import inspector",
        f"from inspector.testing import {names}",
        "",
        "from agent import graph  # yours",
        "",
        "",
        "def test_the_agent_gets_what_it_needs():",
        f'    after = inspector.replay("{file}", graph)',
        *(f"    {check}" for check in checks),
    ]
    return "\n".join(lines) + "\n"
