from dataclasses import replace

import pytest

from inspector.core.scoring.answers import comparable
from inspector.core.scoring.outcome import Checks
from inspector.core.setup.scenario import Question, Scenario
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.playing.asking import AskedRun, run_comparison
from inspector.playing.trying import option_for
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.conversation import Conversation
from tests.support.builders import ai, human

REFUND = builtin()["refund"]


def asked(workspace, name, model=None, scenario=REFUND, pinned=(), **changes):
    run = AskedRun(workspace, scenario, option_for(scenario, name, **changes), model or ModelChoice())
    run_comparison([run])
    return run.outcome(Checks(tokens.counter(), pinned))


@pytest.mark.parametrize("name", STRATEGIES)
def test_compaction_runs_once_and_no_question_sees_anothers_answer(workspace, server, remote, name):
    run = AskedRun(workspace, REFUND, option_for(REFUND, name), remote)
    promised = run.calls_needed()
    run_comparison([run, run])
    assert (
        promised
        == len(server.bodies)
        == run.outcome(Checks(tokens.counter())).work.calls
        == (4 if name == "middleware" else 2 + STRATEGIES[name].summarizes)
    )
    assert REFUND.questions[0].text not in str(server.bodies[-1])
    assert [cell.sources for cell in run.outcome(Checks(tokens.counter())).answers] == [
        ("Rule A", "Rule B"),
        ("Rule C",),
    ]


def test_edited_summary_instructions_bring_back_a_dropped_fact(either):
    baseline = asked(either, "summary-recent").answers[1].traces[0]
    modified = (
        asked(either, "summary-recent", summary_rules=f"{REFUND.summary_rules} Keep the bicycle.").answers[1].traces[0]
    )
    assert baseline.cause == "dropped by the summarizer"
    assert modified.status == "in_summary"
    assert asked(either, "summary-recent").answers[1].traces[0] == baseline


@pytest.mark.parametrize(("script", "answered"), [(["answer", 429], [False, True]), ([429], [False, False])])
def test_finished_cells_are_kept_and_only_the_failed_are_tried_again(workspace, server, remote, script, answered):
    server.script = list(script)
    first = asked(workspace, "summary-recent", remote)
    assert [cell.text is not None for cell in first.answers] == answered
    assert "rate limit" in first.answers[0].error
    assert not asked(workspace, "summary-recent", remote).problem
    assert len(server.bodies) == 4


def test_going_on_in_inspect_does_not_change_a_comparison(workspace):
    before = asked(workspace, "delete")
    conversation = Conversation(workspace, workspace.threads()[0])
    conversation.resume(before.answers[0].end)
    conversation.ask("Something else")
    assert [cell.compared for cell in asked(workspace, "delete").answers] == [cell.compared for cell in before.answers]


def test_a_question_asked_by_hand_under_other_settings_is_not_taken_for_a_cell(workspace):
    first = asked(workspace, "trim", scenario=replace(REFUND, questions=REFUND.questions[:1]))
    thread = workspace.threads()[0]
    by_hand = Conversation(workspace, replace(thread, settings=thread.settings.changed(budget=0)))
    by_hand.ask(REFUND.questions[1].text, first.history.checkpoints[1])
    assert len(asked(workspace, "trim").answers[1].compared.call.input) == 7


def test_a_dead_server_is_tried_twice_and_a_longer_time_out_repeats_nothing(workspace, server, remote):
    server.script = ["answer", 500, 500]
    for model, calls in ((remote, 3), (replace(remote, timeout=99), 8)):
        run_comparison([AskedRun(workspace, REFUND, option_for(REFUND, n), model) for n in ("full", "trim", "window")])
        assert len(server.bodies) == calls


def test_a_conversation_that_ends_in_a_tool_loop_keeps_its_rounds(workspace):
    parcel = builtin()["parcel"]
    scenario = comparable(replace(parcel, messages=parcel.messages[:5], questions=()))
    [cell] = asked(workspace, "clear-tools", scenario=scenario, budget=100, keep=1).answers
    assert [m.text[:9] for m in cell.compared.call.input if m.role == "tool"] == ["[cleared]", "3 April, "]


def test_a_message_is_pinned_by_identity_and_filter_names_its_own_cause(workspace):
    said = (human("Yes.", ""), ai("Good.", ""), human("Yes.", ""), ai("Fine.", ""))
    [answer] = asked(
        workspace, "window", scenario=Scenario(said, questions=(Question("Well?"),)), pinned=[1, 3], keep=2
    ).answers
    assert [trace.verdict for trace in answer.traces] == ["unclear", "sent"]
    assert asked(workspace, "filter", scenario=builtin()["parcel"]).answers[1].traces[0].cause == "filtered out"
