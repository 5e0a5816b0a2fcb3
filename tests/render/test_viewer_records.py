"""What the viewer is given to draw. The browser adds no status and no count of its own."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.core.display.alignment import with_call
from inspector.core.thread.records import Message, ToolCall, Write
from inspector.core.thread.turns import landing, turn_opening
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.models import tokens
from inspector.render.viewer import records
from inspector.render.viewer.page import viewer_html
from inspector.render.viewer.shapes import records_json
from inspector.render.viewer.subject import Subject
from inspector.strategies.catalog import STRATEGIES, reasons_for
from tests.support import viewer_types
from tests.support.builders import ai, call, cli, cli_json, human, open_store, played, result, row, shared, thread


def view(history, questions=()):
    return json.loads(records_json(records.viewer_records(Subject(history, tokens.counter(), reasons_for, questions))))


def texts(data, ranges):
    return [data["messages"][index]["text"] for start, stop in ranges for index in range(start, stop)]


def rows(data, shown):
    return [
        (
            each.get("fate", each.get("change", "")),
            texts(data, each.get("stored", [])),
            texts(data, each.get("sent", [])),
        )
        for each in shown["rows"]
    ]


def test_under_trim_the_gap_names_the_budget_the_code_and_the_needed_fact(workspace):
    conversation = played(workspace, strategy="trim")
    data = view(conversation.history, conversation.thread.scenario.questions)
    [shown] = data["steps"][-1]["calls"]
    assert [(fate, len(stored), len(sent)) for fate, stored, sent in rows(data, shown)] == [
        ("added", 0, 1),
        ("withheld", 6, 0),
        ("sent", 5, 5),
        ("new", 1, 0),
    ]
    assert shown["gap"]["text"] == "did not fit the budget of 60 tokens for earlier turns"
    assert shown["gap"]["line"].startswith("trim_messages(earlier, max_tokens=60")
    assert shown["headline"] == "The model got only the last 5 of 11 stored messages."
    assert shown["sent"] == 6  # with the system prompt
    assert shown["stored"] == 11
    assert shown["verdict"] == "It did not get “allergic to sesame” from #1 (trimmed)."
    assert shown["pointed"] == [0]


def test_another_graphs_gap_says_only_what_was_observed():
    data = view(
        thread(
            row(0, human("a"), human("b")),
            row(1, human("a"), human("b"), ai("reply")),
            calls=[call(0, human("b"), node="chat")],
        )
    )
    assert data["steps"][1]["calls"][0]["gap"] == {"text": "not sent by the chat node"}


def test_reordered_changed_and_pasted_messages():
    long = human("The meeting is on the fourth floor.")
    stored = (human("a"), ai("b"), human("c"), long)
    sent = (human("c"), Message("system", f"Notes: {long.text}"), ai("shorter", "b"), human("a"))
    data = view(thread(row(0, *stored), row(1, *stored), calls=[call(0, *sent)]))
    [shown] = data["steps"][1]["calls"]
    assert rows(data, shown) == [
        ("sent", ["a"], ["a"]),
        ("changed", ["b"], ["shorter"]),
        ("sent", ["c"], ["c"]),
        ("added", [], [sent[1].text]),
        ("pasted", [long.text], []),
    ]
    assert [each.get("positions") for each in shown["rows"]] == [[4], [3], [1], [2], None]
    assert list(data["diffs"].values()) == [[["dropped", "b"], ["added", "shorter"]]]


@given(
    st.lists(st.integers(0, 6), max_size=8),
    st.lists(st.integers(0, 9), max_size=8),
    st.lists(st.integers(0, 9), max_size=4),
)
def test_every_stored_and_every_sent_message_is_in_the_list_once(stored, sent, after):
    def messages(numbers):
        return tuple(human(f"message {number}") for number in numbers)

    history = thread(row(0, *messages(stored)), row(1, *messages(stored[1:] + after)), calls=[call(0, *messages(sent))])
    stretches = with_call(history.latest, compare_call(history, history.calls[0]))
    assert sorted(m.id for each in stretches for m in each.sent) == sorted(m.id for m in messages(sent))
    left = [m.id for each in stretches for m in each.stored if each.change != "removed"]
    assert sorted(left) == sorted(m.id for m in history.latest.messages)


def test_a_branch_is_listed_after_the_whole_first_one(workspace):
    conversation = played(workspace, strategy="full")
    conversation.resume(turn_opening(conversation.history, conversation.history.latest))
    conversation.ask("On the first branch?", conversation.history.checkpoints[5])
    data = view(conversation.history)
    assert [step["label"] for step in data["steps"]] == ["-1", "0", "1", "2", "3", "4", "5", "6", "7", "4b", "5b"]
    assert [(turn["steps"], turn.get("note")) for turn in data["turns"]] == [
        (3, None),
        (3, None),
        (3, None),
        (2, "Branch b, from step 3"),
    ]
    assert data["messages"][data["turns"][-1]["question"]]["text"] == "What is my guest allergic to?"


def test_rows_name_the_tool_its_error_and_a_nodes_error():
    asked = Message("ai", "", "asks", tool_calls=(ToolCall("1", "book", "{}"),))
    history = thread(
        row(0, asked), row(1, asked, result("1", "Error: no seat")), writes=[Write("c001", "", "", "__error__", "boom")]
    )
    first, second = view(history)["steps"]
    assert first["detail"] == "book"
    assert second["detail"] == "book"
    assert second["toolError"] == 1
    assert second["trouble"] == [["error", "next node failed: boom"]]


def test_a_removed_run_is_said_once_with_where_it_survives(workspace):
    data = view(played(workspace).history)
    removal = data["removals"][data["steps"][-1]["removal"]]
    assert [(run["change"], run["messages"], run.get("survives")) for run in removal["runs"]] == [
        ("removed", [[0, 8]], "steps 0–1"),
        ("kept", [[8, 10]], None),
        ("new", [[10, 12]], None),
    ]
    assert removal["sides"] == [{"step": "1", "messages": 10}, {"step": "5", "messages": 4}]


@pytest.mark.parametrize("name", STRATEGIES)
@pytest.mark.parametrize("scenario", ["refund", "picnic"])
def test_the_parts_add_up_to_the_input(name, scenario):
    for each in cli_json("run", scenario, "--strategy", name)["calls"]:
        parts = each["parts"]
        assert sum(parts.values()) - parts["tool_schemas"] == each["input_tokens"]
        is_answer = each["node"] == "answer"
        assert bool(parts["tool_schemas"]) == (is_answer and scenario == "picnic")
        assert bool(parts["summary"]) == any(
            "Summary of earlier" in m["text"] or "Here is a summary" in m["text"] for m in each["input"]
        )


def test_a_summary_inside_a_long_system_prompt_is_only_its_own_share():
    prompt = Message("system", "Follow the rules. " * 50 + "So far: the guest likes tea.")
    data = view(thread(row(0, summary="the guest likes tea."), calls=[call(0, prompt)]))
    parts = dict(zip(dict(data["parts"]), data["chart"][0]["parts"], strict=True))
    assert parts["summary"] < 12
    assert parts["system"] > 190


def test_markdown_loads_nothing_and_the_file_holds_each_text_once(workspace):
    text = "**bold** ![x](http://127.0.0.1:9/x) [y](http://127.0.0.1:9/y) <img src=x> </script><b>"
    conversation = played(workspace, strategy="full", questions=4)
    conversation.ask(text)
    [html] = [m["html"] for m in view(conversation.history)["messages"] if m["text"] == text]
    assert re.findall(r"<(\w+)", html) == ["p", "strong"]
    page = viewer_html(Subject(conversation.history, tokens.counter()))
    assert page.count("That gives us a week.") == 1
    assert page.count("</script>") == 2


def test_past_the_limit_the_steps_near_the_selected_one_come_first(workspace, monkeypatch):
    history = played(workspace, strategy="trim", questions=4).history
    monkeypatch.setattr(records, "WORK_LIMIT", 20)
    data = json.loads(records_json(records.viewer_records(Subject(history, tokens.counter()), landing(history).id)))
    assert "rows" in data["steps"][-1]
    assert 0 < data["leftOut"] < len(data["steps"])
    assert "only a timeline row" in viewer_html(Subject(history, tokens.counter()))


def test_calls_at_no_step_are_listed_with_no_claim_about_the_state():
    data = view(thread(calls=[replace(call(0, human("a")), checkpoint_id="")]))
    assert rows(data, data["steps"][0]["calls"][0]) == [("unmatched", [], ["a"])]


def test_the_terminal_has_one_line_for_each_call_unless_asked_for_all(workspace, tmp_path):
    arguments = ("timeline", workspace.backend.store.label, "--thread", played(workspace, strategy="trim").thread.id)
    assert "step 4, answer: 6 messages, 88 tokens; withheld: #1–#6\n" in cli(*arguments).stdout
    assert [cli(*arguments, *flag).stdout.count("Sent to the model by") for flag in ([], ["--full"])] == [0, 2]
    assert "holds the conversation's text" in cli(*arguments, "--html", tmp_path / "t.html").stdout


def test_every_step_of_every_reference_store_has_its_records():
    for path in shared("stores").glob("*/*.sqlite"):
        store = open_store(str(path))
        for listed in store.threads():
            history = store.history(listed.thread_id)
            steps = {step["id"]: step for step in view(history)["steps"]}
            for step in history.checkpoints:
                sizes = [stop - start for each in steps[step.id]["rows"] for start, stop in each["stored"]]
                assert sum(sizes) == len(step.messages)
                assert steps[step.id].get("rebuilt", []) == sorted(step.rebuilt)


def test_a_message_that_came_back_is_no_longer_listed_as_removed():
    first, second = human("first"), human("second")
    data = view(thread(row(0, first, second), row(1), row(2, second), row(3)))
    gone = [texts(data, step.get("gone", [])) for step in data["steps"]]
    assert gone == [[], ["first", "second"], ["first"], ["first", "second"]]


def test_a_stored_remove_message_does_not_count_as_its_target_coming_back():
    first = human("first")
    data = view(thread(row(0, first), row(1), row(2, Message("remove", "", first.id))))
    assert texts(data, data["steps"][-1]["gone"]) == ["first"]


def test_the_scripts_types_are_those_of_the_records():
    assert viewer_types.FILE.read_text("utf-8") == viewer_types.declarations()
