"""The rule for "did this stored message reach the model?"."""

import json
from dataclasses import replace

import pytest
from langchain_core.messages import get_buffer_string

from inspector.core.thread.messages import as_message, openai_form
from inspector.core.thread.records import Message, Summary, ToolCall
from inspector.core.verdicts.stored_vs_sent import compare_with_state
from inspector.models.conversion import to_langchain
from tests.support.builders import ai, call, human, row

TRICKY = (
    human('I said "no" & it\'s <final>.\nSee C:\\new\\table,  naïve\u00a0😀', "1"),
    Message("ai", "", "2", tool_calls=(ToolCall("call_77", "look_up", '{"city": "Åbo"}'),)),
    Message("tool", '{"rain": true,\n "note": "a \\"wet\\" day"}', "3", tool_call_id="call_77"),
    ai("ok", "4"),
    human("Hi", "5"),
)
PASTES = {
    "transcript": lambda messages: get_buffer_string(list(map(to_langchain, messages))),
    "xml": lambda messages: get_buffer_string(list(map(to_langchain, messages)), format="xml"),
    "repr": lambda messages: f"Conversation: {list(map(to_langchain, messages))}",
    "json": lambda messages: json.dumps(list(map(openai_form, messages))),
    "json in json": lambda messages: json.dumps({"history": json.dumps(list(map(openai_form, messages)), indent=1)}),
}


def fates(stored, *sent, **state):
    compared = compare_with_state(row(0, *stored, **state), call(0, *sent))
    return " ".join(compared.fate(message) for message in stored)


def prompt(text, role="human"):
    return Message(role, text, "prompt")


@pytest.mark.parametrize("role", ["human", "system"])
@pytest.mark.parametrize("form", PASTES)
def test_pasted_messages_are_sent_and_the_others_are_withheld(form, role):
    assert fates(TRICKY, prompt(PASTES[form](TRICKY), role)) == "sent sent sent sent sent"
    assert fates(TRICKY, prompt(PASTES[form](TRICKY[1:4]), role)) == "withheld sent sent sent withheld"


@pytest.mark.parametrize(
    ("text", "fate"),
    [
        ("Recommend a book.", "withheld"),
        ("Say ok when you are done.", "unknown"),
        ('Answer "ok" or "no".', "unknown"),
        ("User: ok then, let us go", "unknown"),
        ("Context: rain.\nQuestion: ok\nBe brief.", "sent"),
        ("[('user', 'ok')]", "sent"),
        ("ok", "sent"),
    ],
)
def test_a_short_text_is_sent_only_where_it_is_set_out_as_a_message(text, fate):
    assert fates([human("ok")], prompt(text, "system")) == fate


def test_a_part_of_a_message_is_unknown_unless_its_id_shows_which_one_it_is():
    long = human("My address is 4 Mill Lane, and the gate code is 2291. Ring twice when you arrive there.", "1")
    assert fates([long], prompt(f"User: {long.text[:40]}…")) == "unknown"
    assert fates([long], prompt("Note: Ring twice when you arrive there. Be brief.")) == "unknown"
    assert fates([long], replace(long, text=long.text[:40])) == "changed"
    assert fates(TRICKY[2:3], replace(TRICKY[2], id="new", text="[cleared]")) == "changed"
    assert fates([long], prompt("What is the weather?")) == "withheld"


def test_text_without_its_tool_calls_or_image_is_changed():
    speaks = replace(TRICKY[1], text="I will look that up.")
    blocks = [{"type": "text", "text": "What is on this photo?"}, {"type": "image", "url": "x"}]
    photo = as_message({"role": "user", "content": blocks, "id": "p"})
    assert fates([speaks, photo], prompt(f"{speaks.text}\n{photo.text}")) == "changed changed"
    converted = [blocks[0], {"type": "image_url", "image_url": {"url": "x"}}]
    assert fates([photo], as_message({"role": "user", "content": converted, "id": "p"})) == "sent"


def test_a_quote_in_the_summary_or_in_another_message_is_not_the_message():
    fact, echo = human("One guest is allergic to sesame."), ai("You said: One guest is allergic to sesame.")
    assert fates([fact, echo], echo) == "withheld sent"
    assert fates([fact, echo], prompt(f"AI: {echo.text}")) == "withheld sent"
    summary = f"A dinner. {fact.text}"
    assert fates([fact, ai("Noted.")], prompt(f"So far: {summary}\nAI: Noted."), summary=summary) == "withheld sent"


@pytest.mark.parametrize("pasted", [True, False])
@pytest.mark.parametrize("part", [slice(0, 4), slice(3, 6), slice(4, 7), slice(5, 7)])
def test_of_equal_messages_the_one_among_the_sent_ones_is_picked(part, pasted):
    stored = [ai("Noted.", str(n)) if n % 2 else human(f"This is fact number {n}.") for n in range(7)]
    sent = [prompt(PASTES["transcript"](stored[part]))] if pasted else [replace(m, id="") for m in stored[part]]
    assert fates(stored, *sent).split() == ["sent" if message in stored[part] else "withheld" for message in stored]


def test_a_summary_is_sent_partly_sent_or_withheld():
    state = replace(row(0), summary=Summary("The user lives in Oslo.\nThey bought boots on Monday.", "summary"))
    texts = [repr(state.summary.text), "So far: The user lives in Oslo…", "Be brief."]
    assert [compare_with_state(state, call(0, prompt(text))).summary for text in texts] == [
        "sent",
        "unknown",
        "withheld",
    ]


def test_what_cannot_be_read_or_has_no_text_is_unknown():
    stored = [Message("unreadable", "<damaged>", "1"), ai("", "2"), human("A readable question?")]
    assert fates(stored, prompt("Human: A readable question?")) == "unknown unknown sent"
