import asyncio
import copy
import doctest
import importlib
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

import inspector
from inspector.strategies.catalog import STRATEGIES
from inspector.testing import assert_healthy, assert_max_input_tokens, assert_not_sent, assert_sent
from tests.support.builders import cli_json
from tests.support.graphs import chat_graph

TURNS = ("I am allergic to sesame.", "What can I eat?")


def chat(graph, recorder=..., turns=TURNS, **configurable):
    recorder = inspector.Recorder() if recorder is ... else recorder
    config = {"configurable": {"thread_id": "1", **configurable}, "callbacks": [recorder] if recorder else []}
    for text in turns:
        graph.invoke({"messages": [("user", text)]}, config)
    return config


@pytest.mark.parametrize(
    "name",
    [
        "api.lists",
        "api.loading",
        "api.thread",
        "api.trying",
        "api.views",
        "core.errors",
        "recording.recorder",
        "testing",
    ],
)
def test_the_examples_in_the_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = chat(graph := chat_graph(InMemorySaver(), keep=1))
    names = {"inspector": inspector, "graph": graph, "config": config, "recorder": config["callbacks"][0]}
    names["plain_graph"] = chat_graph(None)
    names["thread"] = inspector.from_graph(graph, config)
    outcome = doctest.testmod(
        importlib.import_module(f"inspector.{name}"), extraglobs=names, optionflags=doctest.ELLIPSIS
    )
    assert outcome.failed == 0
    assert outcome.attempted > 0


def test_reading_changes_nothing_and_a_wrong_id_lists_the_others():
    config = chat(graph := chat_graph(saver := InMemorySaver()))
    before = copy.deepcopy([saver.storage, saver.writes, saver.blobs])
    inspector.from_graph(graph, config)
    with pytest.raises(inspector.InspectorError, match="Its threads: '1'"):
        inspector.load_thread(saver, 2)
    assert [saver.storage, saver.writes, saver.blobs] == before


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_an_async_saver_inside_its_own_running_loop(kind, tmp_path, request):
    if kind == "postgres":
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

        opening = AsyncPostgresSaver.from_conn_string(request.getfixturevalue("postgres_url"))
    else:
        opening = AsyncSqliteSaver.from_conn_string(str(tmp_path / "a.sqlite"))

    async def cell():
        async with opening as saver:
            await saver.setup()
            graph, config = chat_graph(saver), {"configurable": {"thread_id": 7}, "callbacks": [inspector.Recorder()]}
            sizes = []
            for text in TURNS:
                await graph.ainvoke({"messages": [("user", text)]}, config)
                sizes.append(len(inspector.from_graph(graph, config).checkpoints))
            return sizes, await asyncio.to_thread(inspector.from_graph, graph, config)

    sizes, thread = asyncio.run(cell())
    assert sizes == [3, 6]
    assert thread.trace("sesame").status == "sent"


def test_without_a_checkpointer_there_are_calls_alone(tmp_path):
    graph = chat_graph(None)
    thread = inspector.from_graph(graph, chat(graph, inspector.Recorder(tmp_path / "calls.sqlite")))
    assert thread.checkpoints == []
    assert [call.withheld for call in thread.calls] == [[], []]
    assert thread.trace("sesame").status == "lost"
    assert thread.trace("sesame", 0).status == "sent"
    assert "Run 2" in thread._repr_html_()
    assert len(cli_json("timeline", tmp_path / "calls.sqlite", "--thread", "1")["calls"]) == 2
    with pytest.raises(AssertionError, match="no checkpoints"):
        assert_healthy(thread)


def test_a_checkpointer_in_a_file_is_a_store(tmp_path):
    (tmp_path / "saved.py").write_text(
        "from langgraph.checkpoint.memory import InMemorySaver\nfrom tests.support.graphs import chat_graph\n"
        "saver = InMemorySaver()\nchat_graph(saver).invoke({'messages': ['Hi']}, {'configurable': {'thread_id': 'x'}})"
    )
    assert cli_json("threads", f"{tmp_path}/saved.py:saver")[0]["checkpoint_count"] == 3


def test_the_last_answer_is_found_in_a_subgraph_and_is_not_a_graders_call():
    grader = FakeListChatModel(responses=["good"])
    builder = StateGraph(MessagesState).add_node("agent", create_agent(FakeListChatModel(responses=["Noted."])))
    builder.add_node("grade", lambda state: grader.invoke("Is it polite?") and None)
    graph = builder.add_edge(START, "agent").add_edge("agent", "grade").compile(InMemorySaver())
    thread = inspector.from_graph(graph, chat(graph))
    assert_sent(thread, "sesame")
    with pytest.raises(AssertionError, match=r"reached the call by agent \(model\) at step 1, in a human message"):
        assert_not_sent(thread, "sesame")


def test_a_key_in_the_config_is_masked_in_the_calls_too():
    graph, key = chat_graph(InMemorySaver()), "plain-looking-key-123"
    thread = inspector.from_graph(graph, chat(graph, turns=[f"Use {key}"], api_key=key))
    assert key not in thread._repr_html_()
    with pytest.raises(AssertionError, match="error secret-in-metadata"):
        assert_healthy(thread)


@pytest.mark.parametrize(
    "check",
    [
        lambda t: assert_sent(t, "sesame"),
        lambda t: assert_not_sent(t, "4921"),
        lambda t: assert_max_input_tokens(t, 9999),
        assert_healthy,
    ],
)
def test_no_assertion_passes_without_a_recorded_call(check):
    graph = chat_graph(InMemorySaver())
    with pytest.raises(AssertionError, match="no model call was recorded"):
        check(inspector.from_graph(graph, chat(graph, None)))


def test_a_last_turn_that_was_not_recorded_is_unknown():
    config = chat(graph := chat_graph(InMemorySaver()))
    chat(graph, None, ["One more."])
    with pytest.raises(AssertionError, match="no call of the last turn"):
        assert_sent(inspector.from_graph(graph, config), "sesame")


def test_too_large_an_input_names_its_largest_parts():
    graph = chat_graph(InMemorySaver())
    with pytest.raises(
        AssertionError, match=r"(?s)step 4 has 125 tokens.*user 115, AI 7, overhead 3.*105 tokens: .*word"
    ):
        assert_max_input_tokens(inspector.from_graph(graph, chat(graph, turns=["word " * 100, TURNS[0]])), 100)


@pytest.mark.parametrize("name", STRATEGIES)
def test_select_keeps_the_system_prompt_and_the_current_turn(name):
    chat = [{"role": "system", "content": "Be brief."}, *[HumanMessage("ok"), AIMessage("Fine.")] * 5, ("user", "Now?")]
    sent = inspector.select(name, chat, budget=20, keep=2)
    assert [m.text for m in (sent[0], sent[-1])] == ["Be brief.", "Now?"]
    assert len({m.id for m in sent}) == len(sent)
    assert (len(sent) == len(chat)) == (name in ("full", "filter", "clear-tools"))


def test_lists_with_and_without_ids_are_matched():
    before = [HumanMessage("a", id="1"), AIMessage("b", id="2"), HumanMessage("c", id="3")]
    diff = inspector.diff_messages(
        before, [{"role": "assistant", "content": "b"}, HumanMessage("C", id="3"), ("ai", "d")]
    )
    assert [[m.text for m in each] for each in (diff.added, diff.removed, diff.edited)] == [["d"], ["a"], ["C"]]
    assert [m.text for m in inspector.diff_messages([HumanMessage("a"), AIMessage("b")], [AIMessage("b")]).removed] == [
        "a"
    ]
    stored = [("user", "ok"), ("ai", "x"), ("user", "ok")]
    assert [m.text for m in inspector.stored_vs_sent(stored, stored[1:]).sent] == ["x", "ok"]
    with pytest.raises(inspector.InspectorError, match="Item 2 is not a message"):
        inspector.select("full", [("user", "a"), 5])


@pytest.mark.slow
def test_the_import_loads_neither_streamlit_nor_langchain():
    heavy = "{'streamlit', 'langchain_core', 'pandas'}"
    code = f"import inspector, inspector.testing, sys; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
