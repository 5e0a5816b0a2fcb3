from dataclasses import replace

from inspector.core.cost.prompt_cache import Cached, estimate_cached
from inspector.core.thread.records import Message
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
