"""Follows one fact from the message that stated it to a model call, and names what lost it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from inspector.core.history import History
from inspector.core.ledger import Ledger, Status, ledger_of, state_read
from inspector.core.messages import turn_start
from inspector.core.records import Call, Checkpoint, Message
from inspector.core.removals import removed_by
from inspector.core.words import contains, content_words, is_negated, numbers, quantities, sentences, words

FactStatus = Literal["sent", "in_summary", "unclear", "lost"]
Grade = Literal["yes", "unclear", "no"]


@dataclass(frozen=True, slots=True)
class Fact:
    phrase: str
    source: Message | None  # None: no earlier message states it

    @property
    def sentence(self) -> str:
        said = self.source.shown if self.source else ""
        return next((sentence for sentence in sentences(said) if contains(sentence, self.phrase)), self.phrase)


@dataclass(frozen=True, slots=True)
class Trace:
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
    def verdict(self) -> str:
        return f"{self.status.replace('_', ' ')}{f' ({self.cause})' if self.cause else ''}"


def conversation(history: History, checkpoint: Checkpoint) -> list[Message]:
    """Every message that a branch has held up to a checkpoint, removed ones included, each as last edited."""
    said: dict[str, Message] = {}
    for row in history.ancestry(checkpoint):
        change = history.changes[row.id]
        for message in (*change.added, *(after for _, after in change.edited)):
            if not message.is_summary and message.role not in ("remove", "unreadable", "other"):
                said[message.id] = message
    return list(said.values())


def earlier_than(history: History, call: Call) -> list[Message]:
    """The conversation before the question that a call answers."""
    state = state_read(history, call)
    current = _current_turn(state)
    return [message for message in conversation(history, state) if message.id not in current] if state.id else []


def pin(phrase: str, earlier: Sequence[Message]) -> Fact:
    """Ties a phrase to the first message that states it; the user's own words go before an echo of them."""
    longest = max(words(phrase), key=len, default="").replace(",", "")  # a quick test, before the exact one
    holding = [m for m in earlier if longest in m.shown.casefold().replace(",", "") and contains(m.shown, phrase)]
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
    source = fact.source
    if source is None:
        prompt = (
            sentence for message in call.input if message.role == "system" for sentence in sentences(message.text)
        )
        told = next((sentence for sentence in prompt if contains(sentence, fact.phrase)), "")
        return Trace(fact, "sent", quote=told) if told else Trace(fact, "lost", "no earlier message states it")
    state, ledger, row = state_read(history, call), ledger_of(history, call), history.row_of(call)
    stored = history.holds(state, source.id)
    readers = _summarizer_rows(history, state, source)
    versions = summary_versions(history, state)
    grade, quote = match_summary(fact, state.summary.text) if state.summary else (None, "")

    def result(status: FactStatus, cause: str = "", step: Checkpoint | None = None, quote: str = "") -> Trace:
        read: Grade | None = "yes" if readers else "no" if state.summary else None
        return Trace(fact, status, cause, step, quote, "yes" if stored else "no", read, grade)

    if _own_message_sent(ledger, fact, source):
        return result("sent", quote=fact.sentence)
    if ledger.got_summary and grade == "yes":
        return result("in_summary", quote=quote)
    if ledger.got_summary and grade == "unclear":
        return result("unclear", "the summary has it in part, or in other words", versions[-1], quote)
    if echo := _repeated(ledger, state, fact):
        return result("unclear", "its own message was not sent, but another one repeats it", row, echo)
    if grade in ("yes", "unclear"):
        return result("lost", "summary not sent", row, quote)
    if readers:
        later = [readers[-1], *(version for version in versions if version.id > readers[-1].id)]
        step = next((v for v in later if not v.summary or match_summary(fact, v.summary.text)[0] == "no"), later[-1])
        return result(
            "lost", "edited out of the summary" if step.source == "update" else "dropped by the summarizer", step
        )
    removal = removed_by(history, state, source.id)
    if state.summary and (stored or removal in versions):
        return result("lost", "never shown to the summarizer", removal or versions[-1])
    if source.id in ledger.fates:
        return result("lost", "changed before sending", row)
    return result("lost", "trimmed", row) if stored else result("lost", "removed", removal)


def summary_versions(history: History, checkpoint: Checkpoint) -> list[Checkpoint]:
    """The steps up to a checkpoint that wrote, changed or cleared the summary."""
    versions: list[Checkpoint] = []
    for row in history.ancestry(checkpoint):
        if not row.problem and row.summary != (versions[-1].summary if versions else None):
            versions.append(row)
    return versions


def unsupported_numbers(call: Call) -> list[str]:
    """Figures in a reply that stand nowhere in the call's input. The numbers of a list's items do not count."""
    lines = call.output.text.splitlines() if call.output else []
    used = [n for line in lines for n in numbers(line.partition(" ")[2] if _is_list_item(line) else line)]
    given = quantities("\n".join(message.shown for message in call.input)) if used else set()
    return list(dict.fromkeys(number for number in used if number not in given))


def _is_list_item(line: str) -> bool:
    marker = line.partition(" ")[0]
    return marker.endswith((".", ")")) and marker[:-1].isdigit() and len(marker) <= 3 and marker != line.strip()


def _current_turn(state: Checkpoint) -> set[str]:
    return {message.id for message in state.messages[turn_start(state.messages) :]}


def _own_message_sent(ledger: Ledger, fact: Fact, source: Message) -> bool:
    if ledger.fate(source) is not Status.CHANGED:
        return ledger.fate(source) is Status.SENT
    pairs = zip(ledger.call.input, ledger.stored, strict=True)
    versions = [sent for sent, stored in pairs if stored and stored.id == source.id]
    return not versions or contains(versions[0].shown, fact.phrase)  # no version: it was pasted whole into a prompt


def _repeated(ledger: Ledger, state: Checkpoint, fact: Fact) -> str:
    current, wanted = _current_turn(state), content_words(fact.phrase)
    for sent, origin, stored in zip(ledger.call.input, ledger.origins, ledger.stored, strict=True):
        if stored and stored.id not in current and origin is not Status.FROM_SUMMARY:
            for sentence in sentences(sent.shown):
                if wanted <= content_words(sentence) if wanted else contains(sentence, fact.phrase):
                    return sentence
    return ""


def _summarizer_rows(history: History, state: Checkpoint, source: Message) -> list[Checkpoint]:
    return [
        row
        for row in history.ancestry(state)
        for call in history.calls_at(row)
        if call.output and history.is_summarizer(call) and history.holds(state_read(history, call), source.id)
        if source.id in ledger_of(history, call).fates
    ]
