from inspector.core.cost.prices import Prices, TokenCounter, Work
from inspector.core.scoring.comparison import Comparison, tokens_used
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Option, Outcome, Taken
from inspector.core.scoring.score import over_threads
from inspector.core.verdicts.facts import Fact
from inspector.core.verdicts.tracing import Trace
from tests.support.builders import human

SAID = human("I have a peanut allergy.")
DROPPED = Taken("message", SAID.text, "t", "call")


def outcome(name, tokens, *taken, **more):
    option = AS_RECORDED if name == "recorded" else Option(name, name)
    return Outcome(option, work=Work(1, tokens), taken=taken, **more)


def compared(*outcomes, coverage="Replayed."):
    return Comparison("", outcomes, Checks(TokenCounter("test", len, 0)), Prices(), coverage=coverage)


def test_the_best_option_saves_and_takes_nothing_away():
    comparison = compared(
        outcome("recorded", 100), outcome("trim", 60, DROPPED), outcome("clear", 90), outcome("dear", 120)
    )
    assert comparison.best.option.name == "clear"
    assert [each.option.name for each in comparison.leading] == ["clear", "trim"]
    assert comparison.cost_share(comparison.best) == 0.9


def test_an_option_that_drops_a_message_is_a_trade_off_and_never_the_best():
    comparison = compared(outcome("recorded", 100), trim := outcome("trim", 60, DROPPED))
    assert comparison.best is None
    assert comparison.trade_off(trim) == f"saves 40%; stops sending 1 of the user's messages, such as “{SAID.text}”"


def test_what_the_recording_lacked_too_does_not_count():
    as_before = Taken("need", "ORD-48187", "t", "call", is_new=False)
    assert compared(outcome("recorded", 100, as_before), outcome("clear", 90, as_before)).best.option.name == "clear"


def test_at_most_three_lead_from_the_least_harmful_to_the_cheapest():
    savers = [outcome(str(size), 90 - 10 * size, *[DROPPED] * size) for size in range(5)]
    assert [each.option.name for each in compared(outcome("recorded", 100), *savers).leading] == ["0", "1", "4"]


def test_an_asked_comparison_has_a_best_only_by_its_facts():
    kept, lost = (Trace(Fact("peanut", SAID), verdict) for verdict in ("sent", "lost"))
    assert compared(outcome("full", 100), outcome("trim", 50), coverage="").best is None
    options = outcome("full", 100, facts=[kept]), outcome("trim", 50, facts=[lost]), outcome("recall", 70, facts=[kept])
    assert compared(*options, coverage="").best.option.name == "recall"


def test_a_fact_that_no_thread_states_is_named():
    stated, unstated = Trace(Fact("peanut", SAID), "sent"), Trace(Fact("peanut", None), "lost")
    in_one = over_threads([outcome("recorded", 1, facts=[stated]), outcome("recorded", 1, facts=[unstated])])
    assert in_one.facts == [stated]
    assert (
        "No earlier message states “peanut”"
        in compared(over_threads([outcome("recorded", 1, facts=[unstated])])).sentence
    )


def test_break_even_is_against_the_baselines_running_total():
    full, summary = outcome("full", 10, turns=[Work(1, 5)] * 2), outcome("summary", 8, turns=[Work(1, 6), Work(1, 2)])
    assert compared(full, summary).break_even_turn(summary, tokens_used) == 2
