"""A calls file that is damaged, pruned, or one of several."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector.testing import assert_not_sent
from tests.support.builders import cli, cli_json
from tests.support.graphs import chat_graph

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


@pytest.fixture
def say(path):
    graph = chat_graph(InMemorySaver())

    def say(thread_id, *texts, to=(path,)):
        config = {"configurable": {"thread_id": thread_id}, "callbacks": [inspector.Recorder(each) for each in to]}
        for text in texts:
            graph.invoke({"messages": [("user", text)]}, config)

    return say


def inputs(path, thread_id):
    calls = inspector.load_thread(path, thread_id).calls
    return [[message.text for message in call.input if message.role == "human"] for call in calls]


def test_a_file_that_was_cut_at_any_byte_opens_and_takes_new_calls(path, say):
    say("a", "First")
    whole_part = path.stat().st_size
    say("b", "Second")
    data = path.read_bytes()
    for size in range(whole_part, len(data), 37):
        path.write_bytes(data[:size])
        say(f"after {size}", "Third")
        assert inputs(path, "a") == [["First"]]
        assert inputs(path, f"after {size}") == [["Third"]]


def test_a_changed_byte_costs_only_its_thread_which_is_named_and_passes_no_check(path, say):
    say("a", "One", "My code is 4921", "Three")
    say("b", "Other")
    path.write_bytes(path.read_bytes().replace(b"4921", b"4922"))
    assert inputs(path, "b") == [["Other"]]
    with pytest.raises(AssertionError, match=r"unknown.*thread 'a'"):
        assert_not_sent(inspector.load_thread(path, "a"), "4921", call="every")
    assert [finding["code"] for finding in cli_json("doctor", path)["findings"]] == ["calls-missing"]


def test_zeros_from_a_power_cut_cost_no_other_record(path, say):
    say("a", "One")
    path.write_bytes(path.read_bytes() + bytes(4096))
    say("a", "Two")
    assert inputs(path, "a") == [["One"], ["One", "Two"]]


def test_prune_takes_a_thread_out_of_the_bytes_and_its_next_call_is_whole(path, say):
    say("a", "I am Priya Raman")
    say("b", "One", "Two")
    assert "1 call" in cli("prune", path, "--thread", "a").stdout
    assert b"Priya" not in path.read_bytes()
    assert [row["thread_id"] for row in cli_json("threads", path)] == ["b"]
    assert inputs(path, "b") == [["One"], ["One", "Two"]]
    say("a", "Back again")
    assert inputs(path, "a") == [["I am Priya Raman", "Back again"]]


def test_prune_before_a_date_keeps_the_later_calls_that_built_on_earlier_ones(path, say):
    say("a", "One", "Two")
    moment = datetime.now(UTC).isoformat()
    say("a", "Three")
    cli("prune", path, "--before", moment)
    say("a", "Four")
    assert inputs(path, "a") == [["One", "Two", "Three"], ["One", "Two", "Three", "Four"]]


def test_prune_with_nothing_named_deletes_nothing(path, say):
    say("a", "One")
    cli("prune", path, code=2)
    assert inputs(path, "a") == [["One"]]


@pytest.mark.parametrize("name", ["workspace-format-1", "calls-format-2", "calls-format-3"])
def test_prune_works_on_the_old_formats(tmp_path, name):
    path = shutil.copy(FIXTURES / f"{name}.sqlite", tmp_path)
    thread_id = cli_json("threads", path)[0]["thread_id"]
    last = inspector.load_thread(path, thread_id).calls[-1]
    cli("prune", path, "--before", last.time.isoformat())
    assert [call.input for call in inspector.load_thread(path, thread_id).calls] == [last.input]


def test_a_call_that_is_in_several_files_counts_once(path, say, tmp_path):
    say("a", "One")
    older = shutil.copy(path, tmp_path / "older.jsonl")
    say("a", "Two", to=[path])
    say("a", "Three", to=[newer := tmp_path / "newer.jsonl"])
    timeline = cli_json("timeline", path, "--thread", "a", "--calls", older, "--calls", newer)
    assert [call["input"][-1]["text"] for call in timeline["calls"]] == ["One", "Two", "Three"]


def test_find_searches_a_calls_file(path, say):
    say("a", 'She said "grüß dich"')
    found = cli_json("find", path, '"grüß dich"')
    assert {match["thread_id"] for match in found["matches"]} == {"a"}
    assert found["in_file_bytes"] is True
