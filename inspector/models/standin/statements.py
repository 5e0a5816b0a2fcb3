"""The statements that a model's input holds, each with who made it."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from inspector.core.memory_cache import memoize
from inspector.core.setup.scenario import Passage
from inspector.core.thread.prompt import EVIDENCE_LEAD, MIDDLEWARE_LEAD, SUMMARY_LEAD
from inspector.core.thread.records import Message, size_of
from inspector.core.words import content_words, is_question, sentences

NO_MATCH = "Nothing in the messages I was given matches that."
NOTED = "Noted."
GREETING = "Hello. Tell me something, then ask me about it."
WELCOME = "You are welcome."
NO_STATEMENT = "I was given no statement of yours that bears on it."
_SUMMARY_LEADS = (SUMMARY_LEAD, MIDDLEWARE_LEAD)
_QUOTE = re.compile(r"“([^”]+)”")
_OWN_LEADS = ("You said: “", "The summary says: “", "A tool returned: “", "I said: “", "My instructions say: “", "[")
_TRANSCRIPT_LINE = re.compile(r'<message type="(\w+)"[^>]*>(.*?)</message>', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Statement:
    """One sentence of the input, with its speaker."""

    speaker: str  # a role, or "summary"
    text: str
    words: frozenset[str]


def statements(messages: Sequence[Message]) -> list[Statement]:
    return [statement for message in messages for statement in _statements((message.role, message.text))]


@memoize(16, lambda said: 10 * size_of(said))
def _statements(said: tuple[str, str]) -> tuple[Statement, ...]:
    role, text = said
    if text.startswith(EVIDENCE_LEAD):
        return ()
    if lead := next((lead for lead in _SUMMARY_LEADS if text.startswith(lead)), None):
        role, text = "summary", text.removeprefix(lead)
    elif role == "ai" and (text == NOTED or text.startswith((*_OWN_LEADS, NO_MATCH, GREETING, WELCOME))):
        text = "\n".join(_QUOTE.findall(text))  # of the stand-in's own replies, only what they quote is content
    return tuple(Statement(role, s, content_words(s)) for s in sentences(text) if not is_question(s))


def passages(messages: Sequence[Message]) -> list[Passage] | None:
    """The retrieved evidence in an input; None when it has no evidence message."""
    for message in reversed(messages):
        if message.text.startswith(EVIDENCE_LEAD):
            found = re.findall(r"^\[(.*?)\] (.*?)(?=\n\[|\Z)", message.text, re.MULTILINE | re.DOTALL)
            return [Passage(source, text) for source, text in found]
    return None


def unpack_transcript(message: Message) -> list[Message]:
    """LangChain's summarizer sends one message: its instructions, then the conversation as XML."""
    lines = _TRANSCRIPT_LINE.findall(message.text)
    said = [
        Message(role, html.unescape(re.sub(r"<tool_call.*?</tool_call>|</?content>", "", body))) for role, body in lines
    ]
    return [Message("system", message.text.partition("<message")[0]), *said]
