"""What a fact is, and which message of a conversation first stated it. `tracing.py` follows it from there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal
from weakref import WeakKeyDictionary

from inspector.core.setup.scenario import Question
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.verdicts.pasting import comparable_text
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.core.verdicts.values import find_value, is_value
from inspector.core.words import (
    contains,
    counted,
    folded,
    numbers,
    quantities,
    sentences,
    words,
)

Grade = Literal["yes", "unclear", "no"]
_last_conversation: WeakKeyDictionary[History, tuple[tuple[Checkpoint, ...], dict[str, Message]]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Fact:
    """A value or a phrase, and the message that first stated it."""

    phrase: str  # as it was asked for
    source: Message | None  # None: no earlier message states it
    value: str = ""  # for a value: its exact spelling

    @property
    def sentence(self) -> str:
        return self.quote_from(self.source.shown if self.source else "")

    def is_in(self, text: str) -> bool:
        if self.value:
            return bool(find_value(self.value, text))
        return contains(text, self.phrase) or contains(comparable_text(text), comparable_text(self.phrase))

    def quote_from(self, text: str) -> str:
        return next((sentence for sentence in sentences(text) if self.is_in(sentence)), self.phrase)


def conversation(history: History, checkpoint: Checkpoint) -> list[Message]:
    """Every message that a branch has held up to a checkpoint, removed ones included, each as last edited."""
    return list(_conversation(history, checkpoint).values())


def _conversation(history: History, checkpoint: Checkpoint) -> dict[str, Message]:
    """Calls are looked at in their order, so the last result is kept and only added to."""
    top = history.top(checkpoint)
    rows = (() if top is checkpoint else history.ancestry(top)) + history.ancestry(checkpoint)
    known_rows, known = _last_conversation.get(history, ((), {}))
    done = len(known_rows) if rows[: len(known_rows)] == known_rows else 0
    said = dict(known) if done else {}
    for row in rows[done:]:
        change = history.changes[row.id]
        for message in (*change.arrived, *(after for _, after in change.edited)):
            if not message.is_summary and message.role not in ("remove", "unreadable", "other"):
                said[message.id] = message
    _last_conversation[history] = (rows, said)
    return said


def earlier_than(history: History, call: Call) -> list[Message]:
    """The conversation up to a call, without the question that the call answers."""
    question = last_question(state_read(history, call).messages)
    said = [message for message in said_before(history, call) if not (question and message.id == question.id)]
    return said + [each for each in unstored_results(history, call) if each.id in history.numbers and each not in said]


def unstored_results(history: History, call: Call) -> list[Message]:
    """The tool results that earlier calls of its branch read, and that no checkpoint has."""
    stored = {message.tool_call_id for message in history.versions}
    found = []
    for earlier in history.calls[: history.call_position.get(call.id, 0)] if history.checkpoints else ():
        read = takewhile(lambda message: message.role == "tool", reversed(earlier.input))
        results = [message for message in read if message.tool_call_id not in stored]
        if results and (row := history.row_of(earlier)) and (own := history.row_of(call)):
            found += results if history.top(row) in history.line(history.top(own)) else []
    return found


def said_before(history: History, call: Call) -> list[Message]:
    """The conversation up to a call."""
    return list(said_by_id(history, call).values())


def said_by_id(history: History, call: Call) -> Mapping[str, Message]:
    history = history.around(call)
    state = state_read(history, call)
    said = _conversation(history, state) if state.id else {}
    if call.state:  # it can hold messages that no checkpoint has
        said = said | {message.id: message for message in state.messages if not message.is_summary}
    if history.read_by(call):
        return said
    # Under durability="exit" the stored conversation goes on past the call.
    known = {message.id for message in state.messages}
    return {key: message for key, message in said.items() if key in known or not history.holds(state, key)}


def pin(phrase: str, earlier: Sequence[Message]) -> Fact:
    """Ties a fact to the first message that states it; the user's own words go before an echo of them."""
    value = phrase.strip() if is_value(phrase.strip()) else ""
    if value:
        # Someone may type it in another letter case than the conversation has.
        spellings = [find_value(value, message.shown, any_case=True) for message in earlier]
        value = value if value in spellings else next(filter(None, spellings), value)
        holding = [message for message, spelling in zip(earlier, spellings, strict=True) if spelling == value]
    else:
        longest = max(words(phrase), key=len, default="")  # a quick test, before the exact one
        holding = [m for m in earlier if longest in folded(m.shown) and contains(m.shown, phrase)]
    return Fact(phrase, next((m for m in holding if m.is_from_user), holding[0] if holding else None), value)


def pinned_fact(history: History, wanted: str | int, earlier: Sequence[Message]) -> Fact:
    """A phrase, or a message by its number."""
    if isinstance(wanted, str):
        return pin(wanted, earlier)
    message = next((message for message in earlier if history.numbers[message.id] == wanted), None)
    return message_fact(wanted, message)


def message_fact(number: int, message: Message | None) -> Fact:
    return Fact(message.shown if message else f"#{number}", message)


def needed_facts(history: History, call: Call, questions: Sequence[Question]) -> list[Fact]:
    """The facts that a scenario lists for the question that this call answers."""
    asked = last_question(state_read(history, call).messages) if questions else None
    phrases = [phrase for question in questions if asked and question.text == asked.text for phrase in question.needs]
    earlier = earlier_than(history, call) if phrases else []
    return [pin(phrase, earlier) for phrase in dict.fromkeys(phrases)]


def unsupported_numbers(call: Call) -> list[str]:
    """Figures in a reply that stand nowhere in the call's input. The numbers of a list's items do not count."""
    reply = call.output.text if call.output else ""
    lines = reply.replace(f" {counted(len(call.input), 'message')}", "").splitlines()  # the input's own size
    used = [n for line in lines for n in numbers(line.partition(" ")[2] if _is_list_item(line) else line)]
    given = quantities("\n".join(message.shown for message in call.input)) if used else set()
    return list(dict.fromkeys(number for number in used if number not in given))


def _is_list_item(line: str) -> bool:
    marker = line.partition(" ")[0]
    return marker.endswith((".", ")")) and marker[:-1].isdigit() and len(marker) <= 3 and marker != line.strip()
