"""See what a LangGraph conversation stores, and what the model really gets. Only `__all__` is public."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inspector.recording.recorder import Recorder

__all__ = ["Recorder"]


def __getattr__(name: str) -> object:
    # Lazy, so that reading a store does not pay for loading LangChain.
    if name == "Recorder":
        from inspector.recording.recorder import Recorder

        return Recorder
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
