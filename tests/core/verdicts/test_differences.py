"""What a replayed input lost, gained or changed."""

from dataclasses import replace

from inspector.core.personal import Pseudonyms
from inspector.core.thread.records import (
    Message,
)
from inspector.core.thread.replayed import Replayed
from inspector.core.verdicts.differences import differences, in_lines
from tests.support.builders import ai, call, human, result

ASK, PROMPT, RESULT = human("And now?"), Message("system", "It is 09:00."), result("1", "In Porto.")
IDS = [f"{digit * 8}-0000-0000-0000-000000000000" for digit in "123"]


def between(before, after, ignore=(), **more):
    return differences(Replayed((), {}, ((call(0, *before), call(0, *after)),), **more), ignore)


def test_each_kind_of_difference_is_listed():
    blank, extra = replace(RESULT, text="Done."), ai("Extra.")
    [found] = between([ASK, RESULT], [blank, extra], stored_results=frozenset("1"))
    assert found.missing == (ASK,)
    assert found.added == (extra,)
    assert found.changed == ((RESULT, blank),)
    assert [line.split()[0] for line in in_lines(found)] == ["lacks", "gains", "changes", "note:"]


def test_a_clock_differs_unless_it_is_ignored():
    later = replace(PROMPT, text="It is 10:30.")
    assert between([PROMPT], [later])[0].changed == ((PROMPT, later),)
    assert between([PROMPT], [later], [r"\d\d:\d\d"]) == []


def test_a_new_id_is_no_difference_but_another_recorded_one_is():
    first, second, new = (result("1", f"Stored {key}.") for key in IDS)
    assert between([first, ASK], [new, ASK]) == []
    assert between([first, second], [second, first])


def test_an_address_in_the_live_prompt_gets_its_stand_in():
    live = Message("system", "Write to boss@shop.example.")
    saved = replace(live, text=Pseudonyms()(live.text))
    assert between([saved], [live], has_pseudonyms=True) == []
    assert between([saved], [live])


def test_a_call_that_was_not_made_is_a_difference():
    [found] = differences(Replayed((), {}, ((call(0, ASK), None),)))
    assert found.missing == (ASK,)
