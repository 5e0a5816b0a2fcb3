"""`inspector.record()` on a lab's notebook: graphs with no config, no checkpointer, and a summary made outside."""

import asyncio
import json
import threading

import nbformat
import pytest
from langchain_core.documents import Document
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import MessagesState
from nbclient import NotebookClient

import inspector
from inspector.testing import assert_sent
from tests.support.graphs import chain, chat_graph, says
from tests.support.servers import ROOT

FACT = "booked before the first of May"
EARLIER = [
    ("user", f"My cabin was {FACT}."),
    ("ai", "So you booked before the first of May."),
    ("user", "I travel with a small dog."),
    ("ai", "Dogs are welcome."),
]
RULE = f"A cabin {FACT} can be cancelled for free."
HELLO = {"messages": [("user", "Hello")]}


class Desk(MessagesState):
    documents: list[Document]
    summary: str
    way: str


def look_up(state):
    return {"documents": [Document(RULE)]}


def answer(state):
    *earlier, question = state["messages"]
    summary = [("user", f"So far: {state['summary']}")] if state["way"] == "summary" else []
    kept = earlier if state["way"] == "full" else earlier[-2:]
    rules = ("user", f"Rules:\n{state['documents'][0].page_content}")
    return {"messages": [says("It depends.").invoke([*summary, *kept, rules, question])]}


@pytest.fixture
def desk():
    """Three runs, after a summary that is written outside the graph."""
    graph = chain(look_up, answer, state=Desk).compile()
    with inspector.record() as recorder:
        summary = says(f"The user's cabin was {FACT}.").invoke([*EARLIER, ("user", "Sum up.")]).text
        for way in ("full", "recent", "summary"):
            graph.invoke({"messages": [*EARLIER, ("user", "Can I cancel?")], "summary": summary, "way": way})
        chat_graph(None).invoke(HELLO)
    return inspector.from_graph(graph), recorder


def test_the_same_words_in_a_rule_are_not_the_users_statement(desk):
    thread, _ = desk
    assert [thread.trace(FACT, call).status for call in thread.calls] == ["sent", "lost", "in_summary"]
    assert [len(call.withheld) for call in thread.calls] == [0, 2, 2]
    assert [call.unknown for call in thread.calls] == [[], [], []]
    with pytest.raises(AssertionError, match="did not reach"):
        assert_sent(thread, FACT, 1)


def test_the_viewer_tells_the_runs_apart_and_lists_the_call_outside(desk, tmp_path):
    thread, recorder = desk
    thread.save_html(tmp_path / "runs.html")
    page = (tmp_path / "runs.html").read_text("utf-8")
    records = json.loads(page.partition('id="records">')[2].partition("</script>")[0])
    runs = [f"Run {number} · {call.input_tokens} tokens" for number, call in enumerate(thread.calls, 1)]
    assert [turn["note"] for turn in records["turns"]] == ["Outside any graph", *runs]
    assert [step["detail"] for step in records["steps"][1:]] == ["5 of 5 sent", "3 of 5 sent", "3 of 5 sent + Σ"]
    assert records["hasNoCheckpointer"]
    assert inspector.load_thread(recorder).calls[0].input[-1].content == "Sum up."


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_a_call_is_recorded_once_when_the_config_has_a_recorder_too(saver, tmp_path):
    graph, path = chat_graph(saver), tmp_path / "calls.sqlite"
    config = {"configurable": {"thread_id": "1"}, "callbacks": [inspector.Recorder(path)]}
    with inspector.record(path) as recorder:
        graph.invoke(HELLO, config)
    assert len(inspector.from_graph(graph, config).calls) == 1
    assert len(inspector.from_graph(graph, config, calls=recorder).calls) == 1


def test_other_threads_and_async_runs_are_recorded_until_stop():
    graph, recorder = chat_graph(None), inspector.record()
    worker = threading.Thread(target=graph.invoke, args=(HELLO,))
    worker.start()
    worker.join()
    asyncio.run(graph.ainvoke(HELLO))
    list(graph.stream(HELLO))
    recorder.stop()
    graph.invoke(HELLO)
    assert len(inspector.from_graph(graph).calls) == 3


def test_two_graphs_that_share_a_thread_id_keep_their_own_calls():
    first, second, config = (
        chat_graph(InMemorySaver()),
        chat_graph(InMemorySaver()),
        {"configurable": {"thread_id": "1"}},
    )
    with inspector.record():
        first.invoke(HELLO, config)
        second.invoke({"messages": [("user", "Other words")]}, config)
    assert [call.input[0].content for call in inspector.from_graph(first, config).calls] == ["Hello"]


def test_a_graph_that_did_not_run_is_told_what_did():
    with inspector.record():
        chat_graph(None).invoke(HELLO)
    with pytest.raises(inspector.InspectorError, match=r"recorded graphs: LangGraph \(answer\)"):
        inspector.from_graph(chain(look_up, answer, state=Desk).compile())


def test_a_busy_async_saver_is_refused_at_once_and_keeps_working(tmp_path):
    async def app():
        async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "store.sqlite")) as saver:
            graph, config = chat_graph(saver), {"configurable": {"thread_id": "1"}}
            await graph.ainvoke(HELLO, config)
            async with saver.lock:
                with pytest.raises(inspector.InspectorError, match="to_thread"):
                    inspector.from_graph(graph, config)
                waiting = asyncio.create_task(asyncio.to_thread(inspector.from_graph, graph, config))
                await asyncio.sleep(0.1)
            assert len((await waiting).checkpoints) == 3
            await asyncio.gather(graph.ainvoke(HELLO, config), graph.aget_state(config))
            assert len(inspector.from_graph(graph, config).checkpoints) == 6

    asyncio.run(app())


@pytest.mark.slow
def test_recording_lasts_across_the_cells_of_a_real_kernel():
    cells = [
        "import inspector; inspector.record()",
        "from tests.support.graphs import chat_graph; graph = chat_graph(None)",
        'graph.invoke({"messages": [("user", "One")]});',
        'await graph.ainvoke({"messages": [("user", "Two")]});',
        "print(len(inspector.from_graph(graph).calls))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, resources={"metadata": {"path": str(ROOT)}}).execute()
    assert notebook.cells[-1].outputs[0].text == "2\n"
