"""A transcript, and what an option takes away from it."""

from dataclasses import replace

import pytest

from inspector.core.cost.prices import Prices
from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import COMPARED, comparable, score_answers
from inspector.core.scoring.comparison import Comparison
from inspector.core.scoring.outcome import AS_RECORDED, Checks, Option
from inspector.core.scoring.score import Scorer
from inspector.core.scoring.transcript import from_scenario, from_thread
from inspector.core.setup.scenario import Question, Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.records import Message, ProviderContext
from tests.support.builders import ai, call, row, thread
from tests.support.histories import ORDER, SUPPORT, WORDS, chat, last_turn

WINDOW, MINE = Option("window", "Window", Settings("window")), Option("mine", "Mine", agent=object())


def scored(option, played, recorded=None, **checks):
    transcript = from_thread(recorded or chat(), "")
    played = played if option is AS_RECORDED else replace(played, replayed=transcript.replayed)
    return Scorer(transcript, Checks(WORDS, **checks)).score(option, played)


def blanking(state):
    return [replace(each, text="Done.") if each.role == "tool" else each for each in state]


def test_a_transcript_has_turns_and_the_prompt_without_the_history():
    prompt, passage = Message("system", "Be brief."), Message("human", "Rule A applies.")
    transcript = from_thread(chat(send=lambda state: [prompt, passage, *state]), "")
    assert [(turn.given, turn.replies) for turn in transcript.turns] == [
        (SUPPORT[:1], SUPPORT[1:2]),
        (SUPPORT[2:3], SUPPORT[3:]),
    ]
    assert transcript.scenario.system == prompt.text
    assert [each.extras for each in transcript.prompts.values()] == [(passage,)] * 3


def test_documents_that_a_node_adds_to_the_question_are_kept_apart():
    transcript = from_thread(chat(SUPPORT[:2], lambda state: [replace(state[0], text=f"Rule A. {state[0].text}")]), "")
    assert [each.text for each in transcript.prompts[SUPPORT[1].id].extras] == ["Rule A. "]


def test_a_thread_that_cannot_be_replayed_says_why():
    assert "provider manages" in from_thread(chat(provider=ProviderContext(continues_at=0)), "").problem
    for history in (thread(calls=[call(0)]), thread(row(0))):
        with pytest.raises(InspectorError):
            from_thread(history, "")


def test_a_file_has_needs_too():
    transcript = from_scenario(Scenario(SUPPORT))
    assert transcript.replayed.needs == {("1", ORDER): transcript.messages[0]}


def test_the_recording_takes_nothing_away_and_its_turns_add_up():
    outcome = scored(AS_RECORDED, chat(), pinned=[ORDER, 1])
    assert outcome.taken == []
    assert outcome.needs == 1
    assert [turn.calls for turn in outcome.turns] == [1, 2]
    assert outcome.work.estimated_input == sum(WORDS(each.input) for each in chat().calls)
    assert [each.verdict for each in outcome.facts] == ["sent", "sent"]


def test_a_window_loses_a_need_and_a_message():
    outcome = scored(WINDOW, chat(send=last_turn))
    assert [(each.kind, each.text) for each in outcome.newly_taken] == [("need", ORDER), ("message", SUPPORT[0].text)]


def test_what_the_recording_lacked_too_is_not_new():
    outcome = scored(WINDOW, chat(send=last_turn), recorded=chat(send=last_turn))
    assert len(outcome.taken) == 2
    assert outcome.newly_taken == []


def test_an_agent_that_blanks_a_result_hides_it():
    assert [each.text for each in scored(MINE, chat(send=blanking)).taken_of("result")] == [SUPPORT[4].text]


def test_a_trade_off_names_all_that_it_takes():
    outcomes = [
        scored(AS_RECORDED, chat()),
        scored(WINDOW, chat(send=lambda state: blanking(last_turn(state))), pinned=[ORDER]),
    ]
    comparison = Comparison("", outcomes, Checks(WORDS), Prices(), coverage="Replayed.")
    told = [part.split()[0] for part in comparison.trade_off(outcomes[1]).split("; ")]
    assert told == ["saves", "loses", "hides", "stops", "loses"]
    assert comparison.sentence == "Each option that costs less than As recorded takes something away."
    assert Comparison("", outcomes[:1], Checks(WORDS), Prices()).sentence.startswith("No option costs less")


def asked(**about_call):
    history = chat([*SUPPORT[:3], ai("It is 40 km away.")], last_turn, COMPARED, **about_call)
    questions = [Question("Where is it?", (ORDER,)), Question("Anything else?")]
    return score_answers(WINDOW, history, questions, Checks(WORDS))


def test_each_question_is_scored_on_its_own_fork():
    outcome = asked()
    assert outcome.answers[0].text == "It is 40 km away."
    assert outcome.answers[0].unsupported == ("40",)
    assert [each.verdict for each in outcome.facts] == ["lost"]
    assert outcome.problem == "1 question not asked yet"


def test_a_conversation_with_no_questions_is_asked_its_last_one_with_its_tool_round():
    assert comparable(Scenario(SUPPORT)) == Scenario(
        SUPPORT[:2], questions=(Question("Where is it?", (), SUPPORT[3:5]),)
    )
    with pytest.raises(InspectorError, match="nothing to ask"):
        comparable(Scenario((ai("Hello."),)))
