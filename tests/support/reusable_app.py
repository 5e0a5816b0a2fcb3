"""Runs the app for many tests in turn. Each line on standard input gives it a new database, and forgets the rest."""

import json
import os
import runpy
import sys
import threading
from pathlib import Path

from inspector.threads import hosting
from inspector.ui.checkpoints import open_store
from inspector.ui.shared import jobs


def obey():
    at_start = dict(os.environ)
    for line in sys.stdin:
        order = json.loads(line)
        for job in jobs._jobs.values():
            job.stop.set()
        jobs._jobs.clear()
        open_store._opened.clear()
        os.environ.clear()
        os.environ.update(at_start | order["environment"])
        hosting.launch.store, hosting.launch.calls = order["store"], tuple(filter(None, [order["calls"]]))
        Path(order["done"]).touch()


if __name__ == "__main__":
    threading.Thread(target=obey, daemon=True).start()
    sys.argv = ["streamlit", "run", "streamlit_app.py", "--server.port", sys.argv[1]]
    runpy.run_module("streamlit", run_name="__main__")
