"""Where a finding's fix is a setting: the strategy and settings that try it in a replay."""

from typing import Any

from inspector.core.setup.settings import LARGEST_NUMBER
from inspector.core.thread.history import History
from inspector.core.thread.records import Checkpoint
from inspector.core.verdicts.truncation import Count

TRIABLE = ("summarizer-skipped-messages", "summary-is-error", "summary-loop")


def trial_of(code: str, history: History, row: Checkpoint, count: Count) -> dict[str, Any]:
    """`row` is the step that summarized. The trigger and what is kept are read from it, since neither is stored."""
    before = (history.before(row) or row).messages
    middleware = {
        "strategy": "middleware",
        "trim_tokens_to_summarize": LARGEST_NUMBER,
        "keep": max(len(row.messages) - 1, 1),
    }
    if code == "summary-loop":
        return middleware | {"trigger_tokens": 3 * count(before)}
    return middleware | {"trigger": len(before)}
