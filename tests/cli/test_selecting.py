"""--since, --where and --limit, and what the commands say about a source that has little in it."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

import inspector
from inspector.recording.sources import open_source
from inspector.threads.backend import Backend
from tests.support.builders import cli, cli_json
from tests.support.graphs import Scripted, calls_tool, chain, chat_graph
from tests.support.shop import write_shop


def write(saver, recorder):
    """Thread a is the oldest, and the last to be active. Gives a moment just before thread c began."""
    graph = chat_graph(saver)
    for thread_id, user in (("a", 1), ("b", 2), ("c", 1), ("a", 3)):
        if thread_id == "c":
            moment = datetime.now(UTC).isoformat()
        config = {
            "configurable": {"thread_id": thread_id, "user_id": user, "is_new": user == 2},
            "callbacks": [recorder],
        }
        graph.invoke({"messages": [("user", f"Émile is in {thread_id}.")]}, config)
    return moment


@pytest.fixture
def store(location, tmp_path):
    backend = Backend(location)
    return [location, "--calls", tmp_path / "calls.jsonl"], write(
        backend.saver, inspector.Recorder(tmp_path / "calls.jsonl")
    )


def test_threads_are_selected_by_their_last_activity_and_by_any_runs_metadata(store):
    arguments, moment = store

    def ids(*flags):
        return [each["thread_id"] for each in cli_json("threads", *arguments, *flags)]

    assert ids("--since", moment) == ["a", "c"]
    assert ids("--since", "2d") == ["a", "b", "c"]
    assert ids("--limit", 1) == ["a"]
    assert ids("--where", "user_id=1") == ["a", "c"]
    assert ids("--where", "user_id=1", "--where", "user_id=3") == ["a"]
    assert ids("--where", "is_new=True") == ["b"]
    assert ids("--where", "user_id=1' OR '1'='1") == []


def test_every_total_names_the_selection(store):
    arguments, _ = store
    for command in (["threads"], ["usage"], ["doctor"], ["compare", "--all-threads"]):
        assert "Selected: threads with user_id = 2." in cli(*command, *arguments, "--where", "user_id=2").stdout
    assert "no thread to check" in cli("doctor", *arguments, "--where", "user_id=9").stdout
    assert "KEY=VALUE" in cli("doctor", *arguments, "--where", "user_id", code=2).stderr


def test_threads_shows_both_users_of_one_thread(store):
    assert "user_id = 1 → 3" in cli("threads", *store[0]).stdout


def test_a_batch_gives_what_each_thread_gives_and_a_search_ignores_case(store):
    source = open_source(store[0][0])
    threads = source.threads()
    assert [each.checkpoints for each in source.histories(threads)] == [
        source.history(key).checkpoints for key in "abc"
    ]
    assert source.threads_with("éMILE IS IN B", threads) == {"b"}


def test_a_live_checkpointer_is_selected_in_the_same_way():
    moment = write(saver := InMemorySaver(), recorder := inspector.Recorder())
    assert set(inspector.load_calls(saver, calls=recorder, since=moment)["thread_id"]) == {"a", "c"}
    assert set(inspector.load_calls(saver, calls=recorder, where={"user_id": 2})["thread_id"]) == {"b"}


def test_a_store_with_nothing_readable_has_no_verdict(outside):
    outside.chat(chat_graph(None), ["Hello."])
    with closing(sqlite3.connect(outside.store)) as connection, connection:
        connection.execute("UPDATE checkpoints SET type = 'msgpack+aes'")
    assert "no verdict" in cli("doctor", outside.store, code=2).stderr


def test_a_calls_file_alone_is_checked(outside):
    outside.chat(chat_graph(None), ["Hello."])
    coverage = cli_json("doctor", outside.calls)["coverage"]
    assert coverage["threads"] == coverage["threads_without_checkpoints"] == 1
    assert "remove-not-applied" in coverage["skipped_checks"]


def test_without_call_records_usage_has_the_counts_of_stored_replies(outside):
    write_shop(outside, 2)
    [recorded] = cli_json("usage", outside.store, "--calls", outside.calls, "--by", "node")["rows"]
    [stored] = cli_json("usage", outside.store)["rows"]
    assert stored["tokens"] == stored["provider_tokens"] == recorded["provider_tokens"]
    assert "the provider's count, from" in cli("usage", outside.store).stdout


def test_a_result_that_was_never_stored_is_named_as_the_source(outside):
    def reserve() -> str:
        """Reserves a bike."""
        return "The lock code is LK-7301."

    asking = calls_tool("reserve")
    model = Scripted(reply=lambda messages: "Done." if messages[-1].type == "tool" else asking.reply(messages))
    inner = create_agent(model, [reserve], checkpointer=False)
    outside.chat(chain(lambda state: {"messages": inner.invoke(state)["messages"][-1:]}), ["A bike.", "The code?"])
    thread = inspector.load_thread(outside.store, "1", calls=outside.calls)
    assert "a result of reserve, which was read once and never stored" in thread.trace("LK-7301", call=2).cause
    assert ["never stored" in each.message for each in thread.findings] == [True]


def test_a_copy_that_a_subgraph_withholds_was_passed_to_it(outside):
    inner = chain(lambda state: {"messages": [Scripted().invoke(state["messages"][-1:])]}).compile()

    def outer(state):
        return {"messages": inner.invoke({"messages": [(m.type, m.text) for m in state["messages"]]})["messages"][-1:]}

    outside.chat(chain(outer), ["I keep bees.", "And now?"])
    assert inspector.load_thread(outside.store, "1", calls=outside.calls).trace("keep bees").cause == "trimmed"


def test_an_older_function_call_is_shown_and_is_no_fault(outside):
    reply = AIMessage("", additional_kwargs={"function_call": {"name": "route", "arguments": '{"to": "sales"}'}})
    history = outside.chat(chain(lambda state: {"messages": [reply.model_copy()]}), ["One.", "Two."])
    assert history.latest.messages[1].shown == 'route({"to": "sales"})'
    assert cli_json("doctor", outside.store)["findings"] == []


def generation(number, *given):
    about = {"id": str(number), "traceId": "t", "type": "GENERATION", "startTime": f"2026-01-01T10:00:0{number}Z"}
    return json.dumps(about | {"input": [{"role": "user", "content": "High tide?"}, *given], "output": "At six."})


def test_a_bad_line_of_a_trace_is_named_and_the_rest_is_read(tmp_path):
    (path := tmp_path / "trace.jsonl").write_text("\n".join([generation(1), generation(2)[:30], generation(3)]))
    assert len(cli_json("timeline", path, "--thread", "t")["calls"]) == 2
    [finding] = cli_json("doctor", path)["findings"]
    assert "line 2 of" in finding["message"]


def test_a_tools_name_as_a_role_is_a_tool_result(tmp_path):
    asked = {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "name": "tide", "args": {}}]}
    (path := tmp_path / "trace.json").write_text(generation(1, asked, {"role": "tide", "content": "18:00"}))
    assert cli_json("timeline", path, "--thread", "t")["calls"][0]["input"][-1]["role"] == "tool"
    assert cli_json("doctor", path)["findings"] == []


def test_a_question_past_the_limit_is_refused():
    assert "the limit is 100,000" in cli("run", "dinner", "--memory", "none", "--ask", "a " * 60_000, code=2).stderr
