"""Writes a replay's summaries when the user's own model is not there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from inspector.core.scoring.transcript import Transcript
from inspector.core.thread.prompt import OFFLINE_ID, SUMMARY_REQUEST
from inspector.core.thread.records import Message
from inspector.core.verdicts.values import find_value, values_in_arguments, values_in_text
from inspector.models.conversion import to_record
from inspector.models.standin.summaries import is_summary_request, summarize
from inspector.models.standin_model import StandIn


class OfflineSummarizer(StandIn):
    """The best case: the stand-in's summary, and every wanted value that it was given to read."""

    wanted: Sequence[str] = ()

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return ChatResult(
            generations=[ChatGeneration(message=offline_summary(list(map(to_record, messages)), self.wanted))]
        )


def offline_summary(given: Sequence[Message], wanted: Sequence[str]) -> AIMessage:
    read = "\n".join(message.shown for message in given)
    if not is_summary_request(given):  # someone else's prompt, which the stand-in has to be told is a request
        given = [*given[:-1], replace(given[-1], text=f"{given[-1].text}\n{SUMMARY_REQUEST}")]
    text = summarize(given)
    values = [value for value in wanted if find_value(value, read) and not find_value(value, text)]
    return AIMessage(f"{text} Also: {', '.join(values)}." if values else text, id=f"{OFFLINE_ID}{uuid4().hex[:18]}")


def wanted_values(transcript: Transcript) -> list[str]:
    """The values that the user typed, and those that tool calls used."""
    values: list[str] = []
    for message in transcript.messages:
        values += values_in_text(message.text) if message.is_from_user else ()
        values += (value for call in message.tool_calls for value in values_in_arguments(call.arguments))
    return list(dict.fromkeys(values))
