import os
import secrets

import pytest
from hypothesis import HealthCheck, settings
from langgraph_sdk import get_sync_client

from inspector.graphs import user_code
from inspector.models.choice import ModelChoice
from inspector.recording import recorder
from inspector.strategies.catalog import STRATEGIES
from inspector.threads import hosting
from inspector.threads.backend import Backend
from inspector.threads.workspace import Workspace
from tests.support.servers import ModelServer, langgraph_dev, postgres_programs, postgres_server
from tests.support.vocabulary import use_vocabulary

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI provides the browser and Postgres, so there a test may skip only for what lies outside the repository."""
    report = yield
    is_outside = any(words in str(report.longrepr) for words in ("../shared", "SMALL_MODEL_URL"))
    if report.skipped and os.environ.get("NO_SKIPS") and not is_outside:
        report.outcome, report.longrepr = "failed", f"skipped although NO_SKIPS is set: {report.longrepr}"
    return report


_SLOW_FILES = {
    "test_agent_server",
    "test_contract",
    "test_docs",
    "test_faults",
    "test_fuzz",
    "test_healthy_graphs",
    "test_inspect_state",
    "test_live_stores",
    "test_processes",
    "test_recorder",
    "test_reported_faults",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needs_a_server = {"agent_server", "browser", "postgres"} & set(item.fixturenames) or "postgres" in item.name
        if needs_a_server or item.path.stem in _SLOW_FILES:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _offline(tmp_path_factory):
    """No test can download a vocabulary or reach a provider with the developer's key."""
    use_vocabulary(tmp_path_factory.mktemp("tiktoken"))
    for name in [
        name
        for name in os.environ
        if name.startswith(("INSPECTOR_", "OPENAI_", "OPENROUTER_", "LANGSMITH_", "LANGGRAPH_", "LANGCHAIN_"))
    ]:
        del os.environ[name]


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECTOR_DB", str(tmp_path / "threads.sqlite"))
    monkeypatch.setattr(hosting, "launch", hosting.Launch())
    monkeypatch.setattr(recorder._every_call, "recorders", [])
    monkeypatch.setattr(recorder._every_call, "last_stopped", None)
    built_in = set(STRATEGIES)
    yield
    user_code.GRAPHS.clear()
    for name in STRATEGIES.keys() - built_in:
        del STRATEGIES[name]


@pytest.fixture(scope="session")
def postgres():
    if not postgres_programs():
        pytest.skip("needs the PostgreSQL server's programs (initdb, pg_ctl)")
    with postgres_server() as url:
        yield url


@pytest.fixture
def postgres_url(postgres):
    import psycopg

    name = f"test_{secrets.token_hex(4)}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres}/{name}"


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return str(tmp_path / "threads.sqlite") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def either(location):
    """A workspace on each backend in turn."""
    return Workspace(Backend(location))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(Backend(str(tmp_path / "threads.sqlite")))


@pytest.fixture
def server():
    model_server = ModelServer()
    yield model_server
    model_server.stop()


@pytest.fixture
def remote(server):
    return ModelChoice("test-model", server.url, "plain-looking-key-123", timeout=5)


@pytest.fixture
def outside(tmp_path):
    from tests.support.graphs import Outside

    made = Outside(tmp_path)
    yield made
    made.saver.conn.close()


@pytest.fixture(scope="session")
def agent_server(tmp_path_factory):
    pytest.importorskip("langgraph_api", reason="needs langgraph-cli[inmem]")
    with langgraph_dev(folder := tmp_path_factory.mktemp("served")) as url:
        yield url, folder


@pytest.fixture
def empty_agent_server(agent_server, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_API_KEY", "right-key")
    threads = get_sync_client(url=agent_server[0]).threads
    for thread in threads.search(limit=1000):
        threads.delete(thread["thread_id"])
    return agent_server[0]
