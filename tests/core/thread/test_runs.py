"""Interrupts, agents, answers, turns, and threads that are not stored whole."""

from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.thread.agents import calls_of_agent
from inspector.core.thread.answers import answers_up_to, newest_answer, turn_answer
from inspector.core.thread.interrupts import Pending, answers_in, decision, reads_as_other_value, requests_in
from inspector.core.thread.records import Checkpoint, GraphRun, Named, Write
from inspector.core.thread.removals import BranchRemovals
from inspector.core.thread.timeline import is_idle, title_of
from inspector.core.thread.turns import (
    as_scenario,
    dropped_question,
    manual_changes,
    newest_step,
    next_question,
    user_turns,
)
from inspector.core.thread.unsaved_runs import GraphShape, calls_of, possible_last_runs
from inspector.core.verdicts.stored_vs_sent import Status, compare_call
from tests.support.builders import ai, call, human, row, thread
from tests.support.histories import SUPPORT, chat

ASK, SAID, REPLY = human("And now?"), human("I keep bees."), ai("reply")
REVIEW = {"action_requests": [{"name": "send", "args": {"to": "Ana"}}]}


def test_an_approval_is_shown_as_its_tool_call_and_answered_in_its_own_form():
    pending = Pending("1", REVIEW)
    assert requests_in([Write("c", "t", "", "__interrupt__", [Named("Interrupt", {"value": REVIEW})])]) == [
        'approval is needed for send({"to": "Ana"})'
    ]
    edit = decision(pending.reviews[0], "edit", '{"to": "Bo"}', "")
    assert pending.answer([edit]) == {
        "decisions": [{"type": "edit", "edited_action": {"name": "send", "args": {"to": "Bo"}}}]
    }
    assert decision(pending.reviews[0], "reject", "", "No.") == {"type": "reject", "message": "No."}
    for arguments in ("[1]", "{"):
        with pytest.raises(InspectorError, match="JSON"):
            decision(pending.reviews[0], "edit", arguments, "")


def test_the_last_answer_of_a_node_can_be_stored_with_no_task():
    writes = [
        Write("c", "task", "", "__resume__", [False]),
        Write("c", "00000000-0000-0000-0000-000000000000", "", "__resume__", "false"),
    ]
    assert answers_in(writes) == ["false", '"false"']
    assert reads_as_other_value("False")


def test_an_agents_calls_are_found_by_its_name():
    history = chat(agent="support")
    assert calls_of_agent(history, "support") == answers_up_to(history, history.calls[-1]) == list(history.calls)
    with pytest.raises(InspectorError, match="have a name: support"):
        calls_of_agent(history, "sales")


def test_a_turn_with_no_answer_does_not_borrow_the_last_one():
    history = chat(SUPPORT[:3])
    assert turn_answer(history, history.latest) is None
    assert title_of(history) == SUPPORT[0].text
    assert [each.source for each in history.checkpoints if is_idle(history, each)] == ["input", "input"]


def test_a_dropped_question_is_no_turn_and_no_edit():
    asked = chat(SUPPORT[:3])
    dropping = row(5, *SUPPORT[:2], source="update")
    history = replace(asked, checkpoints=(*asked.checkpoints, dropping, row(6, SUPPORT[0], source="update")))
    assert dropped_question(history, dropping) == SUPPORT[2]
    assert user_turns(history, history.latest) == [SUPPORT[:1]]
    assert manual_changes(history, history.checkpoints) == [history.latest]


def test_a_saved_scenario_keeps_the_questions_that_are_left():
    scenario, history = Scenario(questions=(Question("Where is it?"), Question("When?"))), chat()
    assert next_question(scenario, history, history.latest).text == "When?"
    assert as_scenario(history, history.latest, scenario).questions == scenario.questions[1:]


def unsaved(run, graph="chat", node_key=""):
    state, end = Checkpoint("", messages=(SAID, ASK)), Checkpoint("", messages=(SAID, ASK, REPLY))
    return call(run, ASK, state=state, final_state=end, run=GraphRun(str(run), graph, ("answer",), node_key))


def test_runs_with_no_checkpointer_are_told_apart_by_their_nodes_and_else_by_names():
    shape = GraphShape("chat", ["answer"], [("__start__", "answer")], "here.", ["here.mine"])
    calls = [
        unsaved(0),
        unsaved(1, node_key="here.mine"),
        unsaved(2, node_key="here.other"),
        unsaved(3, "other"),
        unsaved(4),
    ]
    own = calls_of(shape, calls)
    assert [each.run.id for each in own] == ["0", "1", "4"]
    assert possible_last_runs(shape, own) == [[calls[1]], [calls[4]]]


def test_a_run_with_no_checkpointer_is_compared_with_its_recorded_state():
    history = thread(calls=[unsaved(0)])
    assert newest_step(history) == newest_answer(history).id == history.calls[0].id
    assert compare_call(history, history.calls[0]).fate(SAID) is Status.WITHHELD
    assert newest_step(thread()) == ""


def rebuilt(**about):
    delta = {"messages_key": "messages", "rebuilt": frozenset(["messages"])}
    rows = row(0, SAID, **delta), row(1, SAID, ASK, **delta), row(2, SAID, ASK, REPLY, **delta)
    history = thread(*rows).with_calls((call(1, ASK, **about),))
    return history, compare_call(history, history.calls[0])


def test_a_rebuilt_list_gives_no_verdict_until_a_call_confirms_or_corrects_it():
    assert rebuilt()[1].fate(SAID) is Status.UNKNOWN
    assert rebuilt(read_ids=(SAID.id, ASK.id))[1].fate(SAID) is Status.WITHHELD
    assert rebuilt(read_ids=(ASK.id,))[0].latest.messages == (ASK, REPLY)


def test_where_only_the_end_of_a_run_is_stored_its_last_messages_may_have_come_after_the_call():
    history = thread(row(5, SAID, ASK, ai("Rewritten."), parent=None), calls=[call(3, ASK, output=ai("Draft."))])
    compared = compare_call(history, history.calls[0])
    assert [compared.fate(each) for each in history.latest.messages] == [Status.WITHHELD, Status.SENT, Status.UNKNOWN]


def test_two_snapshots_are_compared_run_by_run():
    history = thread(row(0, SAID, ASK), row(1, ASK), row(2, ASK, REPLY), row(3, SAID, parent=0))
    runs = BranchRemovals(history, history.get("c002")).diff(history.get("c000"))
    assert [(each.change, each.messages) for each in runs] == [
        ("removed", (SAID,)),
        ("kept", (ASK,)),
        ("new", (REPLY,)),
    ]
    assert [each.id for each in runs[0].survives_in] == ["c000", "c003"]
    assert history.newest_tip(history.get("c000")).id == "c003"
