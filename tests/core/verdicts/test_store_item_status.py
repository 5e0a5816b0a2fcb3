import json

import pytest

from inspector.core.thread.records import Message, ProviderContext, StoreItem, Usage
from inspector.core.verdicts.store_items import item_status
from inspector.models import tokens
from tests.support.builders import call, human, row, thread

NOTE = "She is allergic to sesame."
ITEM = json.dumps({"text": NOTE, "topic": "food"})
PROMPT, QUESTION = Message("system", f"What you know: {NOTE}"), human("What can I eat?")


def with_block(role, **block):
    return Message(role, "", "block", blocks=json.dumps([block]))


def status(value, asked):
    history = thread(row(0, QUESTION), row(1, QUESTION, asked.output), calls=[asked])
    return item_status(history, asked, StoreItem(("facts",), "1", value), tokens.count)


@pytest.mark.parametrize(
    ("value", "sent", "expected"),
    [
        (ITEM, [PROMPT, QUESTION], "sent"),
        (ITEM, [Message("system", ITEM), QUESTION], "sent"),
        (ITEM, [QUESTION], "withheld"),
        (ITEM, [human("Which food is safe?")], "unknown"),
        (ITEM[:-5], [PROMPT, QUESTION], "unknown"),
        ('{"visits": 3}', [QUESTION], "unknown"),
        ('{"order": "ORD-4818"}', [human("Where is ORD-48187?")], "withheld"),
    ],
)
def test_an_item_is_sent_when_the_input_has_its_longest_text(value, sent, expected):
    assert status(value, call(0, *sent)) == expected


UNSETTLED = {
    "a trace without the input": call(0, provider=ProviderContext(is_hidden=True)),
    "a chain that the provider keeps": call(0, QUESTION, provider=ProviderContext(continues_at=0)),
    "a block that cannot be read": call(0, with_block("human", type="hologram", ref=7), QUESTION),
    "a thinking block": call(0, with_block("ai", type="thinking", thinking=NOTE), QUESTION),
    "an input that the server cut": call(0, PROMPT, human("word " * 2000), QUESTION, usage=Usage(400, 1)),
}


@pytest.mark.parametrize("name", UNSETTLED)
def test_an_item_is_unknown_with(name):
    assert status(ITEM, UNSETTLED[name]) == "unknown"


def test_an_item_before_the_providers_summary_was_not_sent():
    compaction = with_block("ai", type="compaction", content="They talked about dinner.")
    assert status(ITEM, call(0, human(NOTE), compaction, QUESTION)) == "withheld"
