"""Where does a value live? Chats with the agent, then looks for each value in what was sent and what was stored."""

import ast
import json
from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import before_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.store.memory import InMemoryStore

from inspector.core.thread.history import History
from inspector.core.thread.records import Message
from inspector.core.words import contains
from inspector.graphs.running import Request, run_graph
from inspector.models.choice import ModelChoice
from inspector.models.standin_model import StandIn
from inspector.teaching.experiments import agent
from inspector.teaching.experiments.scratch import Scratch, Table, source_of, yes_or_no

OPENING = (
    "What is my membership?",
    "What is my timezone?",
    "Switch my language to Dutch.",
    "Save a note that the spare key is in the shed.",
)
SOURCE = source_of(agent.Context, agent.Profile, agent.prompt_from, agent.count_call, *agent.TOOLS)


@dataclass(frozen=True, slots=True)
class Inputs:
    """What the user can change."""

    user: str = "user-1"
    thread: str = "thread-1"
    city: str = "Lisbon"
    membership: str = "gold"
    context_key: str = "fake-context-key"
    timezone: str = "Atlantic/Azores"
    api_key: str = "fake-config-key"
    language: str = "English"
    nickname: str = "Captain"


class Session:
    """An agent's checkpointer and store, kept from one message to the next."""

    def __init__(self) -> None:
        self.scratch = Scratch()
        self.store = InMemoryStore()
        self.used: dict[str, Inputs] = {}  # what each thread's latest turn was given
        self.turns = 0

    def say(self, text: str, inputs: Inputs, model: ModelChoice) -> None:
        before, self.used[inputs.thread] = self.used.get(inputs.thread), inputs
        self.turns += 1
        # State is passed only when the user changes it. After that it is the checkpointer that brings it back.
        state = {
            n: getattr(inputs, n) for n in ("language", "nickname") if getattr(before, n, None) != getattr(inputs, n)
        }
        self.scratch.invoke(
            agent.make_agent(model.build(), self.scratch.saver, self.store),
            {"messages": [HumanMessage(text)], **state},
            inputs.thread,
            agent.Context(inputs.user, inputs.city, inputs.membership, inputs.context_key),
            timezone=inputs.timezone,
            api_key=inputs.api_key,
        )

    def table(self, thread: str) -> Table:
        inputs, history = self.used[thread], self.scratch.history(thread)
        same, fresh = self._probe(inputs, thread), self._probe(inputs, None)
        values: list[tuple[str, str, object]] = [
            *(("context", name, getattr(inputs, name)) for name in ("city", "membership", "context_key")),
            *(("config", name, getattr(inputs, name)) for name in ("timezone", "api_key")),
            *(("state", name, history.latest.fields.get(name)) for name in ("language", "nickname", "model_calls")),
            ("store", "note", same["store"].get("note")),
        ]
        rows = [
            [
                f"{name} = {value!r}" if value else f"{name} (not set)",
                place,
                _seen(history, name, value),
                self._stored(history, name, value),
                *(yes_or_no(value and probe[place].get(name) == value) for probe in (same, fresh)),
            ]
            for place, name, value in values
        ]
        heads = [
            "Value",
            "Lives in",
            "Model saw it",
            "In a checkpoint",
            "Back next turn by itself",
            "In a new thread, same user",
        ]
        return Table("Where each value lives", heads, rows)

    def _stored(self, history: History, name: str, value: object) -> Mapping[str, str]:
        if name in history.latest.fields:
            return yes_or_no(True, "as a state field")
        saved = self.scratch.saver.list({"configurable": {"thread_id": history.thread_id}})
        if value and any(each.metadata.get(name) == value for each in saved):
            return yes_or_no(True, "in the metadata, in clear text")
        if isinstance(value, str) and any(contains(message.shown, value) for message in history.versions):
            return {"status": "warning", "words": "only as words in a message"}
        return yes_or_no(False)

    def _probe(self, inputs: Inputs, thread: str | None) -> dict[str, dict[str, Any]]:
        """What the agent can reach in a turn that passes only the user's id: on a copy of a thread, or on a new one."""
        reached: dict[str, dict[str, Any]] = {}

        @before_agent(can_jump_to=["end"], state_schema=agent.Profile)
        def look(state: Any, runtime: Any) -> dict[str, Any]:
            note = runtime.store.get(("notes", runtime.context.user_id), "note")
            reached.update(state=dict(state), context=vars(runtime.context), config=get_config()["configurable"])
            reached["store"] = {"note": note.value["text"]} if note else {}
            return {"jump_to": "end"}  # before any model call

        saver = InMemorySaver()
        config: Any = {"configurable": {"thread_id": thread or "new", "checkpoint_ns": ""}}
        if thread and (saved := self.scratch.saver.get_tuple(config)):
            saver.put(config, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
        probe = agent.make_agent(StandIn(), saver, self.store, look)
        run_graph(probe, Request(thread or "new", {"messages": [HumanMessage("Hello.")]}), agent.Context(inputs.user))
        return reached


def opening(inputs: Inputs, model: ModelChoice) -> Session:
    session = Session()
    for text in OPENING:
        session.say(text, inputs, model)
    return session


def schema_table(history: History) -> Table:
    """Each tool as Python has it, beside what the recorded call offered to the model."""
    offered = {tool["function"]["name"]: tool["function"] for tool in json.loads(history.calls[-1].tools)}
    rows = []
    for tool in agent.TOOLS:
        definition: Any = ast.parse(source_of(tool)).body[0]
        schema = offered[tool.name]
        hidden = [
            argument.arg for argument in definition.args.args if argument.arg not in schema["parameters"]["properties"]
        ]
        mark = {"status": "withheld", "words": ", ".join(hidden)}
        rows.append([{"code": f"{tool.name}({ast.unparse(definition.args)})"}, {"code": json.dumps(schema)}, mark])
    return Table(
        "What the model is told about each tool",
        ["Python signature", "Schema that the model gets", "Missing from the schema"],
        rows,
    )


def command_table() -> Table:
    """One request, to a tool whose `Command` has its `ToolMessage` and to one that leaves it out. On the stand-in."""
    rows = []
    for tool in (agent.set_language, agent.set_language_silently):
        graph = create_agent(StandIn(), [tool], state_schema=agent.Profile, context_schema=agent.Context)
        given = {"messages": [HumanMessage("Switch my language to Dutch.")]}
        try:
            state = run_graph(graph, Request("command", given), agent.Context("user-1"))
            outcome = {
                "status": "yes",
                "words": f"language = {state['language']!r}",
                "note": "The tool call got its result.",
            }
        except ValueError as error:
            outcome = {"status": "no", "words": "ValueError", "note": str(error).partition(". ")[0]}
        rows.append([{"code": dedent(source_of(tool).rpartition('"""')[2]).strip()}, outcome])
    return Table("A Command must carry a ToolMessage", ["The tool's code", "What happened"], rows)


def _carries(message: Message, name: str, value: object) -> bool:
    """Whether a message holds the value under its own name. The same words from another source do not count."""
    if not value:
        return False
    if name.endswith("key"):  # a fixed text that nothing else is equal to
        return contains(message.shown, str(value))
    if message.role == "system":
        lines = (line.partition(": ") for line in message.text.splitlines())
        return any(label.lower().startswith(name.replace("_", " ")) and text == str(value) for label, _, text in lines)
    if message.role == "tool":
        return message.name.endswith(f"_{name}") and message.text == str(value)
    return any(
        json.loads(call.arguments) == {name: value} for call in message.tool_calls if call.name.endswith(f"_{name}")
    )


def _seen(history: History, name: str, value: object) -> Mapping[str, str]:
    if name == "model_calls" and (read := history.get(history.calls[-1].checkpoint_id)):
        value = read.fields.get(name)  # a call's prompt holds the count from before that call
    sent = {message: None for call in reversed(history.calls) for message in call.input}
    holders = [message for message in sent if _carries(message, name, value)]
    through = ["the system prompt" if m.role == "system" else f"#{history.numbers.get(m.id)} {m.role}" for m in holders]
    return yes_or_no(holders, ", ".join(dict.fromkeys(through)))
