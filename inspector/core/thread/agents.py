"""Which agent made a call or a step."""

from dataclasses import dataclass

from inspector.core.errors import InspectorError
from inspector.core.thread.history import AGENT_NAME, History
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import is_summarizer


@dataclass(frozen=True, slots=True)
class AgentRun:
    """One run of a subgraph or a sub-agent."""

    name: str
    given: tuple[Message, ...]
    returned: Message | None
    ending: str = ""  # how it stopped, if it did not run to its end


def agent_of(history: History, call: Call) -> str:
    """Its name, or else the name of the node that it runs in. Empty for a main graph that has no name."""
    read = history.get(call.checkpoint_id)
    return agent_at(history, read) if read and read.namespace else call.agent or _node_of(call.namespace)


def agent_at(history: History, checkpoint: Checkpoint) -> str:
    name, caller = checkpoint.metadata.get(AGENT_NAME), history.caller(checkpoint)
    is_inherited = caller is not None and caller.metadata.get(AGENT_NAME) == name
    return str(name) if name and not is_inherited else _node_of(checkpoint.namespace)


def run_key(history: History, checkpoint: Checkpoint) -> tuple[str, str]:
    """The same for all steps of one run of a subgraph."""
    caller = history.caller(checkpoint)
    return checkpoint.namespace, caller.id if caller else ""


def agent_runs(history: History) -> dict[str, AgentRun]:
    """By the id of each run's first step."""
    steps: dict[tuple[str, str], list[Checkpoint]] = {}
    for row in history.checkpoints:
        if row.namespace:
            steps.setdefault(run_key(history, row), []).append(row)
    runs = {}
    for rows in steps.values():
        given = next((row.messages for row in rows if row.source != "input"), ())
        added = [message for row in rows for message in history.changes[row.id].added if message not in given]
        ending = _ending(history, rows[-1])
        returned = None if ending else next((m for m in reversed(added) if m.role in ("ai", "tool")), None)
        runs[rows[0].id] = AgentRun(agent_at(history, rows[0]), given, returned, ending)
    return runs


def _ending(history: History, last: Checkpoint) -> str:
    if not last.next:
        return ""
    if history.errors(last):
        return "It failed."
    went_on = any(child.id > last.id for child in history.children(history.caller(last) or last))
    if history.interrupts(last):
        return "It paused, and was never answered." if went_on else "It waits for an answer."
    return "The graph above it went on." if went_on else "It has not finished."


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
