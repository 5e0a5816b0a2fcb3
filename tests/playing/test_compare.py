import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.runnables import RunnableLambda

from inspector.core.cost.prices import Prices, break_even
from inspector.core.scoring.answers import comparable
from inspector.core.scoring.comparison import ranking_note, result_of, trade_off
from inspector.core.scoring.score import Measure, options_of
from inspector.core.scoring.transcript import Transcript, exchanges
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.setup.settings import settings_for
from inspector.core.verdicts.stored_vs_sent import PARTS
from inspector.graphs.built_in import BuiltInGraph
from inspector.graphs.nodes import wire
from inspector.graphs.running import Request, run_graph
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import to_langchain, to_record
from inspector.playing.asking import AskedRun, run_comparison, sweep
from inspector.playing.offline_summaries import OfflineSummarizer, wanted_values
from inspector.playing.player import Player, replay_all
from inspector.playing.stored_bytes import with_stored_bytes
from inspector.render.comparison import result_table, work_table
from inspector.render.comparison_files import Report, report_csv
from inspector.scenarios.catalog import builtin
from inspector.strategies.catalog import STRATEGIES
from inspector.threads.backend import Backend
from inspector.threads.conversation import Conversation
from tests.support.builders import ai, cli, cli_json, conversations, human, played, shared

REFUND = builtin()["refund"]


def column(workspace, name, model=None, scenario=REFUND, **changes):
    run = AskedRun(workspace, scenario, settings_for(scenario, name).changed(**changes), model or ModelChoice())
    run_comparison([run])
    return run.column()


@pytest.mark.parametrize("name", STRATEGIES)
def test_compaction_runs_once_and_no_question_sees_anothers_answer(workspace, server, remote, name):
    run = AskedRun(workspace, REFUND, settings_for(REFUND, name), remote)
    promised = run.calls_needed()
    run_comparison([run, run])
    assert (
        promised
        == len(server.bodies)
        == run.column().work.calls
        == (4 if name == "middleware" else 2 + STRATEGIES[name].summarizes)
    )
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
        full, other = replay_all(Transcript(scenario), {"s": settings_for(scenario, "summary-recent")}, ModelChoice())
        assert list(full.stored_bytes) == sorted(set(full.stored_bytes))
        return break_even(full.tokens, other.tokens)

    assert (turn(builtin()["renovation"]), turn(REFUND)) == (13, None)


def test_only_summarizer_calls_reach_the_model_in_a_replay(server, remote):
    picnic = builtin()["picnic"]
    full, summarize = replay_all(Transcript(picnic), {"summarize": settings_for(picnic)}, remote)
    assert len(full.history.calls) == 5
    assert len(summarize.history.calls) == 6
    assert len(server.bodies) == 1
    assert full.tokens[0] == 3 + 21 + 15


def test_a_question_asked_by_hand_under_other_settings_is_not_taken_for_a_cell(workspace):
    first = column(workspace, "trim", scenario=replace(REFUND, questions=REFUND.questions[:1]))
    thread = workspace.threads()[0]
    by_hand = Conversation(workspace, replace(thread, settings=thread.settings.changed(budget=0)))
    by_hand.ask(REFUND.questions[1].text, first.history.checkpoints[1])
    assert len(column(workspace, "trim").cells[1].compared.call.input) == 7


def test_a_dead_server_is_tried_twice_and_a_longer_time_out_repeats_nothing(workspace, server, remote):
    server.script = ["answer", 500, 500]
    for model, calls in ((remote, 3), (replace(remote, timeout=99), 8)):
        run_comparison(
            [AskedRun(workspace, REFUND, settings_for(REFUND, n), model) for n in ("full", "trim", "window")]
        )
        assert len(server.bodies) == calls


def test_finished_curves_are_not_replayed(server, remote):
    finished, runs = {}, {"summarize": settings_for(REFUND)}
    first, again = (replay_all(Transcript(REFUND), runs, remote, finished=finished) for _ in range(2))
    assert (again, len(server.bodies)) == (first, 1)


@pytest.mark.slow
@settings(max_examples=60)
@given(
    conversations(), st.sampled_from(list(STRATEGIES)), st.integers(0, 120), st.integers(1, 5), st.sampled_from([0, 30])
)
def test_a_replay_has_the_inputs_and_bytes_of_the_real_graph(messages, name, budget, keep, step):
    messages = [replace(message, id="") for message in (*messages, ai("Done."))]
    scenario = Scenario(tuple(messages), summary_rules="At most 9 words.")
    chosen = settings_for(scenario, name).changed(budget=budget, keep=keep, trigger=keep + 2, step=step)
    player, backend, inputs = Player(Transcript(scenario), chosen, ModelChoice()), Backend(), []
    recorded = [replace(message, id=f"{place:036}") for place, message in enumerate(messages)]
    waiting = [to_langchain(message) for message in recorded if message.role != "human"]

    def results(state):
        return {"messages": [waiting.pop(0) for _ in state["messages"][-1].tool_calls]}

    model = RunnableLambda(lambda sent: inputs.append([to_record(m) for m in sent]) or waiting.pop(0))
    summarizer = OfflineSummarizer(wanted=wanted_values(Transcript(scenario)))
    setup = replace(BuiltInGraph(scenario, chosen).setup(), model=model, summarizer=summarizer)
    graph = wire(setup.strategy, documents=False, tools=results).compile(backend.saver)
    for turn in exchanges(Transcript(scenario)):
        player.play(turn)
        run_graph(
            graph, Request("replay", {"messages": [to_langchain(recorded[place]) for place in turn.given]}), setup
        )
    curve = with_stored_bytes(Transcript(scenario), player.curve())
    answers = [call for call in curve.history.calls if call.node == "answer"]
    assert [[m.fingerprint for m in call.input] for call in answers] == [
        [m.fingerprint for m in sent] for sent in inputs
    ]
    assert curve.stored_bytes[-1] == pytest.approx(
        backend.stored_bytes("1 = 1"), rel=0.01
    )  # versions end in a random number


@pytest.mark.parametrize("name", ["picnic", "refund", "parcel"])
def test_on_a_stored_thread_that_sent_everything_full_equals_the_record(workspace, name):
    conversation = played(workspace, name, "full")
    place = (workspace.backend.store.label, "--thread", conversation.thread.id)
    before, recorded = workspace.backend.store.stamps(), cli_json("timeline", *place)["calls"]
    totals = cli_json("compare", *place, "--strategy", "trim")["totals"]["full"]
    assert (totals["calls"], totals["input_tokens"]) == (len(recorded), sum(call["input_tokens"] for call in recorded))
    assert totals["tool_schema_tokens"] == sum(call["parts"]["tool_schemas"] for call in recorded)
    assert workspace.backend.store.stamps() == before


def test_a_stored_thread_is_replayed_with_its_removed_messages(workspace):
    place = (workspace.backend.store.label, "--thread", played(workspace, strategy="delete").thread.id)
    rows = cli_json("compare", *place, "--fact", "allergic to sesame", "--budget", 60)["rows"]
    status = {row["strategy"]: row["facts"]["allergic to sesame"] for row in rows}
    assert [status[name] for name in ("full", "trim", "recall", "summarize")] == ["sent", "lost", "sent", "in_summary"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coding", "airline-1"])
def test_a_real_agent_is_replayed_call_by_call(tmp_path, name):
    subprocess.run([sys.executable, shared("real/into_store.py"), shared(f"real/{name}.json"), tmp_path], check=True)
    place = (tmp_path / f"{name}.sqlite", "--thread", name, "--calls", tmp_path / f"{name}-calls.sqlite")
    recorded, report = cli_json("timeline", *place)["calls"], cli_json("compare", *place)
    assert report["replay"]["full"]["tokens"][-1] == sum(call["input_tokens"] for call in recorded)
    assert report["replay"]["full"]["cached_tokens"][-1] == sum(call["cached_tokens"] for call in recorded)
    assert cli_json("compare", shared(f"real/{name}.json"), "--replay")["totals"]["full"]["calls"] == len(recorded) - 1


def test_a_conversation_that_ends_in_a_tool_loop_keeps_its_rounds(workspace):
    parcel = builtin()["parcel"]
    scenario = comparable(replace(parcel, messages=parcel.messages[:5], questions=()))
    [cell] = column(workspace, "clear-tools", scenario=scenario, budget=100, keep=1).cells
    assert [m.text[:9] for m in cell.compared.call.input if m.role == "tool"] == ["[cleared]", "3 April, "]


def test_trimming_can_save_tokens_and_still_cost_more_with_caching():
    messages = tuple((human, ai)[n % 2](f"Message {n}. " + "word " * 300, "") for n in range(30))
    scenario = Scenario(messages, system="Be brief.")
    curves = replay_all(
        Transcript(scenario), {"trim": settings_for(scenario, "trim").changed(budget=3000)}, ModelChoice()
    )
    full, trim = options_of(Transcript(scenario), curves, Measure(tokens.counter()))
    assert "Trim is cheaper than Full without it, and dearer with it" in ranking_note([full, trim], Prices())
    assert re.fullmatch(r"Costs \d+% less than Full, and \d+% more with caching\.", trade_off(trim, full, Prices()))


def test_a_replays_cached_tokens_follow_the_chosen_cache_rule(tmp_path):
    messages = [{"role": "system", "content": "rule " * 1200}]
    messages += [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}."} for n in range(20)]
    (chat := tmp_path / "chat.json").write_text(json.dumps(messages))
    command = ("compare", chat, "--replay", "--strategy", "window", "--keep", 2)

    prefix = cli_json(*command, "--cache-rule", "prefix")["replay"]["window"]["cached_tokens"]
    assert prefix[-1] - prefix[-2] > 1200  # the system prompt is a shared start

    report = cli_json(*command, "--cache-rule", "breakpoint")
    cached = report["replay"]["window"]["cached_tokens"]
    assert cached[-1] == cached[-2]  # no request ended on the system prompt
    assert cached[-1] == report["totals"]["window"]["billed_cached_tokens"]

    cli(*command, "--cache-rule", "breakpoint", "--csv", tmp_path / "turns.csv")
    turns = csv.DictReader(io.StringIO((tmp_path / "turns.csv").read_text("utf-8-sig")))
    assert [int(turn["window cached tokens"]) for turn in turns] == cached


def test_every_figure_adds_up_by_hand(workspace, server, remote):
    results = [result_of(column(workspace, "full")), result_of(column(workspace, "full", scenario=builtin()["picnic"]))]
    refund, picnic = work_table(results)[1]
    assert (refund[2], refund[7], result_table(results, Prices(are_given=True))[1][0][3]) == (
        "217 + 207 = 424",
        "95",
        "100% · 0.000804",
    )
    assert picnic[2].count("+") == 2
    for row in csv.DictReader(
        io.StringIO(
            report_csv(Report(Transcript(REFUND), tokens.counter(), "", Prices(), [column(workspace, "trim")])).decode(
                "utf-8-sig"
            )
        )
    ):
        assert sum(int(row[f"{part}_tokens"]) for part in (*PARTS, "framing")) == int(row["input_tokens"])
    server.script = ["answer", 500]
    assert "Cost" not in result_table([result_of(column(workspace, "full", remote))], Prices())[0]


def test_a_message_is_pinned_by_identity_and_filter_names_its_own_cause(workspace):
    scenario = Scenario(
        (human("Yes.", ""), ai("Good.", ""), human("Yes.", ""), ai("Fine.", "")),
        system="Open at nine.",
        questions=(Question("Well?"),),
    )
    run = AskedRun(workspace, scenario, settings_for(scenario, "window").changed(keep=2), ModelChoice())
    run_comparison([run])
    assert [trace.status for trace in run.column([1, 3]).cells[0].traces] == ["unclear", "sent"]
    assert sweep(scenario, run.settings, scenario.questions[0], ["at nine", 3]).smallest == {"at nine": 0, "Yes.": 15}
    assert column(workspace, "filter", scenario=builtin()["parcel"]).cells[1].traces[0].cause == "filtered out"


def test_a_replay_names_the_same_cause_as_the_questions_do():
    flags = ("compare", "refund", "--strategy", "summary-recent", "--budget", 10, "--fact", "folding bicycle")
    dropped = {"folding bicycle": "dropped by the summarizer"}
    assert cli_json(*flags)["rows"][0]["causes"] == dropped
    assert cli_json(*flags, "--replay")["replay"]["summary-recent"]["causes"] == dropped
