"""Starts Streamlit on the app's entry script, in this process."""

import runpy
import socket
import sys
from pathlib import Path

from inspector.core.errors import InspectorError
from inspector.recording.log_reader import open_calls
from inspector.stores.tables import open_store
from inspector.threads import hosting


def entry_script() -> Path:
    package = Path(__file__).parents[1]
    installed = package / "app" / "streamlit_app.py"
    return installed if installed.is_file() else package.parent / "streamlit_app.py"


def serve(
    store: str | None, calls: str | None, graph: str | None, strategy: str | None, host: str, port: int | None
) -> None:
    if calls and not store:
        raise InspectorError("--calls needs the STORE that those calls belong to.")
    if store:
        open_calls(open_store(store), calls)  # so that a wrong path is told here, not in the browser
    hosting.launch.store, hosting.launch.calls = store or "", calls or ""
    if graph or strategy:
        from inspector.graphs import user_code

        hosting.launch.graph = user_code.load_graph(graph) if graph else ""
        hosting.launch.strategy = user_code.resolve_strategy(strategy) if strategy else ""
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    flags += [f"--server.port={port}"] if port else []
    if host in ("0.0.0.0", "::"):  # or Streamlit asks an outside service for this machine's address, to print it
        flags.append(f"--browser.serverAddress={socket.gethostname()}")
    if hosting.is_shared(host):
        flags += [f"--server.maxUploadSize={hosting.SHARED_UPLOAD_MB}"]
    else:
        flags += [f"--server.allowedHosts={name}" for name in dict.fromkeys((*hosting.LOOPBACK_HOSTS, host))]
    sys.argv = ["streamlit", "run", str(entry_script()), *flags]
    runpy.run_module("streamlit", run_name="__main__")
