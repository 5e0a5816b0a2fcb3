"""Which of the stand-in's rules an input calls for."""

from collections.abc import Mapping, Sequence
from typing import Any

from inspector.core.thread.records import Message
from inspector.models.standin.answers import answer
from inspector.models.standin.summaries import is_summary_request, summarize
from inspector.models.standin.tools import ToolRequest, use_tools


def reply(messages: Sequence[Message], tools: Sequence[Mapping[str, Any]] = ()) -> str | ToolRequest:
    if is_summary_request(messages):
        return summarize(messages)
    return use_tools(messages, tools) or answer(messages)
