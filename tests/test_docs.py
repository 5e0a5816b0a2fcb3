"""The manual's commands and examples are run, and its tables are held to the code."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from nbclient import NotebookClient

from inspector.cli.main import COMMANDS, command_named
from inspector.core.doctor import RULES
from inspector.strategies.catalog import STRATEGIES
from tests.support.builders import cli, cli_json
from tests.support.graphs import Outside, chat_graph
from tests.support.servers import ROOT
from tests.support.support_agent import record_support_thread

FIXTURES = ROOT / "tests" / "fixtures"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def write_the_readme_s_store(folder):
    record_support_thread(outside := Outside(folder))
    outside.saver.conn.close()
    (folder / "store.sqlite").rename(folder / "checkpoints.sqlite")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, monkeypatch):
    """`serve` goes as far as starting Streamlit, which the browser tests do. CI runs the install line itself."""
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    if page.name == "README.md":
        write_the_readme_s_store(tmp_path)
    monkeypatch.setattr("inspector.cli.serve.runpy.run_module", lambda *given, **options: print(*sys.argv))
    monkeypatch.setattr(sys, "argv", sys.argv)
    commands = [
        shlex.split(line)
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if "venv" not in line and "uv run" not in line
    ]
    for program, *arguments in sorted(commands, key=lambda command: command[0] != "python"):
        if program == "python" and arguments[:2] == ["-m", "benchmarks"]:
            subprocess.run([sys.executable, *arguments, "--help"], cwd=ROOT, check=True, capture_output=True)
        elif program == "python":
            subprocess.run([sys.executable, *arguments], check=True, env={**os.environ, "PYTHONPATH": str(ROOT)})
        else:
            assert cli(*arguments).stdout.strip()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"graph": chat_graph(InMemorySaver())}
    monkeypatch.setitem(sys.modules, "agent", SimpleNamespace(**names))
    for code in blocks(page, "python"):
        exec(code, names)
    for name in [name for name in names if name.startswith("test_")]:
        names[name](*[FIXTURES / "chat-thread-1.jsonl"] * len(inspect.signature(names[name]).parameters))


@pytest.mark.slow
def test_the_example_notebook_runs_and_shows_three_viewers():
    notebook = nbformat.read(ROOT / "docs" / "examples" / "memory.ipynb", 4)
    NotebookClient(notebook).execute()
    *viewers, traces, exercise = [output["data"] for cell in notebook.cells for output in cell.get("outputs", ())]
    assert ["<iframe" in shown["text/html"] for shown in viewers] == [True] * 3
    assert "my_strategy" in exercise["text/html"]
    assert re.findall(r"sesame': (\w+(?:, [a-z]+)?)", traces["text/plain"]) == [
        "lost, trimmed",
        "lost, removed",
        "in_summary",
    ]


def test_the_example_scenario_runs(tmp_path):
    (tmp_path / "gym.json").write_text(blocks(ROOT / "docs" / "strategies.md", "json")[0])
    assert cli_json("compare", tmp_path / "gym.json")["rows"][0]["facts"] == {"number 12": "sent"}


def test_the_tables_name_what_the_code_has():
    def rows(name):
        return dict(
            re.findall(r"^\| `([\w-]+)[^|]*\| ([^|]+?) \|", (ROOT / "docs" / name).read_text("utf-8"), re.MULTILINE)
        )

    assert rows("doctor.md") == {rule.code: rule.severity for rule in RULES}
    assert list(rows("strategies.md")) == [*STRATEGIES, "prefix", "breakpoint"]
    documented = rows("command-line.md")
    for name in COMMANDS:
        assert re.findall(r"--[\w-]+", documented[name]) == [
            p.opts[0] for p in command_named(name).params if p.opts[0].startswith("--")
        ]
    source = "".join(file.read_text("utf-8") for file in (ROOT / "inspector").rglob("*.py"))
    assert set(re.findall(r"INSPECTOR_\w+", source)) == {name for name in documented if name.startswith("INSPECTOR_")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
