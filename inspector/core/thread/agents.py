"""Which agent made a call or a step."""

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint
from inspector.core.thread.summaries import is_summarizer

_NAME = "lc_agent_name"  # in the metadata of an agent that has a name


def agent_of(history: History, call: Call) -> str:
    """Its name, or else the name of the node that it runs in. Empty for a main graph that has no name."""
    read = history.get(call.checkpoint_id)
    return call.agent or (agent_at(read) if read else _node_of(call.namespace))


def agent_at(checkpoint: Checkpoint) -> str:
    return str(checkpoint.metadata.get(_NAME) or _node_of(checkpoint.namespace))


def _node_of(namespace: str) -> str:
    """The innermost one. LangGraph adds a number when a node runs a second subgraph."""
    return next((name for part in reversed(namespace.split("|")) if not (name := part.partition(":")[0]).isdigit()), "")


def calls_of_agent(history: History, name: str) -> list[Call]:
    """On the latest branch, without its summarizer's."""
    line = {row.id for row in history.line(history.latest)} if history.checkpoints else set()
    found = []
    for call in history.calls:
        row = history.row_of(call)
        is_current = row is None or history.top(row).id in line
        if is_current and agent_of(history, call) == name and not is_summarizer(history, call):
            found.append(call)
    if not found:
        known = ", ".join(dict.fromkeys(filter(None, (agent_of(history, call) for call in history.calls)))) or "none"
        raise InspectorError(
            f"No agent called {name!r} made a call in this thread. The agents that have a name: {known}."
        )
    return found
