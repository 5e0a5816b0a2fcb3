"""The screen, the text, the JSON, the CSV, the HTML and Python give the same figures."""

import csv
import io
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import inspector
from inspector.scenarios.catalog import builtin
from inspector.scenarios.scenario_file import scenario_file
from tests.support.builders import cli, cli_json
from tests.support.support_agent import record_support_thread


@pytest.mark.parametrize("source", ["built-in", "upload", "thread", "store"])
def test_one_option_has_the_same_figures_everywhere(start, visit, outside, tmp_path, source):
    record_support_thread(outside)
    thread, stored = (
        inspector.load_thread(outside.store, "1", calls=outside.calls),
        (outside.store, "--calls", outside.calls),
    )
    (upload := tmp_path / "chat.json").write_text(
        scenario_file(replace(builtin()["renovation"], questions=(), title="Mine"))
    )
    arguments, address, played = {
        "built-in": (["refund", "--strategy", "full", "--strategy", "middleware"], "", None),
        "upload": ([upload, "--replay", "--strategy", "middleware"], "", upload),
        "thread": ([*stored, "--thread", "1", "--strategy", "middleware"], "?thread=1", thread),
        "store": ([*stored, "--all-threads"], "?threads=all", thread),
    }[source]
    cli("compare", *arguments, "--csv", tmp_path / "table.csv")
    rows = csv.DictReader(io.StringIO((tmp_path / "table.csv").read_text("utf-8-sig")))
    row = [each for each in rows if each["strategy"] == "middleware"][-1]
    tokens, share = int(row["input_tokens"]), float(row["cost_share"])

    report = cli_json("compare", *arguments)
    if played:
        option = [each for each in report["options"] if each["strategy"] == "middleware"][-1]
        assert option["input_tokens"] == tokens
        assert option["cost_share"] == share
        assert (
            sum(call.input_tokens for call in inspector.replay(played, "middleware", **option["settings"]).calls)
            == tokens
        )
    else:
        totals = report["totals"]
        assert (
            totals["middleware"]["input_tokens"]
            == inspector.compare("refund", "middleware")["input_tokens"][0]
            == tokens
        )
        assert totals["middleware"]["cost_with_cache"] / totals["full"]["cost_with_cache"] == pytest.approx(
            share, abs=1e-5
        )

    shown = f"{tokens:,} {share:.0%}"
    assert shown in " ".join(cli("compare", *arguments, "--full").stdout.split())
    cli("compare", *arguments, "--html", tmp_path / "report.html")
    assert shown in " ".join(re.sub("<[^>]*>", " ", (tmp_path / "report.html").read_text("utf-8")).split())

    tab = visit(f"{start(outside.store, calls=outside.calls).url}/compare{address}")
    if source == "upload":
        tab.choose("Conversation", "Your own conversation")
        tab.upload(upload)
        tab.click("Load")
    if played:
        tab.see("Replayed")
    table = tab.page.locator("table", has_text="Input tokens").first
    if played and not table.is_visible():
        tab.click("Every option, as a table")
    expect(table.locator("tr", has_text=row["option"]).last).to_contain_text(re.compile(shown.replace(" ", r"\s*")))
