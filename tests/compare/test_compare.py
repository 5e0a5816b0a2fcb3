from dataclasses import replace

import pytest

from inspector.compare.replay import replay
from inspector.compare.strategy_run import StrategyRun, run_comparison, sweep
from inspector.core.costs import break_even
from inspector.core.settings import settings_for
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.conversation import Conversation

REFUND = builtin()["refund"]


def column(workspace, name, model=None, scenario=REFUND, **changes):
    run = StrategyRun(workspace, scenario, replace(settings_for(scenario, name), **changes), model or ModelChoice())
    run_comparison([run])
    return run.column()


@pytest.mark.parametrize("name", STRATEGIES)
def test_upkeep_runs_once_and_no_question_sees_anothers_answer(workspace, server, remote, name):
    run = StrategyRun(workspace, REFUND, settings_for(REFUND, name), remote)
    promised = run.calls_needed()
    run_comparison([run, run])
    assert promised == len(server.bodies) == run.column().work.calls == 2 + STRATEGIES[name].summarizes
    assert REFUND.questions[0].text not in str(server.bodies[-1])
    assert [cell.sources for cell in run.column().cells] == [("Rule A", "Rule B"), ("Rule C",)]


def test_edited_summary_instructions_bring_back_a_dropped_fact(either):
    baseline = column(either, "summary-recent").cells[1].traces[0]
    modified = (
        column(either, "summary-recent", summary_rules=f"{REFUND.summary_rules} Keep the bicycle.").cells[1].traces[0]
    )
    assert (baseline.cause, modified.status) == ("dropped by the summarizer", "in_summary")
    assert column(either, "summary-recent").cells[1].traces[0] == baseline


@pytest.mark.parametrize(("script", "answered"), [(["answer", 429], [False, True]), ([429], [False, False])])
def test_finished_cells_are_kept_and_only_the_failed_are_tried_again(workspace, server, remote, script, answered):
    server.script = list(script)
    first = column(workspace, "summary-recent", remote)
    assert [cell.answer is not None for cell in first.cells] == answered
    assert "rate limit" in first.cells[0].error
    assert column(workspace, "summary-recent", remote).is_complete
    assert len(server.bodies) == 4


def test_going_on_in_inspect_does_not_change_a_comparison(workspace):
    before = column(workspace, "delete")
    conversation = Conversation(workspace, workspace.threads()[0])
    conversation.resume(before.cells[0].end)
    conversation.ask("Something else")
    assert [cell.compared for cell in column(workspace, "delete").cells] == [cell.compared for cell in before.cells]


def test_the_sweep_agrees_with_real_trimming(workspace):
    swept = sweep(REFUND, settings_for(REFUND), REFUND.questions[0], ["flexible fare", "never said"])
    least = swept.smallest["flexible fare"]
    assert swept.smallest["never said"] is None
    for budget in (0, 29, 30, least - 1, least):
        cell = column(workspace, "trim", budget=budget).cells[0]
        assert tokens.counter()(cell.compared.call.input) == swept.tokens_at(budget)
        assert (cell.traces[0].status == "sent") == (budget == least)


def test_the_long_scenario_crosses_over_and_a_short_one_does_not():
    def turn(scenario):
        full, other = replay(scenario, {"s": settings_for(scenario, "summary-recent")}, ModelChoice())
        assert list(full.stored_bytes) == sorted(set(full.stored_bytes))
        return break_even(full.tokens, other.tokens)

    assert (turn(builtin()["renovation"]), turn(REFUND)) == (13, None)


def test_only_summarizer_calls_reach_the_model_in_a_replay(server, remote):
    picnic = builtin()["picnic"]
    full, summarize = replay(picnic, {"summarize": settings_for(picnic)}, remote)
    assert (full.answer_calls, summarize.summarizer_calls, len(server.bodies)) == (5, 1, 1)
    assert full.tokens[0] == 3 + 21 + 15


def test_a_question_asked_by_hand_under_other_settings_is_not_taken_for_a_cell(workspace):
    first = column(workspace, "trim", scenario=replace(REFUND, questions=REFUND.questions[:1]))
    thread = workspace.threads()[0]
    by_hand = Conversation(workspace, replace(thread, settings=replace(thread.settings, budget=0)))
    by_hand.ask(REFUND.questions[1].text, first.history.checkpoints[1])
    assert len(column(workspace, "trim").cells[1].compared.call.input) == 7


def test_a_dead_server_is_tried_twice_and_a_longer_time_out_repeats_nothing(workspace, server, remote):
    server.script = ["answer", 500, 500]
    for model, calls in ((remote, 3), (replace(remote, timeout=99), 8)):
        run_comparison(
            [StrategyRun(workspace, REFUND, settings_for(REFUND, n), model) for n in ("full", "trim", "window")]
        )
        assert len(server.bodies) == calls


def test_finished_curves_are_not_replayed(server, remote):
    finished, runs = {}, {"summarize": settings_for(REFUND)}
    first, again = (replay(REFUND, runs, remote, finished=finished) for _ in range(2))
    assert (again, len(server.bodies)) == (first, 1)
