"""Short ways to write records and to play threads."""

import json
import time
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from inspector.cli.main import main
from inspector.core.doctor import diagnose
from inspector.core.setup.settings import settings_for
from inspector.core.thread.convert import to_checkpoint
from inspector.core.thread.history import History
from inspector.core.thread.records import Call, Checkpoint, Message, Summary, ToolCall
from inspector.core.thread.turns import turns_of
from inspector.models import tokens
from inspector.models.choice import ModelChoice
from inspector.models.conversion import plain_state
from inspector.scenarios.catalog import load_scenario
from inspector.stores.sql_store import SqlStore
from inspector.stores.sqlite import open_read_only
from inspector.threads.conversation import Conversation

SHARED = Path(__file__).parents[3] / "shared"


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"needs the reference material in ../shared/{path}")
    return SHARED / path


def human(text, key=None):
    return Message("human", text, text if key is None else key)


def ai(text, key=None):
    return Message("ai", text, text if key is None else key)


def asks(*call_ids):
    return Message("ai", "", f"asks {call_ids}", tool_calls=tuple(ToolCall(key, "add", "{}") for key in call_ids))


def result(call_id, text="7"):
    return Message("tool", text, f"result {call_id}", tool_call_id=call_id)


def row(number, *messages, parent=..., summary=None, **more):
    """Checkpoint `c<number>`, by default the child of the one before."""
    parent = number - 1 if parent is ... else parent
    return Checkpoint(
        f"c{number:03}",
        f"c{parent:03}" if parent is not None and parent >= 0 else None,
        **{"step": number, "messages": messages, "summary": summary and Summary(summary, "summary"), **more},
    )


def call(read, *sent, node="answer", output=Message("ai", "reply", "reply"), **more):  # noqa: B008
    return Call(f"call {read} {node}", node, f"c{read:03}", sent, output=output, seconds=1.0, **more)


def summarizing(read, *sent, summary, **more):
    """A call whose reply becomes the summary."""
    return call(read, *sent, node="compress", output=Message("ai", summary, "written"), **more)


def thread(*rows, calls=(), writes=()):
    return History("t", rows, tuple(writes), tuple(calls))


def findings(history):
    return list(diagnose(history, tokens.count).findings)


def faults(history):
    """The codes of a thread's warnings and errors."""
    return [finding.code for finding in findings(history) if finding.severity != "info"]


def played(workspace, name="dinner", strategy="summarize", questions=2, model=None, **settings):
    scenario = load_scenario(name)
    saved = workspace.create(scenario, settings_for(scenario, strategy).changed(**settings))
    conversation = Conversation(workspace, saved, model or ModelChoice())
    conversation.play(turns_of(scenario, [question.text for question in scenario.questions[:questions]]))
    return conversation


def cli(*arguments, code=0):
    outcome = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    assert outcome.exit_code == code, outcome.output
    return outcome


def cli_json(*arguments, code=0):
    return json.loads(cli(*arguments, "--json", code=code).stdout)


def with_settings(conversation, **changes):
    settings = conversation.thread.settings.changed(**changes)
    return replace(conversation, thread=conversation.workspace.update(conversation.thread, settings=settings))


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


words = st.text("abc xyzé", min_size=1, max_size=40)


@st.composite
def conversations(draw):
    """Whole turns with tool rounds; the last may stop at a tool result, as inside a tool loop."""
    messages = []
    for turn in range(draw(st.integers(1, 5))):
        messages.append(Message("human", draw(words)))
        for round_ in range(draw(st.integers(0, 2))):
            ids = [f"call-{turn}-{round_}-{n}" for n in range(draw(st.integers(1, 2)))]
            messages.append(
                Message(
                    "ai", draw(st.sampled_from(["", "On it."])), tool_calls=tuple(ToolCall(i, "add", "{}") for i in ids)
                )
            )
            messages += [Message("tool", draw(words), tool_call_id=i) for i in ids]
        messages.append(Message("ai", draw(words)))
    return [replace(message, id=str(n)) for n, message in enumerate(messages[:-1])]


def from_snapshot(snapshot):
    place = snapshot.config["configurable"]
    blank = Checkpoint(
        id=place["checkpoint_id"],
        parent_id=snapshot.parent_config["configurable"]["checkpoint_id"] if snapshot.parent_config else None,
        namespace=place.get("checkpoint_ns", ""),
        time=snapshot.created_at or "",
        metadata=dict(snapshot.metadata or {}),
        next=snapshot.next,
    )
    return to_checkpoint(blank, plain_state(snapshot.values), None)


def open_store(location, label=""):
    return SqlStore(open_read_only(location, label))
