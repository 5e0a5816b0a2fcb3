"""What a place that holds threads must offer. `tests/stores/test_conformance.py` holds every kind to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from inspector.core.errors import InspectorError
from inspector.core.thread.history import History

Progress = Callable[[int, int], None]  # done, total
CACHE_BYTES = 128 << 20  # of histories, for each source
_LISTED_THREADS = 10


@dataclass(frozen=True, slots=True)
class ThreadCount:
    """A thread in a list of threads."""

    thread_id: str
    checkpoint_count: int | None  # None: the source cannot tell without reading the thread
    updated: str = field(default="", compare=False)  # the time of its last activity, if that is known too


class HistorySource(Protocol):
    """It only reads. Text search and raw bytes are extras that `SqlStore` has."""

    @property
    def label(self) -> str:
        """A name that is safe to show."""

    def threads(self) -> list[ThreadCount]:
        """Oldest first."""

    def history(self, thread_id: str, progress: Progress | None = None) -> History:
        """The thread as it is now. Empty if there is no such thread."""

    def stamps(self) -> Mapping[str, object]:
        """For each thread, a value that changes when the thread does."""


def newest_first(threads: Sequence[ThreadCount]) -> list[ThreadCount]:
    """By their last activity. `threads` has the oldest first."""
    return sorted(threads, key=lambda thread: thread.updated)[::-1]


def existing_history(source: HistorySource, thread_id: str) -> History:
    history = source.history(thread_id)
    if history.checkpoints or history.calls:
        return history
    if history.damage:
        raise InspectorError(f"In {source.label}, {history.damage}, and no other.")
    ids = [repr(thread.thread_id) for thread in reversed(source.threads())]
    if repr(thread_id) in ids:
        raise InspectorError(f"Thread {thread_id!r} has had no run yet, so it has no checkpoints.")
    more = f" and {len(ids) - _LISTED_THREADS:,} more" if len(ids) > _LISTED_THREADS else ""
    others = f"Its threads: {', '.join(ids[:_LISTED_THREADS])}{more}." if ids else "It has no threads yet."
    raise InspectorError(f"{source.label} has no thread {thread_id!r}. {others}")
