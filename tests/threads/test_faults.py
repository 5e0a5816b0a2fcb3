"""Each fault ends in a clear message and an intact thread."""

import os
import sqlite3
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError, ModelError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.models.choice import ModelChoice, choose_model
from inspector.threads.backend import Backend
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import Workspace
from tests.support.builders import ai, cli, cli_json, human, played, wait_for
from tests.support.servers import ROOT, free_port


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (401, "refused the key"),
        (429, "rate limit"),
        (400, "too long for the context"),
        (404, "has no model"),
        (500, r"an error \(500\)"),
        ("hang", "sent nothing for 0.5 seconds"),
        ("nonsense", "not a chat completion"),
        ("no choices", "not a chat completion"),
    ],
)
def test_a_failed_call_keeps_the_message_hides_the_key_and_retries_once(
    workspace, tmp_path, server, remote, act, cause, streaming
):
    conversation = replace(
        played(workspace, strategy="full"), model=remote, on_text=(lambda text: None) if streaming else None
    )
    server.script = [act]
    with pytest.raises(ModelError, match=cause) as raised:
        replace(conversation, model=replace(remote, timeout=0.5) if act == "hang" else remote).ask("Mine.")
    failed = conversation.history.latest
    assert conversation.history.calls_at(failed)[-1].error == str(raised.value)
    conversation.resume(failed)
    assert [m.text for m in conversation.history.latest.messages[-3:]][1:] == ["Mine.", "Reply number 2."]
    assert len(conversation.history.latest.messages) == 14
    assert remote.key.encode() not in b"".join(file.read_bytes() for file in tmp_path.iterdir())


def test_a_dropped_stream_stores_no_half_reply(workspace, server, remote):
    seen = []
    conversation = replace(played(workspace), model=remote, on_text=seen.append)
    server.script = ["drop"]
    with pytest.raises(ModelError, match="dropped the connection"):
        conversation.ask("Mine.")
    assert seen == ["Reply "]
    assert conversation.history.latest.messages[-1].text == "Mine."


def test_a_stopped_server_is_named(workspace):
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(ModelError, match=f"at {url} gave no complete answer. Start it"):
        played(workspace, model=ModelChoice("m", url))


def test_a_cut_off_reply_is_kept_and_said_to_be_cut(server):
    server.script = ["cut"]
    assert "cut off" in cli("run", "dinner", "--ask", "Hi", "--model", "m", "--base-url", server.url).stderr


def test_a_key_goes_only_to_its_own_address(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cli("run", "dinner", "--ask", "Hi")
    assert server.keys == []
    arguments = ("run", "dinner", "--strategy", "full", "--ask", "Hi", "--model", "m", "--base-url", server.url)
    cli(*arguments)
    monkeypatch.setenv("INSPECTOR_API_KEY", "for-this-server")
    cli(*arguments)
    assert server.keys == ["Bearer none", "Bearer for-this-server"]
    choice = choose_model("OpenAI", "m", "for-openai-only", server.url)
    assert str(choice.build().root_client.base_url) == "https://api.openai.com/v1/"
    assert "for-openai" not in repr(choice)


def test_a_process_killed_in_mid_turn_is_resumed_without_doubling(location, server):
    server.script = ["hang"]
    arguments = ["run", "dinner", "--strategy", "full", "--ask", "Mine.", "--db", location, "--thread", "t"]
    process = subprocess.Popen(
        [sys.executable, "-m", "inspector", *arguments, "--model", "m", "--base-url", server.url], cwd=ROOT
    )
    wait_for(lambda: server.bodies)
    process.kill()
    process.wait()
    after = cli_json(*arguments)
    assert [message["text"] for message in after["messages"]].count("Mine.") == 1
    assert [call["output"] is None for call in after["calls"]] == [True, False]


def test_two_tabs_on_one_thread_wait_or_fork(either, server, remote):
    conversation = played(either, strategy="full")
    stale = conversation.history.latest
    server.script = ["slow"]
    first = threading.Thread(
        target=replace(conversation, model=remote, on_text=lambda text: None).ask, args=("One", stale)
    )
    first.start()
    wait_for(lambda: server.bodies)
    with pytest.raises(InspectorError, match="busy in another tab"):
        conversation.ask("Two", stale)
    server.release.set()
    first.join()
    conversation.ask("Two", stale)
    history = conversation.history
    assert [history.tip(child).messages[-2].text for child in history.children(stale)] == ["One", "Two"]


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "is empty"), ("x" * 1_000_000, "limit is 100,000")], ids=["empty", "1 MB"]
)
def test_an_empty_or_huge_message_is_refused(workspace, text, cause):
    conversation = played(workspace)
    with pytest.raises(InspectorError, match=cause):
        conversation.ask(text)
    assert len(conversation.history.checkpoints) == 7


@pytest.mark.parametrize("fault", ["locked", "read-only", "full"])
def test_a_database_that_cannot_be_written(tmp_path, monkeypatch, fault):
    monkeypatch.setattr("inspector.database.sqlite.LOCK_WAIT_SECONDS", 0.05)
    path = str(tmp_path / "t.sqlite")
    conversation = played(Workspace(Backend(path)))
    backend, other, before = conversation.workspace.backend, sqlite3.connect(path), conversation.history.checkpoints
    if fault == "locked":
        other.execute("BEGIN IMMEDIATE")
    else:  # SQLite's own switches raise the same errors as the file system would, also for root
        for connection in (backend.saver.conn, backend.database.connection):
            connection.execute("PRAGMA query_only = 1" if fault == "read-only" else "PRAGMA max_page_count = 1")
    with pytest.raises(InspectorError, match=f"is {fault}"):
        conversation.ask("word " * 10_000)
    other.close()
    again = Conversation(Workspace(Backend(path)), conversation.thread)
    assert again.history.checkpoints == before
    again.ask("When is the dinner?")
    assert "Saturday" in again.history.latest.messages[-1].text


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    path = tmp_path / "t.sqlite"
    subprocess.run(
        [sys.executable, "-m", "inspector", "run", "dinner", "--db", path], cwd=ROOT, check=True, capture_output=True
    )
    damaged = path.read_bytes()[:200] + b"\xff" * 50_000
    path.write_bytes(damaged)
    assert "is damaged" in cli("run", "dinner", "--db", path, code=2).stderr
    assert path.read_bytes() == damaged


def test_data_from_a_newer_format_is_refused_untouched(either, location):
    conversation = played(either)
    either.backend.database.run("INSERT INTO inspector_format VALUES (99)")
    for arguments in (("run", "dinner", "--db", location), ("timeline", location, "--thread", conversation.thread.id)):
        assert "newer State Inspector (format 99" in cli(*arguments, code=2).stderr
    assert len(either.threads()) == 1


@pytest.fixture
def small_model():
    if not os.environ.get("SMALL_MODEL_URL"):
        pytest.skip("needs SMALL_MODEL_URL, an OpenAI-compatible server with the model smollm2-360m")
    return ModelChoice("smollm2-360m", os.environ["SMALL_MODEL_URL"], timeout=180, reply_limit=60)


def test_a_real_model_streams_recalls_a_fact_and_reports_usage(workspace, small_model):
    seen = []
    conversation = Conversation(workspace, workspace.create(Scenario(), Settings("full")), small_model, seen.append)
    conversation.send((human("My guest is allergic to sesame."), ai("Noted."), human("What is my guest allergic to?")))
    call = conversation.history.calls[-1]
    assert "sesame" in call.output.text.lower()
    assert seen[-1] == call.output.text
    assert len(set(seen)) > 2
    assert call.usage.input_tokens > 20


def test_a_real_model_completes_a_tool_round_trip(small_model):
    run = cli_json(
        "run", "arithmetic", "--ask", "Add 3 and 4.", "--model", small_model.name, "--base-url", small_model.base_url
    )
    assert [message["role"] for message in run["messages"]] == ["human", "ai", "tool", "ai"]
    assert run["messages"][2]["text"] == "7"


def test_an_empty_summary_replaces_nothing(workspace, server, remote):
    server.script = ["answer", "blank"]
    with pytest.raises(ModelError, match="empty summary"):
        played(workspace, questions=1, model=remote)
    latest = workspace.backend.history(workspace.threads()[0].id).latest
    assert len(latest.messages) == 10
    assert latest.next == ("summarize",)
