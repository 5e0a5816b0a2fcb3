"""Matching words, and the caches behind it."""

import pytest

from inspector.core.memory_cache import ByteCache, memoize
from inspector.core.words import (
    contains,
    differing_words,
    file_name,
    name_numbers,
    quantities,
    question_in,
    sentences,
    shortened,
    without_dates,
)


@pytest.mark.parametrize(
    ("text", "phrase", "is_in"),
    [
        ("It costs 1,200 Euros!", "1200 euros", True),
        ("It is -18 degrees.", "18 degrees", False),
        ("I like C#.", "C", False),
        ("我对芝麻过敏。", "芝麻", True),
        ("Really?!", "?!", True),
    ],
)
def test_a_phrase_is_matched_by_whole_words(text, phrase, is_in):
    assert contains(text, phrase) == is_in


def test_the_words_that_can_turn_a_statement_around_are_marked():
    pieces = differing_words("It was approved before the deadline.", "Approval came after the deadline.")
    assert [text for text, differs in pieces if differs] == ["before"]


def test_sentences_questions_and_quantities():
    text = "Dr. Lee has two dogs. Tell me their names"
    assert sentences(text) == ["Dr. Lee has two dogs.", "Tell me their names"]
    assert question_in(text) == "Tell me their names"
    assert quantities(f"{text} and 1,200.50") == {"2", "1200.5"}


def test_short_forms():
    assert name_numbers([1, 2, 3, 7, 9, 10], most=2) == "#1–#3, #7 and 2 more"
    assert shortened("A long\nline of text", 8) == "A long…"
    assert file_name("../Crème brûlée?", "html") == "crème-brûlée.html"
    assert without_dates("On Monday 4 May") == without_dates("On Friday 15 May")


def test_a_cache_drops_its_oldest_value_when_it_is_full():
    cache = ByteCache(1000)
    for key in "abc":
        cache.put(key, key.upper(), 200)
    assert list(map(cache.get, "abc")) == [None, "B", "C"]
    cache.discard("b")
    cache.discard_if(lambda key: key == "c")
    assert list(map(cache.get, "bc")) == [None, None]


def test_a_memoized_function_starts_again_when_it_is_full():
    asked = []
    remembering = memoize(1, lambda key: 600_000)(asked.append)
    for key in "aaba":
        remembering(key)
    assert asked == ["a", "b", "a"]
