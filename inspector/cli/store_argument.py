"""Opens the STORE argument of a command that reads."""

from inspector.cli.printing import tell
from inspector.recording.recorded_source import RecordedSource
from inspector.recording.sources import open_source


def open_argument(store: str, calls: str | None = None) -> RecordedSource:
    source = open_source(store, calls, allow_code=True)
    if calls and (mismatch := source.mismatch()):
        tell(f"Warning: {mismatch}")
    return source
