"""Follows one fact from the message that stated it to a model call, and names what lost it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from inspector.core.history import History
from inspector.core.messages import turn_start
from inspector.core.pasting import comparable_text, unescaped
from inspector.core.prompt import EVIDENCE_ID, SUMMARY_ID
from inspector.core.records import Call, Checkpoint, Message
from inspector.core.removals import removed_by
from inspector.core.scenario import Question
from inspector.core.stored_vs_sent import Status, StoredVsSent, compare_call, documents, state_read
from inspector.core.summaries import is_summarizer, summary_versions
from inspector.core.words import (
    contains,
    content_words,
    counted,
    folded,
    is_negated,
    numbers,
    quantities,
    sentences,
    words,
)

FactStatus = Literal["sent", "in_summary", "unclear", "lost"]
Grade = Literal["yes", "unclear", "no"]


@dataclass(frozen=True, slots=True)
class Fact:
    """A phrase, and the message that first stated it."""

    phrase: str
    source: Message | None  # None: no earlier message states it

    @property
    def sentence(self) -> str:
        said = self.source.shown if self.source else ""
        return next((sentence for sentence in sentences(said) if contains(sentence, self.phrase)), self.phrase)


@dataclass(frozen=True, slots=True)
class Trace:
    """Whether a fact reached one call, and if not, what lost it."""

    fact: Fact
    status: FactStatus
    cause: str = ""  # why it is lost or unclear
    step: Checkpoint | None = None  # where that happened
    quote: str = ""
    # The stations on the way. None: there is no summary, so no such station.
    in_state: Grade = "no"
    summarizer_read: Grade | None = None
    in_summary: Grade | None = None

    @property
    def is_kept(self) -> bool:
        return self.status in ("sent", "in_summary")

    @property
    def verdict(self) -> str:
        return f"{self.status.replace('_', ' ')}{f' ({self.cause})' if self.cause else ''}"


def conversation(history: History, checkpoint: Checkpoint) -> list[Message]:
    """Every message that a branch has held up to a checkpoint, removed ones included, each as last edited."""
    said: dict[str, Message] = {}
    top = history.top(checkpoint)
    for row in (*(history.ancestry(top) if top is not checkpoint else ()), *history.ancestry(checkpoint)):
        change = history.changes[row.id]
        for message in (*change.arrived, *(after for _, after in change.edited)):
            if not message.is_summary and message.role not in ("remove", "unreadable", "other"):
                said[message.id] = message
    return list(said.values())


def earlier_than(history: History, call: Call) -> list[Message]:
    """The conversation up to a call, without the question that the call answers."""
    state = state_read(history, call)
    question = _question(state)
    said = conversation(history, state) if state.id else []
    # Under durability="exit" the stored conversation goes on past the call.
    known = {message.id for message in state.messages}
    return [m for m in said if m.id != question and (m.id in known or not history.holds(state, m.id))]


def pin(phrase: str, earlier: Sequence[Message]) -> Fact:
    """Ties a phrase to the first message that states it; the user's own words go before an echo of them."""
    longest = max(words(phrase), key=len, default="")  # a quick test, before the exact one
    holding = [m for m in earlier if longest in folded(m.shown) and contains(m.shown, phrase)]
    return Fact(phrase, next((m for m in holding if m.role == "human"), holding[0] if holding else None))


def match_summary(fact: Fact, summary: str) -> tuple[Grade, str]:
    """How well a summary holds a fact, and the sentence that comes closest."""
    parts = sentences(summary)
    exact = [part for part in parts if contains(part, fact.phrase)]
    stated = quantities(fact.sentence)
    for part in exact:
        other_number = stated - quantities(part) and quantities(part) - stated
        if not other_number and is_negated(part) == is_negated(fact.sentence):
            return "yes", part
    if exact:
        return "unclear", exact[0]
    if contains(summary, fact.phrase):  # the phrase spans sentences
        return "yes", fact.phrase
    wanted = content_words(fact.phrase)
    closest = max(parts, key=lambda part: len(wanted & content_words(part)), default="")
    shared = len(wanted & content_words(closest))
    one_sentence = any(contains(closest, sentence) for sentence in sentences(fact.phrase))
    return ("unclear", closest) if one_sentence or (shared and 2 * shared >= len(wanted)) else ("no", "")


def trace(history: History, call: Call, fact: Fact) -> Trace:
    source, compared = fact.source, compare_call(history, call)
    if source is None:
        return _trace_without_source(compared, fact)
    state, row = compared.state, history.row_of(call)
    stored = history.holds(state, source.id)
    readers = _summarizer_rows(history, state, source)
    versions = summary_versions(history, state)
    recorded = [v for v in versions if any(is_summarizer(history, each) for each in history.calls_at(v))]
    grade, quote = match_summary(fact, state.summary.text) if state.summary else (None, "")

    def result(status: FactStatus, cause: str = "", step: Checkpoint | None = None, quote: str = "") -> Trace:
        read: Grade | None = "yes" if readers else "no" if state.summary and recorded else None
        return Trace(fact, status, cause, step, quote, "yes" if stored else "no", read, grade)

    if _own_message_sent(compared, fact, source):
        return result("sent", quote=fact.sentence)
    if compared.got_summary and grade == "yes":
        return result("in_summary", quote=quote)
    if compared.got_summary and grade == "unclear":
        return result("unclear", "the summary has it in part, or in other words", versions[-1], quote)
    if compared.fate(source) is Status.UNKNOWN:
        return result("unclear", "it is unknown whether its message was sent", row)
    if echo := _repeated(compared, fact):
        return result("unclear", "its own message was not sent, but another one repeats it", row, echo)
    if grade in ("yes", "unclear") and compared.summary is Status.UNKNOWN:
        return result("unclear", "only a part of the summary was sent", row, quote)
    if grade in ("yes", "unclear"):
        return result("lost", "summary not sent", row, quote)
    if compared.fate(source) is Status.CHANGED:
        return result("lost", "changed before sending", row)
    if readers:
        later = [readers[-1], *(version for version in versions if version.id > readers[-1].id)]
        step = next((v for v in later if not v.summary or match_summary(fact, v.summary.text)[0] == "no"), later[-1])
        return result(
            "lost", "edited out of the summary" if step.source == "update" else "dropped by the summarizer", step
        )
    removal = removed_by(history, state, source.id)
    if state.namespace and not (stored or removal):
        removal = removed_by(history, history.top(state), source.id)
        return result("lost", "removed" if removal else "not passed to the subgraph", removal or row)
    if state.summary and recorded and (stored or removal in recorded):
        return result("lost", "never shown to the summarizer", removal or versions[-1])
    return result("lost", _how_left_out(compared, source), row) if stored else result("lost", "removed", removal)


def _how_left_out(compared: StoredVsSent, source: Message) -> str:
    """Trimming drops the oldest messages. If an older one was sent, something else picked among them."""
    older = takewhile(lambda message: message.id != source.id, compared.state.messages)
    is_picked = any(compared.reached(m) and m.role != "system" and not m.is_summary for m in older)
    return "filtered out" if is_picked else "trimmed"


def pinned_fact(history: History, wanted: str | int, earlier: Sequence[Message]) -> Fact:
    """A phrase, or a message by its number."""
    if isinstance(wanted, str):
        return pin(wanted, earlier)
    message = next((message for message in earlier if history.numbers[message.id] == wanted), None)
    return Fact(message.shown if message else f"#{wanted}", message)


def _trace_without_source(compared: StoredVsSent, fact: Fact) -> Trace:
    """No earlier message states the phrase, but a prompt, the summary or the question may."""
    for message, origin in zip(compared.call.input, compared.origins, strict=True):
        if contains(text := unescaped(message.shown), unescaped(fact.phrase)):
            summary = compared.state.summary
            in_summary = origin is Status.FROM_SUMMARY and summary and contains(summary.text, fact.phrase)
            parts = (*sentences(message.shown), *sentences(text))
            quote = next((sentence for sentence in parts if contains(sentence, fact.phrase)), fact.phrase)
            return Trace(fact, "in_summary" if in_summary else "sent", quote=quote)
    return Trace(fact, "lost", "no earlier message states it" if compared.state.id else "not in the input")


def unsupported_numbers(call: Call) -> list[str]:
    """Figures in a reply that stand nowhere in the call's input. The numbers of a list's items do not count."""
    reply = call.output.text if call.output else ""
    lines = reply.replace(f" {counted(len(call.input), 'message')}", "").splitlines()  # that count is in the input
    used = [n for line in lines for n in numbers(line.partition(" ")[2] if _is_list_item(line) else line)]
    given = quantities("\n".join(message.shown for message in call.input)) if used else set()
    return list(dict.fromkeys(number for number in used if number not in given))


def _is_list_item(line: str) -> bool:
    marker = line.partition(" ")[0]
    return marker.endswith((".", ")")) and marker[:-1].isdigit() and len(marker) <= 3 and marker != line.strip()


def _question(state: Checkpoint) -> str:
    """The id of the latest human message."""
    return next((message.id for message in reversed(state.messages) if message.role == "human"), "")


def _own_message_sent(compared: StoredVsSent, fact: Fact, source: Message) -> bool:
    if compared.fate(source) in (Status.SENT, Status.WITHHELD):
        return compared.fate(source) is Status.SENT
    # A part of the message was sent, so it depends on whether the phrase is in that part.
    pairs = list(zip(compared.call.input, compared.stored, strict=True))
    versions = [sent for sent, stored in pairs if stored and stored.id == source.id]
    if versions:
        return contains(versions[0].shown, fact.phrase)
    wanted = unescaped(fact.sentence if compared.fate(source) is Status.UNKNOWN else fact.phrase)
    is_part = compared.fate(source) is Status.CHANGED or wanted != unescaped(source.text)
    return is_part and any(contains(unescaped(sent.shown), wanted) for sent, stored in pairs if not stored)


def _repeated(compared: StoredVsSent, fact: Fact) -> str:
    """A sentence of the input that says the same. The question, the summary and retrieved evidence do not count."""
    state, wanted = compared.state, content_words(fact.phrase)
    question = _question(state)
    not_counted = [message.text for message in state.messages if message.id == question]
    not_counted += [passage["page_content"] for passage in documents(state)]
    not_counted += [state.summary.text] if state.summary else []
    for sent, stored in zip(compared.call.input, compared.stored, strict=True):
        if stored and stored.id != question and not (state.summary and state.summary.message_id == stored.id):
            for sentence in sentences(sent.shown):
                if contains(sentence, fact.phrase) or (wanted and wanted <= content_words(sentence)):
                    return sentence
        elif not stored and sent.id not in (EVIDENCE_ID, SUMMARY_ID):
            prompt = comparable_text(sent.shown)
            for text in filter(None, map(comparable_text, not_counted)):
                prompt = prompt.replace(text, "\n")
            if contains(prompt, fact.phrase):
                return fact.phrase
    return ""


def _summarizer_rows(history: History, state: Checkpoint, source: Message) -> list[Checkpoint]:
    return [
        row
        for row in history.ancestry(state)
        for call in history.calls_at(row)
        if call.output and is_summarizer(history, call) and history.holds(history.before(row) or row, source.id)
        if compare_call(history, call).fate(source) is not Status.WITHHELD
    ]


def needed_facts(history: History, call: Call, questions: Sequence[Question]) -> list[Fact]:
    """The facts that a scenario lists for the question that this call answers."""
    messages = state_read(history, call).messages if questions else ()
    asked = messages[turn_start(messages)].text if messages else None
    phrases = [phrase for question in questions if question.text == asked for phrase in question.needs]
    earlier = earlier_than(history, call) if phrases else []
    return [pin(phrase, earlier) for phrase in dict.fromkeys(phrases)]
