from dataclasses import replace

import pytest

from inspector.core.errors import InspectorError
from inspector.core.scoring.outcome import Checks
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.playing.asking import AskedRun, drop_old_results, results_of, run_comparison
from inspector.scenarios.catalog import builtin
from inspector.threads.workspace import Limits
from inspector.ui.compare import state as states
from inspector.ui.compare.state import Choices
from tests.support.builders import played

REFUND = builtin()["refund"]


def compared(workspace, choices=Choices(), scenario=REFUND):  # noqa: B008
    runs = [
        AskedRun(workspace, scenario, each, ModelChoice()) for each in states.options_of(choices, scenario).values()
    ]
    drop_old_results(workspace, runs)
    run_comparison(runs)
    return runs


def test_a_note_of_a_release_reads_back_the_same():
    note = {"phrase": "fare", "budget": 70, "keep": None, "variants": [{"strategy": "trim", "budget": 30}]}
    choices = states.choices_from(note)
    assert choices.numbers == {"budget": 70}
    assert states.choices_from(states.as_note(choices)) == choices
    assert list(states.options_of(choices, REFUND))[-1] == "Trim, budget 30"


def test_one_variant_too_many_is_refused_and_each_has_its_own_name():
    choices = Choices()
    for number in range(states.MOST_VARIANTS):
        rules = f"Keep every date, name and figure. Rule {number}."
        choices = states.add_variant(choices, {"strategy": "summarize", "summary_rules": rules})
    assert len(states.labelled_variants(choices)) == states.MOST_VARIANTS
    assert all("Keep every date" in label for label in states.labelled_variants(choices))
    with pytest.raises(InspectorError, match="Remove one"):
        states.add_variant(choices, {"strategy": "trim", "budget": 1})


def test_an_empty_field_names_each_default_and_can_be_emptied_again():
    assert states.defaults_in_words("trigger", REFUND) == "6; Middleware: 9"
    assert states.set_number(states.set_number(Choices(), "trigger", 3), "trigger", None) == Choices()


def test_a_followed_fact_counts_once_over_two_questions(workspace):
    result = compared(workspace)[0].outcome(Checks(tokens.counter(), ["quiet coach"]))
    assert [each.fact.phrase for each in result.facts] == ["flexible fare", "quiet coach", "folding bicycle"]


def test_free_results_use_none_of_a_visitors_room_and_do_not_pile_up(workspace):
    visitor = replace(workspace, limits=Limits(stored_bytes=60_000, threads=2))
    for budget in range(61, 68):
        runs = compared(visitor, Choices(numbers={"budget": budget}))
    assert len(visitor.threads()) == len(runs) + 15
    assert played(visitor, "dinner", "full", questions=1).history.calls


def test_only_a_conversations_own_results_are_found(workspace):
    mine = {run.history.thread_id for run in compared(workspace)}
    compared(workspace, scenario=builtin()["dinner"])
    assert set(results_of(workspace, REFUND)) == mine


def test_one_price_alone_gives_no_money():
    assert states.PageChoices(input=0.075).prices == states.PageChoices().prices
    assert states.PageChoices(input=0.075, output=0.3).prices.are_given
