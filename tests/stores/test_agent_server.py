import os

import pytest
from langgraph_sdk import get_sync_client

import inspector
from inspector.stores.server_keys import keys_for
from tests.support.builders import cli, cli_json
from tests.support.servers import free_port, javascript_dev


def test_a_served_graph_is_read_whole_with_its_subgraph_and_its_calls(empty_agent_server, agent_server, monkeypatch):
    monkeypatch.setattr("inspector.stores.agent_server.PAGE_SIZE", 2)
    url, folder = agent_server
    client = get_sync_client(url=url)
    ids = [client.threads.create()["thread_id"] for _ in range(3)]
    for text in ("I am allergic to sesame.", "Two.", "Three."):
        client.runs.wait(ids[0], "recorded", input={"messages": [["user", text]]})
    sent, http = [], type(client.http.client)
    monkeypatch.setattr(
        http,
        "send",
        lambda self, request, send=http.send, **options: sent.append(request) or send(self, request, **options),
    )
    assert [each["thread_id"] for each in cli_json("threads", url)] == ids
    thread = inspector.load_thread(url, ids[0], calls=folder / "calls.jsonl")
    assert [checkpoint.step for checkpoint in thread.checkpoints] == list(range(-1, 8))
    assert [(call.node, len(call.withheld)) for call in thread.calls] == [("reply", 0), ("reply", 2), ("reply", 4)]
    assert thread.trace("sesame").status == "lost"
    report = cli_json("doctor", url, "--calls", folder / "calls.jsonl")
    assert report["findings"] == []
    assert report["coverage"]["skipped_checks"] == ["unreadable-checkpoints", "repeated-payload", "store-grows"]
    assert {(request.method, request.url.path.rpartition("/")[2]) for request in sent} == {
        ("POST", "search"),
        ("POST", "history"),
    }


@pytest.mark.parametrize(("key", "cause"), [("", "needs a key"), ("a-wrong-key", "refused the key")])
def test_a_refused_key_is_named_but_not_shown(agent_server, monkeypatch, key, cause):
    monkeypatch.setenv("LANGGRAPH_API_KEY", key)
    said = cli("threads", agent_server[0], code=2).stderr
    assert cause in said
    assert "a-wrong-key" not in said


@pytest.mark.slow
def test_a_server_that_is_down_or_is_something_else(server):
    assert "does not answer" in cli("threads", f"http://127.0.0.1:{free_port()}", code=2).stderr
    assert "did not answer like an Agent Server" in cli("threads", server.url, code=2).stderr
    assert "secret" not in cli("threads", "http://me:secret@127.0.0.1:9", code=2).stderr


@pytest.mark.parametrize(("reply", "said"), [((200, None), "its reply was empty"), ((302, {}), "redirects to")])
def test_an_empty_reply_and_a_redirect_are_named_and_the_token_is_sent(server, monkeypatch, reply, said):
    monkeypatch.setenv("INSPECTOR_SERVER_TOKEN", "a-bearer-token")
    server.script = [reply]
    assert said in cli("threads", server.url, code=2).stderr
    assert server.keys == ["Bearer a-bearer-token"]


def test_a_thread_with_no_runs_is_not_called_missing(empty_agent_server):
    thread_id = get_sync_client(url=empty_agent_server).threads.create()["thread_id"]
    assert "no run yet" in cli("timeline", empty_agent_server, "--thread", thread_id, code=2).stderr


@pytest.mark.skipif("JS_SERVER_PACKAGES" not in os.environ, reason="needs JS_SERVER_PACKAGES, as .ci/run sets it")
def test_the_javascript_server_is_read_page_by_page(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.stores.agent_server.PAGE_SIZE", 2)
    with javascript_dev(tmp_path, os.environ["JS_SERVER_PACKAGES"]) as url:
        client = get_sync_client(url=url)
        thread_id = client.threads.create()["thread_id"]
        for text in ("One", "Two"):
            client.runs.wait(thread_id, "plain", input={"messages": [{"role": "user", "content": text}]})
        thread = inspector.load_thread(url, thread_id)
    assert [len(checkpoint.messages) for checkpoint in thread.checkpoints] == [0, 1, 2, 2, 3, 4]


@pytest.mark.parametrize(
    ("url", "name", "is_sent"),
    [
        ("https://mine.us.langgraph.app", "LANGSMITH_API_KEY", True),
        ("https://MINE.eu.langgraph.app:443/a", "LANGCHAIN_API_KEY", True),
        ("http://mine.us.langgraph.app", "LANGSMITH_API_KEY", False),
        ("https://langgraph.app.example.test", "LANGSMITH_API_KEY", False),
        ("https://notlanggraph.app", "LANGCHAIN_API_KEY", False),
        ("https://example.test/.langgraph.app", "LANGSMITH_API_KEY", False),
        ("http://127.0.0.1:2024", "LANGSMITH_API_KEY", False),
        *(
            (url, name, is_sent)
            for name in ("LANGGRAPH_API_KEY", "INSPECTOR_SERVER_TOKEN")
            for url, is_sent in {
                "https://example.test": True,
                "http://localhost:2024": True,
                "http://[::1]:2024": True,
                "http://example.test": False,
                "http://127.0.0.1.example.test": False,
            }.items()
        ),
    ],
)
def test_a_key_goes_only_where_it_belongs(monkeypatch, url, name, is_sent):
    monkeypatch.setenv(name, "the-secret")
    keys = keys_for(url)
    assert keys.key + keys.token == ("the-secret" if is_sent else "")
    assert "LANGGRAPH_API_KEY" in keys.refusal


def test_a_server_of_one_s_own_gets_no_langsmith_key_and_its_refusal_names_the_variable(server, monkeypatch):
    monkeypatch.setenv("LANGSMITH_API_KEY", "account-key-1")
    monkeypatch.setenv("LANGCHAIN_API_KEY", "account-key-2")
    server.script = [401]
    assert "Set it in LANGGRAPH_API_KEY" in cli("threads", server.url, code=2).stderr
    assert len(server.headers) == 1
    assert "account-key" not in str(server.headers)
