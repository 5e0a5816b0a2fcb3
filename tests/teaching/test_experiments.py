"""What each experiment shows comes from its run: change an input, and it changes."""

import copy
from dataclasses import replace

import pytest
from langchain.tools import ToolRuntime
from langgraph.store.memory import InMemoryStore

from inspector.core.errors import ModelError
from inspector.models.choice import ModelChoice
from inspector.teaching.experiments import agent, middleware, reducers, remembering, slicing, values
from inspector.teaching.experiments.scratch import calls_made

MODEL = ModelChoice()


@pytest.mark.parametrize(("restart", "memory"), [(False, "yes"), (True, "no")])
def test_a_restart_empties_the_in_memory_saver_alone(restart, memory):
    runs = remembering.run(remembering.Inputs("Add 2 and 5.", "Multiply that by 6.", restart), MODEL)
    assert [run.status for run in runs] == ["no", memory, "yes", "no", "yes"]
    assert ["42" in run.answer for run in runs] == [run.status == "yes" for run in runs]


def test_division_by_zero_and_the_recursion_limit():
    failing, stopped = remembering.mishaps("Add 1 and 2.", "Divide 8 by 0.", 2, MODEL)
    assert "ZeroDivisionError" in failing.selected.messages[2].text
    assert "GraphRecursionError after 2 steps" in stopped.note
    assert [run.status for run in remembering.mishaps("Add 1 and 2.", "Divide 8 by 2.", 9, MODEL)] == ["yes", "yes"]


def facts(session, thread="thread-1"):
    return {row[0]: [cell["status"] for cell in row[2:]] for row in session.table(thread).rows}


def test_where_each_value_lives():
    inputs = values.Inputs(city="Quito")
    session = values.opening(inputs, MODEL)
    assert facts(session) == {  # seen by the model, in a checkpoint, back next turn, in a new thread
        "city = 'Quito'": ["yes", "no", "no", "no"],
        "membership = 'gold'": ["yes", "warning", "no", "no"],
        "context_key = 'fake-context-key'": ["no", "no", "no", "no"],
        "timezone = 'Atlantic/Azores'": ["yes", "yes", "no", "no"],
        "api_key = 'fake-config-key'": ["no", "yes", "no", "no"],
        "language = 'Dutch'": ["yes", "yes", "yes", "no"],
        "nickname = 'Captain'": ["no", "yes", "yes", "no"],
        "model_calls = 8": ["yes", "yes", "yes", "no"],
        "note = 'the spare key is in the shed'": ["yes", "warning", "yes", "yes"],
    }
    session.say("What is my nickname?", inputs, MODEL)
    assert facts(session)["nickname = 'Captain'"][0] == "yes"
    assert "model_calls = 10" in facts(session)
    for user, thread, note in (("user-1", "2", "the spare key is in the shed"), ("user-2", "3", "There is no note.")):
        session.say("Read my note.", replace(inputs, user=user, thread=thread), MODEL)
        assert session.scratch.history(thread).latest.messages[2].text == note
    hidden = [row[2]["words"] for row in values.schema_table(session.scratch.history("2")).rows]
    assert hidden == ["runtime", "runtime", "config", "state", "runtime", "runtime", "runtime"]


@pytest.mark.parametrize("tool", agent.TOOLS, ids=lambda tool: tool.name)
def test_no_tool_changes_state_in_place(tool):
    state = {"messages": [], "language": "English", "nickname": "Captain"}
    before, config = copy.deepcopy(state), {"configurable": {}}
    runtime = ToolRuntime(
        state=state,
        context=agent.Context("u"),
        config=config,
        stream_writer=print,
        tool_call_id="1",
        store=InMemoryStore(),
    )
    given = {"runtime": runtime, "state": state, "config": config, "language": "Dutch", "note": "x"}
    tool.func(*(given[name] for name in tool.func.__code__.co_varnames[: tool.func.__code__.co_argcount]))
    assert state == before


@pytest.mark.parametrize(
    ("writes", "sizes"),
    [
        (("Append",), [3, 3, 1]),
        (("Same id again",), [2, 3, 1]),
        (("Remove all",), [0, 3, 1]),
        (("Return the whole list",), [2, 4, 2]),
        ((), [2, 2, 2]),
    ],
)
def test_the_same_writes_under_three_reducers(writes, sizes):
    runs, _ = reducers.run(reducers.Inputs(writes))
    assert [len(run.selected.messages) for run in runs] == sizes


def test_an_unknown_id_an_unset_field_and_an_undeclared_key():
    runs, (_, _, fields) = reducers.run(reducers.Inputs(("Remove all", "RemoveMessage")))
    assert "ValueError" in runs[0].note
    assert fields.rows[0][1][:8] == "KeyError"
    assert fields.rows[3][1] == "No error, and no 'mood' in the state."
    assert "has visits" in reducers.run(reducers.Inputs(key="visits"))[1][2].rows[3][1]


@pytest.mark.parametrize(("reads", "kept", "unread", "changed"), [(60, 1, 2, 1), (200, 0, 0, 2), (10, 2, 6, 0)])
def test_middleware(reads, kept, unread, changed):
    summarized, edited = middleware.run(middleware.Inputs(reads, kept), MODEL)
    assert f"never read {unread} of them" in summarized.note
    assert summarized.selected.summary.where == ""
    assert len(edited.marked) == changed


@pytest.mark.parametrize(("keep", "naive"), [(2, "no"), (3, "yes"), (6, "no")])
def test_a_slice_can_orphan_a_tool_result_and_window_cannot(keep, naive):
    assert [run.status for run in slicing.run(slicing.Inputs(keep), MODEL)] == [naive, "yes"]


def test_langchains_summarizer_does_not_repeat_a_failed_call(server, remote):
    server.script = [500]
    with pytest.raises(ModelError, match="500"):
        middleware.run(middleware.Inputs(), remote)
    assert sum("<messages>" in str(body) for body in server.bodies) == 1


def test_the_calls_that_are_announced_are_those_of_a_run():
    runs = middleware.run(middleware.Inputs(), MODEL)
    assert calls_made(lambda model: middleware.run(middleware.Inputs(), model)) == sum(
        len(r.history.calls) for r in runs
    )
    ways = [remembering.Inputs(first, "Thanks.") for first in ("Hello.", "Add 1 and 2.")]
    plain, with_tool = (calls_made(lambda model, way=way: remembering.run(way, model)) for way in ways)
    assert plain == 10
    assert with_tool == 15


def test_a_value_is_not_confused_with_the_same_words_from_elsewhere():
    session = values.opening(values.Inputs(timezone="Europe/Lisbon", nickname="Dutch"), MODEL)
    session.say("Hello.", values.Inputs(timezone="Europe/Lisbon", nickname="Dutch", membership="2"), MODEL)
    found = facts(session)
    assert found["city = 'Lisbon'"][:2] == ["yes", "warning"]
    assert found["membership = '2'"][:2] == ["no", "no"]
    assert found["nickname = 'Dutch'"][0] == "no"


def test_an_empty_message_is_not_shown_as_a_removal():
    assert "c: (no text)" in reducers.run(reducers.Inputs(text=""))[1][0].rows[0][1]


def test_only_sqlite_keeps_a_thread_over_a_restart():
    assert [[cell["status"] for cell in row[1:]] for row in remembering.restarts().rows] == [
        ["yes", "no"],
        ["yes", "yes"],
    ]


def test_a_reducer_on_other_fields_and_a_command_without_its_message():
    _, (_, other, _) = reducers.run(reducers.Inputs())
    assert [row[-1] for row in other.rows] == ["5", "['rail', 'bus']", "3"]
    assert [row[1]["words"] for row in values.command_table().rows] == ["language = 'Dutch'", "ValueError"]
