"""Reducers. The same writes under `add_messages`, `operator.add` and no reducer."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired, TypedDict

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from inspector.core.thread.records import Message
from inspector.core.words import counted, shortened
from inspector.teaching.experiments.scratch import Run, Scratch, Table, source_of


class WithAddMessages(TypedDict):
    """Merges messages by id."""

    messages: Annotated[list[AnyMessage], add_messages]
    visits: NotRequired[int]


class WithOperatorAdd(TypedDict):
    """Only appends."""

    messages: Annotated[list[AnyMessage], operator.add]


class WithNoReducer(TypedDict):
    """Each write replaces the list."""

    messages: list[AnyMessage]


class OtherFields(TypedDict):
    """Fields that are not messages."""

    total: Annotated[int, operator.add]
    tags: Annotated[list[str], operator.add]
    last: int


def writes(text: str) -> dict[str, Callable[[list[AnyMessage]], list[Any]]]:
    return {
        "Append": lambda messages: [HumanMessage(text, id="c")],
        "Same id again": lambda messages: [AIMessage("Platform 9, it has changed.", id="b")],
        "RemoveMessage": lambda messages: [RemoveMessage(id="a")],
        "Remove all": lambda messages: [RemoveMessage(id=REMOVE_ALL_MESSAGES)],
        "Return the whole list": lambda messages: messages,
    }


SCHEMAS = {"add_messages": WithAddMessages, "operator.add": WithOperatorAdd, "No reducer": WithNoReducer}
SOURCE = source_of(*SCHEMAS.values(), writes)


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user can change."""

    writes: tuple[str, ...] = ("Append", "Same id again", "RemoveMessage")
    text: str = "Is there a lift?"
    key: str = "mood"


def run(inputs: Inputs) -> tuple[list[Run], list[Table]]:
    scratch = Scratch()
    runs = [_apply(scratch, reducer, inputs.writes, inputs.text, "chosen") for reducer in SCHEMAS]
    rows = []
    for name in writes(inputs.text):
        states = (_apply(scratch, reducer, [name], inputs.text, name).selected for reducer in SCHEMAS)
        rows.append(
            [
                name,
                *("\n".join(f"{m.id}: {_brief(m)}" for m in s.messages) or "(empty)" for s in states),
            ]
        )
    alone = Table("Each write alone, on a list that holds messages a and b", ["Write", *SCHEMAS], rows)
    return runs, [alone, _other_fields(scratch), _fields(scratch, inputs.key)]


def _brief(message: Message) -> str:
    return "<RemoveMessage>" if message.role == "remove" else shortened(message.text, 40) or "(no text)"


def _apply(scratch: Scratch, reducer: str, names: Sequence[str], text: str, thread: str) -> Run:
    builder: Any = StateGraph(SCHEMAS[reducer])
    last = START
    for name in names or ["No write"]:
        write = writes(text).get(name)
        builder.add_node(name, lambda state, write=write: {"messages": write(state["messages"])} if write else {})
        builder.add_edge(last, name)
        last = name
    start = [HumanMessage("Which platform?", id="a"), AIMessage("Platform 4.", id="b")]
    failure = ""
    try:
        scratch.invoke(builder.compile(scratch.saver), {"messages": start}, f"{reducer} {thread}")
    except ValueError as error:
        failure = f"Raised ValueError: {error}"
    history = scratch.history(f"{reducer} {thread}")
    stored = sum(message.role == "remove" for message in history.latest.messages)
    note = f"{counted(stored, 'RemoveMessage')} stored as an item" if stored else ""
    return Run(reducer, history, history.latest, "error" if failure else "warning", failure or note)


def _other_fields(scratch: Scratch) -> Table:
    updates = ({"total": 2, "tags": ["rail"], "last": 2}, {"total": 3, "tags": ["bus"], "last": 3})
    builder: Any = StateGraph(OtherFields)
    builder.add_sequence([("first", lambda state: updates[0]), ("second", lambda state: updates[1])])
    state = scratch.invoke(builder.add_edge(START, "first").compile(scratch.saver), {}, "other fields")
    declared = [line.strip() for line in source_of(OtherFields).splitlines() if ": " in line]
    rows = [
        [{"code": line}, *(repr(each[name]) for each in (*updates, state))]
        for line, name in zip(declared, OtherFields.__annotations__, strict=True)
    ]
    return Table(
        "A reducer works on any field", ["Field", "A node writes", "The next node writes", "The state has"], rows
    )


def _fields(scratch: Scratch, key: str) -> Table:
    def outcome(name: str, node: Callable[[Any], dict[str, Any]], read: str) -> list[str]:
        builder: Any = StateGraph(WithAddMessages)
        graph = builder.add_node("node", node).add_edge(START, "node").compile(scratch.saver)
        try:
            state = scratch.invoke(graph, {"messages": []}, name)
        except KeyError as error:
            return [name, f"KeyError: {error}. The key is absent, not None."]
        return [
            name,
            f"No error. The state has {read} = {state[read]!r}."
            if read in state
            else f"No error, and no {read!r} in the state.",
        ]

    rows = [
        outcome("Read state['visits'], which was never set", lambda state: {"visits": state["visits"] + 1}, "visits"),
        outcome(
            "Read state.get('visits', 0) and add 1", lambda state: {"visits": state.get("visits", 0) + 1}, "visits"
        ),
        outcome("Write '5' to visits, an int", lambda state: {"visits": "5"}, "visits"),
        outcome(f"Write to the key {key!r}", lambda state: {key: ["hello"]}, key),
    ]
    return Table("Fields that are unset, mistyped or undeclared", ["A node tries to", "What happened"], rows)
