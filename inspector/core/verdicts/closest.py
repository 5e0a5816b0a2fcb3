"""Which earlier message a typed question is probably about. It is a guess from shared words, and is shown as one."""

from collections import Counter
from collections.abc import Sequence

from inspector.core.memory_cache import memoize
from inspector.core.thread.records import Message
from inspector.core.verdicts.facts import Fact
from inspector.core.words import content_words, key_words, question_in, sentences


def closest_match(question: str, earlier: Sequence[Message]) -> Fact | None:
    """The user's statement that shares the most with the question. Rare and long words count for more."""
    asked = key_words(question)
    matches = [
        (Fact(sentence, message), said)
        for message in earlier
        if message.is_from_user
        for sentence, said in _statements(message.text)
        if said & asked
    ]
    frequency = Counter(word for _, said in matches for word in said & asked)

    def rank(match: tuple[Fact, frozenset[str]]) -> tuple[float, int]:
        said = match[1]
        return sum(min(len(word), 4) / frequency[word] for word in sorted(said & asked)), -len(said)

    return max(reversed(matches), key=rank)[0] if matches else None


@memoize(16, lambda text: 20 * len(text))
def _statements(text: str) -> list[tuple[str, frozenset[str]]]:
    """Each sentence that is not a question, with its content words."""
    return [(sentence, content_words(sentence)) for sentence in sentences(text) if not question_in(sentence)]
