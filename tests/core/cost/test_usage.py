"""Where input tokens go."""

from dataclasses import replace

import pytest

from inspector.core.cost.input_parts import breakdown, breakdowns
from inspector.core.cost.usage import about_totals, call_usages, check_grouping, grouped
from inspector.core.display.overview import overview_of
from inspector.core.errors import InspectorError
from inspector.core.thread.records import Message, Named, Usage
from tests.support.builders import ai, call, row
from tests.support.histories import SUPPORT, WORDS, chat, in_blocks

RECORDED = chat(metadata={"release": "b", "step": 1}, usage=Usage(100, 1), model="m")
STORED = chat([replace(each, input_tokens=70) if each.role == "ai" else each for each in SUPPORT]).with_calls(())


def totals(history, by):
    return {key: total.tokens for key, total in grouped(call_usages(history, WORDS), by).items()}


def test_the_parts_add_up_to_each_input():
    assert [each.message_tokens for each in breakdowns(RECORDED, WORDS).values()] == [
        WORDS(each.input) for each in RECORDED.calls
    ]


def test_a_summary_a_passage_and_thinking_are_parts_of_their_own():
    passage = Named("Document", {"page_content": "Rule A applies."})
    state = row(0, summary="They keep bees.", fields={"documents": [passage]})
    prompt = Message("system", f"{'Be kind. ' * 20}They keep bees. Rule A applies.")
    thought = in_blocks(ai("Yes, I think so."), {"type": "thinking", "thinking": "Let me see."})
    parts = breakdown(state, call(0, prompt, thought), WORDS).parts
    assert {name: size for name, size in parts.items() if size} == {
        "system": 40,
        "summary": 3,
        "evidence": 3,
        "ai": 1,
        "thinking": 3,
    }


@pytest.mark.parametrize(
    ("by", "key"), [("node", "answer"), ("day", "2026-05-20"), ("metadata.release", "b"), ("agent", "(none)")]
)
def test_every_grouping_has_the_same_total(by, key):
    check_grouping(by)
    assert totals(RECORDED, by) == {key: sum(totals(RECORDED, "part").values())}


def test_tool_results_are_grouped_by_their_tool():
    assert totals(RECORDED, "tool") == {"track": WORDS(SUPPORT[4:5])}
    with pytest.raises(InspectorError, match="no grouping"):
        check_grouping("metadata.")


def test_each_total_says_whose_count_it_is():
    assert "The provider counts in its own way: 300 in 3 calls." in about_totals(call_usages(RECORDED, WORDS))
    assert totals(STORED, "part") == {"reported": 210}
    assert about_totals(call_usages(STORED, WORDS)).startswith("210 tokens are the provider's count")
    assert call_usages(STORED, WORDS)[0].as_row()["input_tokens"] is None


def test_an_overview_has_every_value_that_a_key_had():
    rows = [replace(each, metadata={"plan": "free", "user_id": each.step // 5}) for each in RECORDED.checkpoints]
    overview = overview_of(replace(RECORDED, checkpoints=tuple(rows)), WORDS)
    assert overview.metadata_text == "user_id = -1 → 0 → 1, plan = free"
    assert overview.turns == 2
    assert overview.input_tokens == sum(WORDS(each.input) for each in RECORDED.calls)
    assert overview_of(STORED, WORDS).input_tokens is None
