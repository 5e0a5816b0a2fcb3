from dataclasses import replace

import pytest

from inspector.core.doctor import RULES
from inspector.core.thread.messages import with_ids
from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import REMOVE_ALL, Message, ProviderContext, Usage, Write
from tests.core.doctor import test_four_questions
from tests.core.doctor.test_reported_faults import CASES
from tests.support.builders import ai, asks, call, findings, human, result, row, summarizing, thread

Q, R, REPLY = human("question"), ai("response"), ai("reply")
LONG = human("word " * 2000, "long")
BIG = {"catalogue": "x" * 17_000}


def remove(key):
    return Message("remove", "", key)


def wrote(*messages, channel="messages"):
    return [Write("c000", "task", "", channel, list(messages))]


def nameless(*texts):
    return with_ids(tuple(Message("human" if i % 2 == 0 else "ai", text) for i, text in enumerate(texts)))


FAULTY = [
    ("remove-not-applied", 1, thread(row(0, Q), row(1, Q, remove(Q.id)), row(2, Q, remove(Q.id), remove(Q.id)))),
    ("remove-unknown-id", 0, thread(row(0, Q), writes=wrote(remove("other")))),
    ("remove-unknown-id", 0, thread(row(0, Q, fields={"notes": [R]}), writes=wrote(remove(Q.id), channel="notes"))),
    ("remove-without-id", 0, thread(row(0, Q), writes=wrote(remove("")))),
    ("orphan-tool-result", 0, thread(row(0, result("1")), row(1, result("1"), Q), row(2, result("1"), Q, R))),
    ("orphan-tool-result", 0, thread(row(0, asks("1"), result("1")), calls=[call(0, result("1"), output=None)])),
    ("unanswered-tool-call", 1, thread(row(0, asks("1")), row(1, asks("1"), Q), row(2, asks("1"), Q, R))),
    ("duplicate-messages", 1, thread(row(0, Q), row(1, Q, Q, R))),
    ("duplicate-messages", 1, thread(row(0, *nameless("a", "b")), row(1, *nameless("a", "b", "a", "b", "c")))),
    ("duplicate-messages", 1, thread(row(0, *nameless(*"xyabcd")), row(1, *nameless(*"xyabcdabc")))),
    (
        "summary-is-error",
        0,
        thread(row(0, summary="Error generating summary: 429"), row(1, summary="Error generating summary")),
    ),
    ("secret-in-metadata", 0, thread(*(row(n, metadata={"api_key": "********"}) for n in range(2)))),
    ("node-error", 0, thread(row(0, next=("fetch",)), writes=[Write("c000", "", "", "__error__", "OSError('down')")])),
    ("repeated-payload", 0, thread(*(row(n, fields=BIG) for n in range(5)))),
    ("unreadable-checkpoints", 1, thread(row(0, Q), row(1, problem="it is damaged"))),
    (
        "input-truncated",
        1,
        thread(row(0, LONG, Q), row(1, LONG, Q, REPLY), calls=[call(0, LONG, Q, usage=Usage(400, 1))]),
    ),
    (
        "summary-not-sent",
        2,
        thread(row(0, R), row(1, Q, summary="S"), row(2, Q, REPLY, summary="S"), calls=[call(1, Q)]),
    ),
    ("question-not-sent", 1, thread(row(0, R, Q), row(1, R, Q, REPLY), calls=[call(0, R)])),
    (
        "summarizer-skipped-messages",
        1,
        thread(row(0, Q, R), row(1, summary="S"), calls=[summarizing(0, R, summary="S")]),
    ),
    (
        "remove-lost-in-subgraph",
        2,
        thread(
            row(0, Q),
            row(1, Q, parent=None, namespace="sub:1"),
            row(2, namespace="sub:1", metadata={"parents": {"": "c000"}}),
            row(3, Q, parent=0),
        ),
    ),
]
HEALTHY = {
    "ok twice": thread(*(row(n, *nameless(*["ok", "Noted."] * 3)[: n + 1]) for n in range(6))),
    "a pending tool call": thread(row(0, Q), row(1, Q, asks("1"))),
    "a pair mended before the model speaks": thread(
        row(0, asks("1")), row(1, asks("1"), Q), row(2, asks("1"), result("1"), Q, R)
    ),
    "remove all": thread(row(0, Q), row(1), writes=wrote(remove(REMOVE_ALL))),
    "added and removed in one write": thread(row(0), row(1), writes=wrote(Q, remove(Q.id))),
    "a large value in four rows": thread(*(row(n, fields=BIG) for n in range(4))),
    "a large value stored once": thread(*(row(n, fields=BIG, by_reference=frozenset(BIG)) for n in range(6))),
    "a router that needs no summary": thread(
        row(0, Q, summary="S"), row(1, Q, summary="S"), calls=[call(0, Q, node="route")]
    ),
    "a field that only has the name of a summary": thread(
        row(0, R, Q, summary="S"), row(1, R, Q, REPLY, summary="S"), calls=[call(0, Q)]
    ),
    "another tokenizer": thread(
        row(0, LONG, Q), row(1, LONG, Q, REPLY), calls=[call(0, LONG, Q, usage=Usage(1400, 1))]
    ),
    "a server that does not count its cache": thread(
        *(row(0, LONG), row(1, LONG, REPLY), row(2, LONG, REPLY, Q), row(3, LONG, REPLY, Q, R)),
        calls=[call(0, LONG, usage=Usage(2000, 1)), call(2, LONG, REPLY, Q, output=R, usage=Usage(20, 1))],
    ),
    "two calls before an interrupt, whose inputs a trace hides": thread(
        *(row(0, Q, next=("answer",)), row(1, Q, REPLY)),
        calls=[replace(call(0, provider=ProviderContext(is_hidden=True)), id=key) for key in "ab"],
        writes=wrote("Go on?", channel="__interrupt__"),
    ),
    "a summary that is sent": thread(
        row(0, Q, summary="S"), row(1, Q, REPLY), calls=[call(0, human("S", SUMMARY_ID), Q)]
    ),
}


@pytest.mark.parametrize(("code", "step", "history"), FAULTY)
def test_each_fault_is_reported_once_where_it_first_shows(code, step, history):
    assert [(f.code, f.checkpoint_id) for f in findings(history) if f.severity != "info"] == [(code, f"c{step:03}")]


@pytest.mark.parametrize("name", HEALTHY)
def test_no_fault_is_seen_in(name):
    assert [finding.code for finding in findings(HEALTHY[name]) if finding.severity != "info"] == []


@pytest.mark.parametrize(("continues_at", "codes"), [(None, ["thinking-block-removed"]), (0, [])])
def test_thinking_that_the_provider_may_keep_is_not_called_cut(continues_at, codes):
    thought = replace(asks("1"), blocks='[{"type": "reasoning", "id": "rs_1"}]')
    loop = (Q, thought, result("1"), asks("2"), result("2"))
    windowed = call(0, *loop[-2:], provider=ProviderContext(continues_at=continues_at))
    history = thread(row(0, *loop), row(1, *loop, REPLY), calls=[windowed])
    assert [finding.code for finding in findings(history) if finding.severity == "error"] == codes


def test_every_code_can_be_found():
    here = {finding.code for _, _, history in FAULTY for finding in findings(history)}
    forgetting = {"user-had-to-repeat", "tool-called-again", "instructions-removed", "no-checkpointer"}
    elsewhere = {case.__name__.replace("_", "-") for case in CASES} | {"one-turn-threads", "calls-missing"} | forgetting
    elsewhere |= {code for _, code, _ in test_four_questions.FAULTY.values()}
    assert here | elsewhere == {rule.code for rule in RULES}


@pytest.mark.parametrize(("path", "blamed"), [("~__pregel_pull, bad", "bad raised"), ("", "good or bad raised")])
def test_of_parallel_nodes_the_one_that_raised_is_named(path, blamed):
    history = thread(row(0, next=("good", "bad")), writes=[Write("c000", "", path, "__error__", "OSError()")])
    assert f": {blamed}" in findings(history)[0].message
