"""Pure functions over lists of messages. They take LangChain messages or role/content dicts, with or without ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import BaseMessage

from inspector.core.errors import InspectorError
from inspector.core.setup.scenario import Scenario
from inspector.core.setup.settings import Settings
from inspector.core.thread import changes
from inspector.core.thread.messages import as_message, with_ids
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.stored_vs_sent import Status, compare_with_state
from inspector.models.conversion import to_record

_GENERATED_ID = re.compile(r"lc_[0-9a-f-]{36}")


class _Lists:
    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{len(each)} {name}' for name, each in vars(self).items())})"


@dataclass(frozen=True, repr=False)
class Sorted(_Lists):
    """The stored messages by what became of them, and the sent ones that were not stored."""

    sent: list[Message]
    withheld: list[Message]
    changed: list[Message]
    unknown: list[Message]  # a prompt has a part of it
    added: list[Message]


@dataclass(frozen=True, repr=False)
class Diff(_Lists):
    """What differs between two lists. An edited message is given as it is afterwards."""

    added: list[Message]
    removed: list[Message]
    edited: list[Message]


def select(strategy: str, messages: Iterable[Any], **settings: int) -> list[Message]:
    """What a strategy sends. The last human message starts the current turn.

    A leading system message is the system prompt, so it is always sent. A strategy that changes the state does so
    first, on the earlier messages. The stand-in writes any summary, so no model is called.

    >>> chat = [("user", "I am allergic to sesame."), ("assistant", "Noted."), ("user", "What can I eat?")]
    >>> inspector.select("trim", chat, budget=10)
    [Message(human: 'What can I eat?')]
    """
    from inspector.graphs.preview import selected
    from inspector.scenarios.scenario_file import DEFAULT_SUMMARY_RULES
    from inspector.strategies.catalog import checked_numbers, strategy_named

    numbers = checked_numbers(settings)
    given = _records(messages)
    repeated = {key for key, copies in Counter(message.id for message in given).items() if copies > 1}
    given = with_ids(tuple(replace(message, id="") if message.id in repeated else message for message in given))
    system = given[:1] if given and given[0].role == "system" else ()
    chosen = Settings(strategy_named(strategy).name, summary_rules=DEFAULT_SUMMARY_RULES).changed(**numbers)
    return [*system, *selected(Scenario(given[len(system) :]), chosen)]


def stored_vs_sent(stored: Iterable[Any], sent: Iterable[Any]) -> Sorted:
    """Which stored messages an input has, also when they are pasted into a prompt.

    >>> inspector.stored_vs_sent([("user", "Hi"), ("assistant", "Hello")], [("system", "Be brief."), ("user", "Hi")])
    Sorted(1 sent, 1 withheld, 0 changed, 0 unknown, 1 added)
    """
    given = _records(sent)
    compared = compare_with_state(Checkpoint("", messages=with_ids(_records(stored))), Call("", "", "", given))
    added = [message for message, twin in zip(with_ids(given), compared.stored, strict=True) if twin is None]
    fates = (Status.SENT, Status.WITHHELD, Status.CHANGED, Status.UNKNOWN)
    reached, withheld, changed, unknown = (compared.with_fate(fate) for fate in fates)
    return Sorted(reached, withheld, changed, unknown, added)


def diff_messages(before: Iterable[Any], after: Iterable[Any]) -> Diff:
    """Messages are matched by id. Those without one are matched by content, so their edit is a removal and an addition.

    >>> inspector.diff_messages([("user", "Hi"), ("assistant", "Hello")], [("assistant", "Hello")]).removed
    [Message(human: 'Hi')]
    """
    old, new = _records(before), _records(after)
    shared = {message.id for message in old} & {message.id for message in new}
    new = tuple(_as_unnamed(message, old, shared) for message in new)
    change = changes.diff_messages(with_ids(_borrowing_ids(old, new)), with_ids(_borrowing_ids(new, old)))
    edited = [now for was, now in change.edited if was.fingerprint != now.fingerprint]
    return Diff(list(change.added), list(change.removed), edited)


def _records(messages: Iterable[Any]) -> tuple[Message, ...]:
    if isinstance(messages, str | dict):
        raise InspectorError('Give a list of messages, such as state["messages"].')
    records = []
    for number, each in enumerate(messages, 1):
        record = (
            to_record(each)
            if isinstance(each, BaseMessage)
            else as_message(list(each) if isinstance(each, tuple) else each)
        )
        if record is None:
            raise InspectorError(f'Item {number} is not a message. Write it like {{"role": "user", "content": "Hi"}}.')
        records.append(record)
    return tuple(records)


def _as_unnamed(message: Message, others: tuple[Message, ...], shared: set[str]) -> Message:
    """LangChain makes up an id for a message that was given none. An equal message is then a better match."""
    is_made_up = _GENERATED_ID.fullmatch(message.id) and message.id not in shared
    has_twin = is_made_up and any(
        other.fingerprint == message.fingerprint and other.id not in shared for other in others
    )
    return replace(message, id="") if has_twin else message


def _borrowing_ids(messages: tuple[Message, ...], others: tuple[Message, ...]) -> tuple[Message, ...]:
    """A message without an id takes that of an equal message in the other list."""
    own_ids = {message.id for message in messages}
    free = defaultdict(list)
    for other in reversed(others):
        if other.id and other.id not in own_ids:
            free[other.fingerprint].append(other.id)
    return tuple(replace(m, id=free[m.fingerprint].pop()) if not m.id and free[m.fingerprint] else m for m in messages)
