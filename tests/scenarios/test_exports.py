import json

import pytest

from inspector.core.errors import InspectorError
from inspector.scenarios.scenario_file import read_conversations, read_scenario, to_scenario
from tests.support.builders import cli, cli_json, shared


def read(value):
    [conversation] = read_conversations(json.dumps(value).encode(), "x.json")
    return [(m.role, m.shown) for m in to_scenario(conversation, "x.json").messages], conversation.notice


def node(parent, role, *parts, **more):
    return {
        "parent": parent,
        "message": {"author": {"role": role}, "content": {"content_type": "multimodal_text", "parts": parts}, **more},
    }


def test_chatgpt_gives_the_branch_that_ends_at_the_current_node():
    mapping = {
        "0": node(None, "system", "", metadata={"is_visually_hidden_from_conversation": True}),
        "1": node("0", "user", {"asset_pointer": "file"}, "What is this?"),
        "2": node("1", "assistant", "A moth."),
        "3": node("1", "assistant", "A kite."),
    }
    assert read([{"mapping": mapping, "current_node": "2"}]) == (
        [("human", "What is this?"), ("ai", "A moth.")],
        "Left out: 1 other-branch message, 1 hidden message, 1 attachment.",
    )


def test_thoughts_are_not_replies():
    claude = {
        "chat_messages": [
            {
                "sender": "assistant",
                "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Yes."}],
            }
        ]
    }
    studio = [{"role": "model", "text": "Hm.", "isThought": True}, {"role": "model", "text": "Yes."}]
    for value in (claude, studio, {"chunkedPrompt": {"chunks": studio}}):
        assert read(value) == ([("ai", "Yes.")], "Left out: 1 thought.")


def test_a_sharegpt_call_is_paired_with_its_observation():
    turns = [
        ("human", "Rain?"),
        ("function_call", '{"name": "sky", "arguments": {}}'),
        ("observation", "dry"),
        ("gpt", "No."),
    ]
    messages, _ = read({"conversations": [{"from": role, "value": text} for role, text in turns]})
    assert messages == [("human", "Rain?"), ("ai", "sky({})"), ("tool", "dry"), ("ai", "No.")]


def test_colour_codes_do_not_hide_a_speaker():
    text = "User: Hi\n\x1b[1;32mAssistant:\x1b[0m Hello\nUser: Bye"
    assert [m.text for m in read_scenario(text.encode(), "log").messages] == ["Hi", "Hello", "Bye"]


def test_several_conversations_are_listed_until_one_is_picked(tmp_path):
    (path := tmp_path / "two.jsonl").write_text(
        "\n".join(json.dumps({"messages": [["user", text]]}) for text in ("One", "Two"))
    )
    assert "--conversation N" in cli("run", path, code=2).stderr
    assert cli_json("run", path, "--conversation", 2)["messages"][0]["text"] == "Two"
    with pytest.raises(InspectorError, match="holds 2 conversations"):
        read_scenario(path.read_bytes(), path.name, 3)


def test_every_reference_export_loads():
    others = ("lang", "otel", "legacy", "structured", "user-message")  # traces and stores
    for file in (each for each in shared("reports/files").iterdir() if not each.name.startswith(others)):
        scenarios = [to_scenario(each, file.name) for each in read_conversations(file.read_bytes(), file.name)]
        assert {"human", "ai"} <= {message.role for scenario in scenarios for message in scenario.messages}, file.name


def event(key, parent, role, content, reply_id=None):
    return {"uuid": key, "parentUuid": parent, "message": {"id": reply_id, "role": role, "content": content}}


def test_an_event_log_gives_the_newest_branch_with_each_reply_joined():
    events = [
        {"type": "summary", "summary": "A title"},
        event("1", None, "user", "List the files."),
        event("2", "1", "assistant", "An answer that was taken back.", "r0"),
        event("3", "1", "assistant", [{"type": "text", "text": "Looking."}], "r1"),
        event("4", "3", "assistant", [{"type": "tool_use", "id": "t", "name": "ls", "input": {}}], "r1"),
        event("5", "4", "user", [{"type": "tool_result", "tool_use_id": "t", "content": "a.py"}]),
        event("6", "5", "assistant", "One file.", "r2"),
    ]
    messages, notice = read(events)
    assert messages == [("human", "List the files."), ("ai", "Looking.\nls({})"), ("tool", "a.py"), ("ai", "One file.")]
    assert notice == "Left out: 2 events."


def test_an_object_never_becomes_a_message_s_text():
    with pytest.raises(InspectorError):
        read([{"role": "user", "message": {"kind": "odd"}}])


def test_responses_items_and_a_thread_state_are_read():
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Rain?"}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "sky", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "dry"},
    ]
    assert read({"input": items}) == ([("human", "Rain?"), ("ai", "sky({})"), ("tool", "dry")], "Left out: 1 thought.")
    assert read({"values": {"messages": [{"type": "human", "content": "Hi"}]}})[0] == [("human", "Hi")]


def test_claude_s_export_gives_the_current_branch_with_pasted_text_although_another_chat_is_odd():
    said = [
        {"uuid": "1", "sender": "human", "text": "Read it.", "attachments": [{"extracted_content": "A pasted page."}]},
        {"uuid": "2", "parent_message_uuid": "1", "sender": "assistant", "text": "The first try."},
        {"uuid": "3", "parent_message_uuid": "1", "sender": "assistant", "text": "The second try."},
    ]
    data = json.dumps([{"chat_messages": [7]}, {"chat_messages": said}]).encode()
    asked, answered = read_scenario(data, "x.json", 2).messages
    assert "A pasted page." in asked.text
    assert answered.text == "The second try."


@pytest.mark.parametrize(
    ("data", "name"),
    [(b"PK\x03\x04\xff", "ZIP"), (b"SQLite format 3\0\xff", "SQLite"), (b'{"resourceSpans": []}', "OpenTelemetry")],
)
def test_a_file_that_is_not_read_is_named_for_what_it_is(data, name):
    with pytest.raises(InspectorError, match=name):
        read_scenario(data, "upload")


def texts_in(data):
    return [
        [message.text for message in to_scenario(each, "log").messages]
        for each in read_conversations(data.encode(), "log")
    ]


@pytest.mark.parametrize(
    "data",
    [
        "Session ID,role,content\na,user,One\nb,user,Three\na,assistant,Two\nb,assistant,Four",
        "chat_id;time;role;content\n1;5/20/2026 9:01;ai;Two\n;5/20/2026 9:00;user;One\n2;20;ai;Four\n;9;user;Three",
        "\n".join(
            json.dumps({"sessionId": n // 2, "role": ("user", "assistant")[n % 2], "content": text})
            for n, text in enumerate(["One", "Two", "Three", "Four"])
        ),
    ],
)
def test_a_log_is_split_into_its_conversations_and_read_oldest_first(data):
    assert texts_in(data) == [["One", "Two"], ["Three", "Four"]]


def test_a_root_run_opens_as_the_conversation_in_its_outputs():
    messages = [{"type": "human", "content": "One"}, {"type": "ai", "content": "Two"}]
    assert texts_in(json.dumps({"run_type": "chain", "outputs": {"messages": messages}})) == [["One", "Two"]]


def test_a_large_table_is_refused_before_it_is_parsed():
    with pytest.raises(InspectorError, match="larger than 20 MB and is not JSON"):
        texts_in("role,content\n" + "user,Hello\n" * 2_000_000)
