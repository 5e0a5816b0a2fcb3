"""The keys under which a finished run is found again. A changed key loses lesson progress and paid-for answers.

A key is a digest of a text. The words in that text, such as `Message(role=`, are part of the stored format. They are
written out here, so that renaming a class or a field changes no key. `tests/test_stored_formats.py` holds them.
"""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256

from inspector.core.setup.scenario import Passage, Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread.records import Message
from inspector.models.choice import ModelChoice
from inspector.strategies.catalog import strategy_named, values_read


def chat_key(scenario: Scenario, strategy: str, model: ModelChoice) -> str:
    return digest("chat", _scenario(scenario), strategy, _model(model))


def column_key(kind: str, scenario: Scenario, settings: Settings, model: ModelChoice, counter: str) -> str:
    """The questions are left out, since each one is a fork of the same thread."""
    given = (_messages(scenario.messages), _passages(scenario.documents), scenario.tools)
    return digest(kind, given, values_read(settings), strategy_named(settings.strategy).version, _model(model), counter)


def lesson_key(
    scenario: Scenario, settings: Settings, ask: tuple[int, ...], keep: int | None, model: ModelChoice, counter: str
) -> str:
    return digest("lesson", _scenario(scenario), _settings(settings), ask, keep, _model(model), counter)


def scenario_key(scenario: Scenario) -> str:
    return digest(_scenario(replace(scenario, title="")))


def digest(*values: object) -> str:
    """Of plain values only: text, numbers, None, and lists or tuples of those."""
    return sha256(ascii(values).encode()).hexdigest()[:24]


class _Record:
    def __init__(self, kind: str, /, **fields: object) -> None:
        self._text = f"{kind}({', '.join(f'{name}={value!r}' for name, value in fields.items())})"

    def __repr__(self) -> str:
        return self._text


def _model(model: ModelChoice) -> _Record:
    return _Record("ModelChoice", name=model.name, base_url=model.base_url, reply_limit=model.reply_limit)


def _settings(settings: Settings) -> _Record:
    always = {"strategy": "", "budget": 1000, "keep": 4, "trigger": 6, "system": "", "summary_rules": ""}
    return _Record("Settings", **always | {"send_summary": True, "input_budget": 0} | settings.values)


def _scenario(scenario: Scenario) -> _Record:
    return _Record(
        "Scenario",
        messages=_messages(scenario.messages),
        title=scenario.title,
        system=scenario.system,
        summary_rules=scenario.summary_rules,
        budget=scenario.budget,
        tools=scenario.tools,
        documents=_passages(scenario.documents),
        questions=tuple(_Record("Question", text=q.text, needs=q.needs) for q in scenario.questions),
    )


def _passages(passages: Sequence[Passage]) -> tuple[_Record, ...]:
    return tuple(_Record("Passage", source=passage.source, text=passage.text) for passage in passages)


def _messages(messages: Sequence[Message]) -> tuple[_Record, ...]:
    return tuple(
        _Record(
            "Message",
            role=m.role,
            text=m.text,
            id=m.id,
            name=m.name,
            tool_calls=tuple(_Record("ToolCall", id=c.id, name=c.name, arguments=c.arguments) for c in m.tool_calls),
            tool_call_id=m.tool_call_id,
            blocks=m.blocks,
            is_summary=m.is_summary,
        )
        for m in messages
    )
