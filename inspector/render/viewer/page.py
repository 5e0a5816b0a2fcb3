"""The viewer's scripts as one text, and the viewer as one HTML file that needs nothing else."""

import re
from functools import cache
from pathlib import Path

from inspector.core.thread.turns import newest_step
from inspector.render.html import render
from inspector.render.viewer.records import left_out_notice, viewer_records
from inspector.render.viewer.shapes import records_json
from inspector.render.viewer.subject import Subject


@cache
def viewer_script() -> str:
    """The modules joined, without their imports of each other. It defines `Viewer`."""
    sources = (file.read_text("utf-8") for file in sorted(Path(__file__).with_name("static").glob("*.js")))
    return re.sub(r'(?m)^import [^"]*"[^"]*"\n|^export ', "", "\n".join(sources))


def viewer_html(subject: Subject, selected: str = "", *, title: str = "", is_embedded: bool = False) -> str:
    history = subject.history
    selected = selected or newest_step(history)
    records = viewer_records(subject, selected)
    return render(
        "viewer",
        title=title or f"Thread {history.thread_id}",
        records=records_json(records),
        script=viewer_script(),
        left_out=left_out_notice(records),
        is_embedded=is_embedded,
    )
