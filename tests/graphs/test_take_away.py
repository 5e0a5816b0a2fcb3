"""The code that a user pastes, run as a user would run it."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector.core.setup.settings import settings_for, settings_json
from inspector.core.thread.turns import turns_of
from inspector.graphs.nodes import State
from inspector.graphs.take_away import take_away
from inspector.models.conversion import to_langchain
from inspector.models.standin_model import StandIn
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES, reasons_for
from tests.support.builders import played
from tests.support.graphs import chain, says

CARD = "4111111111111111"
SUMMARIZING = [name for name, strategy in STRATEGIES.items() if strategy.summarizes]
TURNS = [f"My card is {CARD}.", *(f"Tell me about offer number {n}, please." for n in range(5))]


def pasted(name, *, as_middleware=True, **changes):
    settings = settings_for(builtin()["dinner"], name).changed(**{"budget": 30, "trigger": 4, "keep": 2, **changes})
    exec(take_away(settings, as_middleware=as_middleware), names := {})
    return names


def config():
    return {"configurable": {"thread_id": "1"}, "callbacks": [inspector.Recorder()]}


@pytest.mark.parametrize("counter", ["o200k_base", "estimate"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_the_snippet_is_short_and_has_the_line_that_the_viewer_quotes(name, counter):
    settings = settings_for(builtin()["dinner"], name).changed(keep=3)
    code, reasons = take_away(settings, counter), reasons_for(settings_json(settings))
    assert len([line for line in code.splitlines() if line.strip()]) <= 29
    quoted = [reason.line for reason in (reasons.not_sent, reasons.removed) if reason.line]
    assert len(quoted) == (0 if name == "full" else 1)
    assert [line for line in quoted if line not in code] == []
    assert "$" not in code
    exec(code, {})


@pytest.mark.parametrize("as_middleware", [False, True])
@pytest.mark.parametrize("name", STRATEGIES)
def test_the_pasted_code_sends_what_the_strategy_sends(workspace, name, as_middleware):
    scenario, strategy = builtin()["dinner"], STRATEGIES[name]
    code = pasted(name, as_middleware=as_middleware)
    if as_middleware:
        summarizer = [StandIn()] if strategy.summarizes else []
        graph = code["build"](StandIn(), [], *summarizer, system_prompt=scenario.system)
    else:
        code |= {"model": StandIn(), "SYSTEM": [SystemMessage(scenario.system)]}
        nodes = filter(None, [strategy.node("before"), "answer", strategy.node("after")])
        graph = chain(*((node, code[node]) for node in nodes), state=State).compile()
    graph, given = graph.copy({"checkpointer": InMemorySaver()}), config()
    for turn in turns_of(scenario, [question.text for question in scenario.questions]):
        graph.invoke({"messages": list(map(to_langchain, turn))}, given)
    expected = played(workspace, "dinner", name, questions=99, budget=30, trigger=4, keep=2).history.calls
    assert [[message.text for message in call.input] for call in inspector.from_graph(graph, given).calls] == [
        [message.text for message in call.input] for call in expected
    ]


class Redacting(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        clean = [each.model_copy(update={"content": each.text.replace(CARD, "****")}) for each in request.messages]
        return handler(request.override(messages=clean))

    async def awrap_model_call(self, request, handler):
        return await self.wrap_model_call(request, handler)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("name", STRATEGIES)
def test_what_earlier_middleware_took_out_reaches_no_request(server, name, is_async):
    model = ChatOpenAI(model="m", base_url=server.url, api_key="key")
    history = pasted(name)["History"](*([model] if name in SUMMARIZING else []))
    agent, given = create_agent(model, [], middleware=[Redacting(), history], checkpointer=InMemorySaver()), config()

    async def talk():
        for text in TURNS:
            await agent.ainvoke({"messages": [text]}, given) if is_async else agent.invoke({"messages": [text]}, given)

    asyncio.run(talk())
    assert (len(server.bodies) > len(TURNS)) == (name in SUMMARIZING)
    assert "****" in json.dumps(server.bodies)
    assert CARD not in json.dumps(server.bodies)


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_system_prompt_in_the_state_is_sent_with_every_answer(name):
    summarizer = [says("A summary.")] if name in SUMMARIZING else []
    agent, given = (
        pasted(name)["build"](says("Yes."), [], *summarizer).copy({"checkpointer": InMemorySaver()}),
        config(),
    )
    for number, text in enumerate(TURNS):
        agent.invoke({"messages": [text] if number else [SystemMessage("Be brief."), text]}, given)
    answers = [call for call in inspector.from_graph(agent, given).calls if call.output.text == "Yes."]
    assert [call.input[0].text for call in answers] == ["Be brief."] * len(TURNS)


@pytest.mark.parametrize("as_middleware", [False, True])
def test_no_recorded_prompt_is_written_into_the_code(as_middleware):
    settings = settings_for(builtin()["dinner"], "trim").changed(system="Ana has diabetes. It is 09:14.")
    assert "Ana" not in take_away(settings, as_middleware=as_middleware)


@pytest.mark.parametrize("as_middleware", [False, True])
@pytest.mark.parametrize("name", SUMMARIZING)
def test_the_summary_is_not_streamed_to_the_user(name, as_middleware):
    code = pasted(name, as_middleware=as_middleware)
    if as_middleware:
        graph = code["build"](says("Yes."), [], says("PRIVATE NOTES"))
    else:
        code["model"] = says("PRIVATE NOTES")
        answer = ("answer", lambda state: {"messages": [says("Yes.").invoke(code["to_send"](state))]})
        graph = chain(("summarize", code["summarize"]), answer, state=State).compile()
    graph, given, streamed = graph.copy({"checkpointer": InMemorySaver()}), config(), []
    for text in TURNS:
        streamed += graph.stream({"messages": [text]}, given, stream_mode="messages")
    assert inspector.from_graph(graph, given).checkpoints[-1].summary == "PRIVATE NOTES"
    assert {message.text for message, _ in streamed if message.type == "ai"} == {"Yes."}


@pytest.mark.parametrize("name", ["summary-recent", "middleware"])
def test_a_summary_that_is_written_in_the_answer_s_own_step_is_known_as_the_summary(name):
    agent = pasted(name)["build"](says("Yes."), [], says(f"The card is {CARD}."))
    agent, given, statuses = agent.copy({"checkpointer": InMemorySaver()}), config(), set()
    for text in TURNS:
        agent.invoke({"messages": [text]}, given)
        traced = inspector.from_graph(agent, given).trace(CARD)
        statuses.add((traced.status, traced.where))
    assert statuses == {("sent", "message #1"), ("in_summary", "the summary")}
