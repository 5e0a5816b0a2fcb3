import pytest

import inspector
from tests.support.builders import cli, cli_json
from tests.support.shop import write_shop


@pytest.fixture
def shop(outside):
    write_shop(outside, 4)
    return outside.store, "--calls", outside.calls


def totals(shop, by):
    return {row["key"]: row["tokens"] for row in cli_json("usage", *shop, "--by", by)["rows"]}


def test_every_grouping_has_the_same_total_and_tool_splits_the_tool_results(shop):
    frame = inspector.load_calls(shop[0], calls=shop[2])
    for by in ("part", "thread", "agent", "node", "model", "day", "metadata.release", "metadata.absent"):
        assert sum(totals(shop, by).values()) == frame["tokens"].sum(), by
    assert totals(shop, "tool") == {"search_orders": totals(shop, "part")["tool"]}
    assert len(frame) == 17
    assert frame["provider_tokens"].notna().all()


def test_a_thread_s_row_agrees_with_the_thread(shop):
    row = cli_json("threads", *shop)[0]
    calls = inspector.load_thread(shop[0], "t0", calls=shop[2]).calls
    assert row["input_tokens"] == sum(call.input_tokens for call in calls)
    assert row["first_message"] == "Where is my parcel? It is ORD-48000."
    assert row["turns"] == 4
    assert row["metadata"]["release"] == "1"


@pytest.mark.parametrize("command", [["threads"], ["threads", "--json"], ["usage", "--by", "metadata.api_key"]])
def test_a_key_in_metadata_stays_masked(shop, command):
    assert "abcdefgh" not in cli(command[0], *shop, *command[1:]).output
    assert "abcdefgh" not in inspector.load_calls(shop[0], calls=shop[2]).to_csv()


def test_no_calls_and_an_unknown_grouping_are_explained(shop):
    assert "record the calls" in cli("usage", shop[0]).stdout
    assert inspector.load_calls(shop[0])["input_tokens"].isna().all()
    assert "metadata.KEY" in cli("usage", *shop, "--by", "colour", code=2).stderr
