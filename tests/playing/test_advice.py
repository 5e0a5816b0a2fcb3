"""Agents and options that do harm. None may pass a test, or be recommended."""

import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call

import inspector
from inspector.scenarios.scenario_file import DEFAULT_SYSTEM
from inspector.testing import assert_needs_sent, assert_sent
from tests.support.builders import cli, cli_json

ORDER = "ORD-48187"
FILLER = "It is a long and ordinary text. " * 60


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def uses(*calls):
    """Each is a call's id, its arguments and its result."""
    asked = [
        {"id": key, "type": "function", "function": {"name": "look", "arguments": json.dumps(given)}}
        for key, given, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": key, "content": result} for key, _, result in calls]
    return [{"role": "assistant", "content": "", "tool_calls": asked}, *results]


@pytest.fixture
def chat(tmp_path):
    def saved(*messages):
        (path := tmp_path / "chat.json").write_text(json.dumps(messages))
        return path

    return saved


def blanking(model, tools):
    blank = wrap_tool_call(lambda request, handler: handler(request).model_copy(update={"content": ""}))
    return create_agent(model, tools, middleware=[blank])


def plain(model, tools):
    return create_agent(model, tools, system_prompt=DEFAULT_SYSTEM)


def test_an_agent_that_blanks_tool_results_loses_the_recordings_needs(chat):
    path = chat(
        user("Find my order."),
        *uses(("1", {}, ORDER + " " + FILLER)),
        *uses(("2", {"id": ORDER}, "Sent.")),
        reply("Done."),
    )
    after = inspector.replay(path, blanking)
    with pytest.raises(AssertionError, match="changed before it was stored"):
        assert_needs_sent(after)
    with pytest.raises(AssertionError):
        assert_sent(after, ORDER)
    report = cli_json(
        "compare", path, "--strategy", "full", "--agent", f"{__file__}:blanking", "--agent", f"{__file__}:plain"
    )
    full, blanked, unchanged = report["options"]
    assert blanked["needs_lost"] == 1
    assert blanked["results_unread"] == 2
    assert unchanged["cost_share"] == full["cost_share"] == 1
    assert report["best"] is None


def test_a_recorded_reply_does_not_vouch_for_a_value_that_its_call_lacked(chat):
    path = chat(
        user(f"My order is {ORDER}."),
        reply("Noted."),
        user("Hello?"),
        reply("Yes."),
        user("Track it."),
        *uses(("1", {"id": ORDER}, f"{ORDER} is here.")),
        reply("Here."),
    )
    assert_sent(inspector.replay(path, "full"), ORDER)
    with pytest.raises(AssertionError, match="trimmed"):
        assert_sent(inspector.replay(path, "window", keep=2), ORDER)


def test_results_that_no_call_has_read_are_never_cleared_by_the_best_option(chat):
    results = uses(*((str(n), {}, f"Result {n}. {FILLER}") for n in range(4)))
    report = cli_json(
        "compare",
        chat(user("My tests?"), *results, reply("Fine.")),
        "--replay",
        "--strategy",
        "clear-tools",
        "--budget",
        100,
        "--keep",
        1,
    )
    assert report["options"][1]["cost_share"] < 0.5
    assert report["options"][1]["results_unread"] == 3
    assert report["best"] is None


def test_dropping_a_message_of_the_users_is_a_trade_off(chat):
    path = chat(
        user("I have a severe peanut allergy."),
        reply(FILLER),
        user(f"Track {ORDER}."),
        *uses(("1", {"id": ORDER}, "Here.")),
        reply("Here."),
    )
    flags = ("compare", path, "--replay", "--strategy", "trim", "--budget", 50)
    assert cli_json(*flags)["best"] is None
    assert "stops sending 1 of the user's messages, such as “I have a severe peanut" in " ".join(
        cli(*flags).stdout.split()
    )


def test_clearing_results_that_were_read_is_the_best_and_its_code_is_printed(chat):
    turns = [part for n in range(4) for part in (user(f"Look {n}."), *uses((str(n), {}, FILLER)), reply("Seen."))]
    flags = ("compare", chat(*turns), "--replay", "--strategy", "clear-tools", "--budget", 100, "--keep", 1)
    assert cli_json(*flags)["best"] is None  # it breaks the prompt cache
    flags += ("--cached-price", 1)
    assert cli_json(*flags)["best"]["strategy"] == "clear-tools"
    assert "create_agent(" in cli(*flags).stdout
