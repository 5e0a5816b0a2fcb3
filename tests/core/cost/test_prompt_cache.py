import json
from dataclasses import replace

import pytest

from inspector.core.cost.prices import TokenCounter, work_by_call
from inspector.core.cost.prompt_cache import Cached, estimate_cached
from inspector.core.thread.records import Call, Message, ProviderContext
from inspector.recording.requests import reported_usage
from tests.support.builders import call, human

LONG = Message("system", "s" * 1100)
A, B = human("a" * 10), human("b" * 10)


def cached(*inputs, **more):
    calls = [replace(call(n, *sent), **more) for n, sent in enumerate(inputs)]
    return list(estimate_cached(calls, lambda message: len(message.text)).values())


def test_the_start_shared_with_any_earlier_call_is_cached():
    assert cached([LONG, A], [LONG, A, B], [LONG, B], [LONG, A, B, A]) == [
        Cached(),
        Cached(1110),
        Cached(1100, broke_at=1),
        Cached(1120, broke_at=1),
    ]


def test_a_short_start_is_not_cached_unless_the_tool_schemas_make_it_long():
    assert cached([A], [A, B]) == [Cached(), Cached()]
    assert cached([A], [A, B], tools="t" * 1020) == [Cached(), Cached(10, 1020)]


def test_a_change_at_a_prompts_start_breaks_the_cache_and_one_at_its_end_does_not():
    assert cached(*([replace(LONG, text=time + LONG.text)] for time in "12"))[1] == Cached(broke_at=0)
    assert cached(*([replace(LONG, text=LONG.text + time)] for time in "12"))[1].messages == 1100


def sliding(model, keep, marked=False):
    """Calls with a long system prompt, and a window of `keep` messages."""
    mark = [{"type": "text", "text": "s" * 2000, "cache_control": {"type": "ephemeral"}}]
    system = Message("system", "s" * 2000, blocks=json.dumps(mark) if marked else "")
    said = [Message("human", letter * 100) for letter in "abc"]
    calls = [Call(str(end), "answer", "", (system, *said[:end][-keep:]), model=model) for end in (1, 2, 3)]
    return list(estimate_cached(calls, lambda message: len(message.text)).values())


def test_under_the_breakpoint_rule_a_shared_prompt_alone_is_no_hit():
    assert [each.total for each in sliding("gpt-4o", 1)] == [0, 2000, 2000]
    assert [(each.total, each.written) for each in sliding("gpt-6-luna", 1)] == [(0, 2100)] * 3
    assert [each.total for each in sliding("claude-sonnet", 1, marked=True)] == [0, 2000, 2000]
    assert [(each.total, each.written) for each in sliding("gpt-5.6", 9)] == [(0, 2100), (2100, 100), (2200, 100)]


def test_a_moving_mark_or_another_agents_call_breaks_nothing():
    def marked(text):
        return Message("human", text, blocks=json.dumps([{"type": "text", "text": text, "cache_control": {}}]))

    first, second = "a" * 2000, "b" * 100
    calls = [
        Call("1", "model", "", (marked(first),), agent="main"),
        Call("2", "model", "", (Message("human", "c" * 2000),), agent="helper"),
        Call("3", "model", "", (Message("human", first), marked(second)), agent="main"),
    ]
    estimates = estimate_cached(calls, lambda message: len(message.text))
    assert [each.broke_at for each in estimates.values()] == [None] * 3
    assert estimates["3"].total == 2000


def test_cache_counts_of_the_other_service_tiers_are_read():
    details = {"flex_cache_read": 1024, "flex_cache_creation": 200}
    usage = reported_usage({"input_tokens": 2000, "output_tokens": 1, "input_token_details": details})
    assert usage.cached_tokens == 1024
    assert usage.written_tokens == 200


@pytest.mark.parametrize(
    "blocks",
    [
        [{"type": "text", "text": LONG.text, "cache_control": {"type": "ephemeral"}}],
        [{"type": "text", "text": LONG.text, "extras": {"prompt_cache_breakpoint": {"mode": "explicit"}}}],
        [{"type": "text", "text": LONG.text}, {"cachePoint": {"type": "default"}}],
    ],
    ids=["Anthropic", "OpenAI", "Bedrock"],
)
def test_each_providers_mark_saves_the_start_and_is_no_part_of_it(blocks):
    marked = replace(LONG, blocks=json.dumps(blocks))
    assert cached([marked, A], [LONG, B], model="gpt-6")[1].total == 1100
    assert cached([LONG, A], [LONG, B], model="gpt-6")[1].total == 0


def test_writes_that_are_split_by_lifetime_cost_what_each_lifetime_costs():
    details = {"cache_creation": 0, "ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200}
    usage = reported_usage({"input_tokens": 310, "output_tokens": 0, "input_token_details": details})
    [work] = work_by_call(
        [call(0, A, usage=usage, model="claude-test")], TokenCounter("letters", lambda message: 1, 0)
    ).values()
    assert work.write_surcharge == 100 * 0.25 + 200 * 1


def test_claude_caches_nothing_unless_the_request_asks():
    asking = ProviderContext(has_cache_option=True)
    assert cached([LONG, A], [LONG, A, B], model="claude-test") == [Cached(), Cached()]
    assert cached([LONG, A], [LONG, A, B], model="claude-test", provider=asking)[1].total == 1110
