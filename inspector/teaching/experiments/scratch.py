"""What the experiments share: a scratch database to run on, and the shape of what they report."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler

from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.graphs.running import RECURSION_LIMIT, Request, run_graph
from inspector.models.choice import ModelChoice
from inspector.models.standin_model import StandIn
from inspector.recording.recorder import recorder_for
from inspector.threads.backend import Backend


@dataclass(frozen=True, slots=True)
class Run:
    """One step of one thread, to be drawn with the Inspect panels."""

    title: str
    history: History
    selected: Checkpoint
    status: str = "info"
    note: str = ""
    marked: frozenset[str] = frozenset()
    answer: str = ""  # how the turn ended, when the step shown is not its last


@dataclass(frozen=True, slots=True)
class Table:
    """A table that an experiment reports."""

    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[object]]


class Scratch:
    """A temporary database to run an experiment's graphs on."""

    def __init__(self) -> None:
        self.backend = Backend()
        self.saver = self.backend.saver

    def invoke(
        self, graph: Any, given: Any, thread_id: str, context: object = None, limit: int = RECURSION_LIMIT, **extra: str
    ) -> Any:
        """`extra` goes into `configurable`."""
        recorder = recorder_for(self.backend.database)
        return run_graph(
            graph, Request(thread_id, given, [recorder], recursion_limit=limit, configurable=extra), context
        )

    def history(self, thread_id: str) -> History:
        return self.backend.history(thread_id)


def calls_made(experiment: Callable[[ModelChoice], object]) -> int:
    """With the stand-in. A real model decides on its own tool rounds, so it can make a few more or fewer."""
    calls = []

    class Tally(BaseCallbackHandler):
        def on_chat_model_start(self, *arguments: Any, **details: Any) -> None:
            calls.append(1)

    class Counted(ModelChoice):
        def build(self) -> StandIn:
            return StandIn(callbacks=[Tally()])

    experiment(Counted())
    return len(calls)


def source_of(*parts: Any) -> str:
    """The code that is running, so that what a page shows cannot drift from it."""
    sources = (dedent(inspect.getsource(getattr(part, "func", part))) for part in parts)
    return "\n\n".join("\n".join(line.partition("  # type:")[0] for line in text.splitlines()) for text in sources)


def yes_or_no(answer: object, note: str = "") -> dict[str, str]:
    return {"status": "yes" if answer else "no", "note": note}
