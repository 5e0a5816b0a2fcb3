"""Middleware: LangChain's SummarizationMiddleware. Its summary is a message, and it also runs between tool calls."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.runtime import Runtime

from inspector.core.setup.settings import LARGEST_NUMBER, Setting
from inspector.core.thread.prompt import SUMMARY_REQUEST
from inspector.strategies import full
from inspector.strategies.strategy import Chat, Compaction, Plan, Strategy
from inspector.strategies.summarize import TRIGGER
from inspector.strategies.window import KEEP

READS = Setting("trim_tokens_to_summarize", "The middleware's summarizer reads at most this many tokens", 4000)
TRIGGER_TOKENS = Setting(
    "trigger_tokens", "The middleware's trigger in tokens, in place of messages (0 is off)", 0, is_optional=True
)
_PROMPT_END = f"\n<messages>\n{{messages}}\n</messages>\n{SUMMARY_REQUEST}"


def likely_plan(chat: Chat) -> Plan:
    """The middleware decides for itself, and moves its cut to keep a tool call with its results."""
    old = chat.messages[: -chat.numbers["keep"]]
    unit, least = _trigger(chat.numbers)
    size = count_tokens_approximately(chat.messages) if unit == "tokens" else len(chat.messages)
    return Plan(old, old) if old and size >= least else Plan()


def _trigger(numbers: Mapping[str, int]) -> Any:
    return ("tokens", numbers["trigger_tokens"]) if numbers["trigger_tokens"] else ("messages", numbers["trigger"])


def _reads(numbers: Mapping[str, int]) -> int | None:
    return None if numbers[READS.name] >= LARGEST_NUMBER else numbers[READS.name]


def _pieces(numbers: Mapping[str, int]) -> dict[str, str]:
    unit, least = _trigger(numbers)
    return {"unit": unit, "least": str(least), "reads": str(_reads(numbers))}


def run_middleware(chat: Chat, model: BaseChatModel, rules: str) -> dict[str, Any]:
    from langchain.agents.middleware import SummarizationMiddleware  # slow to import

    middleware: Any = SummarizationMiddleware(
        model,
        trigger=_trigger(chat.numbers),
        keep=("messages", chat.numbers["keep"]),
        trim_tokens_to_summarize=_reads(chat.numbers),
        summary_prompt=rules.replace("{", "{{").replace("}", "}}") + _PROMPT_END,
    )
    return middleware.before_model({"messages": chat.messages}, Runtime()) or {}


LINE = 'trigger=("$unit", $least), keep=("messages", $keep),'
CODE = f"""
from langchain.agents.middleware import SummarizationMiddleware

def make_middleware(model):
    prompt = RULES.text.replace("{{", "{{{{").replace("}}", "}}}}") + {_PROMPT_END!r}
    return SummarizationMiddleware(
        model.model_copy(update=QUIET),
        {LINE}
        trim_tokens_to_summarize=$reads,  # None: it reads all that it removes
        summary_prompt=prompt,
    )

def summarize(state):  # in your own graph: a node, before each model call
    return make_middleware(model).before_model(state, None) or {{}}

{full.CODE}"""

MIDDLEWARE = Strategy(
    name="middleware",
    label="Middleware",
    explanation="From $least $unit on, before each call, a summary message replaces all but the last $keep.",
    select=full.everything,
    code=CODE,
    acts_when="the state has $least $unit",
    settings=(
        replace(TRIGGER, label="Trigger: summarize from this many messages on", default=9, least=1),
        replace(KEEP, least=1),
        READS,
        TRIGGER_TOKENS,
    ),
    pieces=_pieces,
    compaction=Compaction(
        node="summarize",
        when="before",
        plan=likely_plan,
        reason="SummarizationMiddleware put a summary message in their place.",
        line=LINE,
        run=run_middleware,
    ),
)
