"""A thread as a text file in a repository."""

import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import SystemMessage
from langgraph.store.memory import InMemoryStore

import inspector
from inspector.testing import assert_needs_sent, assert_same_inputs
from tests.support.builders import cli, cli_json
from tests.support.graphs import calls_tool, chain, says

EMAIL, CARD, PHONE, KEY = "ana@shop.example", "4242 4242 4242 4242", "+351 912 345 678", "sk-" + "a1B2" * 8


def mail(to: str) -> str:
    """Sends a letter."""
    return f"Sent to {to}.\n{EMAIL} is confirmed."


def agent():
    return create_agent(calls_tool("mail", to=EMAIL), [mail], system_prompt="Complaints go to boss@shop.example.")


@pytest.fixture
def thread(outside):
    outside.chat(agent(), [f"I am Ana Silva, {EMAIL}, {PHONE}. My card is {CARD}, my key {KEY}.", "Again, please."])
    return inspector.load_thread(outside.store, "1", calls=outside.calls)


def test_personal_values_are_replaced_and_the_test_still_passes(thread, tmp_path, capsys):
    thread.save(path := tmp_path / "threads" / "1.jsonl", replace={"Ana Silva": "Customer"})
    assert [value for value in (EMAIL, CARD, PHONE, KEY, "Ana Silva", "boss@") if value in path.read_text()] == []
    printed = capsys.readouterr().out
    assert EMAIL in printed
    assert "Other personal text remains" in printed
    assert KEY not in printed
    after = inspector.replay(path, agent())
    assert_same_inputs(after)
    assert_needs_sent(after)


def test_the_command_writes_the_same_bytes_and_each_message_once(thread, outside, tmp_path):
    thread.save(first := tmp_path / "a.jsonl", keep_values=True)
    second = tmp_path / "new" / "b.jsonl"
    cli("export", outside.store, "--calls", outside.calls, "--thread", "1", "--out", second, "--keep-values")
    assert first.read_bytes() == second.read_bytes()
    assert first.read_text().count("I am Ana Silva") == 1
    assert json.loads(first.read_text().splitlines()[0])["inspector_thread"] == 1


def test_a_saved_thread_shows_what_its_store_shows(thread, outside, tmp_path):
    thread.save(path := tmp_path / "a.jsonl", keep_values=True)
    from_store = cli_json("timeline", outside.store, "--calls", outside.calls, "--thread", "1")
    assert cli_json("timeline", path, "--thread", "1") == from_store


def test_a_file_with_windows_line_ends_is_the_same_and_a_cut_one_is_refused(thread, tmp_path):
    thread.save(path := tmp_path / "a.jsonl")
    whole = path.read_bytes()
    path.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))
    assert_same_inputs(inspector.replay(path, agent()))
    for cut in (whole[:-20], whole[: whole.rindex(b"\n", 0, -1) + 1]):
        path.write_bytes(cut)
        with pytest.raises(inspector.InspectorError, match="damaged"):
            inspector.load_thread(path, "1")


def test_only_this_customers_store_items_are_saved(outside, tmp_path):
    def graph(store):
        def answer(state, runtime):
            known = SystemMessage(runtime.store.get(("ana",), "likes").value["text"])
            return {"messages": [says("Noted.").invoke([known, *state["messages"]])]}

        return chain(answer).compile(outside.saver, store=store)

    store = InMemoryStore()
    store.put(("ana",), "likes", {"text": "Likes green tea."})
    store.put(("ana",), "owes", {"text": "Never sent, and about coffee."})
    store.put(("bo",), "likes", {"text": "Likes black coffee."})
    outside.chat(graph(store), ["Hello."])
    inspector.from_graph(graph(store), outside.config).save(path := tmp_path / "a.jsonl")
    assert "coffee" not in path.read_text()
    assert_same_inputs(inspector.replay(path, graph(None)))


def test_compare_takes_a_graph(thread, outside):
    spec = f"{__file__}:agent"
    options = cli_json("compare", outside.store, "--calls", outside.calls, "--thread", "1", "--agent", spec)["options"]
    assert options[-1]["input_tokens"] == options[0]["input_tokens"]
