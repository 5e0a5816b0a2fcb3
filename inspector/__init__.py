"""See what a LangGraph conversation stores, and what the model really gets.

`__all__` and `inspector.testing` are public. Start with `record` and `from_graph`.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.api.lists import diff_messages, select, stored_vs_sent
    from inspector.api.loading import from_graph, load_calls, load_thread
    from inspector.api.thread import Thread
    from inspector.api.trying import compare, replay
    from inspector.core.errors import InspectorError
    from inspector.recording.recorder import Recorder, record

__all__ = [
    "InspectorError",
    "Recorder",
    "Thread",
    "compare",
    "diff_messages",
    "from_graph",
    "load_calls",
    "load_thread",
    "record",
    "replay",
    "select",
    "stored_vs_sent",
]

_MODULES = {
    "InspectorError": "core.errors",
    **dict.fromkeys(("Recorder", "record"), "recording.recorder"),
    "Thread": "api.thread",
    **dict.fromkeys(("compare", "replay"), "api.trying"),
    **dict.fromkeys(("from_graph", "load_calls", "load_thread"), "api.loading"),
    **dict.fromkeys(("diff_messages", "select", "stored_vs_sent"), "api.lists"),
}


def __getattr__(name: str) -> object:
    # Lazy, so that `import inspector` is quick and reading a store does not load LangChain.
    if name == "testing":
        return importlib.import_module("inspector.testing")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"inspector.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "testing"]
