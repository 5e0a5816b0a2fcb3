"""What a model got, when the provider or its client has a say."""

from dataclasses import replace

import pytest

from inspector.core.thread.blocks import every_string, read_blocks
from inspector.core.thread.records import Message, ProviderContext
from inspector.core.verdicts.provider_context import received, sent_schemas, unsure_texts
from tests.support.builders import ai, asks, call, human, result, thread
from tests.support.histories import SUPPORT, chat, in_blocks

ASK, PROMPT, ASKS, RESULT = human("And now?"), Message("system", "Be brief."), asks("1"), result("1")
COMPACTED = in_blocks(ai("Short."), {"type": "compaction", "content": "Bees."})
DOCUMENT = in_blocks(human("Rule A."), {"type": "text-plain", "text": "Rule A."})


def got(*sent, output=None, model="", **provider):
    made = call(0, *sent, model=model, provider=ProviderContext(**provider), output=output or ai("reply"))
    return received(thread(calls=[made]), made)


@pytest.mark.parametrize(
    ("found", "messages", "is_settled"),
    [
        (got(PROMPT, ASK), (PROMPT, ASK), True),
        (got(ASK, is_hidden=True), (), False),
        (got(ASK, PROMPT, RESULT, client="google_genai"), (ASK,), True),
        (got(ASK, ASKS, RESULT, RESULT, model="gemini-test"), (ASK, ASKS, RESULT), False),
        (got(PROMPT, ASK, client="google_genai", has_cached_content=True), (ASK,), False),
        (got(PROMPT, ASK, COMPACTED), (PROMPT, COMPACTED), True),
        (got(PROMPT, ASK, output=COMPACTED), (PROMPT,), False),
        (got(ASK, ASKS, RESULT, has_edited=True), (ASK,), False),
        (got(ASK, ASKS, RESULT, client="anthropic", lacks_options=True), (ASK,), False),
        (got(PROMPT, ASK, continues_at=1), (ASK,), False),
    ],
)
def test_what_is_known_to_have_arrived(found, messages, is_settled):
    assert found.messages == messages
    assert found.is_settled == is_settled


def test_a_chain_holds_what_its_recorded_calls_sent():
    history = chat((*SUPPORT[:2], ASK, ai("reply")))
    last = replace(history.calls[1], provider=ProviderContext(continues_at=2))
    assert received(history.with_calls((history.calls[0], last)), last).messages == last.input
    assert received(history.with_calls((last,)), last).messages == (ASK,)


def test_the_responses_api_gets_no_document_block():
    assert got(DOCUMENT, uses_responses_api=True).messages[0].text == ""
    made = call(0, DOCUMENT, provider=ProviderContext(uses_responses_api=True))
    assert unsure_texts(made) == [("a text-plain block", "Rule A.")]


def test_a_deferred_tool_is_not_sent():
    made = call(0, ASK, tools='[{"name": "search", "defer_loading": true}]')
    assert sent_schemas(made) == ""
    assert unsure_texts(made) == [("the schema of a deferred tool", made.tools)]


def test_blocks_are_sorted_by_what_a_model_does_with_them():
    content = read_blocks(
        [
            "Plain.",
            {"type": "refusal", "refusal": "No."},
            {"type": "document", "title": "Rules", "source": {"type": "text", "data": "Rule A."}},
            {"type": "document", "source": {"type": "base64", "data": "AAAA"}},
            {"type": "tool_result", "content": [{"type": "text", "text": "Seven."}]},
            {"type": "non_standard", "value": {"type": "reasoning", "summary": ["Hm."], "encrypted_content": "x"}},
            {"type": "tool_use", "name": "add", "input": {"a": 1}},
            {"type": "image_url", "image_url": {"detail": "low"}},
            {"type": "compaction"},
        ]
    )
    assert content.texts == ["Plain.", "No.", "Rules", "Rule A.", "Seven."]
    assert content.thinking == ["Hm."]
    assert content.tool_calls == ['add({"a": 1})']
    assert content.unread == ["document", "reasoning", "image_url", "compaction"]
    assert not content.is_countable
    assert list(every_string({"id": "1", "cited": [{"url": "a"}]})) == ["a"]
