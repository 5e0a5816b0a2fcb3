"""What users stored with a release opens, whole, in every later one. Never rewrite these fixtures."""

import json
import shutil
from pathlib import Path

from inspector.teaching.progress import Notebook
from inspector.threads.backend import Backend
from inspector.threads.conversation import Conversation
from inspector.threads.workspace import Workspace
from tests.support.builders import cli_json

FIXTURES = Path(__file__).with_name("fixtures")


def contains(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


def test_a_format_1_workspace_opens_whole_and_goes_on(tmp_path):
    path = shutil.copy(FIXTURES / "workspace-format-1.sqlite", tmp_path)
    expected = json.loads((FIXTURES / "workspace-format-1.json").read_text("utf-8"))
    workspace = Workspace(Backend(path))
    assert {thread.id for thread in workspace.threads()} == set(expected)
    for thread_id, timeline in expected.items():
        assert contains(cli_json("timeline", path, "--thread", thread_id), timeline)
    party = workspace.shared("link-token")
    assert (party.title, party.settings.keep, party.scenario.questions[1].needs) == (
        "Pärty",
        3,
        ("allergic to sesame",),
    )
    assert workspace.find("refund").scenario.documents[0].source == "Rule A"
    assert Notebook.of(workspace).answers == {"name": "A learner"}
    conversation = Conversation(workspace, party)
    conversation.ask("When is the dinner?")
    assert "Saturday" in conversation.history.latest.messages[-1].text
