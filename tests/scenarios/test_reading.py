import json

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

from inspector.core.errors import InspectorError
from inspector.core.thread.records import Message, ToolCall
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import MAX_BYTES, read_scenario, refuse_oversize, scenario_file

EXPECTED = (Message("human", 'Café, "two"\nlines'), Message("ai", "Answer: yes"))
OPENAI = [{"role": "user", "content": EXPECTED[0].text}, {"role": "assistant", "content": EXPECTED[1].text}]
LANGCHAIN = [HumanMessage(EXPECTED[0].text), AIMessage(EXPECTED[1].text)]
FILES = {
    "scenario": json.dumps({"messages": OPENAI, "title": None, "model": "m", "tools": [{"type": "function"}]}),
    "list": json.dumps(OPENAI, indent=2),
    "fenced": f"```json\n{json.dumps(OPENAI)}\n```",
    "lines": "\n\n".join(map(json.dumps, OPENAI)),
    "sharegpt": json.dumps(
        {"conversations": [{"from": "Human", "value": EXPECTED[0].text}, {"from": "gpt", "value": "Answer: yes"}]}
    ),
    "messages_to_dict": json.dumps(messages_to_dict(LANGCHAIN)),
    "dumpd": json.dumps(dumpd(LANGCHAIN)),
    "csv": 'role,content\nuser,"Café, ""two""\nlines"\nassistant,Answer: yes\n',
    "spreadsheet": 'My chat;;\n;;\nTime; Content ;ROLE\n1;"Café, ""two""\nlines";Customer\n;;\n2;Answer: yes;BOT\n',
    "transcript": 'User: Café, "two"\nlines\nAssistant: Answer: yes',
    "chat export": 'My chat\n\n[10:02] **HUMAN:** Café, "two"\nlines\n\n[10:03] **AI**:\nAnswer: yes\n',
}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_messages(name, encoding, newline):
    assert read_scenario(FILES[name].replace("\n", newline).encode(encoding), "chat.txt").messages == EXPECTED


def test_a_leading_system_message_becomes_the_system_prompt():
    scenario = read_scenario(b"System: Be brief.\nUser: Hi\nAssistant: Hello", "chat.txt")
    assert scenario.system == "Be brief."
    assert len(scenario.messages) == 2
    assert scenario.title == "chat"


@pytest.mark.parametrize(
    "messages",
    [
        [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "1", "function": {"name": "add", "arguments": '{"a":1}'}}],
            },
            {"role": "tool", "content": "2"},
        ],
        [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "add", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "2"}]},
        ],
    ],
)
def test_tool_calls_are_paired_with_their_results(messages):
    assert read_scenario(json.dumps(messages).encode(), "x").messages == (
        Message("ai", "", tool_calls=(ToolCall("1", "add", '{"a": 1}'),)),
        Message("tool", "2", tool_call_id="1"),
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "is empty"),
        (b'[\n{"role": "user" 1}\n]', "line 2, column 17 is not valid JSON"),
        (b'{"role": "user", "content": "a"}\n{"role": "wizard", "content": "b"}', "line 2 has the role 'wizard'"),
        (b'[{"role": "user"}]', "message 1 has no content"),
        (b'{"messages": []}\n{"messages": []}', "holds 2 conversations"),
        (b'{"messages": [], "question": []}', "Use 'questions'"),
        (b'{"messages": [], "budget": -1}', "budget: input should be greater"),
        (b'{"messages": [], "documents": [{"text": "t"}]}', "documents 1 source: field required"),
        (b'[{"role": "user", "content": "\\ud83d"}]', "half of a character"),
        (b"role,content\nuser,Hello, there", "line 2 has more cells"),
        (b'role,content\nuser,"Hello\nai,Hi', "line 2 is not valid CSV"),
        (b"role,content\nuser,Hi\ntool,7", "line 3 is a tool result"),
        ("User: Hi\nAssistant: Café".encode("cp1252"), "line 2 is not UTF-8"),
        (b"User: Hi\nMarvin: Hello", "line 2: who is 'marvin'"),
        (b"~~ User: Hi\nAssistant: Hello\nUser: Bye", "line 1 has something before its speaker"),
        (b'// mine\n{"messages": []}', "line 1, column 1 is not valid JSON"),
        (b"Just some prose.", "starts no conversation"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b"User: a\n" * 20_001, "more than 20,000 messages", id="many"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(data, cause):
    with pytest.raises(InspectorError, match=cause):
        read_scenario(data, "chat.txt")


@pytest.mark.parametrize("name", builtin())
def test_built_in_scenarios_round_trip_and_state_what_they_need(name):
    scenario = builtin()[name]
    assert read_scenario(scenario_file(scenario).encode(), "x") == scenario
    assert all(
        any(need in m.text for m in scenario.messages) for question in scenario.questions for need in question.needs
    )


@pytest.mark.parametrize(
    "quoted",
    [
        "```yaml\n  user: admin\nSystem: Ubuntu\n```",
        "See:\n| Role | Message |\n|---|---|\n| user | Hi |",
        "See:\n| Type | Value |\n| int | 1 |",
        "give the role, type, value",
    ],
)
def test_code_and_tables_inside_a_transcripts_message_stay_in_it(quoted):
    messages = read_scenario(f"User: Help\nAssistant: {quoted}\nUser: Thanks".encode(), "chat.txt").messages
    assert [message.text for message in messages] == ["Help", quoted, "Thanks"]


@pytest.mark.parametrize("line", ["Customer: Acme Ltd", "  user: admin", "System: Ubuntu 22.04"])
def test_a_line_that_may_or_may_not_start_a_turn_is_named(line):
    with pytest.raises(InspectorError, match=r"line 3: .* may be a speaker"):
        read_scenario(f"User: Draft it\nAssistant: Here:\n{line}\nUser: Thanks".encode(), "chat.txt")


def test_speakers_may_change_their_names_while_they_take_turns():
    messages = read_scenario(b"User: a\nAI: b\nHuman: c\n  Assistant: d\nUser: e\nUser: f", "chat.txt").messages
    assert "".join(message.role[0] for message in messages) == "hahahh"


@pytest.mark.parametrize(
    "given",
    [
        {"system": "", "messages": [{"role": "system", "content": "Be brief."}, *OPENAI]},
        {"system_prompt": "Be brief.", "messages": OPENAI},
        {"system": [{"type": "text", "text": "Be brief."}], "messages": OPENAI},
    ],
)
def test_each_form_of_system_prompt_is_read(given):
    scenario = read_scenario(json.dumps(given).encode(), "chat.json")
    assert scenario.system == "Be brief."
    assert scenario.messages == EXPECTED


def test_a_file_past_the_limit_is_refused_by_its_size():
    refuse_oversize(MAX_BYTES, "all.json")
    with pytest.raises(InspectorError, match="larger than 500 MB"):
        refuse_oversize(MAX_BYTES + 1, "all.json")
