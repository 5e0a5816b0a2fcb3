"""Origin, fate, outcome and size, on plain records. Each fault has a healthy twin."""

from dataclasses import replace

import pytest

from inspector.core.doctor import combined, diagnose
from inspector.core.thread.agents import agent_runs
from inspector.core.thread.history import History
from inspector.core.thread.records import Message, ProviderContext, ToolCall, Write
from inspector.models import tokens
from tests.support.builders import ai, asks, call, findings, human, result, row, thread

ADDRESS, ASK, REPLY = human("My parcel goes to 4 Mill Lane."), human("Which address do you have?"), ai("reply")
ASKS, RESULT = asks("1"), result("1", "The depot in Porto has it.")
PROMPT = Message("system", "Follow the rules of the shop. " * 400)


def codes(history):
    return [(each.severity, each.code) for each in findings(history) if each.code != "removed-still-stored"]


def two_turns(second_user, *sent, key="user_id"):
    rows = [row(0, ADDRESS), row(1, ADDRESS, REPLY), row(2, ADDRESS, REPLY, ASK), row(3, ADDRESS, REPLY, ASK, ai("2"))]
    rows = [replace(each, metadata={key: "ines" if each.step < 2 else second_user}) for each in rows]
    return thread(*rows, calls=[call(0, ADDRESS), call(2, *sent, output=ai("2"))] if sent else [])


def tool_round(*sent, **more):
    rows = [row(0, ASK), row(1, ASK, ASKS), row(2, ASK, ASKS, RESULT), row(3, ASK, ASKS, RESULT, REPLY)]
    return thread(*rows, calls=[call(0, ASK, output=ASKS), call(2, *sent, **more)])


def delegation(*sent):
    asking = Message("ai", "", "asking", tool_calls=(ToolCall("1", "delegate", '{"task": "Find the parcel."}'),))
    rows = [row(0, ASK), row(1, ASK, asking, next=("tools",)), row(2, ASK, asking, RESULT)]
    return thread(*rows, calls=[call(0, ASK, output=asking), call(1, *sent, node="model", agent="helper")])


def failing(*later, stored=REPLY, error="BadRequestError: Error code: 400 - no way", sent=(ASK,)):
    failed = replace(call(0, *sent, output=None, error=error), id="failed")
    return thread(row(0, ASK), row(1, ASK, stored), calls=[failed, *later])


def cancelled(*saved):
    rows = [row(0, ASK, next=("answer",)), row(1, ASK, *saved, source="update"), row(2, ASK, *saved, ADDRESS)]
    writes = [Write("c000", "", "", "__error__", "CancelledError()")]
    return thread(*rows, calls=[call(0, ASK, output=None, error="CancelledError: ")], writes=writes)


def forked(*sent):
    rows = [row(0), row(1, ADDRESS), row(2, ASK, parent=0), row(3, ASK, REPLY)]
    return thread(*rows, calls=[call(2, *sent)])


def only_calls(*inputs, **more):
    return thread(calls=[call(number, *sent, **more) for number, sent in enumerate(inputs)])


def rounds(count):
    return [each for n in range(count) for each in (asks(str(n)), result(str(n), f"Row {n} left on time. " * 2000))]


CLAUDE = {"model": "claude-test"}
LONG_CHAT = [(PROMPT, *(human(f"Question {n}?") for n in range(turn + 1))) for turn in range(4)]
FAULTY = {
    "a second user": ("warning", "foreign-message", two_turns("tomas", ADDRESS, REPLY, ASK)),
    "a second user, with no call records": ("warning", "foreign-message", two_turns("tomas", key="userId")),
    "a message of a dead branch": ("warning", "foreign-message", forked(ADDRESS, ASK)),
    "a result that is cleared unread": (
        "warning",
        "never-read",
        tool_round(ASK, ASKS, replace(RESULT, text="[cleared]")),
    ),
    "a round that is never sent": ("warning", "never-read", tool_round(ASK)),
    "a task that the sub-agent does not get": ("warning", "never-read", delegation(ASK)),
    "a question that is removed before the call": (
        "warning",
        "never-read",
        thread(
            row(0, ADDRESS), row(1, ADDRESS, ASK), row(2, ADDRESS), row(3, ADDRESS, REPLY), calls=[call(2, ADDRESS)]
        ),
    ),
    "a failure that the app hid": ("warning", "call-failed", failing()),
    "a failure that was tried again": ("info", "call-failed", failing(call(0, ASK))),
    "a cancelled reply": ("warning", "call-failed", cancelled()),
    "a failure in a calls file alone": ("warning", "call-failed", only_calls([ASK], output=None, error="Timeout")),
    "a cut pair in a calls file alone": ("error", "orphan-tool-result", only_calls([RESULT, ASK])),
    "a pile of prompts in a calls file alone": (
        "warning",
        "system-message-repeated",
        only_calls([PROMPT, ASK, PROMPT]),
    ),
    "a blank message, which explains the failure": (
        "warning",
        "empty-message",
        failing(error="400: content must not be empty", sent=(ai("", "blank"), ASK)),
    ),
    "old results": ("info", "results-resent", only_calls([ASK, *rounds(5)])),
    "many copies": ("info", "store-grows", replace(thread(row(0, ASK)), stored_bytes=30 << 20, latest_bytes=1 << 18)),
    "Claude with no cache": ("info", "cache-not-used", only_calls(*LONG_CHAT, **CLAUDE)),
    "a doubled message": ("error", "duplicate-messages", thread(row(0, ADDRESS, replace(ADDRESS, id="copy")))),
}
HEALTHY = {
    "the same user": two_turns("ines", ADDRESS, REPLY, ASK),
    "a second user who gets only their own": two_turns("tomas", ASK),
    "another release": two_turns("b", ADDRESS, REPLY, ASK, key="release"),
    "a fork": forked(ASK),
    "a result that is read": tool_round(ASK, ASKS, RESULT),
    "a result that is cut": tool_round(ASK, ASKS, replace(RESULT, text="The depot in…")),
    "a result in the node's own words": tool_round(Message("human", "Where it is: PRT.")),
    "a result that the provider may keep": tool_round(ASK, provider=ProviderContext(continues_at=0)),
    "a result that ends the run": thread(
        row(0, ASK), row(1, ASK, ASKS), row(2, ASK, ASKS, RESULT), calls=[call(0, ASK, output=ASKS)]
    ),
    "a task in a prompt": delegation(Message("human", "Do this: Find the parcel.")),
    "a history that is given at once and trimmed": thread(
        row(0, ADDRESS, ASK), row(1, ADDRESS, ASK, REPLY), calls=[call(0, ASK)]
    ),
    "a guard that answers without a model, before the Recorder's first call": thread(
        *(row(0, ADDRESS), row(1, ADDRESS, ai("No.")), row(2, ADDRESS, ai("No."), source="input")),
        *(row(3, ADDRESS, ai("No."), ASK), row(4, ADDRESS, ai("No."), ASK, REPLY)),
        calls=[call(3, ASK)],
    ),
    "a stopped reply that was saved": cancelled(REPLY),
    "results of which some were cleared": only_calls([ASK, *rounds(1)], [ASK, *rounds(6)[2:]]),
    "a large state with few copies": replace(thread(row(0, ASK)), stored_bytes=30 << 20, latest_bytes=5 << 20),
    "Claude with a cache": only_calls(*LONG_CHAT, **CLAUDE, provider=ProviderContext(has_cache_option=True)),
    "ok twice": thread(row(0, human("ok", "1"), human("ok", "2"))),
}


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_gets_one_finding(name):
    severity, code, history = FAULTY[name]
    assert codes(history) == [(severity, code)]


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_thread_gets_none(name):
    assert codes(HEALTHY[name]) == []


def test_an_error_that_was_stored_as_a_reply_is_pointed_at():
    [finding] = findings(failing(stored=ai("Sorry: Error code: 400 - no way", "apology")))
    assert finding.message_ids == ("apology",)
    assert "stored as a reply" in finding.message


def test_a_cancelled_run_is_not_to_be_resumed():
    [finding] = findings(cancelled())
    assert "update_state" in finding.fix
    assert "resum" not in finding.fix


def test_the_odd_shape_of_a_refused_input_is_named():
    [finding] = findings(failing(sent=(ASK, ai("Well"))))
    assert "ends with an AI message" in finding.message


def of_user(thread_id, user, time, said, *extra):
    metadata = {"user_id": user} if user else {}
    rows = (row(0, said, metadata=metadata, time=time), row(1, said, REPLY, metadata=metadata, time=time))
    return History(thread_id, rows, calls=(call(0, *extra, said, started=time),))


MEMORY = Message("system", f'Known: {{"note": "{ADDRESS.text}"}}')


@pytest.mark.parametrize(
    ("users", "extra", "time", "is_leak"),
    [
        (("ines", "tomas"), MEMORY, "2", True),
        (("ines", "ines"), MEMORY, "2", False),
        (("", ""), MEMORY, "2", False),
        (("ines", "tomas"), MEMORY, "0", False),  # the prompt had those words first
        (("", ""), ADDRESS, "2", True),
        (("ines", "ines"), ADDRESS, "2", False),
    ],
)
def test_words_from_another_thread(users, extra, time, is_leak):
    threads = [of_user("a", users[0], "1", ADDRESS), of_user("b", users[1], time, ASK, extra)]
    found = combined([diagnose(each, tokens.count) for each in threads]).findings
    assert [(each.code, each.thread_id) for each in found] == [("foreign-message", "b")] * is_leak


def inner(number, *messages, **more):
    return row(number, *messages, namespace="helper:1", metadata={"parents": {"": "c001"}}, **more)


@pytest.mark.parametrize(
    ("channel", "ending"), [("__error__", "It failed."), ("__interrupt__", "It waits for an answer.")]
)
def test_a_sub_agent_that_did_not_finish_returned_nothing(channel, ending):
    rows = (row(1, ASK, next=("helper",)), inner(2, ASK, parent=None), inner(3, ASK, ASKS, next=("tools",)))
    [run] = agent_runs(thread(*rows, writes=[Write("c003", "", "", channel, "OSError()")])).values()
    assert run.returned is None
    assert run.ending == ending


def test_a_fault_that_a_subgraph_inherits_is_reported_where_it_began():
    rows = (
        row(0, ASK),
        row(1, ASK, RESULT, next=("helper",)),
        inner(2, ASK, RESULT, parent=None),
        row(3, ASK, RESULT, parent=1),
    )
    assert [each.checkpoint_id for each in findings(thread(*rows))] == ["c001"]
