"""The earlier messages that the viewer points at for one call, and what the headline says about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inspector.core.setup.scenario import Question
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.every_call import badness
from inspector.core.verdicts.facts import Fact, earlier_than, needed_facts
from inspector.core.verdicts.needs import needed_values
from inspector.core.verdicts.stored_vs_sent import StoredVsSent
from inspector.core.verdicts.summary_match import Judge
from inspector.core.verdicts.tracing import Trace, trace
from inspector.core.verdicts.truncation import Count
from inspector.core.words import key_words, question_in, sentences, shortened

_MOST_STATEMENTS = 20
_LINE_START, _LEAD_IN = 30, 12  # characters
_VERDICTS = {
    "sent": "It got {}",
    "in_summary": "The summary carries {}",
    "summarized": "Whether it gets {} is left to the summary",
    "to_check": "To check: does the summary keep {}?",
    "unclear": "It is unclear whether it got {}",
    "unknown": "It is unknown whether it got {}",
    "lost": "It did not get {}",
}


@dataclass(frozen=True, slots=True)
class Focus:
    """`kind` is why the messages are pointed at: needed or followed. `told` is the fact that the headline names."""

    kind: str = ""
    messages: Sequence[Message] = ()
    told: Trace | None = None
    traces: Sequence[Trace] = ()


@dataclass(frozen=True, slots=True)
class Followed:
    """A message by its content, since under another strategy it has another id and can have another number."""

    role: str
    text: str
    copy: int = 0  # its place among the messages that are equal to it

    def among(self, messages: Iterable[Message]) -> Message | None:
        copies = _copies(self.role, self.text, messages)
        return copies[self.copy] if self.copy < len(copies) else None


def followed_as(message: Message, messages: Iterable[Message]) -> Followed:
    ids = [each.id for each in _copies(message.role, message.shown, messages)]
    return Followed(message.role, message.shown, ids.index(message.id) if message.id in ids else 0)


def _copies(role: str, text: str, messages: Iterable[Message]) -> list[Message]:
    return [message for message in messages if message.role == role and message.shown == text]


def on_needs(
    history: History, call: Call, questions: Sequence[Question], count: Count, judge: Judge | None
) -> Focus | None:
    """The facts that a scenario lists, and the values that the reply's tool calls use."""
    listed = needed_facts(history, call, questions)
    facts = [*listed, *(fact for _, fact in needed_values(history, call))]
    if not facts:
        return None
    traces = [trace(history, call, fact, count, judge=judge) for fact in facts]
    worst = max(traces, key=badness)
    told = worst if listed or worst.status != "sent" else None
    return Focus(
        "needed", list(dict.fromkeys(fact.source for fact in (worst.fact, *facts) if fact.source)), told, traces
    )


def on_followed(history: History, call: Call, followed: Followed, count: Count, judge: Judge | None) -> Focus | None:
    """None if that message does not come before the call's question."""
    if not (message := followed.among(earlier_than(history, call))):
        return None
    traced = trace(history, call, Fact(message.shown, message), count, judge=judge)
    return Focus("followed", [message], traced, [traced])


def quotes_of(focus: Focus) -> dict[Message, str]:
    """Where a message has its fact too far in to be seen: the words around that fact."""
    quotes = {}
    for fact in (each.fact for each in sorted(focus.traces, key=badness)):
        place = fact.source.shown.find(fact.value or fact.phrase) if fact.source else 0
        if fact.source and place > _LINE_START:
            quotes[fact.source] = f"…{shortened(fact.source.shown[place - _LEAD_IN :], 200)}"
    return quotes


def about_fact(history: History, traced: Trace, phrase: str) -> str:
    """What became of a fact, for the headline. `phrase` is the fact in the form to show."""
    source = f" from #{history.numbers[traced.fact.source.id]}" if traced.fact.source else ""
    sentence = _VERDICTS[traced.verdict].format(f"“{shortened(phrase, 50)}”{source}")
    if traced.is_to_check:
        return sentence
    remarks = [traced.cause if traced.status == "lost" else "", traced.judge and f"judged by {traced.judge}"]
    return f"{sentence} ({', '.join(filter(None, remarks))})." if any(remarks) else f"{sentence}."


def missed_statements(history: History, compared: StoredVsSent) -> list[Message]:
    """The user's statements that a call did not get. Those that share the most words with its question come first.

    The order is a guess, so it only decides what stays in sight.
    """
    question = last_question(compared.state.messages)
    asked = key_words(question.text) if question else frozenset()
    missed = [
        message
        for message in earlier_than(history, compared.call)
        if message.is_from_user and not compared.reached(message) and _states_something(message.text)
    ]
    return sorted(missed, key=lambda message: -len(asked & key_words(message.text)))[:_MOST_STATEMENTS]


def _states_something(text: str) -> bool:
    return not all(map(question_in, sentences(text)))
