"""The one rule for "did this fact reach the model?". It also names where the fact is, or what lost it.

A value reached the model when it is anywhere in the input, exactly. A phrase did when its own message, a later
statement of it by the user, or the summary was sent. A phrase that no earlier message states can be anywhere.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from operator import attrgetter
from typing import Literal, get_args

from inspector.core.thread.blocks import DOCUMENTS, content_of, every_string
from inspector.core.thread.history import History
from inspector.core.thread.messages import attachments, last_question
from inspector.core.thread.prompt import EVIDENCE_ID, SUMMARY_ID, VARIABLES_ID
from inspector.core.thread.records import Call, Checkpoint, Message
from inspector.core.thread.summaries import summary_versions
from inspector.core.verdicts.echoes import unfounded_echoes
from inspector.core.verdicts.facts import Fact, Grade
from inspector.core.verdicts.losses import in_summary, is_carried_offline, summarizer_read, why_lost
from inspector.core.verdicts.pasting import comparable_text, unescaped
from inspector.core.verdicts.provider_context import received, sent_schemas, unsure_texts
from inspector.core.verdicts.stored_vs_sent import Status, StoredVsSent, compare_call, documents
from inspector.core.verdicts.summary_match import Judge, Judgement, OpenFact, Reading, match_summary
from inspector.core.verdicts.truncation import Count, truncation_notice
from inspector.core.verdicts.values import find_value
from inspector.core.words import contains, content_words, folded, is_question, sentences, words

# From the best to the worst. summarized: a replay's offline summarizer read it, so the user's own model would decide.
Verdict = Literal["sent", "in_summary", "summarized", "to_check", "unclear", "unknown", "lost"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
THE_SUMMARY = "the summary"
_LEFT_OUT_OFFLINE = "dropped by the summarizer, which is an offline one here; your own model decides"
_REWORDED = "the summary may have it in other words"


@dataclass(frozen=True, slots=True)
class Trace:
    """Whether a fact reached one call. `unclear`: what we can read does not settle it. `unknown`: we cannot see all."""

    fact: Fact
    verdict: Verdict
    cause: str = ""  # why it is lost, unclear or unknown
    step: Checkpoint | None = None  # where that happened
    quote: str = ""
    where: str = ""  # the part of the input that has it
    # The stations on the way. None: there is no summary, so no such station.
    in_state: Grade = "no"
    summarizer_read: Grade | None = None
    in_summary: Grade | None = None
    open_fact: OpenFact | None = None  # the words of the summary did not settle it
    judge: str = ""  # who was asked about that,
    reading: Reading | None = None  # and the answer

    @property
    def is_to_check(self) -> bool:
        return self.verdict == "to_check"

    @property
    def is_kept(self) -> bool:
        return self.verdict in ("sent", "in_summary")

    @property
    def was_never_stated(self) -> bool:
        """Probably a typing mistake: no strategy could have kept it."""
        return self.verdict == "lost" and not self.fact.source

    @property
    def status(self) -> str:
        """The verdict under its public name for a fact."""
        if self.verdict == "summarized" and self.in_summary == "yes":
            return "in_summary"
        return "unclear" if self.verdict in ("summarized", "to_check") else self.verdict

    @property
    def in_words(self) -> str:
        if self.verdict == "summarized":
            return "left to the summary"
        judged = f"judged by {self.judge}" if self.judge and not self.is_to_check else ""
        remarks = ", ".join(filter(None, [self.cause, judged]))
        return self.verdict.replace("_", " ") + (f" ({remarks})" if remarks else "")


@dataclass(frozen=True, slots=True)
class InputPart:
    """A part of an input."""

    name: str
    text: str


def trace(
    history: History,
    call: Call,
    fact: Fact,
    count: Count,
    *,
    judge: Judge | None = None,
    excuses_stand_in: bool = False,
) -> Trace:
    """With `excuses_stand_in`, the stand-in's summaries count as offline ones, so what they omit is not lost."""
    steps, compared = history.around(call), compare_call(history, call)
    source, state = fact.source, compared.state
    if source and not fact.value:
        found = _stated(history, compared, fact, source)
    else:
        found = _anywhere(history, compared, fact)
    grade, quote = in_summary(steps, state, fact)
    if not found and source and grade == "yes" and compared.got_summary:
        found = Trace(fact, "in_summary", quote=quote, where=THE_SUMMARY)
    traced = found or _out_of_sight(call, compared, fact) or _in_doubt(steps, compared, fact, grade, quote)
    is_offline = not (found and found.verdict == "sent") and is_carried_offline(steps, compared, fact, excuses_stand_in)
    if traced and traced.open_fact and not is_offline and judge and (judgement := judge(traced.open_fact)):
        traced = _judged(traced, judgement)
        grade = grade if traced.is_to_check else "yes" if traced.is_kept else "no"
        if traced.verdict == "lost" and (other := _in_doubt(steps, compared, fact, "no", "")):
            traced = other
    if traced is None:
        cause, step = why_lost(steps, compared, fact)
        traced = Trace(fact, "lost", cause, step, quote)
    elif traced.verdict != "lost" and (notice := truncation_notice(history, call, count)):
        traced = Trace(fact, "unclear", notice, steps.row_of(call), traced.quote, traced.where)
    if is_offline:
        traced = (
            replace(traced, verdict="summarized") if traced.is_kept else Trace(fact, "summarized", _LEFT_OUT_OFFLINE)
        )
    return replace(
        traced,
        step=traced.step if steps is history else None,  # a run with no checkpointer has no step to show
        in_state="yes" if source and source.id in map(attrgetter("id"), state.messages) else "no",
        summarizer_read=summarizer_read(steps, state, fact),
        in_summary=grade if state.summary else None,
    )


def _judged(traced: Trace, judgement: Judgement) -> Trace:
    traced = replace(traced, judge=judgement.judge, reading=judgement.reading, quote=judgement.quote or traced.quote)
    if judgement.reading is None:
        return replace(traced, cause=f"{judgement.judge} gave no answer that can be used")
    if judgement.reading == "kept":
        return replace(traced, verdict="in_summary", cause="", step=None, where=THE_SUMMARY)
    return replace(traced, verdict="lost", cause=f"{judgement.reading} by the summarizer")


def leak(history: History, call: Call, secret: str) -> InputPart | None:
    """Where a request has any occurrence of a text: inside a longer word too, and in what a provider then ignores."""
    wanted = folded(comparable_text(secret))
    summary = compare_call(history, call).state.summary
    for message in call.input:
        texts = [message.shown, *every_string(json.loads(message.blocks or "[]"))]
        for text in texts:
            if secret in text or wanted in folded(comparable_text(text)) or contains(unescaped(text), wanted):
                is_summary = summary and summary.text in text and wanted in folded(comparable_text(summary.text))
                quote = next((part for part in sentences(text) if wanted in folded(comparable_text(part))), text)
                return InputPart(THE_SUMMARY if is_summary else _named(history, call, message), quote)
    return InputPart("the tool schemas", secret) if wanted in folded(comparable_text(call.tools)) else None


def _named(history: History, call: Call, message: Message) -> str:
    if message.id == VARIABLES_ID:
        return "the variables of its prompt"
    context = received(history, call)
    is_left_out = message in context.left_out and message not in context.messages
    return f"a {message.role} message{f' ({context.management})' if is_left_out else ''}"


def unread_blocks(messages: Iterable[Message]) -> list[str]:
    return list(dict.fromkeys(kind for message in messages for kind in content_of(message.blocks).unread))


# Sent


def _places(history: History, compared: StoredVsSent, skipped: Collection[Message]) -> Iterator[InputPart]:
    """Every text of the input. The summary comes last, since a fact that is elsewhere too does not depend on it."""
    summary = compared.state.summary if compared.got_summary else None
    for message, stored, origin in zip(compared.call.input, compared.stored, compared.origins, strict=True):
        if message in skipped or stored in skipped:
            continue
        text = message.shown.replace(summary.text, "\n") if summary else message.shown
        if origin is Status.FROM_SUMMARY and text == message.shown and not message.blocks:
            yield InputPart(THE_SUMMARY, text)  # it has the summary in another form
        elif stored:
            yield InputPart(_numbered(history, stored), text)
        elif origin is Status.EVIDENCE:
            yield InputPart("the retrieved text", text)
        else:
            yield InputPart("the system prompt" if message.role == "system" else f"a {message.role} message", text)
    yield InputPart("the tool schemas", sent_schemas(compared.call))
    if summary:
        yield InputPart(THE_SUMMARY, summary.text)
    for message in compared.call.input:
        yield InputPart(THE_SUMMARY, content_of(message.blocks).compaction or "")


def _numbered(history: History, message: Message) -> str:
    return f"message #{history.numbers[message.id]}"


def _anywhere(history: History, compared: StoredVsSent, fact: Fact) -> Trace | None:
    summarized, source, echoes = None, fact.source, unfounded_echoes(history, fact)
    is_as_stored = source and compared.whole_at is not None and source in reversed(compared.state.messages)
    own = (
        [InputPart(_numbered(history, source), source.shown)]
        if source and is_as_stored and source not in echoes
        else []
    )
    for place in chain(own, _places(history, compared, echoes)):  # its own message first, since an input can be long
        if fact.is_in(place.text):
            found = Trace(fact, "sent", quote=fact.quote_from(place.text), where=place.name)
            if place.name != THE_SUMMARY:
                return found
            summarized = summarized or replace(found, verdict="in_summary")
    return summarized


def _stated(history: History, compared: StoredVsSent, fact: Fact, source: Message) -> Trace | None:
    if _own_message_sent(compared, fact, source):
        return Trace(fact, "sent", quote=fact.sentence, where=_numbered(history, source))
    question = last_question(compared.state.messages)
    for message in compared.with_fate(Status.SENT):
        if message.is_from_user and (statement := _statement(message, fact, is_last=message is question)):
            return Trace(fact, "sent", quote=statement, where=_numbered(history, message))
    return None


def _own_message_sent(compared: StoredVsSent, fact: Fact, source: Message) -> bool:
    if compared.fate(source) in (Status.SENT, Status.WITHHELD) or source.id in compared.guessed:
        return compared.fate(source) is Status.SENT
    # A part of the message was sent, so it depends on whether the phrase is in that part.
    pairs = list(zip(compared.call.input, compared.stored, strict=True))
    versions = [sent for sent, stored in pairs if stored and stored.id == source.id]
    if versions:
        return contains(versions[0].shown, fact.phrase)
    wanted = unescaped(fact.sentence if compared.fate(source) is Status.UNKNOWN else fact.phrase)
    is_part = compared.fate(source) is Status.CHANGED or wanted != unescaped(source.text)
    prompts = (_without_quoted(compared, sent) for sent, stored in pairs if not stored)
    return is_part and any(contains(prompt, wanted) for prompt in prompts)


def _statement(message: Message, fact: Fact, *, is_last: bool) -> str:
    """The sentence in which the user says it again. To ask about it, or to attach a document that has it, is not."""
    if not contains(message.text, fact.phrase) or any(kind in DOCUMENTS for kind in attachments(message)):
        return ""
    if len(words(message.text)) == 1:  # a second "Yes." answers another question
        return ""
    said = [sentence for sentence in sentences(message.text) if not is_question(sentence)]
    grade, sentence = match_summary(fact, "\n".join(said))
    is_the_question = is_last and len(sentences(message.text)) == 1 and not contains(sentence, fact.sentence)
    return sentence if grade == "yes" and not is_the_question else ""


# Not settled


def _out_of_sight(call: Call, compared: StoredVsSent, fact: Fact) -> Trace | None:
    if not compared.is_settled:
        return Trace(fact, "unknown", compared.management)
    for place, text in unsure_texts(call):
        if fact.is_in(text):
            cause = f"it is only in {place}, which may not reach the model"
            return Trace(fact, "unknown", cause, quote=fact.quote_from(text), where=place)
    could_be_anywhere = fact.value or not fact.source
    if could_be_anywhere and (kinds := unread_blocks(compared.call.input)):
        return Trace(fact, "unknown", f"the input has a block that cannot be read: {', '.join(kinds)}")
    return None


def _in_doubt(history: History, compared: StoredVsSent, fact: Fact, grade: Grade, quote: str) -> Trace | None:
    """`grade` and `quote` are those of the summary."""
    row, summary = history.row_of(compared.call), compared.state.summary
    if summary and fact.source and compared.got_summary and grade == "unclear":
        written = next(reversed(summary_versions(history, compared.state)), row)
        open_fact = OpenFact(fact.phrase, fact.sentence, summary.text)
        return Trace(fact, "to_check", _REWORDED, written, quote, open_fact=open_fact)
    if fact.value:
        spellings = (find_value(fact.value, message.shown, any_case=True) for message in compared.call.input)
        other = next((each for each in spellings if each not in ("", fact.value)), "")
        return Trace(fact, "unclear", "the input has it in another letter case", row, other) if other else None
    if not fact.source:
        return None
    if compared.fate(fact.source) is Status.UNKNOWN and fact.source.id not in compared.guessed:
        return Trace(fact, "unclear", "it is unknown whether its message was sent", row)
    if echo := _echo(compared, fact):
        return Trace(fact, "unclear", "its own message was not sent, but another one repeats it", row, echo)
    if grade != "no" and compared.summary is Status.UNKNOWN:
        return Trace(fact, "unclear", "only a part of the summary was sent", row, quote)
    return None


def _echo(compared: StoredVsSent, fact: Fact) -> str:
    """A sentence of the input that may say the same. A question, the summary and retrieved evidence do not count."""
    state, wanted = compared.state, content_words(fact.phrase)
    question = last_question(state.messages)
    for sent, stored in zip(compared.call.input, compared.stored, strict=True):
        if stored is None:
            if sent.id not in (EVIDENCE_ID, SUMMARY_ID) and contains(_without_quoted(compared, sent), fact.phrase):
                return fact.phrase
        elif not (state.summary and state.summary.message_id == stored.id):
            for sentence in sentences(sent.shown):
                if stored is question and is_question(sentence):
                    continue
                has_same_words = stored is not question and wanted and wanted <= content_words(sentence)
                if has_same_words or contains(sentence, fact.phrase):
                    return sentence
    return ""


def _without_quoted(compared: StoredVsSent, prompt: Message) -> str:
    """A prompt without the question, the documents and the summary that were pasted into it."""
    state, question = compared.state, last_question(compared.state.messages)
    quoted = [passage["page_content"] for passage in documents(state)]
    quoted += [each.text for each in (question, state.summary) if each]
    text = comparable_text(prompt.shown)
    for part in filter(None, map(comparable_text, quoted)):
        text = text.replace(part, "\n")
    return text
