"""Answers by quoting the statement that best matches the question."""

import re
from collections import Counter
from collections.abc import Sequence

from inspector.core.setup.scenario import Passage
from inspector.core.thread.messages import turn_start
from inspector.core.thread.records import Message
from inspector.core.words import content_words, key_words, question_in, shortened
from inspector.models.standin.statements import (
    GREETING,
    NO_MATCH,
    NO_STATEMENT,
    NOTED,
    WELCOME,
    Statement,
    passages,
    statements,
)

_LEADS = {
    "human": "You said",
    "summary": "The summary says",
    "tool": "A tool returned",
    "system": "My instructions say",
}
_PREFERENCE = {"human": 3, "summary": 2, "tool": 1}
_QUOTE_LIMIT = 400
_GREETING = re.compile(r"(hi|hello|hey|good (morning|afternoon|evening))( there)?\W*(how are you\W*)?", re.IGNORECASE)
_THANKS = re.compile(r"(thanks|thank you)[\w ]{0,12}\W*", re.IGNORECASE)
# Many different questions have these words, so they alone do not show that a sentence is the answer.
_COMMON = content_words(
    "name called like love favourite favorite best new old time day number live go thing "
    "nombre llama llamo favorito gusta nome chama nom appelle préféré chiama preferito heisst heisse naam heet"
)
_WHAT_I_SAID = re.compile(
    r"what did I (just (say|ask)|(say|ask|tell you) (first|last|before))\W*$"
    r"|(my|the) (first|last|previous) (message|question|thing I said)\W*$",
    re.IGNORECASE,
)


def answer(messages: Sequence[Message]) -> str:
    start = turn_start(messages)
    question = messages[start].text if messages else ""
    known = [s for s in statements(messages[:start]) if s.speaker != "system" or _states_a_value(s)]
    if evidence := passages(messages):
        return "\n".join(_cite(passage, known) for passage in evidence)
    if reply := _small_talk(question, messages[:start]):
        return reply
    if messages and not question_in(question):
        return NOTED
    asked = key_words(question_in(question))
    telling = asked - _COMMON
    # With only common words, as in "What is my name?", a sentence about something else must not win.
    candidates = [each for each in known if each.words & telling] if telling else _plainest(asked, known)
    # One shared word out of many is chance: it would quote any sentence that happens to hold it.
    if best := _best(asked, candidates, least=1 if len(asked) <= 3 else 2):
        return _quote(best)
    return NO_MATCH


def _small_talk(text: str, earlier: Sequence[Message]) -> str:
    if _GREETING.fullmatch(text.strip()):
        return GREETING
    if _THANKS.fullmatch(text.strip()):
        return WELCOME
    if asked := _WHAT_I_SAID.search(text):
        own = [m for m in earlier if m.role == "human" and all(s.speaker == "human" for s in statements([m]))]
        if not own:
            return ""
        said = own[0 if "first" in asked[0].lower() else -1].text
        return f"You said: “{shortened(said, _QUOTE_LIMIT)}” I can see only the messages I was given."
    return ""


def _plainest(asked: frozenset[str], known: Sequence[Statement]) -> list[Statement]:
    """Of the statements that have all of these words, those with the fewest others."""
    having = [each for each in known if asked <= each.words]
    fewest = min((len(each.words) for each in having), default=0)
    return [each for each in having if len(each.words) == fewest]


def _cite(passage: Passage, known: Sequence[Statement]) -> str:
    wanted = content_words(passage.text)
    bearing = _best(wanted, [s for s in known if s.speaker in ("human", "summary")], least=min(2, len(wanted)))
    return f"[{passage.source}] {shortened(passage.text, _QUOTE_LIMIT)} {_quote(bearing) if bearing else NO_STATEMENT}"


def _best(wanted: frozenset[str], known: Sequence[Statement], least: int) -> Statement | None:
    """Rare words count for more. On a tie the user's own words win, then the newest."""
    matches = [(statement, shared) for statement in known if len(shared := wanted & statement.words) >= max(least, 1)]
    frequency = Counter(word for _, shared in matches for word in shared)

    def rank(match: tuple[Statement, frozenset[str]]) -> tuple[float, int]:
        score = sum(1 + 1 / frequency[word] for word in sorted(match[1]))
        return score * (0.7 if match[0].speaker == "ai" else 1), _PREFERENCE.get(match[0].speaker, 0)

    return max(reversed(matches), key=rank)[0] if matches else None


def _states_a_value(statement: Statement) -> bool:
    """A system prompt is mostly orders. Only a line such as `Name: value` can answer a question."""
    return ": " in statement.text


def _quote(statement: Statement) -> str:
    return f"{_LEADS.get(statement.speaker, 'I said')}: “{shortened(statement.text, _QUOTE_LIMIT)}”"
