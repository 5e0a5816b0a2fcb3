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
    traces = ("lang", "otel")
    for file in (each for each in shared("reports/files").iterdir() if not each.name.startswith(traces)):
        scenarios = [to_scenario(each, file.name) for each in read_conversations(file.read_bytes(), file.name)]
        assert {"human", "ai"} <= {message.role for scenario in scenarios for message in scenario.messages}, file.name
