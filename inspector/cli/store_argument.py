"""Opens the STORE argument of a command that reads."""

from collections.abc import Sequence

from inspector.cli.printing import progress_bar, tell
from inspector.recording.recorded_source import RecordedSource
from inspector.recording.sources import open_source


def open_argument(store: str, calls: Sequence[str] = (), thread_id: str | None = None) -> RecordedSource:
    """With `thread_id`, that thread is read first. If its calls fit, no other thread has to be read."""
    source = open_source(store, calls, allow_code=True)
    if thread_id is not None:
        with progress_bar("Reading checkpoints") as progress:
            source.history(thread_id, progress)
    if calls and (mismatch := source.mismatch()):
        tell(f"Warning: {mismatch}")
    return source
