"""What users stored with a release opens, whole, in every later one. Never rewrite these fixtures."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from inspector import Recorder, replay
from inspector.models.choice import ModelChoice
from inspector.playing.asking import AskedRun
from inspector.playing.trying import option_for
from inspector.recording.sources import open_source
from inspector.scenarios.catalog import builtin
from inspector.teaching.lessons import load_lesson
from inspector.teaching.marking import run_step
from inspector.teaching.progress import load_notebook
from inspector.threads.backend import Backend
from inspector.threads.cache_keys import chat_key
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import Workspace
from tests.support.agents import command_tool
from tests.support.builders import cli_json
from tests.support.graphs import chat_graph

FIXTURES = Path(__file__).with_name("fixtures")


def contains(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


def test_a_format_1_workspace_opens_whole_and_goes_on(tmp_path):
    path = shutil.copy(FIXTURES / "workspace-format-1.sqlite", tmp_path)
    expected = json.loads((FIXTURES / "workspace-format-1.json").read_text("utf-8"))
    workspace = Workspace(Backend(path))
    assert {thread.id for thread in workspace.threads()} == set(expected)
    for thread_id, timeline in expected.items():
        assert contains(cli_json("timeline", path, "--thread", thread_id), timeline)
    party = workspace.shared("link-token")
    assert party.title == "Pärty"
    assert party.settings.values["keep"] == 3
    assert party.scenario.questions[1].needs == ("allergic to sesame",)
    assert workspace.find("refund").scenario.documents[0].source == "Rule A"
    assert load_notebook(workspace, load_lesson()).answers == {"name": "A learner"}
    conversation = Conversation(workspace, party)
    conversation.ask("When is the dinner?")
    assert "Saturday" in conversation.history.latest.messages[-1].text


@pytest.fixture
def saved_runs(tmp_path):
    """Made with the first release: a forked and shared chat, Compare columns, and three lesson steps."""
    workspace = Workspace(Backend(shutil.copy(FIXTURES / "saved-runs-format-1.sqlite", tmp_path)))
    expected = json.loads((FIXTURES / "saved-runs-format-1.json").read_text("utf-8"))
    yield workspace, expected
    assert len(workspace.threads()) == expected["threads"]  # nothing had to be run again


def test_a_format_1_chat_is_found_by_its_key_and_its_link(saved_runs):
    workspace, expected = saved_runs
    thread = workspace.find_by_key(chat_key(builtin()["dinner"], "summarize", ModelChoice()))
    assert thread.id == workspace.shared("shared-token").id == expected["chat"]
    assert set(workspace.backend.history(thread.id).branch.values()) == {0, 1}


def test_format_1_compare_columns_need_no_call(saved_runs):
    workspace, expected = saved_runs
    picnic, refund = builtin()["picnic"], builtin()["refund"]
    runs = [AskedRun(workspace, picnic, option_for(picnic, name), ModelChoice()) for name in expected["columns"]]
    odd = replace(refund, messages=(replace(refund.messages[0], text='Ünï "it\'s" 日本\n'), refund.messages[1]))
    paid = ModelChoice("paid-model", expected["paid"]["url"], "another key", reply_limit=50)
    runs.append(AskedRun(workspace, odd, option_for(odd, "trim"), paid))
    assert [run.history.thread_id for run in runs] == [*expected["columns"].values(), expected["paid"]["thread"]]
    assert [run.calls_needed() for run in runs] == [0] * len(runs)


def test_format_1_lesson_progress_is_kept_and_its_runs_are_reused(saved_runs):
    workspace, _ = saved_runs
    steps, notebook = load_lesson().steps, load_notebook(workspace, load_lesson())
    done = [steps[1], steps[3], steps[8]]
    assert notebook.not_done(workspace, steps).keys() == {step.key for step in steps if step not in done}
    for step in done:
        attempt = notebook.attempt(step)
        assert notebook.outcome(workspace, step)
        assert list(map(list, run_step(workspace, step, attempt.changes, ModelChoice()))) == attempt.places


def test_reading_format_1_changes_no_byte_and_writing_migrates_it(tmp_path, server, remote):
    path = Path(shutil.copy(FIXTURES / "workspace-format-1.sqlite", tmp_path))
    before = path.read_bytes()
    assert cli_json("timeline", path, "--thread", "refund", "--calls", path)["calls"]
    assert path.read_bytes() == before
    workspace = Workspace(Backend(str(path)))
    usage = {
        "prompt_tokens": 2000,
        "completion_tokens": 1,
        "total_tokens": 2001,
        "prompt_tokens_details": {"cached_tokens": 1536},
    }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Yes."}}
    server.script = [(200, {"choices": [choice], "usage": usage})]
    Conversation(workspace, workspace.find("refund"), remote).ask("Hello?")
    assert 1536 in [call["cached_tokens"] for call in cli_json("timeline", path, "--thread", "refund")["calls"]]


def test_a_format_2_workspace_opens_whole(tmp_path):
    path = shutil.copy(FIXTURES / "workspace-format-2.sqlite", tmp_path)
    expected = json.loads((FIXTURES / "workspace-format-2.json").read_text("utf-8"))
    assert contains(cli_json("timeline", path, "--thread", "parcel"), expected)


def test_a_format_2_calls_file_keeps_its_calls_when_a_recorder_goes_on_with_it(tmp_path):
    path = shutil.copy(FIXTURES / "calls-format-2.sqlite", tmp_path)
    config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder(path)]}
    chat_graph(None).invoke({"messages": [("user", "New")]}, config)
    calls = cli_json("timeline", path, "--thread", "1")["calls"]
    assert [call["input"][-1]["text"] for call in calls] == ["Old", "New"]


def test_format_3_calls_open_with_the_states_that_they_read(tmp_path):
    path = shutil.copy(FIXTURES / "calls-format-3.sqlite", tmp_path)
    expected = json.loads((FIXTURES / "calls-format-3.json").read_text("utf-8"))
    assert expected["calls"][-1]["withheld"]
    assert contains(cli_json("timeline", path, "--thread", ""), expected)


def test_format_4_calls_open_with_their_states_and_tool_results():
    path = FIXTURES / "calls-format-4.jsonl"
    expected = json.loads((FIXTURES / "calls-format-4.json").read_text("utf-8"))
    assert contains(cli_json("timeline", path, "--thread", "1"), expected)
    assert [run.output.text for run in open_source(str(path)).history("1").tool_runs] == ["At the depot."] * 2


def test_a_saved_thread_of_version_1_opens_and_replays():
    path = FIXTURES / "agent-thread-1.jsonl"
    expected = json.loads((FIXTURES / "agent-thread-1.json").read_text("utf-8"))
    assert contains(cli_json("timeline", path, "--thread", "1"), expected)
    assert replay(path, command_tool("http://127.0.0.1:9")).differences == []
