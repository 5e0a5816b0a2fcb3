"""Facts that a class calls out, in a real thread."""

import pytest

from inspector.core.display.focus import Followed, followed_as, missed_statements, on_followed
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.answers import newest_answer
from inspector.core.verdicts.stored_vs_sent import compare_call
from inspector.models import tokens
from inspector.threads.conversation import Conversation
from tests.support.builders import ai, human

FACTS = ["I'm Priya.", "My dog's name is Rex.", "Is it late?", "The exam is in room R203.", "I like rice."]


def typed(workspace, strategy, texts, **numbers):
    conversation = Conversation(workspace, workspace.create(Scenario(), Settings(strategy).changed(**numbers)))
    for text in texts:
        conversation.ask(text)
    return conversation.history, newest_answer(conversation.history)


@pytest.mark.parametrize("strategy", ["window", "delete"])
def test_the_statements_that_a_call_missed_start_with_those_that_share_its_words(workspace, strategy):
    history, call = typed(workspace, strategy, [*FACTS, "Where is the exam?"], keep=2)
    missed = [message.text for message in missed_statements(history, compare_call(history, call))]
    assert missed == ["The exam is in room R203.", "I'm Priya.", "My dog's name is Rex."]


@pytest.mark.parametrize(("strategy", "cause"), [("full", ""), ("window", "trimmed"), ("delete", "removed")])
def test_a_followed_message_is_found_under_each_strategy(workspace, strategy, cause):
    history, call = typed(workspace, strategy, [*FACTS, "Who am I?"], keep=2)
    told = on_followed(history, call, Followed("human", FACTS[0]), tokens.count, None).told
    assert told.cause == cause
    assert (FACTS[0] in [message.text for message in call.input]) == told.is_kept


def test_a_repeated_message_is_followed_by_its_place_among_its_copies():
    followed = followed_as(second := human("Yes.", "2"), [human("Yes.", "1"), second])
    assert followed.among([ai("Hm."), human("Yes.", "a"), human("Yes.", "b")]).id == "b"
    assert followed.among([human("Yes.", "a")]) is None
