"""Each loss names its cause."""

from dataclasses import replace

import pytest

from inspector.core.setup.scenario import Question
from inspector.core.thread.prompt import OFFLINE_ID, VARIABLES_ID
from inspector.core.thread.records import Message, StoreItem
from inspector.core.verdicts.facts import earlier_than, needed_facts, pin, pinned_fact, unsupported_numbers
from inspector.core.verdicts.summary_match import Judgement
from inspector.core.verdicts.tracing import leak, trace
from tests.support.builders import ai, call, human, result, row, summarizing, thread
from tests.support.histories import ORDER, SUPPORT, WORDS, chat, in_blocks

SAID, OTHER, ASK, REPLY = human("I keep bees."), human("It rains."), human("And now?"), ai("reply")
STATE = (OTHER, SAID, ASK)


def traced(history, phrase="keep bees", **options):
    last = history.calls[-1]
    return trace(history, last, pin(phrase, earlier_than(history, last)), WORDS, **options)


def sending(*sent, **about):
    return thread(row(0, *STATE), row(1, *STATE, REPLY), calls=[call(0, *sent, **about)])


def summarized(summary, *read, reply_id="written"):
    writing = replace(summarizing(0, *read, summary=summary), output=Message("ai", summary, reply_id))
    rows = [
        row(0, OTHER, SAID),
        row(1, summary=summary),
        row(2, ASK, summary=summary),
        row(3, ASK, REPLY, summary=summary),
    ]
    return thread(*rows, calls=[writing, call(2, Message("system", f"So far: {summary}"), ASK)])


@pytest.mark.parametrize(
    ("history", "cause"),
    [
        (sending(ASK), "trimmed"),
        (sending(OTHER, ASK), "filtered out"),
        (sending(replace(SAID, text="[hidden]"), ASK), "changed before sending"),
        (thread(row(0, SAID), row(1, ASK), row(2, ASK, REPLY), calls=[call(1, ASK)]), "removed"),
        (summarized("The weather is wet.", OTHER), "never shown to the summarizer"),
        (
            sending(in_blocks(ai("So far: rain."), {"type": "compaction", "content": "Rain."}), ASK),
            "dropped by the provider's summary",
        ),
    ],
)
def test_the_cause(history, cause):
    assert traced(history).in_words == f"lost ({cause})"


def test_a_fact_that_is_only_in_the_store_says_where():
    history = replace(sending(ASK), store_items=(StoreItem(("ana",), "1", '{"text": "Likes green tea"}'),))
    assert "in the Store under (ana)" in traced(history, "green tea").cause
    assert traced(history, "black coffee").was_never_stated


def test_a_result_that_was_read_once_and_never_stored_is_named():
    unstored = replace(result("1", "The code is LK-7301."), name="reserve")
    history = chat([SAID, ai("Done."), ASK, REPLY], send=lambda state: [*state, unstored] if len(state) == 1 else state)
    assert "a result of reserve, which was read once" in traced(history, "LK-7301").cause


def test_what_an_offline_summarizer_read_is_left_to_the_summary():
    found = traced(summarized("The weather is wet.", OTHER, SAID, reply_id=f"{OFFLINE_ID}1"))
    assert found.status == "unclear"
    assert found.in_words == "left to the summary"


@pytest.mark.parametrize(("reading", "verdict"), [("kept", "in_summary"), ("dropped", "lost"), (None, "to_check")])
def test_a_judge_settles_a_reworded_fact(reading, verdict):
    history = summarized("The user is a beekeeper.", OTHER, SAID)
    assert traced(history, judge=lambda fact: Judgement("Ana", reading, fact.summary)).verdict == verdict


def test_a_value_in_another_letter_case_is_unclear():
    history = chat((*SUPPORT[:3], REPLY), send=lambda state: [Message("system", ORDER.lower()), state[-1]])
    assert traced(history, ORDER).verdict == "unclear"


def test_a_part_of_a_message_counts_if_it_has_the_phrase():
    long = human("I keep bees in the garden behind the house. They give honey in June.")
    history = chat([long, ai("Noted."), ASK, REPLY], send=lambda state: [Message("human", long.text[:43])])
    assert traced(history, "keep bees").verdict == "sent"
    assert traced(history, "honey in June").verdict == "unclear"


@pytest.mark.parametrize(
    ("sent", "place"),
    [
        (human("Card 4242."), "a human message"),
        (in_blocks(human("See this."), {"type": "image_url", "image_url": {"url": "4242.png"}}), "a human message"),
        (Message("system", "4242", VARIABLES_ID), "the variables of its prompt"),
        (human("Nothing."), None),
    ],
)
def test_a_leak_is_found_anywhere_in_the_request(sent, place):
    history = sending(sent)
    found = leak(history, history.calls[0], "4242")
    assert (found and found.name) == place


def test_a_scenario_lists_facts_for_its_own_question_and_a_number_pins_a_message():
    history = sending(*STATE)
    questions = [Question(ASK.text, ("keep bees",)), Question("Other?", ("rains",))]
    assert [fact.source for fact in needed_facts(history, history.calls[0], questions)] == [SAID]
    assert pinned_fact(history, 2, STATE).source == SAID


def test_a_figure_that_the_input_lacks_is_unsupported():
    reply = ai("1. You have two hives, so 2.\n2. They give 40 jars.")
    assert unsupported_numbers(call(0, human("I have two hives."), output=reply)) == ["40"]
