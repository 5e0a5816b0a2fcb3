"""Facts that a class calls out, in a real thread."""

import pytest

from inspector.core.display.focus import on_closest, on_followed
from inspector.core.display.headline import has_changed_anything
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.answers import newest_answer
from inspector.core.verdicts.closest import closest_match
from inspector.models import tokens
from inspector.threads.conversation import Conversation
from tests.support.builders import human

ENGLISH = ["My dog's name is Rex.", "My name is Priya.", "The exam is in room R203.", "My favourite food is rice."]
SPANISH = [
    "Mi perro se llama Toby.",
    "Mi gato se llama Luna.",
    "El examen es el martes.",
    "Mi color favorito es el azul.",
]


def typed(workspace, strategy, texts, **numbers):
    conversation = Conversation(workspace, workspace.create(Scenario(), Settings(strategy).changed(**numbers)))
    for text in texts:
        conversation.ask(text)
    return conversation.history, newest_answer(conversation.history)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What's my dog's name?", ENGLISH[0]),
        ("what is my name", ENGLISH[1]),
        ("¿Cómo se llama mi perro?", SPANISH[0]),
        ("¿Cuál es mi color favorito?", SPANISH[3]),
        ("我的猫叫什么？", "我的猫叫咪咪。"),
        ("What is my ID?", "My ID is AB-4471."),
        ("Who won?", None),
        ("Was ist mein Auto?", None),
    ],
)
def test_the_closest_match(question, expected):
    earlier = [
        human(text)
        for text in (
            *ENGLISH,
            *SPANISH,
            "My ID is AB-4471.",
            "Mein Geburtstag ist im März.",
            "我的猫叫咪咪。",
            "我的狗叫旺财。",
            question,
        )
    ]
    fact = closest_match(question, earlier)
    assert (fact and fact.phrase) == expected


@pytest.mark.parametrize("facts", [ENGLISH, SPANISH])
@pytest.mark.parametrize(
    ("strategy", "verdict"),
    [("full", "It was sent."), ("trim", "It was not sent (trimmed)."), ("delete", "It was not sent (removed).")],
)
def test_the_verdict_agrees_with_the_input_and_with_the_reply(workspace, facts, strategy, verdict):
    question = "What's my dog's name?" if facts is ENGLISH else "¿Cómo se llama mi perro?"
    history, call = typed(workspace, strategy, [*facts, question], budget=60, keep=6)
    assert on_closest(history, call, tokens.count).words.endswith(f"#1, “{facts[0]}” {verdict}")
    assert (facts[0] in [message.text for message in call.input]) == (strategy == "full")
    assert ("You said" in call.output.text) == (strategy == "full")
    assert has_changed_anything(history) == (strategy != "full")
    assert [each.output.text for each in history.calls[:4]] == ["Noted."] * 4


def test_a_followed_message_that_was_sent_is_told_from_one_that_was_understood(workspace):
    history, call = typed(workspace, "full", [*ENGLISH, "Which pet do I own?"])
    assert not on_closest(history, call, tokens.count).messages
    assert "It was sent, but the stand-in did not understand" in on_followed(history, call, 1, tokens.count).words
    other = typed(workspace, "full", [*ENGLISH, "Where is the exam?"])
    assert on_followed(*other, 1, tokens.count).words.endswith("It was sent.")
    assert on_followed(history, history.calls[0], 5, tokens.count) is None
