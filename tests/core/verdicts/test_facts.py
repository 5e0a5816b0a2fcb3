import pytest

from inspector.core.cost.prices import Prices, TokenCounter, Work, break_even, total_work, work_by_call
from inspector.core.errors import InspectorError
from inspector.core.scoring.answers import comparable
from inspector.core.setup.scenario import Passage, Question, Scenario, best_passages
from inspector.core.thread.prompt import EVIDENCE_ID, STAND_IN, SUMMARY_ID
from inspector.core.thread.records import Message, Usage
from inspector.core.verdicts.facts import earlier_than, pin, unsupported_numbers
from inspector.core.verdicts.summary_match import match_summary
from inspector.core.verdicts.tracing import trace
from tests.support.builders import ai, call, human, row, summarizing, thread

FACT, OTHER, ASKED = human("My permit was renewed on 3 May."), ai("Lovely weather."), human("Was my permit renewed?")
PHRASE = "permit was renewed"


def traced(*rows, sent, earlier_calls=()):
    history = thread(*rows, row(len(rows)), calls=[*earlier_calls, made := call(len(rows) - 1, *sent)])
    found = trace(history, made, pin(PHRASE, earlier_than(history, made)), len)
    return found.status, found.cause, found.step and found.step.step


def summarized(text, *, read=(FACT, OTHER), send=True):
    rows = row(0, FACT, OTHER), row(1, summary=text), row(2, ASKED, summary=text)
    return traced(
        *rows,
        sent=[human(text, SUMMARY_ID)] * send + [ASKED],
        earlier_calls=[summarizing(0, *read, summary=text, model=STAND_IN)],
    )


def test_a_fact_is_sent_trimmed_changed_or_removed():
    assert traced(row(0, FACT, ASKED), sent=[FACT, ASKED]) == ("sent", "", None)
    assert traced(row(0, FACT, ASKED), sent=[ASKED]) == ("lost", "trimmed", 1)
    assert traced(row(0, FACT, ASKED), sent=[human("[cleared]", FACT.id), ASKED]) == (
        "lost",
        "changed before sending",
        1,
    )
    assert traced(row(0, FACT), row(1), row(2, ASKED), sent=[ASKED]) == ("lost", "removed", 1)
    assert traced(row(0, OTHER, ASKED), sent=[ASKED]) == ("lost", "no earlier message states it", None)


def test_the_same_words_in_evidence_or_the_question_do_not_count():
    question = human("You know my permit was renewed?")
    assert traced(row(0, FACT, question), sent=[human(FACT.text, EVIDENCE_ID), question])[0] == "lost"


def test_an_echo_in_another_message_is_unclear():
    echo = ai("So you renewed the permit.")
    assert traced(row(0, FACT, echo, ASKED), sent=[echo, ASKED])[0] == "unclear"


def test_each_way_that_a_summary_loses_a_fact_is_named_with_its_step():
    assert summarized(FACT.text) == ("in_summary", "", None)
    assert summarized("They hold a permit.")[::2] == ("unclear", 1)
    assert summarized(FACT.text, send=False) == ("lost", "summary not sent", 3)
    assert summarized("Nice day.") == ("lost", "dropped by the summarizer", 1)
    assert summarized("Nice day.", read=[OTHER]) == ("lost", "never shown to the summarizer", 1)


@pytest.mark.parametrize(
    ("source", "cause"), [("loop", "dropped by the summarizer"), ("update", "edited out of the summary")]
)
def test_a_later_version_of_the_summary_can_be_the_one_that_drops_it(source, cause):
    rows = (
        row(0, FACT),
        row(1, summary=(both := f"{FACT.text} Nice.")),
        row(2, summary="Nice.", source=source),
        row(3, ASKED, summary="Nice."),
    )
    assert traced(
        *rows,
        sent=[human("Nice.", SUMMARY_ID), ASKED],
        earlier_calls=[summarizing(0, FACT, summary=both, model=STAND_IN)],
    ) == (
        "lost",
        cause,
        2,
    )


@pytest.mark.parametrize(
    ("summary", "grade"),
    [
        ("Sunny. The user's PERMIT was renewed, on 3 May.", "yes"),
        ("The permit was renewed.", "yes"),
        ("The permit was renewed on 8 May.", "unclear"),
        ("It is not true that the permit was renewed.", "unclear"),
        ("The permit wasn't renewed.", "unclear"),
        ("They got the permit renewal.", "unclear"),
        ("They like tea.", "no"),
    ],
)
def test_a_summary_that_differs_in_wording_number_or_negation_is_unclear(summary, grade):
    assert match_summary(pin(PHRASE, [FACT]), summary, only_quotes=True)[0] == grade


def test_a_pinned_message_of_several_sentences():
    fact = pin("I am late. Sorry.", [ai("I am late. Sorry."), said := human("I am late. Sorry.", "mine")])
    assert fact.source is said
    assert [match_summary(fact, text)[0] for text in ("I am late. Sorry.", "I am late.")] == ["yes", "unclear"]


def test_numbers_from_nowhere_are_flagged():
    answer = ai("1. It is 1,500.00 for three days.\n2. Then 10% more, or 3 less.")
    assert unsupported_numbers(call(0, human("It costs 1500 for three days."), output=answer)) == ["10"]


def test_a_shared_summary_counts_once_and_partial_usage_is_not_reported():
    count = TokenCounter("test", lambda message: len(message.text), 3)
    summary, answer = (
        call(0, human("1234"), node="summarize", usage=Usage(10, 2)),
        call(1, human("12"), usage=Usage(5, 1)),
    )
    work = total_work(work_by_call([summary, answer, summary, call(2, human("failed"), output=None)], count).values())
    assert work == Work(calls=2, estimated_input=12, estimated_output=10, provider_input=15, provider_output=3)
    assert Prices(1e6, 2e6).cost(work, with_cache=False) == 21
    partial = total_work(work_by_call([summary, call(1, human("12"))], count).values())
    assert partial.provider_input is None
    assert Prices(1e6, 2e6).cost(partial, with_cache=False) == 32


def test_break_even_is_the_turn_from_which_it_stays_cheaper():
    assert break_even([1, 3, 6, 10], [1, 2, 7, 9]) == 4
    assert break_even([1, 3], [0, 3]) is None


def test_a_plain_conversation_is_compared_on_its_last_question():
    assert comparable(Scenario((FACT, ASKED, OTHER))) == Scenario((FACT,), questions=(Question(ASKED.text),))
    with pytest.raises(InspectorError, match="nothing to ask"):
        comparable(Scenario((OTHER,)))


def test_retrieval_takes_up_to_three_passages_that_share_a_content_word():
    passages = [
        Passage(str(n), text)
        for n, text in enumerate(["A fee.", "It is the one.", "Late fees.", "Fee two.", "Fee three."])
    ]
    assert [passage.source for passage in best_passages("Is there a late fee?", passages)] == ["2", "0", "3"]
    assert best_passages("What is it?", passages) == []


def test_a_fact_that_only_the_system_prompt_states_was_sent():
    assert traced(row(0, ASKED), sent=[Message("system", f"Be brief. {FACT.text}"), ASKED]) == ("sent", "", None)


@pytest.mark.parametrize(
    ("phrase", "summary", "holds"),
    [
        ("-18 degrees", "Set it to 18 degrees.", False),
        ("-18 degrees", "Set it to -18 degrees.", True),
        ("5 days", "It takes 3-5 days.", True),
        ("uses C++", "The user uses C#.", False),
        ("uses C++", "The user uses C++.", True),
        ("$1,500", "It costs $1500.", True),
        ("$1500", "It costs $1,500.", True),
    ],
)
def test_signs_and_symbols_count_and_thousands_separators_do_not(phrase, summary, holds):
    assert (match_summary(pin(phrase, []), summary)[0] == "yes") == holds
    assert bool(pin(phrase, [human(summary)]).source) == holds


@pytest.mark.parametrize(
    ("phrase", "text", "is_there"),
    [
        ("땅콩", "저는 땅콩에 알레르기가 있어요.", True),
        ("Seoul", "Seoul에 살아요.", True),
        ("ถั่ว", "ฉันแพ้ถั่วลิสง", True),
        ("ข้าว", "ฉันอ่านข่าว", False),
        ("سمسم", "لدي حساسية من السمسم", True),
        ("花生", "我对花生过敏。", True),
        ("राम", "मुझे आराम चाहिए", False),
        ("18", "18살이에요.", True),
        ("18", "180원이에요.", False),
        ("18", "기온은-18도예요.", False),
        ("18", "It is −18 outside.", False),
        ("١٨", "العدد ١٨٠", False),
        ("ok", "I read a book.", False),
    ],
)
def test_a_phrase_is_found_in_scripts_that_join_words(phrase, text, is_there):
    history = thread(row(0, said := human(text), ASKED), row(1), calls=[made := call(0, said, ASKED)])
    assert trace(history, made, pin(phrase, earlier_than(history, made)), len).status == (
        "sent" if is_there else "lost"
    )


def test_a_fact_in_a_prompt_or_in_this_turns_tool_result_is_not_lost():
    assert traced(row(0, FACT, ASKED), sent=[human(f"User: {FACT.text}\nUser: {ASKED.text}")])[0] == "sent"
    assert traced(row(0, FACT, ASKED), sent=[human("Profile: their permit was renewed. Go on."), ASKED])[0] == "unclear"
    found = Message("tool", FACT.text, "found")
    assert traced(row(0, ASKED, found), sent=[ASKED, found])[0] == "sent"
    assert traced(row(0, ASKED, found), sent=[ASKED])[:2] == ("lost", "filtered out")
