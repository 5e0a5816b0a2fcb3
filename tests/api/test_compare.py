import pytest

import inspector
from inspector.strategies.catalog import STRATEGIES
from tests.support.builders import cli, cli_json


def last_two(messages):
    return messages[-2:]


def broken(messages):
    return messages[99]


def test_the_figures_are_those_of_the_command():
    frame, totals = inspector.compare("refund"), cli_json("compare", "refund")["totals"]
    assert dict(zip(frame["strategy"], frame["input_tokens"], strict=True)) == {
        name: total["input_tokens"] for name, total in totals.items()
    }
    assert set(frame["problem"]) == {""}


def test_a_refused_input_and_a_failing_line_are_problems():
    before = set(STRATEGIES)
    frame = inspector.compare("picnic", [last_two, broken, lambda messages: [], lambda messages: messages])
    assert list(frame["strategy"]) == ["last_two", "broken", "<lambda>", "<lambda> (2)"]
    assert list(frame["facts"]) == [1, 1, 1, 1]
    assert list(frame["facts_kept"]) == [0, 0, 0, 1]
    assert "does not follow an AI message that asked for it" in frame._repr_html_()
    assert "`return messages[99]`: IndexError" in frame["problem"][1]
    assert set(STRATEGIES) == before


@pytest.mark.parametrize("command", ["run", "compare"])
def test_the_commands_name_a_refused_input(command, tmp_path):
    (tmp_path / "mine.py").write_text("def two(messages): return messages[-2:]")
    assert "a tool result (call_2)" in cli(command, "picnic", "--strategy", f"{tmp_path}/mine.py:two").stderr


def test_trim_misses_the_notebook_s_target_and_a_thoughtful_function_meets_it():
    def meets(strategy, **settings):
        [row] = inspector.compare("dinner", [strategy], **settings).itertuples()
        return row.facts_kept == 4 and row.input_tokens <= 380

    assert not any(meets("trim", budget=budget) for budget in range(0, 140, 20))
    assert meets(lambda messages: [message for message in messages if message.type == "human"])


@pytest.mark.parametrize("given", [("nothing", ["full"]), ("dinner", [7]), ("dinner", ["nothing"]), (7, ["full"])])
def test_bad_input_is_refused(given):
    with pytest.raises(inspector.InspectorError):
        inspector.compare(*given)
