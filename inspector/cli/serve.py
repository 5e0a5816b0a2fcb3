"""Starts Streamlit on the app's entry script, in this process."""

import runpy
import socket
import sys
from pathlib import Path

import click

from inspector.cli.flags import Text, calls_flag, context_flag, graph_flag
from inspector.core.errors import InspectorError
from inspector.recording.sources import open_source
from inspector.threads import hosting


def entry_script() -> Path:
    package = Path(__file__).parents[1]
    installed = package / "app" / "streamlit_app.py"
    return installed if installed.is_file() else package.parent / "streamlit_app.py"


@click.command()
@click.argument("store", required=False)
@calls_flag
@graph_flag
@context_flag
@click.option("--strategy", metavar="FILE.py:NAME", help="Add your messages -> messages function as a strategy.")
@click.option(
    "--model", type=Text(), metavar="NAME", help="Preset this model for every visitor. Alone it means OpenAI."
)
@click.option("--base-url", type=Text(), metavar="URL", help="That model's server. Its key is INSPECTOR_API_KEY.")
@click.option(
    "--host", type=Text(), default="127.0.0.1", metavar="H", help="Beyond loopback, the app runs in shared mode."
)
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: 8501, or the next free one.")
def serve(
    store: str | None,
    calls: tuple[str, ...],
    graph: str | None,
    context: str | None,
    strategy: str | None,
    model: str | None,
    base_url: str | None,
    host: str,
    port: int | None,
) -> None:
    """Start the app, with STORE open if one is given."""
    if calls and not store:
        raise InspectorError("--calls needs the STORE that those calls belong to.")
    if context and not graph:
        raise InspectorError("--context needs --graph.")
    if store:
        open_source(store, calls, allow_code=True)  # so that a wrong path is told here, not in the browser
    hosting.launch.store, hosting.launch.calls = store or "", calls
    hosting.launch.model, hosting.launch.base_url = model or "", base_url or ""
    hosting.host_model(shared=hosting.is_shared(host))
    if graph or strategy:
        from inspector.graphs import user_code
        from inspector.graphs.user_graph import context_from

        hosting.launch.graph = user_code.load_graph(graph, context_from(context or "")) if graph else ""
        hosting.launch.strategy = user_code.resolve_strategy(strategy) if strategy else ""
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    if port:
        flags.append(f"--server.port={port}")
    if host in ("0.0.0.0", "::"):  # or Streamlit asks an outside service for this machine's address, to print it
        flags.append(f"--browser.serverAddress={socket.gethostname()}")
    if hosting.is_shared(host):
        flags += [f"--server.maxUploadSize={hosting.SHARED_UPLOAD_MB}"]
    else:
        flags += [f"--server.allowedHosts={name}" for name in dict.fromkeys((*hosting.LOOPBACK_HOSTS, host))]
    sys.argv = ["streamlit", "run", str(entry_script()), *flags]
    runpy.run_module("streamlit", run_name="__main__")
