"""Which threads are looked at."""

from datetime import UTC, datetime

import pytest

from inspector.core.errors import InspectorError
from inspector.core.selection import selection_from
from tests.support.histories import chat

NOW = datetime(2026, 5, 22, tzinfo=UTC)
THREAD = chat(metadata={"user_id": 7, "is_new": True})


@pytest.mark.parametrize(
    ("since", "where", "is_taken"),
    [
        ("2d", [], True),
        ("1d", [], False),
        ("2026-05-20T10:00+01:00", [], True),
        ("", ["metadata.user_id = 7", "is_new=true"], True),
        ("", ["user_id=8"], False),
    ],
)
def test_a_thread_must_meet_every_condition(since, where, is_taken):
    assert selection_from(since, where, None, NOW).takes(THREAD) == is_taken


def test_a_selection_names_itself_without_a_key():
    assert selection_from("", [], None, NOW).sentence == ""
    assert (
        selection_from("1d", [], 5, NOW).sentence == "Selected: the newest 5 threads active since 2026-05-21 00:00 UTC."
    )
    assert "abcdefgh" not in selection_from("", ["api_key=sk-abcdefghijklmnop"], None, NOW).sentence


@pytest.mark.parametrize(("since", "where"), [("yesterday", []), ("99999999999d", []), ("", ["user_id"])])
def test_bad_input_says_how_to_write_it(since, where):
    with pytest.raises(InspectorError, match="Write"):
        selection_from(since, where, None, NOW)
