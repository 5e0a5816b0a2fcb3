"""Needs, and what a replay may count as sent."""

from dataclasses import replace

import pytest

from inspector.core.scoring.transcript import from_thread
from inspector.core.thread.records import Message
from inspector.core.verdicts.every_call import worst_call, worst_of_each
from inspector.core.verdicts.facts import pin
from inspector.core.verdicts.needs import needs_of
from inspector.core.verdicts.tracing import trace
from inspector.core.verdicts.values import ValueIndex, find_value, values_in_arguments
from tests.support.builders import human
from tests.support.histories import ORDER, SUPPORT, WORDS, chat, last_turn


def statuses(history):
    return [(need.trace.fact.value, need.status, need.trace.cause) for need in needs_of(history, WORDS)]


def replayed(history):
    return replace(history, replayed=from_thread(chat(), "").replayed)


def test_a_need_is_checked_at_the_call_that_used_it():
    assert statuses(chat()) == [(ORDER, "sent", "")]
    assert statuses(chat(send=last_turn)) == [(ORDER, "lost", "trimmed")]


def test_a_value_from_the_prompt_or_from_nowhere_is_no_need():
    assert statuses(chat(send=lambda state: [Message("system", f"Such as {ORDER}."), *state])) == []
    assert statuses(chat(SUPPORT[2:])) == []


def test_a_replay_keeps_the_needs_of_its_recording():
    blanked = (replace(SUPPORT[0], text="My order is hidden."), *SUPPORT[1:])
    assert statuses(replayed(chat(blanked))) == [(ORDER, "lost", "changed before it was stored")]


def test_a_replayed_reply_and_its_result_do_not_vouch_for_a_value():
    history, fact = chat(send=last_turn), pin(ORDER, SUPPORT)
    assert trace(history, history.calls[-1], fact, WORDS).verdict == "sent"
    assert trace(replayed(history), history.calls[-1], fact, WORDS).verdict == "lost"
    assert trace(replayed(chat()), chat().calls[-1], fact, WORDS).verdict == "sent"


def test_the_worst_call_is_the_first_that_lacked_the_fact():
    history, fact = chat(send=last_turn), pin(ORDER, SUPPORT)
    worst, traced = worst_call(history, history.calls, fact, WORDS)
    assert worst is history.calls[1]
    assert worst_of_each([replace(traced, verdict="sent"), traced]) == [traced]
    assert worst_call(history, history.calls, pin("a rule in the prompt", ()), WORDS)[0] is history.calls[0]


@pytest.mark.parametrize(
    ("value", "text", "is_held"),
    [
        ("src/app.py", "See:\\nsrc/app.py", True),
        ("C:\\work\\a.txt", "C:\\\\work\\\\a.txt", True),
        ("48187", "It costs 48,187 euros.", True),
        ("2026-05-20", "At 2026-05-20T09:00.", True),
        ("ORD-4818", "ORD-48187", False),
        ("src/app.py", 'print("no\\n")', False),
    ],
)
def test_the_index_finds_what_a_search_finds(value, text, is_held):
    assert bool(find_value(value, text)) == is_held
    assert list(ValueIndex([human(text)]).holding(value)) == [human(text)] * is_held


def test_values_are_taken_from_nested_arguments_and_from_broken_ones():
    assert values_in_arguments('{"to": [{"booking_id": "OMHEKT"}, 94107, true], "note": "soon"}') == ["OMHEKT", "94107"]
    assert values_in_arguments('{"id": "ORD-48187') == [ORDER]
