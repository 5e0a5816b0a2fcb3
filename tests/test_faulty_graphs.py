"""Real agents that do harm in ways for which the doctor has no rule of its own."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ClearToolUsesEdit, ContextEditingMiddleware, ModelFallbackMiddleware
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.store.memory import InMemoryStore

from tests.support.builders import cli_json
from tests.support.graphs import Scripted, calls_tool, chain, says


def warnings_in(outside):
    findings = cli_json("doctor", outside.store, "--calls", outside.calls)["findings"]
    return [(each["code"], each["thread_id"]) for each in findings if each["severity"] != "info"]


def as_user(outside, user):
    outside.config["configurable"] = {"thread_id": user, "user_id": user}
    return outside


def lab_result(name: str) -> str:
    """Gives one lab result."""
    return f"The value of {name} is high. " * 50


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize(("keep", "found"), [(1, [("never-read", "1")]), (3, [])])
def test_results_that_are_cleared_before_a_call_has_read_them(outside, keep, found, durability):
    def reply(messages):
        calls = [{"id": name, "name": "lab_result", "args": {"name": name}} for name in "abc"]
        return "All is well." if messages[-1].type == "tool" else AIMessage("", tool_calls=calls)

    clearing = ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=10, keep=keep)])
    outside.chat(
        create_agent(Scripted(reply=reply), [lab_result], middleware=[clearing]), ["Check."], durability=durability
    )
    assert warnings_in(outside) == found


@pytest.mark.parametrize(("passes_on", "found"), [(False, [("never-read", "1")]), (True, [])])
def test_a_task_that_the_sub_agent_does_not_get(outside, passes_on, found):
    @tool(return_direct=True)
    def delegate(task: str) -> str:
        """Asks the helper."""
        helper = create_agent(says("Done."), name="helper")
        return helper.invoke({"messages": [("user", f"Do this: {task if passes_on else ''}")]})["messages"][-1].text

    outside.chat(create_agent(calls_tool("delegate", task="Book the table for six."), [delegate]), ["Dinner, please."])
    assert warnings_in(outside) == found


@pytest.mark.parametrize(("namespace", "found"), [("everyone", [("foreign-message", "bo")]), (None, [])])
def test_a_memory_that_all_users_share(outside, namespace, found):
    def answer(state, config, runtime):
        place = (namespace or config["configurable"]["user_id"],)
        known = SystemMessage(f"You know: {[item.value for item in runtime.store.search(place)]}")
        runtime.store.put(place, state["messages"][-1].id, {"said": state["messages"][-1].text})
        return {"messages": [says("Noted.").invoke([known, *state["messages"]])]}

    graph = chain(answer).compile(store=InMemoryStore())
    as_user(outside, "ana").chat(graph, ["I live at 4 Mill Lane.", "Thanks."])
    as_user(outside, "bo").chat(graph, ["Where do I live?"])
    assert warnings_in(outside) == found


def test_a_history_in_a_global_variable(outside):
    said = []

    def answer(state):
        said.append(state["messages"][-1])
        return {"messages": [says("Noted.").invoke(said)]}

    for thread_id in "12":
        outside.config["configurable"]["thread_id"] = thread_id
        outside.chat(chain(answer), [f"I am number {thread_id}."])
    assert warnings_in(outside) == [("foreign-message", "2")]


def test_a_fallback_that_answers_is_only_a_note(outside):
    outside.chat(
        create_agent(Scripted(reply=lambda messages: 1 / 0), middleware=[ModelFallbackMiddleware(says("Yes."))]),
        ["Hi."],
    )
    [finding] = cli_json("doctor", outside.store, "--calls", outside.calls)["findings"]
    assert finding["code"] == "call-failed"
    assert finding["severity"] == "info"
