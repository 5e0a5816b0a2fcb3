"""What a fact is, and which message of a conversation first stated it. `tracing.py` follows it from there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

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
    said: dict[str, Message] = {}
    top = history.top(checkpoint)
    outer_rows = () if top is checkpoint else history.ancestry(top)
    for row in (*outer_rows, *history.ancestry(checkpoint)):
        change = history.changes[row.id]
        for message in (*change.arrived, *(after for _, after in change.edited)):
            if not message.is_summary and message.role not in ("remove", "unreadable", "other"):
                said[message.id] = message
    return list(said.values())


def earlier_than(history: History, call: Call) -> list[Message]:
    """The conversation up to a call, without the question that the call answers."""
    question = last_question(state_read(history, call).messages)
    return [message for message in said_before(history, call) if not (question and message.id == question.id)]


def said_before(history: History, call: Call) -> list[Message]:
    """The conversation up to a call."""
    history = history.around(call)
    state = state_read(history, call)
    said = {message.id: message for message in conversation(history, state)} if state.id else {}
    # A recorded state can hold messages that no checkpoint has.
    said |= {message.id: message for message in state.messages if call.state and not message.is_summary}
    if history.read_by(call):
        return list(said.values())
    # Under durability="exit" the stored conversation goes on past the call.
    known = {message.id for message in state.messages}
    return [message for message in said.values() if message.id in known or not history.holds(state, message.id)]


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
