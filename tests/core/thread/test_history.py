from dataclasses import replace

import pytest

from inspector.core.display.alignment import with_call, without_call
from inspector.core.display.headline import headline
from inspector.core.display.lifelines import lifelines, living_messages
from inspector.core.setup.scenario import Question, Scenario, with_open_question
from inspector.core.thread.answers import last_answer
from inspector.core.thread.history import branch_name
from inspector.core.thread.prompt import EVIDENCE_ID, SUMMARY_ID, SYSTEM_ID
from inspector.core.thread.records import Message, Named, Summary, Write
from inspector.core.thread.removals import all_but_last, default_earlier, name_steps, removed_by, surviving_copies
from inspector.core.thread.turns import as_scenario, landing, opening_turns, turn_opening, user_turns
from inspector.core.verdicts.stored_vs_sent import (
    Status,
    compare_call,
    compare_with_state,
    tokens_by_part,
    unread_by_summarizer,
)
from tests.support.builders import ai, call, human, row, summarizing, thread

A, B, C, REPLY = human("first thing"), ai("second thing"), human("third thing"), ai("reply")
FORKED = thread(
    row(0, source="input", next=("__start__",)),
    row(1, A, B, C, next=("answer",)),
    row(2, A, B, C, REPLY),
    row(3, C, REPLY, source="update"),
    row(4, A, ai("edited", B.id), C, parent=1, source="update", step=2, next=("answer",)),
    calls=[call(1, Message("system", "Rules", SYSTEM_ID), B, C)],
)
ROWS = FORKED.checkpoints


def test_a_second_child_starts_a_branch():
    assert [FORKED.label(r) for r in ROWS] == ["0", "1", "2", "3", "2b"]
    assert FORKED.tip(ROWS[1]) == ROWS[3]
    assert FORKED.ancestry(ROWS[4]) == (ROWS[0], ROWS[1], ROWS[4])
    assert [FORKED.node(r) for r in ROWS] == [None, "__start__", "answer", None, None]
    assert [branch_name(n) for n in (1, 25, 26)] == ["b", "z", "aa"]


def test_removed_message_stays_in_earlier_checkpoints():
    assert name_steps(FORKED, surviving_copies(FORKED, A.id)) == "steps 1–2, 2b"
    assert removed_by(FORKED, ROWS[3], A.id) == ROWS[3]
    assert removed_by(FORKED, ROWS[3], C.id) is None
    assert default_earlier(FORKED, ROWS[0]) is default_earlier(FORKED, ROWS[3]) is ROWS[2]
    assert default_earlier(FORKED, ROWS[4]) is ROWS[1]
    assert all_but_last((A, B), 0) == (A, B)
    assert all_but_last((A, B), 5) == ()


def test_a_call_shows_on_the_row_it_produced_or_else_on_the_one_it_read():
    [made] = FORKED.calls
    assert FORKED.row_of(made) is ROWS[2]
    failed = replace(made, output=None, error="no")
    assert FORKED.row_of(failed) is ROWS[2]  # the step that its retry produced
    assert thread(*ROWS[:2], calls=[failed]).row_of(failed) is ROWS[1]
    assert FORKED.row_of(replace(made, checkpoint_id="c001, never stored", namespace="answer:1|2")) is ROWS[2]
    assert FORKED.row_of(replace(made, checkpoint_id="c001, of another store")) is None
    assert FORKED.row_of(replace(made, checkpoint_id="")) is None
    assert last_answer(FORKED, ROWS[3]) == made
    assert last_answer(FORKED, ROWS[4]) is None


def stored_statuses(history, step, compared):
    stretches = with_call(step, compared) if compared else without_call(history, step)
    return [each.fate or each.change or "stored" for each in stretches for _ in each.stored]


def test_stored_messages_are_sent_withheld_edited_or_new():
    compared = compare_call(FORKED, FORKED.calls[0])
    assert stored_statuses(FORKED, ROWS[2], compared) == ["withheld", "sent", "sent", "new"]
    assert stored_statuses(FORKED, ROWS[1], compared) == ["withheld", "sent", "sent"]
    assert stored_statuses(FORKED, ROWS[4], None) == ["stored", "edited", "stored"]
    doubled = thread(row(0, A), row(1, A, A))
    assert stored_statuses(doubled, doubled.latest, None) == ["stored", "new"]


def test_without_a_stored_parent_what_was_sent_is_not_new():
    history = thread(row(5, A, REPLY, parent=None), calls=[call(4, A)])
    assert stored_statuses(history, history.latest, compare_call(history, history.calls[0])) == ["sent", "new"]


def test_an_outside_graphs_input_is_explained_by_content():
    document = Named("Document", {"page_content": "Fees & charges apply."})
    state = row(0, human("ok", "1"), human("ok", "2"), B, summary="Likes tea.", fields={"docs": [document]})
    sent = (
        human("Be brief.", "x"),
        human("So far: Likes tea.", "y"),
        human("ok", "z"),
        ai("[cleared]", B.id),
        human("Fees &amp; charges apply.", "e"),
    )
    compared = compare_with_state(state, call(0, *sent))
    assert compared.origins == ("added", "summary", "state", "changed", "evidence")
    assert [compared.fate(message) for message in state.messages] == ["withheld", "sent", "changed"]


def test_tokens_are_split_by_part():
    sent = (Message("system", "1", SYSTEM_ID), human("22", SUMMARY_ID), A, human("4444", EVIDENCE_ID), C)
    parts = tokens_by_part(compare_with_state(row(0, A, C), call(0, *sent)), lambda message: len(message.text))
    assert parts == {"system": 1, "summary": 2, "history": 11, "evidence": 4, "question": 11}


def test_what_a_summarizer_never_read_is_listed():
    history = thread(row(0, A, B, C), row(1, C, summary="S"), calls=[call(0, B, node="compress", output=ai("S"))])
    assert unread_by_summarizer(history, history.latest) == [A]
    assert unread_by_summarizer(FORKED, ROWS[3]) == []


def test_an_earlier_summary_message_counts_as_read_when_it_was_passed_on():
    first = row(1, human("Old summary", "s"), C)
    history = thread(
        row(0, A),
        replace(first, summary=Summary("Old summary", "", "s")),
        row(2, summary="New"),
        calls=[summarizing(1, human("Redo: Old summary", "p"), summary="New")],
    )
    assert unread_by_summarizer(history, history.latest) == [C]


def test_lifelines():
    lines = lifelines(FORKED, ROWS[:4], living_messages(FORKED, ROWS[:4]))
    assert [line.cells for line in lines[::3]] == [(None, "new", "withheld", "removed"), (None, None, "new", "stored")]
    assert lines[2].cells[2] is Status.SENT


def test_an_unreadable_row_changes_nothing_and_a_cycle_is_cut():
    history = thread(row(0, A, parent=2), row(1, problem="it is damaged"), row(2, A, B))
    assert [len(history.changes[r.id].added) for r in history.checkpoints] == [1, 0, 1]
    assert history.ancestry(history.latest) == history.checkpoints


def test_early_releases_name_the_node_by_the_versions_it_saw():
    history = thread(row(0, seen={"a": {}}), row(1, seen={"a": {}, "tools": {"x": 1}}, namespace="sub:1|inner:2"))
    assert history.node(history.checkpoints[1]) == "tools"
    assert history.label(history.checkpoints[1]) == "sub/inner 1"


@pytest.mark.parametrize(
    ("history", "sentence"),
    [
        (thread(ROWS[0]), "A new input arrived but is not applied yet, so the state holds 0 messages."),
        (thread(*ROWS[:2]), "The input added 3 messages, so the state holds 3 messages."),
        (thread(*ROWS[:3], calls=FORKED.calls), "The model got only the last 2 of 3 stored messages."),
        (thread(*ROWS[:4]), "update_state removed 2 messages, so the state holds 2 messages."),
        (thread(row(0, A, source="fork")), "A new branch starts here as a copy of its parent, with 1 message."),
        (thread(row(0, problem="it is damaged")), "This checkpoint cannot be shown: it is damaged."),
        (
            thread(row(0, A), calls=[call(0, A, output=None, error="x")]),
            "The answer node sent the 1 stored message, but the call failed; the state is unchanged.",
        ),
        (
            thread(row(0, A, B), row(1, B, summary="S"), calls=[summarizing(0, A, B, summary="S")]),
            "The summarizer read both stored messages, then the node wrote the summary and removed 1 message.",
        ),
        (
            thread(row(0, A), row(1, C, summary="S"), row(2, C), calls=[call(1, human("x", C.id))]),
            "The model got the 1 stored message (1 changed on the way), but not the stored summary.",
        ),
        (
            thread(row(0), writes=[Write("c000", "", "", "__error__", {"message": "x"})]),
            "This step changed no message, so the state holds 0 messages; the next node failed.",
        ),
        (
            thread(row(0), writes=[Write("c000", "", "", "__interrupt__", [Named("Interrupt", {"value": 1})])]),
            "This step changed no message, so the state holds 0 messages; the run is paused at an interrupt.",
        ),
    ],
)
def test_the_sentence_for_a_step(history, sentence):
    compared = next((compare_call(history, made) for made in history.calls_at(history.latest)), None)
    assert headline(history, history.latest, compared) == sentence


def test_a_branchs_turns_leave_out_manual_edits_and_its_scenario_keeps_them():
    assert [[m.text for m in turn] for turn in user_turns(FORKED, ROWS[4])] == [[A.text, B.text, C.text]]
    saved = as_scenario(FORKED, ROWS[4], Scenario(questions=(Question(C.text), Question("later"))))
    assert [m.text for m in saved.messages] == [A.text, "edited", C.text]
    assert saved.questions == (Question("later"),)


def test_a_conversation_that_ends_on_the_user_is_asking():
    assert with_open_question(Scenario((A, B, C))) == Scenario((A, B), questions=(Question(C.text),))
    assert opening_turns(Scenario((A, B))) == [(A, B)]


def test_asking_again_forks_where_the_turns_first_answer_read():
    assert turn_opening(FORKED, ROWS[3]) == ROWS[1]
    assert turn_opening(FORKED, ROWS[4]) == ROWS[4]
    assert turn_opening(FORKED, ROWS[0]) is None
    again = thread(*ROWS[:3], row(3, A, B, C, parent=1, source="fork", next=("answer",)))
    assert turn_opening(again, again.latest) is ROWS[1]


def test_after_a_run_the_answer_is_shown_unless_something_came_of_it():
    upkept = (*ROWS[:3], row(3, REPLY))
    assert landing(thread(*upkept, calls=FORKED.calls)) is ROWS[2]
    assert landing(thread(*upkept, calls=FORKED.calls, writes=[Write("c003", "", "", "__error__", "x")])) is upkept[3]
    assert landing(FORKED) is ROWS[4]
    assert landing(thread(row(0))) == row(0)


def test_the_step_before_a_second_removal_is_compared_so_that_all_of_it_shows():
    history = thread(row(0, A, B), row(1, B), row(2, B, C, REPLY), row(3, REPLY))
    assert [default_earlier(history, each).step for each in history.checkpoints] == [0, 0, 2, 2]
