import json

import pytest

from inspector.core.thread.prompt import SUMMARY_ID
from inspector.core.thread.records import Message
from inspector.core.verdicts.facts import pin
from inspector.core.verdicts.summary_match import Judgement, match_summary, read_judgement
from inspector.core.verdicts.tracing import trace
from inspector.core.words import differing_words
from tests.support.builders import ai, call, human, row, shared, summarizing, thread

SAID, ASKED = human("My extension was approved before the deadline."), human("Was I late?")
PHRASE = "approved before the deadline"


def traced(summary, *, said=(SAID,), phrase=PHRASE, read=None, judge=None):
    rows = row(0, *said), row(1, summary=summary), row(2, ASKED, summary=summary), row(3)
    answer = call(2, human(summary, SUMMARY_ID), ASKED)
    history = thread(*rows, calls=[summarizing(0, *(said if read is None else read), summary=summary), answer])
    return trace(history, answer, pin(phrase, said), len, judge=judge)


@pytest.mark.parametrize(
    ("summary", "mark"),
    [
        ("- **Extension:** approved *before* the deadline.", "in_summary"),
        ("They got approval prior to the deadline.", "to_check"),
        ("The extension was approved after the deadline.", "to_check"),
        ("The user asked whether the extension was approved before the deadline.", "to_check"),
        ("If it was approved before the deadline, there is no penalty.", "to_check"),
        ("It was not approved before the deadline.", "to_check"),
        ("It was approved. Before the deadline they were ill.", "to_check"),
        ("They like tea.", "to_check"),
    ],
)
def test_only_the_same_words_as_a_statement_settle_a_phrase(summary, mark):
    assert traced(summary).verdict == mark


@pytest.mark.parametrize(
    ("value", "summary", "mark"),
    [
        ("ORD-48187", "Their order is late.", "lost"),
        ("ana@example.org", "They gave an address.", "lost"),
        ("ORD-48187", "Order 48187 is late.", "to_check"),
        ("2026-05-20", "It is due on May 20.", "to_check"),
        ("25000", "The budget is 25k.", "to_check"),
    ],
)
def test_a_missing_id_is_lost_but_a_date_or_an_amount_may_be_in_another_form(value, summary, mark):
    assert traced(summary, said=[human(f"Note {value} please.")], phrase=value).verdict == mark


def test_a_summary_whose_writer_never_read_the_message_loses_it_whatever_its_words():
    echo = ai(f"So it was {PHRASE}.")
    found = traced(echo.text, said=[SAID, echo], read=[echo])
    assert found.status == "lost"
    assert found.cause == "never shown to the summarizer"


def test_what_a_quoting_summary_lacks_is_not_in_it():
    assert match_summary(pin(PHRASE, [SAID]), "They like tea.", only_quotes=True)[0] == "no"


def test_the_words_that_differ_are_marked():
    pieces = differing_words("The user's extension was approved after the deadline.", SAID.text)
    assert [piece for piece, differs in pieces if differs] == ["after"]


@pytest.mark.parametrize(
    ("reading", "status", "cause"),
    [
        ("kept", "in_summary", ""),
        ("changed", "lost", "changed by the summarizer"),
        ("dropped", "lost", "dropped by the summarizer"),
    ],
)
def test_a_judge_settles_an_open_fact_and_is_named(reading, status, cause):
    found = traced("They got approval early.", judge=lambda fact: Judgement("reader", reading))
    assert found.status == status
    assert found.cause == cause
    assert found.judge == "reader"


@pytest.mark.parametrize(
    ("reply", "reading"),
    [
        ('```json\n{"verdict": "Kept", "quote": "approval early"}\n```', "kept"),
        ('{"verdict": "dropped"}', "dropped"),
        ('{"verdict": "kept", "quote": "approved in time"}', None),
        ('{"verdict": "kept", "quote": "They"}', None),
        ('{"verdict": "changed"}', None),
        ('{"verdict": "kept", "quote": "approval early"} or {"verdict": "dropped"}', None),
        ("It is kept.", None),
    ],
)
def test_a_judges_reply_counts_only_with_a_quote_from_the_summary(reply, reading):
    assert read_judgement("model", reply, "They got **approval** early.").reading == reading


def test_on_model_written_summaries_no_kept_fact_is_lost_and_no_other_passes():
    for case in json.loads(shared("cases/summaries.json").read_bytes()):
        roles = {"user": "human", "assistant": "ai"}
        said = [Message(roles[each["role"]], each["content"], str(n)) for n, each in enumerate(case["messages"])]
        for summary in case["summaries"]:
            for fact in summary["facts"]:
                status = traced(summary["text"], said=said, phrase=fact["phrase"]).status
                assert status != ("lost" if fact["label"] == "kept" else "in_summary"), (fact, summary["text"])
