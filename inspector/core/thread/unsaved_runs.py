"""Runs of a graph that has no checkpointer. The states that were recorded with its calls stand in for checkpoints."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from inspector.core.thread.records import Call, Checkpoint


@dataclass(frozen=True, slots=True)
class GraphShape:
    """What tells one graph's runs from another's."""

    name: str
    nodes: Collection[str]
    edges: Collection[tuple[str, str]]  # those that a run always follows
    process_key: str = "none"  # how the keys start that this process gave to nodes
    node_keys: Collection[str] = ()  # those of this graph's own nodes

    def made(self, run: Sequence[Call]) -> bool | None:
        """None if only the names can tell: for a run of another process, or one whose calls were all in subgraphs."""
        keys = {call.run.node_key for call in run if call.run and call.run.node_key.startswith(self.process_key)}
        return not keys.isdisjoint(self.node_keys) if keys else None


def by_run(calls: Iterable[Call]) -> dict[str, list[Call]]:
    """In the order in which the runs began. A call that belongs to no run is left out."""
    runs: dict[str, list[Call]] = {}
    for call in calls:
        if call.run:
            runs.setdefault(call.run.id, []).append(call)
    return runs


def calls_of(graph: GraphShape, calls: Sequence[Call]) -> tuple[Call, ...]:
    """The calls of the runs that this graph could have made."""
    own = {key for key, run in by_run(calls).items() if _could_make(graph, run)}
    return tuple(call for call in calls if call.run and call.run.id in own)


def possible_last_runs(graph: GraphShape, calls: Sequence[Call]) -> list[list[Call]]:
    """The runs that could each be this graph's last one, oldest first. `calls` are from `calls_of`."""
    runs = list(by_run(calls).values())
    return runs[max((place for place, run in enumerate(runs) if graph.made(run)), default=0) :]


def _could_make(graph: GraphShape, run: Sequence[Call]) -> bool:
    if (is_own := graph.made(run)) is not None:
        return is_own
    names = {call.run.graph for call in run if call.run}
    ran = {"__start__", *(node for call in run if call.run for node in call.run.nodes)}
    if names != {graph.name} or not ran <= {"__start__", *graph.nodes}:
        return False
    is_finished = any(call.final_state for call in run)
    return not is_finished or all(target in ran for source, target in graph.edges if source in ran)


def recorded_steps(run: Sequence[Call]) -> tuple[Checkpoint, ...]:
    """One line of steps: each state that a call read, and then the run's final state."""
    states = {call.checkpoint_id: call.state for call in reversed(run) if call.state}
    final_state = next((call.final_state for call in run if call.final_state), None)
    if states and final_state:
        states["~end"] = final_state
    steps: list[Checkpoint] = []
    for key in sorted(states):  # ids sort by time
        steps.append(replace(states[key], id=key, parent_id=steps[-1].id if steps else None, step=len(steps)))
    return tuple(steps)


def with_recorded_numbers(stored: Mapping[str, int], calls: Sequence[Call]) -> dict[str, int]:
    """Numbers the messages that only a recorded state holds. With nothing stored, each run counts from 1."""
    numbers, last = dict(stored), {"": len(stored)}
    for call in calls:
        if not call.state:
            continue
        series = call.run.id if call.run and not stored else ""
        for message in call.state.messages:
            so_far = last.get(series, 0)
            last[series] = max(so_far, numbers.setdefault(message.id, so_far + 1))
    return numbers
