"""Finds stored messages inside prompts that a node wrote, such as a template or a transcript."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.core.memory_cache import memoize
from inspector.core.thread.records import Message
from inspector.core.words import sentences, shared_start

_DISTINCTIVE = 12  # characters; a shorter text can be in a prompt by chance
_DISTINCTIVE_PART = 24
_LONG_PART = 48  # so much of a message is not in another text by chance
_EDGE_WORDS = 5
_STOPS = ".,!?"
_CODE_POINT = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|U(000[0-9a-fA-F]{5}))")
# What stands just before a message in a transcript, in XML, in JSON and in Python's repr.
_SPEAKER = re.compile(
    r"""(?:\b(?:human|user|customer|question|query|request|input|q|ai|assistant|agent|bot|tool|system|message|content
    |text)[\])*"']*[ ]?[:=][*]*\s?["']?|\('(?:human|user|ai|assistant)',[ ]["']|<\w[^<>]*>\s?)\Z""",
    re.VERBOSE,
)
_END_OF_TEXT = re.compile(r"""\Z|["'<\n]""")


def without_escapes(text: str) -> str:
    """Text without Python's, JSON's and XML's escapes."""
    if "\\" in text:
        text = _CODE_POINT.sub(lambda match: chr(int(match[1] or match[2] or match[3], 16)), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # JSON writes an emoji in two halves
        text = re.sub(r"\\+t", " ", re.sub(r"\\+[nr]", "\n", text)).replace("\\", "")
    if "&" in text:
        text = html.unescape(re.sub(r"&(?:amp;)+", "&", text))
    return text


def unescaped(text: str) -> str:
    """Text without the differences that pasting makes: escapes, letter case and spacing."""
    lines = without_escapes(text).casefold().splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


@memoize(32, lambda text: 2 * len(text))
def comparable_text(text: str) -> str:
    return unescaped(text).replace("\n", " ")


def holds_text(whole: str, part: str) -> bool:
    return bool(part.strip()) and (part in whole or comparable_text(part) in comparable_text(whole))


class Prompts:
    """The text that a node wrote for one call. Each stretch of it can be claimed by one stored text only."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._lines = "\n".join(map(unescaped, texts))
        self._flat = self._lines.replace("\n", " ")
        self._claimed = bytearray(len(self._flat))

    def claim(self, text: str) -> int:
        """Marks each free copy of a text from `comparable_text`, and counts the copies."""
        copies = 0
        for start, stop in self._places(text):
            if len(text) >= _DISTINCTIVE or self._is_quoted(start, stop):
                self._claimed[start:stop] = b"\1" * (stop - start)
                copies += 1
        return copies

    def may_hold(self, text: str) -> bool:
        """Whether the unclaimed text has a piece of this one: one of its sentences, or its start or end, cut off."""
        signs = _signs_of(text)
        return (
            any(any(self._places(sentence)) for sentence in signs.sentences)
            or any(self._is_cut_start(text, start) for start, _ in self._places(signs.start))
            or any(self._is_cut_end(text.rstrip(_STOPS), stop) for _, stop in self._places(signs.end))
        )

    def _is_cut_start(self, text: str, start: int) -> bool:
        size = shared_start(text, self._flat[start : start + len(text)])
        return _is_cut(text, size, self._lines[start + size - 1 : start + size + 1])

    def _is_cut_end(self, text: str, stop: int) -> bool:
        size = shared_start(text[::-1], self._flat[max(stop - len(text), 0) : stop][::-1])
        return _is_cut(text, size, self._lines[max(stop - size - 1, 0) : stop - size + 1][::-1])

    def holds_tool_calls(self, message: Message) -> bool:
        """Transcripts write arguments in many ways, so a call also counts when its name and its id are there."""
        return all(
            call.name.casefold() in self._flat
            and any(part in self._flat for part in map(comparable_text, (call.id, call.arguments)) if len(part) > 3)
            for call in message.tool_calls
        )

    def _places(self, text: str) -> Iterator[tuple[int, int]]:
        start = self._flat.find(text) if text else -1
        while start >= 0:
            stop = start + len(text)
            inside_a_word = len(text) < _DISTINCTIVE_PART and (self._splits_word(start) or self._splits_word(stop))
            if not inside_a_word and self._claimed.find(1, start, stop) < 0:
                yield start, stop
            start = self._flat.find(text, start + 1)

    def _splits_word(self, position: int) -> bool:
        around = self._flat[max(position - 1, 0) : position + 1]
        return len(around) == 2 and around.isascii() and around.isalnum()

    def _is_quoted(self, start: int, stop: int) -> bool:
        """Whether a short text is set out as a message, as in `User: ok`, or is the whole prompt."""
        if stop - start == len(self._lines):
            return True
        return bool(_SPEAKER.search(self._lines, max(start - 120, 0), start) and _END_OF_TEXT.match(self._lines, stop))


def _is_cut(text: str, shared: int, edge: str) -> bool:
    """`edge` is the last shared character of a prompt and the one beyond it.

    A sentence that goes on in other words only shares a few words with the text, as a policy may.
    """
    goes_on = len(edge) == 2 and edge[0] != "\n" and edge[1].isalnum()
    return not goes_on or shared >= min(len(text.rstrip(_STOPS)), _LONG_PART)


class _Signs(NamedTuple):
    start: str
    end: str
    sentences: list[str]


@memoize(32, lambda text: 3 * len(text))
def _signs_of(text: str) -> _Signs:
    words = text.split()
    edge = min(_EDGE_WORDS, max(3, len(words) // 2))
    start, end = " ".join(words[:edge])[:_LONG_PART], " ".join(words[-edge:])[-_LONG_PART:]
    long_sentences = [sentence for sentence in sentences(text) if len(sentence) >= _DISTINCTIVE_PART]
    return _Signs(_as_sign(start, text), _as_sign(end, text), long_sentences)


def _as_sign(part: str, text: str) -> str:
    """Empty if a part of a text is too short to stand for it."""
    is_distinctive = len(part) >= min(len(text), _DISTINCTIVE - 2)
    if not is_distinctive:
        return ""
    return part.rstrip(_STOPS) or part
