"""Naive trimming: `messages[-N:]` beside the `window` strategy."""

from contextlib import suppress
from dataclasses import dataclass, replace

from langchain_core.messages import AnyMessage, HumanMessage

from inspector.core.errors import ModelError
from inspector.core.setup.settings import settings_for
from inspector.core.thread.tool_pairs import broken_pairs
from inspector.graphs.built_in import BuiltInGraph
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.scenarios.catalog import builtin
from inspector.strategies.strategy import Chat
from inspector.strategies.window import last_few, start_of_last
from inspector.teaching.experiments.scratch import Run, Scratch, source_of


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user can change."""

    keep: int = 2


def naive(chat: Chat) -> list[AnyMessage]:
    return chat.earlier[-chat.numbers["keep"] :] + chat.current


SOURCE = source_of(naive, last_few, start_of_last)


def run(inputs: Inputs, model: ModelChoice) -> list[Run]:
    scratch, scenario = Scratch(), builtin()["picnic"]
    graph = BuiltInGraph(scenario, settings_for(scenario, "window").changed(keep=inputs.keep), model)
    runs = []
    for title, select in ((f"messages[-{inputs.keep}:]", naive), (f"window, keep {inputs.keep}", last_few)):
        setup = replace(graph.setup(), strategy=replace(graph.strategy, select=select))
        messages = [*map(to_langchain, scenario.messages), HumanMessage(scenario.questions[1].text)]
        with suppress(ModelError):  # a provider's refusal is the point, and is recorded with the call
            scratch.invoke(graph.compiled(scratch.saver), {"messages": messages}, title, setup)
        history = scratch.history(title)
        broken = broken_pairs(history.calls[0].input)
        note = f"Broken: {broken[0].refusal}." if broken else "Every tool result has its call."
        marked = frozenset(pair.message.id for pair in broken)
        row = history.row_of(history.calls[0]) or history.latest
        runs.append(Run(title, history, row, "no" if broken else "yes", note, marked))
    return runs
