"""Whole threads as plain records, with no graph."""

import json
from dataclasses import replace

from inspector.core.cost.prices import TokenCounter
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint, Message, ToolCall
from tests.support.builders import ai, human, result

WORDS = TokenCounter("words", lambda message: len(message.shown.split()), 0)
ORDER = "ORD-48187"


def uses(call_id, **arguments):
    return Message("ai", "", f"uses {call_id}", tool_calls=(ToolCall(call_id, "track", json.dumps(arguments)),))


SUPPORT = (
    *(human(f"My order is {ORDER}."), ai("I have noted that.")),
    *(human("Where is it?"), uses("1", order_id=ORDER), result("1", f"{ORDER} is in Porto."), ai("In Porto.")),
)


def in_blocks(message, *blocks):
    return replace(message, blocks=json.dumps(blocks))


def chat(messages=SUPPORT, send=tuple, metadata=None, **about_calls):
    """Stores the messages one by one. Each AI message comes from a call that got `send(state)`."""
    rows, calls = [], []

    def add(stored, following, source="loop"):
        number = len(rows)
        parent = rows[-1].id if rows else None
        time = f"2026-05-20T09:{number:02}:00+00:00"
        rows.append(
            Checkpoint(
                f"c{number:03}",
                parent,
                "",
                number - 1,
                source,
                time,
                tuple(stored),
                None,
                {},
                metadata or {},
                following,
            )
        )

    for place, message in enumerate(messages):
        if message.role == "human":
            add(messages[:place], ("__start__",), "input")
        if message.role == "ai":
            sent = tuple(send(messages[:place]))
            about = {"started": rows[-1].time, "output": message, "seconds": 1.0} | about_calls
            calls.append(Call(f"call {len(calls)}", "answer", rows[-1].id, sent, **about))
        following = ("tools",) if message.tool_calls else () if message.role == "ai" else ("answer",)
        add(messages[: place + 1], following)
    return History("t", tuple(rows), calls=tuple(calls))


def last_turn(messages):
    return messages[max(place for place, each in enumerate(messages) if each.role == "human") :]
