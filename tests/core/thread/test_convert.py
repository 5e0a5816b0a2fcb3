import pytest

from inspector.core.secrets import redact, secrets_in
from inspector.core.thread.convert import find_summary, to_checkpoint
from inspector.core.thread.messages import as_message, as_messages, attachments, openai_form, plain, with_ids
from inspector.core.thread.records import Checkpoint, Message, Named, ToolCall, Unreadable
from tests.support.builders import human


@pytest.mark.parametrize(
    "stored",
    [
        ["user", "hi"],
        {"role": "user", "content": "hi"},
        {"type": "human", "content": "hi"},
        {"type": "human", "data": {"content": "hi"}},
    ],
)
def test_each_stored_shape_is_the_same_message(stored):
    assert as_message(stored) == Message("human", "hi")


@pytest.mark.parametrize("value", ["hi", ["a", "b"], {"role": "admin", "content": "x"}, {"role": "user"}, 3])
def test_other_values_are_not_messages(value):
    assert as_message(value) is None
    assert as_messages([value]) is None


def test_blocks_and_tool_calls_survive_a_round_trip():
    form = {
        "role": "assistant",
        "name": "helper",
        "content": [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "data:,"}}],
        "tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}],
    }
    message = as_message(form)
    assert message.shown == 'Look\nf({"a": 1})'
    assert attachments(message) == ["image_url"]
    assert message.tool_calls == (ToolCall("1", "f", '{"a": 1}'),)
    assert openai_form(message) == form


def test_odd_items_in_a_message_list_stay_visible():
    assert [m.role for m in as_messages([human("a"), Unreadable("damaged"), 5])] == ["human", "unreadable", "other"]


def test_equal_messages_without_ids_get_different_and_stable_ids():
    first, second, named = with_ids((Message("human", "ok"), Message("human", "ok"), human("x")))
    assert first.id != second.id
    assert not first.has_id
    assert named.id == "x"
    assert with_ids((Message("human", "ok"),))[0].id == first.id


def test_messages_are_found_under_any_key_and_the_key_is_remembered():
    found = to_checkpoint(Checkpoint("c"), {"last": [human("b")], "chat": [human("a"), human("b")], "n": 1})
    assert found.messages_key == "chat"
    assert len(found.messages) == 2
    assert set(found.fields) == {"last", "n"}
    assert to_checkpoint(Checkpoint("c"), {"last": [human("b")], "chat": []}, found).messages == ()
    assert to_checkpoint(Checkpoint("c"), {"n": 1}).messages == ()


@pytest.mark.parametrize(
    ("fields", "messages", "where"),
    [
        ({"summary_style": "brief", "chatSummary": "S"}, (), "chatSummary"),
        (
            {"context": {"running_summary": Named("RunningSummary", {"summary": "S"})}},
            (),
            "context.running_summary.summary",
        ),
        (
            {"_summarization_event": {"summary_message": human("Saved. <summary>\nS\n</summary>")}},
            (),
            "_summarization_event.summary_message",
        ),
        ({}, (human("hello"), Message("human", "Here is a summary of the conversation to date:\n\nS", "m")), ""),
        ({}, (Message("human", "S", "m", is_summary=True),), ""),
    ],
)
def test_every_form_of_summary_is_found(fields, messages, where):
    summary = find_summary(fields, messages)
    assert summary.text == "S"
    assert summary.where == where


def test_what_only_looks_like_a_summary_is_not_one():
    fields = {"summary": " ", "summary_id": "7", "summary_count": 2, "product": {"summary": "A kettle."}}
    assert find_summary(fields, (human("a summary, please"),)) is None


def test_any_decoded_value_becomes_json():
    value = {
        1: [Named("app.Plot", {"beds": 4}), Unreadable("damaged"), b"x", Message("tool", "7", "m", tool_call_id="1")]
    }
    tool = {"id": "m", "role": "tool", "content": "7", "tool_call_id": "1"}
    assert plain(value) == {"1": [{"<class>": "app.Plot", "value": {"beds": 4}}, "<damaged>", "b'x'", tool]}


def test_credentials_are_told_by_name_or_by_shape():
    secret = {"openaiApiKey": "abc", "db_password": "p", "x": "sk-0123456789abcdef", "dsn": "postgresql://u:pw@h/d"}
    harmless = {
        "max_tokens": "100",
        "token_count": 5,
        "next_page_token": "n",
        "api_key_name": "prod",
        "task": "risk-assessment-2026",
    }
    assert secrets_in(secret | harmless) == {**secret, "dsn": "pw"}
    assert (
        redact("Bearer abcdefgh1 at postgresql://u:pw@h with odd", ["odd"])
        == "Bearer ******** at postgresql://u:********@h with ********"
    )


@pytest.mark.parametrize("added", [human("b"), Message("ai", "no id"), ["user", "a tuple"], 7])
@pytest.mark.parametrize("key", ["messages", "chat"])
def test_a_row_that_continues_its_parent_converts_as_it_would_alone(added, key):
    parent = to_checkpoint(Checkpoint("p"), {key: [human("a")]})
    state = {key: [*parent.messages, added]}
    assert to_checkpoint(Checkpoint("c"), state, parent) == to_checkpoint(Checkpoint("c"), state)


def test_a_call_whose_arguments_did_not_parse_is_still_a_call():
    message = as_message(
        {"type": "ai", "content": "", "invalid_tool_calls": [{"id": "1", "name": "add", "args": "{1,"}]}
    )
    assert message.tool_calls == (ToolCall("1", "add", "{1,"),)


def test_plain_words_are_not_a_key_and_a_password_is_not_given_away_by_its_mask():
    metadata = {"topic": "sk-learn-pipelines", "openai_key": "abcd1234", "db": "postgresql://postgres:postgres@db/x"}
    assert secrets_in(metadata) == {"openai_key": "abcd1234", "db": ":postgres@"}
