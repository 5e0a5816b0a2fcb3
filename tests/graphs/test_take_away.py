import runpy
from pathlib import Path

import pytest

from inspector.comparisons.strategy_run import StrategyRun, run_comparison
from inspector.core.setup.settings import settings_for, settings_json
from inspector.core.thread.turns import turn_opening
from inspector.graphs import user_code
from inspector.graphs.script import script_for
from inspector.graphs.take_away import take_away
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_record
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES, reasons_for
from inspector.threads.conversation import Conversation
from tests.support.builders import played, with_settings
from tests.support.servers import ROOT


@pytest.mark.parametrize("counter", ["o200k_base", "estimate"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_the_snippet_is_short_and_has_the_line_that_the_viewer_quotes(name, counter):
    settings = settings_for(builtin()["dinner"], name).changed(keep=3)
    code, reasons = take_away(settings, counter), reasons_for(settings_json(settings))
    assert len([line for line in code.splitlines() if line.strip()]) <= 27
    quoted = [reason.line for reason in (reasons.not_sent, reasons.removed) if reason.line]
    assert len(quoted) == (0 if name == "full" else 1)
    assert [line for line in quoted if line not in code] == []
    assert "$" not in code
    exec(code, {})


def assert_script_repeats(conversation, tmp_path):
    history = conversation.history
    script = script_for(conversation.graph(), history, history.latest)
    assert "import inspector" not in script
    assert "from inspector" not in script
    Path(tmp_path, "script.py").write_text(script, "utf-8")
    sent = runpy.run_path(str(tmp_path / "script.py"))["SENT"]
    calls = [call for row in history.line(history.latest) for call in history.calls_at(row)]
    assert [[to_record(m).fingerprint for m in each] for each in sent] == [
        [m.fingerprint for m in call.input] for call in calls
    ]


@pytest.mark.parametrize("scenario", ["refund", "picnic", "parcel"])
@pytest.mark.parametrize("name", STRATEGIES)
def test_the_stand_alone_script_gets_the_same_model_inputs(workspace, tmp_path, scenario, name):
    conversation = with_settings(
        played(workspace, scenario, name, questions=1), budget=30, keep=3, system='Say """x"""'
    )
    latest = conversation.history.latest
    conversation.remove(latest, [latest.messages[0].id])
    conversation.ask("Add 2 and 3.")
    at = turn_opening(conversation.history, conversation.history.latest)
    conversation.edit_message(at, at.messages[-1], "Add 4 and 5.")
    conversation.resume(conversation.history.latest)
    if not conversation.strategy.runs_each_call:
        conversation.edit_summary(conversation.history.latest, "Edited.")
    conversation.ask("What was edited?")
    assert_script_repeats(conversation, tmp_path)


@pytest.mark.parametrize("name", [*STRATEGIES, f"{ROOT}/docs/examples/my_strategy.py:user_only"])
def test_the_script_repeats_a_compared_question(workspace, tmp_path, name):
    scenario = builtin()["refund"]
    run_comparison(
        [StrategyRun(workspace, scenario, settings_for(scenario, user_code.resolve_strategy(name)), ModelChoice())]
    )
    assert_script_repeats(Conversation(workspace, workspace.threads()[0]), tmp_path)


def test_the_script_removes_and_edits_results_that_its_own_tools_made(workspace, tmp_path):
    conversation = played(workspace, "arithmetic", "full")
    latest = conversation.history.latest
    conversation.edit_message(latest, next(m for m in reversed(latest.messages) if m.role == "tool"), "99")
    conversation.remove_all_but(4)
    conversation.ask("Add 1 and 2.")
    assert_script_repeats(conversation, tmp_path)


def test_the_script_follows_a_change_of_strategy(workspace, tmp_path):
    conversation = played(workspace, "dinner", "full")
    for name in ("window", "summarize", "summary-recent"):
        conversation = with_settings(conversation, strategy=name, keep=2)
        conversation.ask(f"And under {name}?")
    assert_script_repeats(conversation, tmp_path)


def test_the_script_runs_a_strategy_that_is_not_a_plain_function(workspace, tmp_path):
    (tmp_path / "own.py").write_text("from operator import itemgetter\nlast_two = itemgetter(slice(-2, None))")
    assert_script_repeats(
        played(workspace, "dinner", user_code.resolve_strategy(f"{tmp_path}/own.py:last_two")), tmp_path
    )
