"""Does it remember? One sum and one follow-up, under five ways of keeping or not keeping the conversation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver

from inspector.core.errors import RecursionLimitError
from inspector.core.setup.settings import settings_for
from inspector.core.thread.history import History
from inspector.core.thread.prompt import model_label
from inspector.core.thread.records import Checkpoint
from inspector.core.words import counted, shortened
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.running import RECURSION_LIMIT
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_record
from inspector.scenarios.catalog import builtin
from inspector.teaching.experiments.scratch import Run, Scratch, Table, source_of


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user can change."""

    first: str = "Add 19 and 23."
    follow_up: str = "Multiply that by 3."
    restart: bool = False


@dataclass(frozen=True, slots=True)
class Way:
    """One way to keep, or not keep, the conversation."""

    title: str
    saver: str
    same_thread: bool = True
    by_hand: bool = False


WAYS = (
    Way("No checkpointer", "none"),
    Way("Same thread, InMemorySaver", "memory"),
    Way("Same thread, SqliteSaver", "sqlite"),
    Way("A fresh thread", "sqlite", same_thread=False),
    Way("History passed by hand", "none", by_hand=True),
)
Ask = Callable[[Any, list[AnyMessage], str], list[AnyMessage]]


def ask_twice(way: Way, inputs: Inputs, new_saver: Callable[[], Any], ask: Ask) -> tuple[list[AnyMessage], ...]:
    saver = new_saver()
    first = ask(saver, [HumanMessage(inputs.first)], "thread 1")
    if inputs.restart:
        saver = new_saver()  # an empty InMemorySaver, or a new connection to the same file
    follow_up = [*(first if way.by_hand else []), HumanMessage(inputs.follow_up)]
    return first, ask(saver, follow_up, "thread 1" if way.same_thread else "thread 2")


SOURCE = source_of(ask_twice)


def run(inputs: Inputs, model: ModelChoice) -> list[Run]:
    scratch = Scratch()
    return [_follow_up(scratch, way, inputs, model) for way in WAYS]


def _asker(scratch: Scratch, model: ModelChoice, prefix: str, limit: int = RECURSION_LIMIT) -> Ask:
    scenario = builtin()["arithmetic"]
    graph = BuiltInGraph(scenario, settings_for(scenario, "full"), model)

    def ask(saver: Any, messages: list[AnyMessage], thread: str) -> list[AnyMessage]:
        state = scratch.invoke(graph.compiled(saver), {"messages": messages}, prefix + thread, graph.setup(), limit)
        return list(state["messages"])

    return ask


def _follow_up(scratch: Scratch, way: Way, inputs: Inputs, model: ModelChoice) -> Run:
    savers: dict[str, Callable[[], Any]] = {
        "none": lambda: None,
        "memory": InMemorySaver,
        "sqlite": scratch.backend.database.saver,
    }
    first, second = ask_twice(way, inputs, savers[way.saver], _asker(scratch, model, way.title))
    asked = max(index for index, message in enumerate(second) if message.type == "human")
    calls = scratch.backend.calls.read(way.title + ("thread 1" if way.same_thread else "thread 2")).calls
    call = next(call for call in calls if call.input[-1].id == second[asked].id)
    # Not every way has checkpoints, so the call is compared with the state that the invocation itself returned.
    state = Checkpoint(call.checkpoint_id, messages=tuple(map(to_record, second[: asked + 1])))
    result = next((message for message in reversed(first) if message.type == "tool"), first[-1])
    carried = any(message.id == result.id for message in call.input)
    note = f"The first result is {'in' if carried else 'not in'} the input."
    history, marked = History(way.title, (state,), (), (call,)), frozenset([str(result.id)])
    answer = f"Last reply ({model_label(model.name)}): {second[-1].text}"
    return Run(way.title, history, state, "yes" if carried else "no", note, marked, answer)


def restarts() -> Table:
    """What `get_state` gives for one thread id, with the checkpointer of the first run and with a new one.

    It runs on the stand-in, since the model plays no part in this.
    """
    scratch, scenario, model = Scratch(), builtin()["arithmetic"], ModelChoice()
    graph, rows = BuiltInGraph(scenario, settings_for(scenario, "full"), model), []
    savers: dict[str, Callable[[], Any]] = {
        "InMemorySaver()": InMemorySaver,
        "SqliteSaver(connection_to_a_file)": scratch.backend.database.saver,
    }
    for name, new_saver in savers.items():
        before = new_saver()
        _asker(scratch, model, "")(before, [HumanMessage(Inputs().first)], "1")
        states = [
            graph.compiled(saver).get_state({"configurable": {"thread_id": "1"}}) for saver in (before, new_saver())
        ]
        rows.append([{"code": f"builder.compile(checkpointer={name})"}, *(_came_back(each.values) for each in states)])
    heads = ["The graph", 'thread_id="1" again, before a restart', 'thread_id="1" again, after a restart']
    return Table("What comes back when you reuse a thread id?", heads, rows)


def _came_back(state: Mapping[str, Any]) -> dict[str, str]:
    messages = [to_record(message) for message in state.get("messages", ())]
    if not messages:
        return {"status": "no", "words": "Nothing comes back", "note": "The thread starts empty."}
    note = " → ".join(shortened(message.shown, 40) for message in messages)
    return {"status": "yes", "words": f"All {counted(len(messages), 'message')} come back", "note": note}


def mishaps(first: str, division: str, limit: int, model: ModelChoice) -> list[Run]:
    """The two ways in which the loop goes wrong."""
    scratch = Scratch()
    messages = _asker(scratch, model, "")(scratch.saver, [HumanMessage(division)], "division")
    errors = frozenset(str(m.id) for m in messages if getattr(m, "status", "") == "error")
    note = "The tool raised. ToolNode made that a message, and the model read it." if errors else "No tool failed."
    history = scratch.history("division")
    runs = [Run("A tool that fails", history, history.latest, "warning" if errors else "yes", note, errors)]
    try:
        _asker(scratch, model, "", limit)(scratch.saver, [HumanMessage(first)], "limit")
        status, note = "yes", f"The loop ended within {limit} steps."
    except RecursionLimitError:
        waiting = ", ".join(scratch.history("limit").latest.next) or "nothing"
        status, note = "warning", f"GraphRecursionError after {limit} steps. All is saved; next: {waiting}."
    history = scratch.history("limit")
    return [*runs, Run("The recursion limit", history, history.latest, status, note)]
