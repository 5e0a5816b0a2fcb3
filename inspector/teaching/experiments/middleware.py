"""LangChain's own middleware: one that summarizes into a message, and one that edits only what is sent."""

from dataclasses import dataclass
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, SummarizationMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage

from inspector.core.thread.history import History
from inspector.core.thread.prompt import SUMMARY_REQUEST
from inspector.core.verdicts.stored_vs_sent import Status, compare_call, unread_by_summarizer
from inspector.core.words import counted
from inspector.graphs.tools import tools_named
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.models.summary_check import watched
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES
from inspector.teaching.experiments.scratch import Run, Scratch, source_of


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user can change."""

    summarizer_reads: int = 60
    results_kept: int = 1


def summarizing(model: BaseChatModel, inputs: Inputs) -> Any:
    return SummarizationMiddleware(
        model,
        trigger=("messages", 6),
        keep=("messages", 3),
        trim_tokens_to_summarize=inputs.summarizer_reads,  # 4,000 by default
        summary_prompt=f"{DEFAULT_SUMMARY_RULES}\n<messages>\n{{messages}}\n</messages>\n{SUMMARY_REQUEST}",
    )


def editing(inputs: Inputs) -> Any:
    return ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=1, keep=inputs.results_kept)])


SOURCE = source_of(summarizing, editing)


def run(inputs: Inputs, model: ModelChoice) -> list[Run]:
    scratch, chat = Scratch(), model.build()
    with watched(chat) as summarizer:
        summarized = _ask(scratch, "dinner", chat, summarizing(summarizer, inputs))
    row = next(row for row in summarized.root if summarized.changes[row.id].removed)
    removed, unread = summarized.changes[row.id].removed, unread_by_summarizer(summarized, row)
    never = len(unread) if summarized.calls_at(row) else len(removed)
    note = f"{counted(len(removed), 'message')} removed; the summarizer never read {never} of them."
    runs = [Run("SummarizationMiddleware", summarized, row, "warning" if never else "yes", note)]
    edited = _ask(scratch, "picnic", chat, editing(inputs))
    changed = frozenset(
        key for key, fate in compare_call(edited, edited.calls[0]).fates.items() if fate is Status.CHANGED
    )
    note = f"{counted(len(changed), 'tool result')} sent with other content than is stored under the same id."
    row = edited.row_of(edited.calls[0]) or edited.latest
    return [*runs, Run("ContextEditingMiddleware", edited, row, "changed" if changed else "yes", note, changed)]


def _ask(scratch: Scratch, name: str, model: BaseChatModel, middleware: Any) -> History:
    scenario = builtin()[name]
    agent = create_agent(model, tools_named(scenario.tools), middleware=[middleware], checkpointer=scratch.saver)
    messages = [*map(to_langchain, scenario.messages), HumanMessage(scenario.questions[1].text)]
    scratch.invoke(agent, {"messages": messages}, name)
    return scratch.history(name)
