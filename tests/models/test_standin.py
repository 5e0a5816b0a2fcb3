import pytest

from inspector.core.thread.prompt import EVIDENCE_LEAD, SUMMARY_LEAD, SUMMARY_REQUEST
from inspector.core.thread.records import Message
from inspector.models.standin.reply import reply
from inspector.models.standin.statements import NO_MATCH, NO_STATEMENT
from inspector.models.standin.tools import ToolRequest
from tests.support.builders import ai, asks, human, result

TALK = [
    human("My telescope has a cracked mirror. Is that bad?"),
    ai("A cracked mirror blurs the image."),
    human("The observatory opens at 9."),
    human("I collect meteorites."),
]


def tool(name, description, **parameters):
    return {
        "name": name,
        "description": description,
        "parameters": {"properties": parameters, "required": list(parameters)},
    }


NUMBER = {"type": "number"}
TOOLS = [
    tool("subtract", "The difference of x minus y.", x=NUMBER, y=NUMBER),
    tool("scale", "Multiply: x times y.", x=NUMBER, y=NUMBER),
    tool("get_colour", "Look up the colour."),
    tool("set_colour", "Change the colour.", colour={"type": "string", "enum": ["red", "teal"]}),
    tool("log_entry", "Write in the journal.", text={"type": "string"}),
]


def summary(rules, *messages):
    return reply([Message("system", rules), *messages, human(SUMMARY_REQUEST)])


def test_it_quotes_what_it_was_handed_and_admits_when_it_has_nothing():
    question = human("What is wrong with my mirror?")
    assert reply([*TALK, question]) == "You said: “My telescope has a cracked mirror.”"
    assert reply([*TALK[1:], question]) == "I said: “A cracked mirror blurs the image.”"
    assert reply([*TALK[2:], question]) == NO_MATCH
    assert reply([]).startswith(NO_MATCH)


def test_a_system_prompts_orders_and_its_own_refusals_are_not_quoted():
    given = [Message("system", "Mention the messages.\nCity: Oslo"), ai(NO_MATCH)]
    assert reply([*given, human("Which messages?")]).startswith(NO_MATCH)
    assert reply([*given, human("Which city?")]) == "My instructions say: “City: Oslo”"


def test_with_evidence_it_cites_each_passage_and_what_bears_on_it():
    evidence = human(f"{EVIDENCE_LEAD}[W1] A cracked mirror is replaced free.\n[W2] Tripods are not covered.")
    assert reply([human(SUMMARY_LEAD + "The mirror is cracked."), evidence, human("Is it covered?")]).splitlines() == [
        "[W1] A cracked mirror is replaced free. The summary says: “The mirror is cracked.”",
        f"[W2] Tripods are not covered. {NO_STATEMENT}",
    ]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("At most 6 words.", "My telescope has a cracked mirror."),
        ("At most 6 words. Keep meteorites.", "I collect meteorites."),
        ("At most 6 words. Never drop the observatory.", "The observatory opens at 9."),
        ("Leave out the mirror. Do not mention meteorites. Do not invent.", "The observatory opens at 9."),
        ("A 2-word summary.", "My telescope"),
    ],
)
def test_the_summary_instructions_have_an_effect(rules, expected):
    assert summary(rules, *TALK) == expected


def test_an_earlier_summary_is_carried_forward():
    assert summary("", human(SUMMARY_LEAD + "I own a kayak."), human("It is green")) == "I own a kayak. It is green."
    assert summary("", human("Why?")) == "No statements so far."


def test_it_reads_the_transcript_that_langchains_summarizer_sends():
    prompt = 'Be brief.<message type="human">Salt &amp; pepper.</message><message type="ai">Fine.</message>'
    assert reply([human(prompt + SUMMARY_REQUEST)]) == "Salt & pepper."


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Subtract 1,200 and -3.5", ToolRequest("subtract", {"x": 1200, "y": -3.5})),
        ("What is 6 * 7?", ToolRequest("scale", {"x": 6, "y": 7})),
        ("Multiply that by 3.", ToolRequest("scale", {"x": 7, "y": 3})),
        ("Now multiply by 2.", ToolRequest("scale", {"x": 7, "y": 2})),
        ("What is my colour?", ToolRequest("get_colour", {})),
        ("Change my colour to teal.", ToolRequest("set_colour", {"colour": "teal"})),
        ('Log "rain at noon" today', ToolRequest("log_entry", {"text": "rain at noon"})),
        ("Change my colour to plaid.", "Which colour do you mean? It is not in the messages I was given."),
        ("Multiply 1, 2 and 3.", "scale takes 2 numbers and I was given 3. Which should I use?"),
        ("The fish have scales like glass", "Noted."),
    ],
)
def test_tools_are_chosen_and_filled_from_their_schemas(said, expected):
    assert reply([human("Earlier."), asks("1"), result("1", "7"), human(said)], TOOLS) == expected


def test_a_missing_operand_is_asked_for():
    assert reply([human("Multiply that by 3.")], TOOLS).startswith("Which number")


def test_steps_follow_each_other_and_stop_at_an_error():
    turn = [human("Subtract 9 and 2, then multiply that by 3."), asks("1")]
    assert reply([*turn, result("1", "7")], TOOLS) == ToolRequest("scale", {"x": 7, "y": 3})
    assert reply([*turn, result("1", "7"), asks("2"), result("2", "21")], TOOLS) == "The result is 21."
    assert reply([*turn, result("1", "Error: no")], TOOLS) == "A tool returned: “Error: no”"


@pytest.mark.parametrize("joint", [" and leave out", ", drop", "; but skip", ". Omit"])
def test_one_sentence_can_keep_one_thing_and_drop_another(joint):
    kept = summary(f"Keep the meteorites{joint} the observatory.", *TALK)
    assert "meteorites" in kept
    assert "observatory" not in kept


@pytest.mark.parametrize(
    ("order", "operands"),
    [
        ("Multiply .5 by 2.", (0.5, 2)),
        ("Multiply 3x4", (3, 4)),
        ("Now multiply by 4.", (7, 4)),
        ("Multiply 2 by three.", None),
    ],
)
def test_the_last_result_never_stands_in_for_a_number_that_was_not_read(order, operands):
    answer = reply([human("Go"), asks("1"), result("1"), human(order)], TOOLS)
    if operands:
        assert answer == ToolRequest("scale", dict(zip("xy", operands, strict=True)))
    else:
        assert "only figures" in answer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My name is Ana", "Noted."),
        ("Hi there!", "Hello."),
        ("Thanks a lot", "You are welcome."),
        ("What did I say first?", "You said: “It rains.”"),
        ("What was my last message?", "You said: “Is it cold?”"),
        ("What is my name?", NO_MATCH),
    ],
)
def test_free_talk_is_answered_from_the_input_alone(text, expected):
    assert reply([human("It rains."), ai("Oh."), human("Is it cold?"), ai("Yes."), human(text)]).startswith(expected)


@pytest.mark.parametrize("text", ["The exam is in room R203.", "Mi gato se llama Luna", "我的猫叫咪咪。"])
def test_any_statement_is_acknowledged_in_one_word(text):
    assert reply([*TALK, human(text)]) == "Noted."


def test_one_common_word_is_not_enough_to_quote_on():
    mine, dog = human("My name is Priya."), human("My dog's name is Rex.")
    assert reply([mine, human("What's my dog's name?")]) == NO_MATCH
    assert reply([dog, mine, human("Tell me my dog's name")]) == f"You said: “{dog.text}”"
    assert reply([mine, dog, human("What is my name?")]) == f"You said: “{mine.text}”"
