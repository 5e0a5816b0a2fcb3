"""The few lines of plain LangGraph that a user pastes into their own graph to get a strategy."""

import ast
import re
from collections.abc import Sequence
from string import Template

from inspector.core.cost.prices import EXACT
from inspector.core.setup.settings import Settings
from inspector.strategies.catalog import strategy_named
from inspector.strategies.strategy import Strategy

_FROM_LANGCHAIN = "HumanMessage RemoveMessage SystemMessage convert_to_messages filter_messages trim_messages".split()  # noqa: SIM905
_LONGEST_SHOWN_PROMPT = 400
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


_MIDDLEWARE = """
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware
$state
class History(AgentMiddleware):  # it replaces your agent's present history handling, so take that out$hook
    def wrap_model_call(self, request, handler):
        return handler(request.override(messages=to_send(request.state)))

    async def awrap_model_call(self, request, handler):
        return await handler(request.override(messages=to_send(request.state)))

def build(model, tools$summarizer):
    return create_agent(model, tools, system_prompt=SYSTEM[0] if SYSTEM else None, middleware=[History($given)])
"""
_SUMMARY_STATE = """
class SummaryState(AgentState):
    summary: str
    summarized_through: str
"""
_SUMMARY_HOOK = """
    state_schema = SummaryState

    def __init__(self, summarizer):
        self.summarizer = summarizer

    def {hook}(self, state, runtime):
        return summarize(state, self.summarizer)
"""
_DELETE_HOOK = """
    def after_agent(self, state, runtime):
        return delete(state)
"""


def take_away(settings: Settings, counter_name: str = EXACT, *, as_middleware: bool = False) -> str:
    strategy = strategy_named(settings.strategy)
    summary = "summary(state)" if settings.send_summary else "[]"
    code = Template(strategy.filled(strategy.code, settings)).safe_substitute(summary_if_sent=summary)
    if as_middleware:
        code = code.replace("def summarize(state):", "def summarize(state, model):") + _as_middleware(strategy)
    else:
        code += f"\n{_ANSWER}"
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
    functions = re.sub(r"\n{2,}", "\n\n", code).strip()
    return "\n\n".join(["\n".join(imports), "\n".join(filter(None, constants)), functions]) + "\n"


def _as_middleware(strategy: Strategy) -> str:
    hook = _DELETE_HOOK if strategy.compaction else ""
    if strategy.summarizes:
        when = (
            "before_model" if strategy.runs_each_call else "after_agent" if strategy.node("after") else "before_agent"
        )
        hook = _SUMMARY_HOOK.format(hook=when)
    state, summarizer, given = (_SUMMARY_STATE, ", summarizer", "summarizer") if strategy.summarizes else ("", "", "")
    return Template(_MIDDLEWARE).substitute(state=state, hook=hook, summarizer=summarizer, given=given)


def with_short_prompt(settings: Settings) -> Settings:
    """For code on a screen, where a real agent's system prompt would bury the lines that matter."""
    is_long = len(settings.system) > _LONGEST_SHOWN_PROMPT
    return settings.changed(system="(put your system prompt here)") if is_long else settings


def input_line(settings: Settings) -> str:
    """The line of `to_send` that puts the input together, with the summary or without it."""
    last = take_away(settings).partition("def to_send")[2].partition("\n\n")[0].splitlines()[-1]
    return last.strip().replace("[] + ", "")


def function_from(code: str, name: str) -> str:
    """Empty if the code has no such function."""
    found = (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef) and node.name == name)
    return next((ast.get_source_segment(code, node) or "" for node in found), "")


def memory_test(phrases: Sequence[str], *, has_needs: bool, allow_summarized: bool) -> str:
    """A test of the user's `build`, on a conversation that was downloaded as `conversation.json`."""
    option = ", allow_summarized=True" if allow_summarized else ""
    checks = [f"assert_needs_sent(after{option})"] if has_needs else []
    checks += [f"assert_sent(after, {phrase!r}{option})" for phrase in phrases]
    names = ", ".join(dict.fromkeys(check.partition("(")[0] for check in checks))
    lines = [
        "import inspector",
        f"from inspector.testing import {names}",
        "",
        "from agent import build  # yours: it takes a model and tools, and gives your agent",
        "",
        "",
        "def test_the_agent_gets_what_it_needs():",
        '    after = inspector.replay("conversation.json", build)',
        *(f"    {check}" for check in checks),
    ]
    return "\n".join(lines) + "\n"
