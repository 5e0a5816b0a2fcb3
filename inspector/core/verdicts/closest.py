"""Which earlier message a typed question is probably about. It is a guess from shared words, and is shown as one."""

from collections import Counter
from collections.abc import Sequence

from inspector.core.thread.records import Message
from inspector.core.verdicts.facts import Fact
from inspector.core.words import content_words, key_words, question_in, sentences


def closest_match(question: str, earlier: Sequence[Message]) -> Fact | None:
    """The user's statement that shares the most with the question. Rare and long words count for more."""
    asked = key_words(question)
    matches = []
    for message in (each for each in earlier if each.is_from_user):
        for sentence in sentences(message.text):
            said = content_words(sentence)
            if said & asked and not question_in(sentence):
                matches.append((Fact(sentence, message), said))
    frequency = Counter(word for _, said in matches for word in said & asked)

    def rank(match: tuple[Fact, frozenset[str]]) -> tuple[float, int]:
        said = match[1]
        return sum(min(len(word), 4) / frequency[word] for word in sorted(said & asked)), -len(said)

    return max(reversed(matches), key=rank)[0] if matches else None
