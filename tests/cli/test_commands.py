import json
import os
import socket
import subprocess
import sys

import pytest

from tests.support.builders import cli, cli_json, shared
from tests.support.servers import ROOT


def counts(run):
    return [checkpoint["message_count"] for checkpoint in run["checkpoints"]]


@pytest.mark.parametrize("memory", ["sqlite", "memory"])
@pytest.mark.parametrize(("strategy", "sent", "size"), [("full", 10, 146), ("trim", 6, 91)])
def test_the_labs_numbers_for_stored_and_sent(strategy, sent, size, memory):
    run = cli_json(
        "run", shared("cases/lab-history.json"), "--strategy", strategy, "--remove-all-but", 2, "--memory", memory
    )
    [call] = run["calls"]
    assert len(call["input"]) == sent
    assert call["input_tokens"] == size
    assert run["token_counter"] == "o200k_base"
    assert counts(run) == [0, 9, 10, 2]
    assert len(run["messages"]) == 2
    assert len(run["checkpoints"][-1]["removed"]) == 8
    assert [call["checkpoint_id"], call["result_checkpoint_id"]] == [c["id"] for c in run["checkpoints"][1:3]]


def test_the_labs_numbers_for_summarizing():
    first = cli_json("run", shared("cases/lab-history.json"), "--thread", "lab")
    assert [call["node"] for call in first["calls"]] == ["answer", "summarize"]
    assert counts(first) == [0, 9, 10, 2]
    second = cli_json("run", shared("cases/lab-history.json"), "--thread", "lab", "--ask", "When was it approved?")
    assert first["summary"] in second["calls"][2]["input"][1]["text"]
    assert len(second["calls"][2]["input"]) == 5
    assert len(second["checkpoints"]) == 7


def test_the_labs_numbers_for_document_qa():
    compared = cli_json("compare", shared("cases/lab-qa.json"))
    first = compared["rows"][::2]
    assert [row["facts"]["approved before the deadline"] for row in first] == ["sent", "lost", "in_summary"]
    assert all(sorted(row["sources"]) == ["Policy A", "Policy B"] for row in compared["rows"])
    assert [(total["calls"], total["input_tokens"]) for total in compared["totals"].values()] == [
        (2, 482),
        (2, 372),
        (3, 667),
    ]
    assert first[0]["answer"] != first[1]["answer"]


@pytest.mark.parametrize(("a", "b", "c"), [(19, 23, 3), (-4, 1000, 12)])
def test_arithmetic_remembers_only_with_a_checkpointer(a, b, c):
    arguments = ("run", "arithmetic", "--ask", f"Add {a} and {b}.", "--ask", f"Multiply that by {c}.")
    assert cli_json(*arguments)["messages"][-1]["text"] == f"The result is {(a + b) * c}."
    forgetful = cli_json(*arguments, "--memory", "none")
    assert str(a + b) not in str(forgetful["calls"][-1]["input"])
    assert forgetful["checkpoints"] == []
    assert "Which number" in forgetful["messages"][-1]["text"]


def test_tables_print_users_text_as_text():
    printed = cli("run", "dinner", "--ask", "[bold]Hi[/bold] \x1b[2J").stdout
    assert "[bold]Hi[/bold]" in printed
    assert "\x1b" not in printed
    assert "not a language model" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "nowhere"], "one of: dinner"),
        (["run", "dinner", "--strategy", "best"], "no strategy 'best'"),
        (["run", "dinner", "--ask", ""], "nothing to ask"),
        (["run", "dinner", "--model", "gpt-4o-mini"], "Set OPENAI_API_KEY"),
        (["run", "dinner", "--model", "m", "--base-url", "localhost"], "must look like"),
        (["run", "dinner", "--memory", "none", "--remove-all-but", 1], "no saved state"),
        (["run", "dinner", "--strategy", "missing.py:f"], "does not exist"),
        (["compare", "dinner", "--json", "--csv", "x"], "Choose one"),
        (["compare", "dinner", "--html", "no/such/folder.html"], "cannot be written"),
        (["compare", "arithmetic", "--replay"], "has none"),
        (["serve", "missing.sqlite"], "does not exist"),
        (["serve", "--graph", f"{ROOT}/docs/examples/my_graph.py:model"], "not a StateGraph"),
    ],
)
def test_bad_input_is_one_plain_message(arguments, cause):
    [line] = cli(*arguments, code=2).stderr.splitlines()
    assert cause in line


def test_a_users_strategy_that_fails_is_named(tmp_path):
    (tmp_path / "mine.py").write_text("def broken(messages):\n    return None")
    assert "broken failed: TypeError" in cli("run", "dinner", "--strategy", f"{tmp_path}/mine.py:broken", code=2).stderr


def test_when_the_vocabulary_download_hangs_the_estimate_is_used(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        proxy = f"http://127.0.0.1:{silent.getsockname()[1]}"
        environment = {**os.environ, "TIKTOKEN_CACHE_DIR": str(tmp_path), "https_proxy": proxy, "no_proxy": "localhost"}
        command = [sys.executable, "-m", "inspector", "run", "dinner", "--json"]
        done = subprocess.run(
            command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120, check=True
        )
    assert '"token_counter": "estimate"' in done.stdout
    assert "TIKTOKEN_CACHE_DIR" in done.stderr


def test_integers_too_large_for_a_checkpoint(tmp_path):
    run = cli_json("run", "arithmetic", "--ask", f"Multiply {10**30} by 2.")
    assert run["messages"][-1]["text"] == "The result is 2e+30."
    call = {"role": "assistant", "tool_calls": [{"id": "1", "name": "add", "args": {"a": 10**30}}]}
    (tmp_path / "big.json").write_text(json.dumps([call, {"role": "tool", "content": "1"}]))
    assert "cannot save this step" in cli("run", tmp_path / "big.json", code=2).stderr


def test_two_strategies_of_one_name_are_refused_and_a_failing_one_leaves_the_others(tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.py").write_text("def pick(messages):\n    raise KeyError('boom')")
    one, two = (["--strategy", f"{tmp_path}/{name}.py:pick"] for name in ("one", "two"))
    assert "Rename" in cli("compare", "dinner", *one, *two, code=2).stderr
    outcome = cli("compare", "dinner", *one, "--strategy", "full", "--json", code=2)
    assert "boom" in outcome.stderr
    assert {row["strategy"] for row in json.loads(outcome.stdout)["rows"] if row["answer"]} == {"full"}


@pytest.mark.parametrize("path", ["~nosuchuser/x.py", "x" * 300 + ".py", "nul\0.py"], ids=["user", "long", "nul"])
@pytest.mark.parametrize(
    "command",
    [
        "threads {}",
        "run {}",
        "run dinner --db {}",
        "compare dinner --html {}",
        "run dinner --strategy {}:f",
        "serve {}",
    ],
)
def test_a_path_that_cannot_exist_gets_one_line(command, path):
    assert cli(*(part.format(path) for part in command.split()), code=2).stderr.count("\n") == 1


@pytest.mark.parametrize("command", ["run dinner --thread", "run dinner --ask", "timeline x --thread", "find x"])
def test_text_that_is_not_utf_8_gets_one_line(command):
    assert cli(*command.split(), "caf\udce9", code=2).stderr.endswith("is not valid UTF-8 text. Type it again.\n")
