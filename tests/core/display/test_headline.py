"""The sentence above the panels."""

import pytest

from inspector.core.display.focus import about_fact, on_needs, quotes_of
from inspector.core.display.headline import has_changed_anything, headline, input_notices
from inspector.core.thread.records import ProviderContext, Write
from inspector.core.verdicts.stored_vs_sent import compare_call
from tests.support.builders import ai, human, row, thread
from tests.support.histories import ORDER, SUPPORT, WORDS, chat, in_blocks, last_turn

SAID, ASK, REPLY = human("I keep bees."), human("And now?"), ai("reply")


def said_at(history, **options):
    made = history.calls[-1]
    return headline(history, history.row_of(made), compare_call(history, made), **options)


def test_a_headline_says_what_the_call_got():
    assert said_at(chat(send=last_turn)) == "The model got only the last 3 of 5 stored messages."
    assert said_at(chat(), removed=2) == "2 messages were removed earlier, so the model got only the 5 still stored."
    assert said_at(chat(send=last_turn), removed=1).startswith("1 message was removed earlier. The model got only")
    assert "none of 5" in said_at(chat(send=lambda state: []))
    assert "an unknown part of 5" in said_at(chat(provider=ProviderContext(is_hidden=True)))


@pytest.mark.parametrize(
    ("channel", "ending"), [("__error__", "the next node failed."), ("__interrupt__", "paused at an interrupt.")]
)
def test_a_headline_says_why_the_run_stopped(channel, ending):
    history = thread(row(0, ASK, next=("answer",)), writes=[Write("c000", "", "", channel, "OSError()")])
    assert headline(history, history.latest).endswith(ending)


def test_what_the_provider_did_and_what_cannot_be_read_are_noted():
    picture = in_blocks(ASK, {"type": "image_url", "image_url": {}})
    history = chat([picture, REPLY], provider=ProviderContext(has_stored_prompt=True))
    first, second = input_notices(history, history.calls[0], compare_call(history, history.calls[0]), WORDS)
    assert first.startswith("The provider manages this context")
    assert second.endswith("image_url.")


def test_a_strategy_has_acted_once_a_message_is_withheld_or_removed():
    assert not has_changed_anything(chat())
    assert has_changed_anything(chat(send=last_turn))
    assert has_changed_anything(thread(row(0, SAID), row(1)))


def test_a_lost_need_is_named_and_quoted_from_far_inside_its_message():
    long = human(f"{'Good morning to you all. ' * 9}My order is {ORDER}.")
    history = chat((long, *SUPPORT[1:]), last_turn)
    focus = on_needs(history, history.calls[1], (), WORDS, None)
    assert about_fact(history, focus.told, ORDER) == f"It did not get “{ORDER}” from #1 (trimmed)."
    assert quotes_of(focus) == {long: f"…My order is {ORDER}."}
    assert on_needs(history, history.calls[0], (), WORDS, None) is None
