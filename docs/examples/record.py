"""Runs a graph on its own checkpointer and records its calls, in checkpoints.sqlite and calls.jsonl."""

from langgraph.checkpoint.sqlite import SqliteSaver
from my_graph import builder

from inspector import Recorder

with SqliteSaver.from_conn_string("checkpoints.sqlite") as saver:
    graph = builder.compile(saver)
    config = {"configurable": {"thread_id": "1"}, "callbacks": [Recorder("calls.jsonl")]}
    for text in ("My locker is number 12.", "The gym opens at six.", "Which locker is mine?"):
        graph.invoke({"messages": [("user", text)]}, config)
