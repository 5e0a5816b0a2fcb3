from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from inspector.core.thread.changes import FieldChange, align, diff_fields, diff_messages, diff_text
from inspector.core.thread.delta import replay
from inspector.core.thread.records import REMOVE_ALL, Message, Named, Unreadable
from inspector.core.thread.tool_pairs import broken_pairs, split_by_removal
from tests.support.builders import ai, asks, human, result

lists = st.lists(st.builds(human, st.sampled_from("xyz"), st.sampled_from("abcdef")), max_size=8).map(tuple)


@given(lists, lists)
def test_parent_plus_diff_equals_child(parent, child):
    change = diff_messages(parent, child)
    rebuilt = Counter(parent)
    rebuilt.subtract([*change.removed, *(before for before, _ in change.edited)])
    rebuilt.update([*change.added, *(after for _, after in change.edited)])
    assert rebuilt == Counter(child)
    assert all(before.id == after.id and before != after for before, after in change.edited)


@given(lists, lists)
def test_alignment_keeps_the_earlier_order_and_loses_nothing(earlier, latest):
    pairs = align(earlier, latest)
    assert tuple(old for old, _ in pairs if old) == earlier
    assert Counter(new for _, new in pairs if new) == Counter(latest)


def test_a_message_put_in_front_is_aligned_in_front():
    assert align((human("a"),), (ai("s"), human("a"))) == [(None, ai("s")), (human("a"), human("a"))]


def test_fields_are_set_changed_or_cleared():
    assert diff_fields({"a": 1, "b": 2, "c": 3}, {"b": 2, "c": 4, "d": 5}) == [
        FieldChange("a", "cleared", 1, None),
        FieldChange("c", "changed", 3, 4),
        FieldChange("d", "set", None, 5),
    ]


def test_a_summary_is_compared_sentence_by_sentence():
    pieces = diff_text("It costs 3.50 euros. Old one.", "It costs 3.50 euros. New one")
    assert [(p.operation, p.text) for p in pieces] == [
        ("same", "It costs 3.50 euros."),
        ("dropped", "Old one."),
        ("added", "New one"),
    ]


def test_tool_pairs():
    def codes(*messages, **options):
        return [(pair.code, pair.call_id) for pair in broken_pairs(messages, **options)]

    assert codes(asks("1", "2"), result("2"), result("1"), ai("done")) == []
    assert codes(result("1"), ai("done")) == [("orphan-tool-result", "1")]
    assert codes(asks("1", "2"), result("1"), human("next")) == [("unanswered-tool-call", "2")]
    assert codes(asks("1")) == [("unanswered-tool-call", "1")]
    assert codes(asks("1"), may_be_pending=True) == []


def test_only_the_pairs_that_a_removal_breaks_are_warned_of():
    messages = (result("old"), human("q"), asks("1"), result("1"))
    assert [pair.call_id for pair in split_by_removal(messages, {asks("1").id})] == ["1"]
    assert "is not followed" in split_by_removal(messages, {result("1").id})[0].refusal
    assert split_by_removal(messages, {asks("1").id, result("1").id}) == []


def test_delta_writes_replace_remove_and_overwrite():
    def texts(*writes):
        return [message.text for message in replay([human("a"), ai("b")], writes, holds_messages=True)]

    assert texts(ai("new", "b"), "bare", ["user", "pair"]) == ["a", "new", "bare", "pair"]
    assert texts([Message("remove", "", "a"), Message("remove", "", "unknown")]) == ["b"]
    assert texts([human("x"), Message("remove", "", REMOVE_ALL), human("y")]) == ["y"]
    assert texts(Named("langgraph.types.Overwrite", {"value": [human("z")]})) == ["z"]
    assert texts({"__overwrite__": []}, Unreadable("damaged")) == ["<damaged>"]


def test_other_delta_channels_merge_by_their_shape():
    assert replay({"a": 1, "b": 2}, [{"b": None, "c": 3}], holds_messages=False) == {"a": 1, "c": 3}
    assert replay(None, [[1], [2]], holds_messages=False) == [1, 2]
    assert replay(1, [2], holds_messages=False) == 2
