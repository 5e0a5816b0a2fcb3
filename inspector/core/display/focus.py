"""The earlier messages that the viewer points at for one call, and what the headline says about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.display.headline import about_fact
from inspector.core.setup.scenario import Question
from inspector.core.thread.history import History
from inspector.core.thread.messages import last_question
from inspector.core.thread.prompt import STAND_IN
from inspector.core.thread.records import Call, Message
from inspector.core.verdicts.closest import closest_match
from inspector.core.verdicts.facts import Fact, earlier_than, needed_facts, pinned_fact
from inspector.core.verdicts.needs import needed_values
from inspector.core.verdicts.stored_vs_sent import state_read
from inspector.core.verdicts.tracing import trace
from inspector.core.verdicts.truncation import Count
from inspector.core.words import question_in, sentences, shortened


@dataclass(frozen=True, slots=True)
class Focus:
    """`kind` is why the messages are pointed at: needed, closest or followed."""

    kind: str = ""
    messages: Sequence[Message] = ()
    words: str = ""


def on_needs(history: History, call: Call, questions: Sequence[Question], count: Count) -> Focus | None:
    """The facts that a scenario lists, and the values that the reply's tool calls use."""
    listed = needed_facts(history, call, questions)
    facts = [*listed, *(fact for _, fact in needed_values(history, call))]
    if not facts:
        return None
    traces = [trace(history, call, fact, count) for fact in facts]
    worst = next((each for each in traces if each.status != "sent"), traces[0] if listed else None)
    return Focus("needed", [fact.source for fact in facts if fact.source], about_fact(history, worst) if worst else "")


def on_followed(history: History, call: Call, number: int, count: Count) -> Focus | None:
    """None if that message does not come before the call's question."""
    earlier = earlier_than(history, call)
    fact = pinned_fact(history, number, earlier)
    if not fact.source:
        return None
    closest = closest_match(_question(history, call), earlier)
    may_answer = closest is None or closest.source == fact.source
    return Focus("followed", [fact.source], _told("You follow", history, call, fact, count, may_answer=may_answer))


def on_closest(history: History, call: Call, count: Count) -> Focus | None:
    """None unless the call answers a question with words."""
    question = _question(history, call)
    if not question:
        return None
    if fact := closest_match(question, earlier_than(history, call)):
        words = _told("The question's closest match is", history, call, fact, count, may_answer=True)
        return Focus("closest", [fact.source] if fact.source else [], words)
    return Focus(words="No earlier statement shares a key word with the question. Press a ☆ to follow a message.")


def _question(history: History, call: Call) -> str:
    """Empty if the user asked nothing, or if the call is a part of a tool loop."""
    asked = last_question(state_read(history, call).messages)
    if not (asked and call.output) or call.output.tool_calls or any(m.role == "tool" for m in call.input[-1:]):
        return ""
    return question_in(asked.text)


def _told(lead: str, history: History, call: Call, fact: Fact, count: Count, *, may_answer: bool) -> str:
    assert fact.source
    traced = trace(history, call, fact, count)
    verdict = {
        "sent": "It was sent",
        "in_summary": "It was sent in the summary",
        "unclear": "It is unclear whether it was sent",
        "unknown": "It is unknown whether it was sent",
        "lost": f"It was not sent ({traced.cause})",
    }[traced.status]
    is_by_stand_in = call.model == STAND_IN and _question(history, call)
    if traced.is_kept and may_answer and is_by_stand_in and not _quotes(call, fact):
        verdict += ", but the stand-in did not understand it as the answer: it only matches words"
    return f"{lead} #{history.numbers[fact.source.id]}, “{shortened(fact.phrase, 50)}” {verdict}."


def _quotes(call: Call, fact: Fact) -> bool:
    reply = call.output.text if call.output else ""
    return any(shortened(sentence, 100).rstrip("…") in reply for sentence in sentences(fact.phrase))
