import json
import sqlite3
from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError, ModelError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.messages import as_message
from inspector.core.thread.summaries import is_summarizer
from inspector.core.thread.turns import as_scenario, open_question, turn_opening, user_turns
from inspector.graphs import user_code
from inspector.graphs.preview import preview
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.scenarios.scenario_file import read_scenario, scenario_file
from inspector.stores.search import in_file_bytes
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.backend import Backend
from inspector.threads.conversation import Conversation
from inspector.threads.erasure import copies_of, erase, searchable_texts
from inspector.threads.playback import existing_sibling
from inspector.threads.workspace import Limits, Workspace
from tests.support.builders import faults, played, with_settings


def test_the_opening_answer_depends_on_the_summary_being_sent(either):
    conversation = played(either)
    history = conversation.history
    with_settings(conversation, send_summary=False).resume(turn_opening(history, history.latest))
    sent, unsent = (call.output.text for call in conversation.history.calls[-2:])
    assert "sesame" in sent
    assert "sesame" not in unsent
    assert conversation.history.checkpoints[: len(history.checkpoints)] == history.checkpoints


def test_the_timeline_from_get_state_history_equals_the_stores(either):
    conversation = played(either, "refund", "summary-recent")
    rows = conversation.history.checkpoints
    middle = conversation.timeline(rows[2:5])
    assert list(either.backend.timelines.get(conversation.thread.id)) == [row.id for row in reversed(rows[2:5])]
    assert middle == list(rows[2:5])
    assert conversation.timeline(rows) == list(rows)


@pytest.mark.parametrize("name", STRATEGIES)
def test_removing_everything_and_asking_again(workspace, name):
    conversation = played(workspace, "picnic", name)
    before = conversation.history.latest
    conversation.remove(before, [message.id for message in before.messages])
    assert conversation.history.latest.messages == ()
    assert conversation.history.latest.next == ()
    conversation.ask("😀")
    assert [message.role for message in conversation.history.latest.messages] == ["human", "ai"]
    assert conversation.history.get(before.id) == before


@pytest.mark.parametrize("name", ["full", "summarize", "summary-recent"])
def test_an_edit_at_any_step_forks_and_leaves_next_as_it_was(workspace, name):
    conversation = played(workspace, "refund", name)
    for at in [row for row in conversation.history.checkpoints if row.source == "loop"]:
        conversation.edit_message(at, at.messages[-1], "Edited.")
        edited = conversation.history.latest
        assert edited.parent_id == at.id
        assert edited.messages[-1].text == "Edited."
        assert edited.next == at.next


def test_removing_the_last_summarized_message_does_not_summarize_the_rest_again(workspace):
    conversation = played(workspace, strategy="summary-recent", questions=1)
    latest = conversation.history.latest
    conversation.remove(latest, [latest.fields["summarized_through"]])
    assert conversation.history.latest.fields["summarized_through"] == latest.messages[6].id


@pytest.mark.parametrize("budget", [0, 45, 500])
def test_a_preview_is_what_the_next_call_gets(workspace, budget):
    conversation = with_settings(played(workspace, "refund", "trim", questions=1), budget=budget)
    thread = conversation.thread
    ahead = preview(thread.scenario, thread.settings, tokens.counter(), conversation.history.latest, "Is there a fee?")
    assert len(conversation.history.calls) == 1
    conversation.ask("Is there a fee?")
    assert [m.fingerprint for m in ahead.compared.call.input] == [
        m.fingerprint for m in conversation.history.calls[-1].input
    ]


def test_a_sibling_that_played_the_same_turns_is_reused_with_its_edits(workspace):
    conversation = played(workspace, strategy="full")
    thread, history = conversation.thread, conversation.history
    turns = user_turns(history, history.latest)
    assert existing_sibling(workspace, thread, thread.settings, turns, ModelChoice()).id == thread.id
    assert existing_sibling(workspace, thread, thread.settings, turns, ModelChoice("other", "http://127.0.0.1")) is None
    conversation.remove(history.latest, [history.latest.messages[0].id])
    assert existing_sibling(workspace, thread, thread.settings, turns, ModelChoice()).id == thread.id
    assert existing_sibling(workspace, thread, thread.settings, turns, ModelChoice(), untouched=True) is None


def test_threads_calls_and_settings_are_there_after_a_restart(either, location):
    conversation = with_settings(played(either, "refund"), budget=7)
    either.update(conversation.thread, title="Renamed")
    again = Workspace(Backend(location))
    [thread] = again.threads()
    assert thread.title == "Renamed"
    assert thread.settings.values["budget"] == 7
    assert thread.scenario == conversation.thread.scenario
    assert again.backend.history(thread.id).calls == conversation.history.calls


def test_a_downloaded_thread_loads_back_the_same(workspace):
    conversation = played(workspace, "picnic", questions=1)
    saved = as_scenario(conversation.history, conversation.history.latest, conversation.thread.scenario)
    assert read_scenario(scenario_file(saved).encode(), "x.json") == saved
    assert len(saved.messages) == 14
    assert len(saved.questions) == 1


@pytest.mark.parametrize(
    "secret", ["The vault code is 9917.", 'Ünï "quoted" \\ 日本\nsecond line', "long secret " * 2000]
)
def test_erasing_takes_the_text_out_of_the_file_and_its_wal(workspace, tmp_path, secret):
    backend = workspace.backend
    for connection in (backend.saver.conn, backend.database.connection):
        connection.execute("PRAGMA secure_delete = 0")
    first, sibling, bystander = played(workspace, keep=0, strategy="delete"), played(workspace), played(workspace)
    first.ask(secret)
    sibling.ask(secret)
    found = copies_of(workspace, secret.strip())
    assert first.history.latest.messages == ()
    assert {copies.thread.id for copies in found} == {first.thread.id, sibling.thread.id}
    assert all(copies.checkpoint_ids and {"write", "call record"} <= copies.places.keys() for copies in found)
    assert in_file_bytes([backend.store.db.path], secret) == "yes"
    assert erase(workspace, [copies.thread.id for copies in found]) == ""
    assert in_file_bytes([backend.store.db.path], secret) == "no"
    data = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    for form in (secret[:40], json.dumps(secret[:40])[1:-1], json.dumps(secret[:40], ensure_ascii=False)[1:-1]):
        assert form.encode() not in data
    assert len(bystander.history.checkpoints) == 7


def test_a_summary_that_repeats_a_removed_message_is_listed(either):
    conversation = played(either)
    [copies] = copies_of(either, "One guest is allergic to sesame.")
    assert copies.summary_ids == tuple(row.id for row in conversation.history.checkpoints[3:])
    caveat = erase(either, [conversation.thread.id])
    assert ("write-ahead log" in caveat) == ("Postgres" in either.backend.store.label)
    assert either.backend.store.threads() == list(either.backend.calls.stamps()) == []


def test_erasing_says_so_when_a_reader_keeps_the_bytes_alive(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.database.sqlite.LOCK_WAIT_SECONDS", 0.05)
    workspace = Workspace(Backend(str(tmp_path / "t.sqlite")))
    conversation = played(workspace)
    reader = sqlite3.connect(tmp_path / "t.sqlite").execute("SELECT * FROM checkpoints")
    assert "still in it" in erase(workspace, [conversation.thread.id])
    reader.connection.close()


def test_one_owner_cannot_reach_anothers_thread(either):
    mine, theirs = replace(either, owner="a"), replace(either, owner="b")
    conversation = played(mine)
    thread, before = conversation.thread, conversation.history
    assert theirs.threads() == []
    assert theirs.find(thread.id) is None
    assert theirs.family(thread) == []
    assert theirs.shared("") is None
    assert copies_of(theirs, "sesame") == []
    erase(theirs, [thread.id])
    for attempt in (lambda: theirs.update(thread, title="x"), lambda: Conversation(theirs, thread).ask("Hi")):
        with pytest.raises(InspectorError, match="no longer in your workspace"):
            attempt()
    mine.update(thread, share="token")
    copy = Conversation(theirs, theirs.copy(theirs.shared("token")))
    assert copy.history.checkpoints == before.checkpoints
    assert copy.history.calls == before.calls
    assert copy.thread.share == ""
    copy.ask("When is the dinner?")
    assert "Saturday" in copy.history.latest.messages[-1].text
    assert conversation.history.checkpoints == before.checkpoints


def test_a_visitors_limits_are_refused_clearly(either):
    conversation = played(either)
    small = replace(either, limits=Limits(message_characters=5, stored_bytes=1000, threads=1))
    with pytest.raises(InspectorError, match="limit is 5"):
        replace(conversation, workspace=small).ask("Too long")
    with pytest.raises(InspectorError, match="Delete a thread"):
        replace(conversation, workspace=small).ask("Hi")
    with pytest.raises(InspectorError, match="keep 1 threads"):
        replace(either, limits=Limits(threads=1)).create(Scenario(), Settings())


def test_the_hosts_key_stops_at_its_cap(either, server, remote):
    with pytest.raises(ModelError, match="made its 2 calls"):
        played(
            either,
            strategy="full",
            questions=3,
            model=replace(remote, before_call=lambda: either.backend.spend_host_call(2)),
        )
    assert len(server.bodies) == 2


def test_copies_are_found_block_by_block_and_inside_unspaced_text(workspace):
    blocks = as_message(
        {"role": "user", "content": [{"type": "text", "text": t} for t in ("合言葉は桜", "second block")]}
    )
    first, second = played(workspace), played(workspace)
    first.send((blocks,))
    second.ask("昨日の合言葉は桜でした")
    assert [bool(copies.checkpoint_ids) for copies in copies_of(workspace, *searchable_texts(blocks))] == [True, True]


@pytest.mark.parametrize("length", [150, 3000])
def test_the_byte_scan_is_not_fooled_by_a_shared_beginning(workspace, length):
    played(workspace).ask("ab " * length)
    assert in_file_bytes([workspace.backend.store.db.path], "ab " * length + "cd " * (length // 2)) != "yes"


INTERRUPTING = """
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

def ask(state):
    return {"messages": [("ai", "Approved: " + interrupt("May I?"))]}

graph = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile()
"""


def test_a_users_graph_is_resumed_from_an_interrupt_with_a_value(workspace, tmp_path):
    (tmp_path / "interrupting.py").write_text(INTERRUPTING)
    name = user_code.load_graph(f"{tmp_path}/interrupting.py:graph")
    thread = workspace.create(Scenario(), Settings(name), "graph")
    conversation = Conversation(workspace, thread, on_text=lambda text: None)
    conversation.ask("Go")
    assert conversation.history.interrupts(conversation.history.latest) == ["May I?"]
    conversation.resume(conversation.history.latest, "yes")
    assert conversation.history.latest.messages[-1].text == "Approved: yes"


@pytest.mark.parametrize(
    "secret", ["My door code is 4921 and the spare key is under the red pot.", "Code\n4921 opens it."]
)
def test_a_title_that_was_made_from_a_message_is_a_copy_of_it(workspace, secret):
    conversation = Conversation(workspace, workspace.create(Scenario(), Settings("full")))
    conversation.ask(secret)
    named = workspace.find(conversation.thread.id)
    sibling = workspace.create(named.scenario, named.settings, family=named.family, title=named.title)
    found = {copies.thread.id: copies.places for copies in copies_of(workspace, secret)}
    assert found[sibling.id] == {"title": 1}
    erase(workspace, list(found), [secret])
    assert in_file_bytes([workspace.backend.store.db.path], "4921") == "no"


def test_the_middlewares_summary_is_never_taken_for_the_question(workspace, server, remote):
    conversation = played(workspace, strategy="middleware", questions=1, keep=1, trigger=2)
    server.script = ["answer", 500]
    with pytest.raises(ModelError):
        replace(conversation, model=remote).ask("What now?")
    end = conversation.history.latest
    assert any(message.is_summary for message in end.messages)
    assert open_question(end).text == "What now?"
    assert open_question(replace(end, messages=end.messages[:1])) is None


def test_a_nul_in_a_title_or_a_summary_stops_nothing(either):
    conversation = Conversation(either, either.create(Scenario(), Settings("summarize").changed(trigger=1)))
    for text in ("My code is A\0B7.", "What is my code?"):
        conversation.ask(text)
    history = conversation.history
    assert "B7" in either.find(conversation.thread.id).title
    assert "B7" in history.latest.summary.text
    assert [is_summarizer(history, call) for call in history.calls] == [False, True] * 2
    assert faults(history) == []
