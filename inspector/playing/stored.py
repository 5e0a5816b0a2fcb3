"""A thread from someone's store, made ready for a replay."""

from dataclasses import replace

from inspector.core.errors import InspectorError
from inspector.core.scoring.transcript import Transcript, from_thread
from inspector.core.thread.history import History
from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES

_NO_CALLS = "No call record matches this thread, so the system prompt and the tool schemas are unknown and not counted."


def recording_of(history: History, checkpoint_id: str = "") -> tuple[Transcript, str]:
    """The branch of that checkpoint, or else the newest. Also gives a sentence on what is missing, if anything."""
    if not history.checkpoints:
        raise InspectorError("This thread has calls but no checkpoints, so there is no conversation to replay.")
    recording = from_thread(history, history.get(checkpoint_id) or history.latest)
    scenario = replace(recording.scenario, summary_rules=DEFAULT_SUMMARY_RULES)
    return replace(recording, scenario=scenario), "" if recording.frames else _NO_CALLS
