from datetime import UTC, datetime

from inspector.core.display.overview import Overview
from inspector.core.doctor import combined
from inspector.core.selection import Selection
from inspector.ui.checkpoints import state as states
from inspector.ui.checkpoints.state import StoreState, TableState, ThreadRow, listed
from tests.support.builders import human, row, thread

ROWS = [row(number, human("Hi")) for number in range(4)]
OPENED = states.on_thread(states.follow_address(StoreState("s"), {"thread": "t"}), thread(*ROWS[:3]))


def test_a_thread_opens_on_its_newest_step_and_new_steps_do_not_move_it():
    assert OPENED.selected == "c002"
    assert states.on_thread(OPENED, thread(*ROWS)).selected == "c002"


def test_a_selection_is_in_the_address():
    address = {"since": "2d", "where": "city=Lisbon, Portugal, plan=free", "limit": "1,000"}
    state = states.follow_address(OPENED, address)
    assert state.address == address
    assert state.table.selection(datetime(2026, 5, 3, tzinfo=UTC)) == Selection(
        datetime(2026, 5, 1, tzinfo=UTC), (("city", "Lisbon, Portugal"), ("plan", "free")), 1000
    )


def test_a_thread_that_starts_empty_fills():
    empty = states.on_thread(states.go_to(OPENED, "t"), thread())
    assert states.on_thread(empty, thread(*ROWS)).selected == "c003"


def test_a_link_to_a_step_that_is_gone_says_so():
    linked = states.follow_address(OPENED, {"thread": "t", "checkpoint": "gone"})
    state = states.on_thread(linked, thread(*ROWS))
    assert state.selected == "c003"
    assert "not in this thread" in state.notice


def test_values_of_one_key_widen_a_filter_and_other_keys_narrow_it():
    rows = {
        key: ThreadRow(None, Overview(key, "Hi", key, 1, {}, {"release": [release], "plan": [plan]}, ()), combined([]))
        for key, release, plan in (("a", 1, "free"), ("b", 2, "paid"), ("c", 3, "free"))
    }
    assert listed(TableState(filters=["release = 1", "release = 2"]), list(rows), rows, ()) == ["b", "a"]
    assert listed(TableState(filters=["release = 1", "release = 2", "plan = free"]), list(rows), rows, ()) == ["a"]
