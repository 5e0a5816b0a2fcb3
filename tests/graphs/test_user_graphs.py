import json
import threading
from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError, StoppedError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.interrupts import answers_in, decision, reads_as_other_value
from inspector.graphs.user_code import load_graph
from inspector.models.choice import ModelChoice
from inspector.threads.conversation import Conversation
from inspector.ui.inspect.state import InspectState, retry
from tests.support.builders import cli, cli_json, faults, wait_for
from tests.support.servers import ROOT

PROJECTS = ROOT / "tests" / "support" / "projects"
PROJECT = PROJECTS / "helper" / "langgraph.json"


@pytest.fixture(autouse=True)
def _key_is_forgotten(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    monkeypatch.delenv("OPENAI_API_KEY")


def on_graph(workspace, spec, **context):
    return Conversation(workspace, workspace.create(Scenario(), Settings(load_graph(spec, context)), "graph"))


@pytest.mark.parametrize("memory", ["sqlite", "memory", "none"])
def test_an_async_tool_loop_gets_its_context_and_its_env_file(server, memory):
    asking = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "whoami", "arguments": "{}"}}],
    }
    server.script = [(200, {"choices": [{"index": 0, "finish_reason": "tool_calls", "message": asking}]})]
    context = json.dumps({"base_url": server.url, "user_id": "ana"})
    run = cli_json("run", "--graph", f"{PROJECT}:tools", "--context", context, "--ask", "Who am I?", "--memory", memory)
    assert [message["text"] for message in run["messages"]] == ["Who am I?", "", "ana", "Reply number 2."]
    assert len(run["calls"]) == 2
    assert set(server.keys) == {"Bearer key-from-the-env-file"}


def test_a_factory_with_a_relative_import_gets_a_store_for_each_owner(either, server):
    conversation = replace(on_graph(either, f"{PROJECT}:memory", base_url=server.url), on_text=lambda text: None)
    for text in ("I like tea.", "And?"):
        conversation.ask(text)
    assert server.bodies[1]["messages"][0]["content"] == "Notes: ['I like tea.']"
    assert [item.value["text"] for item in conversation.user_graph.store.search(())] == ["I like tea.", "And?"]
    assert replace(conversation, workspace=replace(either, owner="other")).user_graph.store.search(()) == []


def test_a_file_in_a_package_and_a_module_load_too(monkeypatch):
    monkeypatch.chdir(PROJECT.parent)
    assert load_graph("src/helper_agent/remembering.py:make_graph") == "remembering.py:make_graph"
    assert load_graph("helper_agent.tool_loop:graph") == "helper_agent.tool_loop:graph"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([PROJECT], "It has: tools, memory"),
        ([f"{PROJECT}:tools", "--context", "{user: 1}"], "not valid JSON"),
        ([f"{PROJECT}:tools", "--context", '{"usr": 1}'], "'usr'"),
        (["no_such_package.graph:graph"], "pip install no-such-package"),
        ([f"{PROJECT}:tools", "--budget", 5], "takes no strategy or model flags"),
    ],
)
def test_what_cannot_run_is_named(arguments, cause):
    assert cause in cli("run", "--ask", "Hi", "--graph", *arguments, code=2).stderr


@pytest.mark.parametrize("name", ["sync_agent", "async_agent"])
def test_middleware_with_only_one_form_runs_and_leaves_no_error(workspace, name):
    conversation = on_graph(workspace, f"{PROJECTS}/pausing.py:{name}")
    for text in ("Add 1 and 2.", "Add 3 and 4."):
        conversation.ask(text)
    assert [m.text for m in conversation.history.latest.messages if m.role == "tool"] == ["3", "7"]
    assert len(conversation.history.calls) == 4
    assert faults(conversation.history) == []


@pytest.mark.parametrize(("kind", "result"), [("approve", "3"), ("edit", "11"), ("reject", "Not now")])
def test_a_tool_call_is_approved_edited_or_rejected(workspace, kind, result):
    conversation = on_graph(workspace, f"{PROJECTS}/pausing.py:reviewed")
    conversation.ask("Add 1 and 2.")
    [pending] = conversation.pending_interrupts(at := conversation.history.latest)
    [review] = pending.reviews
    conversation.resume(at, {pending.id: pending.answer([decision(review, kind, '{"a": 5, "b": 6}', "Not now")])})
    assert result in next(m.text for m in conversation.history.latest.messages if m.role == "tool")


def test_two_interrupts_are_answered_and_a_wrong_answer_can_be_given_again(workspace):
    conversation = on_graph(workspace, f"{PROJECTS}/pausing.py:two")

    def answer(size):
        pending = conversation.pending_interrupts(at := conversation.history.latest)
        conversation.resume(at, {each.id: "red" if each.value == "Which colour?" else size for each in pending})

    conversation.ask("Go")
    with pytest.raises(InspectorError, match="string indices"):
        answer("large")
    conversation.resume(conversation.history.latest, forks=True)
    answer({"size": 3})
    assert sorted(m.text for m in conversation.history.latest.messages) == ["Colour: red", "Go", "Size: 3"]


def test_stop_ends_a_call_in_a_users_graph_and_it_can_be_resumed(workspace, server):
    conversation, stop = on_graph(workspace, f"{PROJECT}:tools", base_url=server.url), threading.Event()
    server.script = ["hang"]
    threading.Thread(target=lambda: (wait_for(lambda: server.bodies), stop.set())).start()
    with pytest.raises(StoppedError):
        replace(conversation, model=ModelChoice(stop=stop)).ask("Hi")
    conversation.resume(conversation.history.latest)
    assert [m.text for m in conversation.history.latest.messages] == ["Hi", "Reply number 2."]


@pytest.mark.parametrize("name", ["reviewed", "twice"])
def test_an_answer_from_a_tab_that_is_behind_runs_nothing(workspace, name):
    conversation = on_graph(workspace, f"{PROJECTS}/pausing.py:{name}")
    conversation.ask("Add 3 and 4.")
    on_screen = conversation.history
    [pending] = conversation.pending_interrupts(on_screen.latest)
    answer = pending.answer([{"type": "approve"}]) if pending.reviews else False
    [resume, _] = retry(InspectState(conversation.thread.id), on_screen, {pending.id: answer})[1]
    conversation.perform(resume)
    after_first = conversation.history
    assert answers_in(after_first.writes_at(on_screen.latest)) == [json.dumps(answer)]
    with pytest.raises(InspectorError, match="no longer waiting"):
        conversation.perform(resume)
    assert conversation.history.checkpoints == after_first.checkpoints


@pytest.mark.parametrize(("text", "is_doubtful"), [("false", True), (" False", True), ("0", True), ("no", False)])
def test_text_that_reads_as_another_value_is_noticed(text, is_doubtful):
    assert reads_as_other_value(text) is is_doubtful


FACTORIES = """
from langgraph.graph import MessagesState
from langgraph_sdk.runtime import ServerRuntime
from tests.support.graphs import chain

def make(seen):
    def answer(state, config):
        return {"messages": [("ai", f"{len(seen)} {len(config['configurable']['user'])}")]}
    return chain(answer)

def optional(config=None):
    return make(config["configurable"]["user"])

def keyword(*, config):
    return make(config["configurable"]["user"])

def served(runtime: ServerRuntime):
    return make(runtime.execution_runtime.context["user"])
"""


@pytest.mark.parametrize("name", ["optional", "keyword", "served"])
def test_a_factory_and_its_nodes_get_the_context_which_is_not_stored(tmp_path, name):
    (tmp_path / "made.py").write_text(FACTORIES)
    flags = ["--context", '{"user": "someone-private"}', "--ask", "Hi", "--db", tmp_path / "made.sqlite"]
    assert cli_json("run", "--graph", f"{tmp_path}/made.py:{name}", *flags)["messages"][-1]["text"] == "15 15"
    assert cli_json("find", tmp_path / "made.sqlite", "someone-private") == {"matches": [], "in_file_bytes": False}
