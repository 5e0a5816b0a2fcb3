"""Recall: send the last turn and the earlier turns that best match the question, by BM25."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from langchain_core.messages import AnyMessage

from inspector.core.thread.records import Message
from inspector.strategies.strategy import Chat, Strategy
from inspector.strategies.trim import BUDGET

_NEIGHBOUR_SHARE = 0.5  # an answer often stands in the turn beside the one that has the question's words
_STEM_LETTERS = 5


def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM_LETTERS]


def _words(texts: list[str]) -> list[list[str]]:
    import bm25s  # it loads NumPy

    found = bm25s.tokenize(texts, stopwords="en_plus", return_ids=False, show_progress=False)
    return [[_stem(word) for word in words] or ["-"] for words in found]


def _scores(question: str, texts: list[str]) -> list[float]:
    import bm25s

    asked, *known = _words([question, *texts])
    index = bm25s.BM25()
    index.index(known, show_progress=False)
    own = [0.0, *index.get_scores([word for word in asked if word != "-"] or ["?"]).tolist(), 0.0]
    return [own[i + 1] + _NEIGHBOUR_SHARE * (own[i] + own[i + 2]) for i in range(len(texts))]


def _turns(messages: Sequence[Any], is_human: Sequence[bool]) -> list[Sequence[Any]]:
    starts = [i for i, human in enumerate(is_human) if human or i == 0]
    return [messages[start:stop] for start, stop in pairwise([*starts, len(messages)])]


def recalled(chat: Chat) -> list[AnyMessage]:
    """Turns are taken while they fit: the last one, then by score. Those with no match come last, newest first."""
    if not (turns := _turns(chat.earlier, [message.type == "human" for message in chat.earlier])):
        return chat.current
    question = "".join(message.text for message in chat.current[:1])
    scores = _scores(question, [" ".join(message.text for message in turn) for turn in turns])
    picked, room = [], chat.numbers["budget"] - chat.count([])
    for i in sorted(range(len(turns)), key=lambda i: (i == len(turns) - 1, scores[i], i), reverse=True):
        if (size := chat.count(turns[i]) - chat.count([])) <= room:
            picked.append(i)
            room -= size
    return [message for i in sorted(picked) for message in turns[i]] + chat.current


def why_picked(stored: Sequence[Message], sent: Sequence[Message]) -> dict[str, str]:
    """A note for the first message of each earlier turn that was sent."""
    *earlier, current = _turns(stored, [message.role == "human" for message in stored]) or [[]]
    sent_ids = {message.id for message in sent}
    places = [i for i, turn in enumerate(earlier) if turn[0].id in sent_ids]
    near = sorted({i + step for i in places for step in (-1, 0, 1)} & set(range(len(earlier))))
    question = current[0].text if current else ""
    asked, *known = _words([question, *(" ".join(message.text for message in earlier[i]) for i in near)])
    whole = {_stem(word): word for word in re.findall(r"\w+", question.lower())}
    shared = {
        i: [whole[stem] for stem in dict.fromkeys(asked) if stem in words and stem in whole]
        for i, words in zip(near, known, strict=True)
    }
    notes = {}
    for i in places:
        if i == len(earlier) - 1:
            note = "the last turn"
        elif shared[i]:
            note = f"matches {', '.join(shared[i][:2])}"
        else:
            note = "beside a match" if shared.get(i - 1) or shared.get(i + 1) else "room was left"
        notes[earlier[i][0].id] = note
    return notes


LINE = "sorted(range(len(turns)), key=lambda i: (i == len(turns) - 1, score(i), i), reverse=True)"
CODE = f"""
import bm25s

def to_send(state, budget=$budget):
    starts = [i for i, m in enumerate(state["messages"]) if m.type == "human" or i == 0]
    *turns, current = [state["messages"][a:b] for a, b in zip(starts, [*starts[1:], None])]
    if not turns:
        return current
    texts = [current[0].text, *(" ".join(m.text for m in turn) for turn in turns)]
    tokenized = bm25s.tokenize(texts, stopwords="en_plus", return_ids=False, show_progress=False)
    asked, *known = [[word.removesuffix("s")[:{_STEM_LETTERS}] for word in words] for words in tokenized]
    (index := bm25s.BM25()).index([words or ["-"] for words in known], show_progress=False)
    own, picked = [0, *index.get_scores(asked or ["?"]).tolist(), 0], []
    def score(i):  # a turn also gets a share of its neighbours' scores
        return own[i + 1] + {_NEIGHBOUR_SHARE} * (own[i] + own[i + 2])
    for i in {LINE}:
        if count_tokens([m for k in [*picked, i] for m in turns[k]]) <= budget:
            picked.append(i)
    return [m for i in sorted(picked) for m in turns[i]] + current
"""

RECALL = Strategy(
    name="recall",
    label="Recall",
    explanation="Stores everything, sends the last turn and the turns that best match the question, in $budget tokens.",
    select=recalled,
    code=CODE,
    acts_when="the earlier messages take more than $budget tokens",
    settings=(BUDGET,),
    reason="ranked too low to fit $budget tokens",
    line=LINE,
    notes=why_picked,
)
