"""Naive trimming: `messages[-N:]` beside the `window` strategy."""

from contextlib import suppress
from dataclasses import dataclass, replace

from langchain_core.messages import AnyMessage, HumanMessage

from inspector.core.errors import ModelError
from inspector.core.pairs import broken_pairs
from inspector.core.scenario import Settings, settings_for
from inspector.graphs.built_in import compile_graph, make_setup
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain
from inspector.scenarios.catalog import builtin
from inspector.strategies.strategy import Count, cut_for_last, last_few
from inspector.teaching.experiments.scratch import Run, Scratch, source_of


@dataclass(frozen=True, slots=True)
class Inputs:
    keep: int = 2


def naive(earlier: list[AnyMessage], settings: Settings, count: Count) -> list[AnyMessage]:
    return earlier[-settings.keep :]


SOURCE = source_of(naive, last_few, cut_for_last)


def run(inputs: Inputs, model: ModelChoice) -> list[Run]:
    scratch, scenario = Scratch(), builtin()["picnic"]
    settings = replace(settings_for(scenario, "window"), keep=inputs.keep)
    runs = []
    for title, select in ((f"messages[-{inputs.keep}:]", naive), (f"window, keep {inputs.keep}", last_few)):
        setup = replace(make_setup(scenario, settings, model.build(), tokens.counter()), select=select)
        messages = [*map(to_langchain, scenario.messages), HumanMessage(scenario.questions[1].text)]
        with suppress(ModelError):  # a provider's refusal is the point, and is recorded with the call
            scratch.invoke(compile_graph(scenario, "window", scratch.saver), {"messages": messages}, title, setup)
        history = scratch.history(title)
        broken = broken_pairs(history.calls[0].input)
        note = f"Broken: {broken[0].refusal}." if broken else "Every tool result has its call."
        marked = frozenset(pair.message.id for pair in broken)
        row = history.row_of(history.calls[0]) or history.latest
        runs.append(Run(title, history, row, "no" if broken else "yes", note, marked))
    return runs
