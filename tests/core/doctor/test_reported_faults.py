"""Real graphs with a fault that people have reported, the same graphs with our fix, and healthy look-alikes.

Each case takes `fix`: None for the faulty graph, or the names that the finding's own code defines.
"""

import itertools
import threading
from contextlib import suppress
from typing import Any, TypedDict

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, RetryPolicy, interrupt

import inspector
from inspector.core.doctor import RULES
from tests.support.builders import cli, cli_json
from tests.support.graphs import chat_graph

TURNS = ("The shed is green.", "The gate sticks.", "Paint is in the attic.", "What colour is the shed?")


class Model(BaseChatModel):
    rule: Any = lambda messages, **options: "Fine."

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self.bind(**options)

    def _generate(self, messages, stop=None, run_manager=None, **options):
        said = self.rule(messages, **options)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(said) if isinstance(said, str) else said)])


MODEL = Model()


def line(*nodes, schema=MessagesState):
    named = [(f"n{number}", node) for number, node in enumerate(nodes)]
    return StateGraph(schema).add_sequence(named).add_edge(START, "n0")


def reply(state):
    return {"messages": [MODEL.invoke(state["messages"])]}


def new_config():
    return {"configurable": {"thread_id": "1"}, "callbacks": [inspector.Recorder()]}


def chat(graph, turns=TURNS):
    graph, config = (
        (graph.compile() if isinstance(graph, StateGraph) else graph).copy({"checkpointer": InMemorySaver()}),
        new_config(),
    )
    for turn in turns:
        with suppress(ConnectionRefusedError):  # what the scripted providers raise
            graph.invoke(
                turn
                if isinstance(turn, Command)
                else {"messages": [HumanMessage(turn)] if isinstance(turn, str) else turn},
                config,
            )
    return inspector.from_graph(graph, config)


def asks(*names, content=""):
    return AIMessage(content, tool_calls=[{"name": name, "args": {}, "id": f"{name}{next(IDS)}"} for name in names])


IDS = itertools.count()


class NoReducer(TypedDict):
    messages: list


@tool
def manual() -> str:
    """Reads the manual."""
    return "Oil the hinge before winter. " * 100


def reading_agent(rounds, middleware, limit=10**9, first=""):
    left = iter(range(rounds))

    def rule(messages, **options):
        if sum(len(m.text) for m in messages) > limit:
            raise ConnectionRefusedError("prompt is too long: 9000 tokens > 2000 maximum")
        number = next(left, None)
        return "Done." if number is None else asks("manual", content=first if number == 0 else "")

    return chat(create_agent(Model(rule=rule), [manual], middleware=middleware), TURNS[:1])


def history_overwritten(fix):
    return chat(line(lambda state: reply(state), schema=fix["State"] if fix else NoReducer))


def system_message_repeated(fix):
    make = fix["system_message"] if fix else SystemMessage
    return chat(
        line(reply),
        [[make(f"Today is {day}, 1{n} May."), HumanMessage("Hi")] for n, day in enumerate(("Monday", "Tuesday"))],
    )


def trim_had_no_effect(fix):
    write = fix["keep_only"] if fix else lambda messages: {"messages": messages}
    return chat(line(lambda state: write(state["messages"][-3:]), reply))


def summary_loop(fix):
    writer = Model(rule=lambda messages, **options: f"Notes {next(IDS)}.")
    return reading_agent(
        8,
        [
            fix["summarizer"](writer, 3500)
            if fix
            else SummarizationMiddleware(writer, trigger=("tokens", 900), keep=("messages", 4))
        ],
    )


def context_overflow(fix):
    return reading_agent(5, [fix["clear_old_results"](1000)] if fix else [], limit=8000)


def empty_message(fix):
    def rule(messages, **options):
        if not all(message.text.strip() for message in messages):
            raise ConnectionRefusedError("text content blocks must be non-empty")
        return " " if len(messages) == 1 else "Fine."

    clean = fix["without_blanks"] if fix else list
    return chat(line(lambda state: {"messages": [Model(rule=rule).invoke(clean(state["messages"]))]}))


def concurrent_runs(fix):
    entered, release = threading.Event(), threading.Event()

    def slow(state):
        if state["messages"][-1].text == "slow":
            entered.set()
            release.wait(0.3 if fix else 30)
        return reply(state)

    graph, config = line(slow).compile(InMemorySaver()), new_config()
    invoke = (
        fix["invoke_in_turn"] if fix else lambda graph, state, config: graph.invoke(state, config, durability="sync")
    )
    first = threading.Thread(target=invoke, args=(graph, {"messages": ["slow"]}, config))
    first.start()
    entered.wait(30)
    invoke(graph, {"messages": ["quick"]}, config)
    release.set()
    first.join()
    return inspector.from_graph(graph, config)


def node_rerun_on_resume(fix):
    def propose(state):
        draft = fix["ask_model"](state["messages"]).result() if fix else MODEL.invoke(state["messages"])
        interrupt(draft.text)
        return {"messages": [draft]}

    return chat(line(propose), ["Write.", Command(resume="yes")])


def prompted(build):
    return chat(
        line(
            lambda state: {"messages": [MODEL.invoke(build(state["messages"], f"It is 10:0{len(state['messages'])}."))]}
        )
    )


RULES_TEXT = "Answer in a polite way. " * 250


def cache_prefix_broken(fix):
    return prompted(
        lambda said, now: (
            fix["model_input"](RULES_TEXT, said, now) if fix else [SystemMessage(f"{now} {RULES_TEXT}"), *said]
        )
    )


def thinking_block_removed(fix):
    middleware = (fix["BetweenTurns"] if fix else SummarizationMiddleware)(
        MODEL, trigger=("messages", 5), keep=("messages", 2)
    )
    return reading_agent(2, [middleware], first=[{"type": "thinking", "thinking": "Read it twice.", "signature": "s"}])


@tool
def hand_over(runtime: ToolRuntime) -> Command:
    """Hands over to the next agent."""
    done = ToolMessage("Handed over.", tool_call_id=runtime.tool_call_id)
    return Command(goto="next", graph=Command.PARENT, update={"messages": [*runtime.state["messages"], done]})


def tool_result_lost(fix):
    def rule(messages, parallel_tool_calls=True, **options):
        return (
            asks("manual", "hand_over")
            if parallel_tool_calls
            else asks("manual" if len(messages) == 1 else "hand_over")
        )

    agent = create_agent(Model(rule=rule), [manual, hand_over], middleware=[fix["one_call_at_a_time"]] if fix else [])
    return chat(
        StateGraph(MessagesState).add_node("first", agent).add_node("next", reply).add_edge(START, "first"), TURNS[:1]
    )


def subgraph_starts_empty(fix):
    helper = fix["with_memory"](line(reply)) if fix else line(reply).compile()
    return chat(
        line(lambda state: {"messages": helper.invoke({"messages": [state["messages"][-1].text]})["messages"][-1:]})
    )


def unanswered_tool_call(fix):
    def rule(messages, **options):
        return (
            AIMessage("", invalid_tool_calls=[{"name": "note", "args": '{"te', "id": "1"}])
            if len(messages) == 1
            else "Fine."
        )

    store = fix["with_errors"] if fix else lambda message: [message]
    return chat(line(lambda state: {"messages": store(Model(rule=rule).invoke(state["messages"]))}))


CASES = {
    history_overwritten: "Step 1, n0, #1: The list was replaced by 1 new message",
    system_message_repeated: "2 stored copies of",
    trim_had_no_effect: "3 of 5 messages",
    summary_loop: "times in a row",
    context_overflow: "are results of manual",
    empty_message: "#2: A blank AI message",
    concurrent_runs: "dead branch",
    node_rerun_on_resume: "2 calls for one step",
    cache_prefix_broken: "“It is 10:01. Answer i” became “It is 10:03. Answer i”",
    thinking_block_removed: "#2: A cut inside the current turn",
    tool_result_lost: "manual ran",
    subgraph_starts_empty: "Should subgraph n0 remember",
    unanswered_tool_call: "not valid JSON",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_the_fault_is_named_and_our_code_fixes_it(case):
    code = case.__name__.replace("_", "-")
    [finding] = [each for each in case(None).findings if each.code == code]
    assert CASES[case] in finding.message
    exec(finding.fix_code, names := {"model": MODEL})
    assert [each for each in case(names).findings if each.code == code or each.severity != "info"] == []


def test_every_piece_of_fix_code_has_a_case():
    tested = {rule.fix_code for rule in RULES if rule.code.replace("-", "_") in [case.__name__ for case in CASES]}
    assert {rule.fix_code for rule in RULES} <= {"", *tested}


@pytest.mark.parametrize("case", [context_overflow, empty_message])
def test_a_nodes_error_comes_after_its_cause_and_is_not_told_to_resume(case):
    cause, error = case(None).findings
    assert error.code == "node-error"
    assert error.fix == f"Fix {cause.code} first. Resuming with the same input fails again."


def retried_after_an_interrupt():
    tries = iter([False, True])

    def flaky(messages, **options):
        if not next(tries):
            raise ConnectionError("try again")
        return "Fine."

    def node(state):
        interrupt("May I?")
        return {"messages": [Model(rule=flaky).invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(node, retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    graph, config = builder.add_edge(START, "node").compile(InMemorySaver()), new_config()
    result = graph.invoke({"messages": ["Go."]}, config)
    while "__interrupt__" in result:  # older versions of LangGraph ask again on the retry
        result = graph.invoke(Command(resume="yes"), config)
    return inspector.from_graph(graph, config)


def forked_on_purpose():
    graph, config = chat_graph(InMemorySaver()), new_config()
    for text in TURNS[:2]:
        graph.invoke({"messages": [text]}, config)
    for snapshot in list(graph.get_state_history(config))[1:4]:
        graph.invoke(None if snapshot.next else {"messages": ["Again?"]}, {**config, **snapshot.config})
    return inspector.from_graph(graph, config)


HEALTHY = {
    "no reducer, the whole list": lambda: chat(
        line(lambda s: {"messages": [*s["messages"], MODEL.invoke(s["messages"])]}, schema=NoReducer), TURNS[:1]
    ),
    "no reducer, a window": lambda: chat(
        line(lambda s: {"messages": [*s["messages"][-1:], MODEL.invoke(s["messages"])]}, schema=NoReducer),
        [[HumanMessage("a"), AIMessage("b"), HumanMessage("c")]],
    ),
    "the whole list plus a reply": lambda: chat(
        line(lambda s: {"messages": [*s["messages"], MODEL.invoke(s["messages"])]})
    ),
    "different system messages": lambda: chat(
        line(reply), [[SystemMessage(text), HumanMessage("Hi")] for text in TURNS]
    ),
    "a summary now and then": lambda: chat(
        create_agent(
            MODEL,
            middleware=[
                SummarizationMiddleware(
                    Model(rule=lambda m: f"Notes {next(IDS)}."), trigger=("messages", 8), keep=("messages", 1)
                )
            ],
        ),
        [f"Turn {n}." for n in range(14)],
    ),
    "an empty tool result": lambda: chat(
        line(reply),
        [[HumanMessage("Hi"), (asked := asks("manual")), ToolMessage("", tool_call_id=asked.tool_calls[0]["id"])]],
    ),
    "a fork on purpose": forked_on_purpose,
    "an interrupt in its own node": lambda: chat(
        line(reply, lambda s: interrupt("Fine?") and None), ["Go.", Command(resume="yes")]
    ),
    "a retry after an interrupt": retried_after_an_interrupt,
    "a time at the end of the prompt": lambda: prompted(
        lambda said, now: [SystemMessage(f"{RULES_TEXT} {now}"), *said]
    ),
    "a time in a short prompt": lambda: prompted(lambda said, now: [SystemMessage(f"{now} Be brief."), *said]),
    "a subgraph that shares the messages": lambda: chat(line(line(reply).compile())),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_look_alike_gets_no_finding(name):
    assert [
        each
        for each in HEALTHY[name]().findings
        if each.code != "removed-still-stored" and "next try succeeded" not in each.message
    ] == []


def test_a_store_is_grouped_by_code_and_can_fail_on_a_warning(outside):
    for number in range(5):
        outside.config["configurable"]["thread_id"] = str(number)
        outside.compile(line(reply)).invoke(
            {"messages": [SystemMessage("Be brief."), SystemMessage("Be brief."), "Hi"]}, outside.config
        )
    codes = [finding["code"] for finding in cli_json("doctor", outside.store)["findings"]]
    assert codes == ["system-message-repeated"] * 5 + ["one-turn-threads"]
    assert (
        "warning: system-message-repeated (5 findings in 5 threads)"
        in cli("doctor", outside.store, "--fail-on", "warning", code=1).stdout
    )
