"""Real providers' ways, against a loopback server that behaves as their documents say."""

from dataclasses import replace

import pytest

from inspector.core.errors import ModelError
from inspector.models.choice import ModelChoice
from inspector.models.endpoint import PRESETS
from inspector.models.provider import model_profile
from inspector.threads.conversation import Conversation
from tests.support.builders import cli, cli_json, faults, played

IN_A_200 = {"error": {"code": 502, "message": "Provider returned error", "metadata": {"raw": "GPU on fire"}}}
streaming = pytest.mark.parametrize("on_text", [None, lambda text: None], ids=["whole", "streamed"])


@streaming
@pytest.mark.parametrize("act", ["error", "filtered", "cut", "cut twice", (200, IN_A_200)], ids=str)
def test_a_summary_that_is_not_whole_changes_nothing(workspace, server, remote, act, on_text):
    conversation = replace(played(workspace, questions=1), model=remote, on_text=on_text)
    conversation.ask("One.")
    conversation.ask("Two.")
    before = conversation.history.latest
    server.script = ["answer", act]
    with pytest.raises(ModelError):
        conversation.ask("Three.")
    latest = conversation.history.latest
    assert latest.summary == before.summary
    assert latest.messages[:-2] == before.messages
    assert latest.next == ("summarize",)


@streaming
@pytest.mark.parametrize(
    ("act", "cause"),
    [
        ("error", "stopped with an error"),
        ((200, IN_A_200), r"an error \(502\).*GPU on fire"),
        ((500, {"error": {"message": "context deadline exceeded"}}), r"an error \(500\).*deadline"),
        ((403, {"error": {"message": "Flagged", "metadata": {"reasons": ["violence"]}}}), "did not allow.*violence"),
        ((400, {"error": {"message": "Error", "metadata": {"raw": "prompt is too long"}}}), "input is too long"),
        (401, "refused the key. Check"),
    ],
    ids=str,
)
def test_an_error_names_its_cause(workspace, server, remote, act, cause, on_text):
    conversation = replace(played(workspace, strategy="full"), model=replace(remote, key="key"), on_text=on_text)
    server.script = [act]
    with pytest.raises(ModelError, match=cause):
        conversation.ask("Mine.")
    assert conversation.history.latest.messages[-1].text == "Mine."


@pytest.fixture
def openai(server, monkeypatch):
    """The OpenAI preset, at the loopback server."""
    monkeypatch.setitem(PRESETS, "OpenAI", replace(PRESETS["OpenAI"], base_url=server.url))
    return ModelChoice(PRESETS["OpenAI"].model, server.url, "key")


@streaming
@pytest.mark.parametrize(("name", "act"), [("m", "cut twice"), ("gpt-6-astra", "cut")])
def test_a_cut_off_answer_is_marked(workspace, server, openai, name, act, on_text):
    conversation = replace(played(workspace, strategy="full"), model=replace(openai, name=name), on_text=on_text)
    server.script = [act]
    conversation.ask("Mine.")
    assert conversation.history.calls[-1].was_cut_off


@pytest.mark.parametrize("name", [PRESETS["OpenAI"].model, "gpt-6-astra", "gpt-6.9-unknown", "gpt-4o-mini"])
def test_current_models_accept_our_settings_with_tools(workspace, server, openai, name):
    history = played(workspace, "picnic", "full", model=replace(openai, name=name)).history
    assert [bool(call.output.text) for call in history.calls] == [True, True]
    assert bool(server.bodies[0]["tools"])


@pytest.mark.parametrize("provider", ["OpenAI", "OpenRouter"])
def test_the_default_model_is_current(provider):
    profile = model_profile(PRESETS[provider].model.removeprefix("openai/"))
    if not profile:
        pytest.skip("this langchain-openai is older than the default model")
    assert profile.get("status") is None
    assert profile.get("tool_calling")


def test_the_accounts_headers_go_to_openai_only(workspace, server, remote, monkeypatch, request):
    monkeypatch.setenv("OPENAI_ORG_ID", "private-org")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "private-project")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private-team\nauthorization: Bearer private-gateway")
    conversation = played(workspace, strategy="full", questions=1, model=remote)
    replace(conversation, on_text=lambda text: None).ask("Streamed.")
    assert "private" not in str(server.headers)
    assert server.keys == [f"Bearer {remote.key}"] * 2
    replace(conversation, model=request.getfixturevalue("openai")).ask("At OpenAI.")
    assert {"private-org", "private-project", "private-team"} <= set(server.headers[-1].values())


def test_ollama_gets_the_reply_limit_under_its_own_name(workspace, server, monkeypatch):
    monkeypatch.setitem(
        PRESETS, "Ollama", replace(PRESETS["Ollama"], base_url=server.url.replace("127.0.0.1", "localhost"))
    )
    played(workspace, strategy="full", questions=1, model=ModelChoice("m", server.url, reply_limit=9))
    assert server.bodies[0]["max_tokens"] == 9


@pytest.mark.parametrize("script", [[500], ["answer", 500], ["answer", "answer", 429], ["answer"] * 3 + [500]], ids=len)
def test_the_same_command_after_a_failure_leaves_each_question_once(server, script):
    asks = [part for text in ("Q1", "Q2", "Q3") for part in ("--ask", text)]
    command = ("run", "dinner", *asks, "--thread", "t", "--model", "m", "--base-url", server.url)
    server.script = list(script)
    assert "same command" in cli(*command, code=2).stderr
    calls = [call for call in cli_json(*command)["calls"] if call["node"] == "answer" and call["output"]]
    assert [call["input"][-1]["text"] for call in calls] == ["Q1", "Q2", "Q3"]


def test_a_server_that_drops_old_messages_is_noticed(workspace, server, remote):
    conversation = played(workspace, "renovation", "full", questions=1)
    assert faults(conversation.history) == []
    server.prompt_tokens = 300
    Conversation(workspace, conversation.thread, remote).ask("And the floor?")
    assert faults(conversation.history) == ["input-truncated"]
    assert (
        "reported 300 input tokens"
        in cli("timeline", workspace.backend.store.label, "--thread", conversation.thread.id).stdout
    )
