"""Opening someone's store on the Your checkpoints page: a path, a URL, an upload or a sample."""

import re
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.selection import EVERY_THREAD, Selection
from inspector.recording.call_sources import open_calls
from inspector.recording.recorded_source import RecordedSource
from inspector.recording.sources import open_file, open_source
from inspector.stores.sqlite import is_wal_database
from inspector.threads import hosting
from inspector.ui.checkpoints.state import ThreadRow
from inspector.ui.shared.notices import explained
from inspector.ui.shared.visitor import Visitor

if TYPE_CHECKING:
    from streamlit.runtime.uploaded_file_manager import UploadedFile

    from inspector.core.scoring.comparison import Comparison

_MOST_OPEN = 100
_MISSING_WAL = (
    "This file uses a write-ahead log, and none came with it. If its app was running or had crashed when it was "
    "copied, the newest checkpoints are in the file ending in -wal: upload the two together."
)


@dataclass(eq=False)
class Opened:
    """A store that one visitor has open."""

    source: RecordedSource
    warning: str = ""
    folder: tempfile.TemporaryDirectory[str] | None = None  # of an upload or a sample
    key: str = field(default_factory=lambda: uuid4().hex)
    expiry: threading.Timer | None = None
    selection: Selection = EVERY_THREAD  # the threads that Compare replays
    comparison: "Comparison | None" = None  # of the options on those
    rows: dict[str, ThreadRow] = field(default_factory=dict)  # by thread

    @property
    def name(self) -> str:
        return Path(self.source.label).name[-32:]


# By owner, not by browser tab, so that a reload finds the store still open. None: closed on purpose.
_opened: dict[str, Opened | None] = {}


def current_store(visitor: Visitor) -> Opened | None:
    owner, launch = visitor.workspace.owner, hosting.launch
    st.session_state["arrived"] = True
    if owner not in _opened and launch.store:
        with explained():  # the form below still offers another store
            _keep(visitor, Opened(open_source(launch.store, launch.calls, allow_code=True)))
    return _opened.get(owner)


def close(owner: str) -> None:
    if opened := _opened.get(owner):
        _opened[owner] = None
        if opened.expiry:
            opened.expiry.cancel()
        if opened.folder:
            opened.folder.cleanup()


def ways_to_open(visitor: Visitor) -> None:
    st.subheader("Open a LangGraph checkpoint store", anchor=False)
    st.caption(
        "It needs none of your graph's code. The store is only read, and nothing in it is run. "
        "A LangSmith or Langfuse export can stand in for the store, or for the Recorder file."
    )
    if hosting.launch.store and st.button("Open the store that the app was started with"):
        _opened.pop(visitor.workspace.owner, None)
        st.rerun()
    columns = iter(st.columns(2 if visitor.is_shared else 3, border=True))
    opened = None
    if not visitor.is_shared:
        with next(columns), explained():
            opened = _by_name()
    with next(columns), explained():
        opened = _by_upload(visitor) or opened
    with next(columns):
        st.markdown("**Nothing at hand?**")
        st.caption("Four small graphs run now and leave a store. Three of them have a fault for the doctor to find.")
        if st.button("Open a sample", type="primary"):
            from inspector.teaching.sample import write_sample

            folder = tempfile.TemporaryDirectory(prefix="state-inspector-", ignore_cleanup_errors=True)
            store_path, calls_path = write_sample(Path(folder.name))
            opened = Opened(open_file(str(store_path), open_calls(str(calls_path)), "The sample"), folder=folder)
    if opened:
        _keep(visitor, opened)
        st.query_params.clear()
        st.rerun()


def _by_name() -> Opened | None:
    with st.form("by_name", border=False):
        st.markdown("**On this machine or a server**")
        path = st.text_input("Path of a SQLite file", placeholder="checkpoints.sqlite")
        url = st.text_input(
            "or a Postgres or Agent Server URL",
            type="password",
            placeholder="postgresql://user:password@host/database",
            autocomplete="off",
        )
        calls = st.text_input("Path of a Recorder file, if you have one", placeholder="calls.jsonl")
        if not st.form_submit_button("Open"):
            return None
    if bool(path.strip()) == bool(url.strip()):
        raise InspectorError("Give a path or a URL, not both and not neither.")
    return Opened(open_source(path.strip() or url, [calls] if calls.strip() else []))


def _by_upload(visitor: Visitor) -> Opened | None:
    megabytes = hosting.SHARED_UPLOAD_MB if visitor.is_shared else st.get_option("server.maxUploadSize")
    with st.form("by_upload", border=False):
        st.markdown("**Upload**")
        files = st.file_uploader(
            "A SQLite file, with its -wal file", accept_multiple_files=True, max_upload_size=megabytes
        )
        calls = st.file_uploader(
            "Recorder files or trace exports, if you have any", accept_multiple_files=True, max_upload_size=megabytes
        )
        if visitor.is_shared:
            st.caption(
                f"Up to {megabytes} MB in all, deleted on Close or after {hosting.SHARED_UPLOAD_MINUTES} minutes."
            )
        if not st.form_submit_button("Open the upload"):
            return None
    if visitor.is_shared and sum(file.size for file in (*files, *calls)) > megabytes << 20:
        raise InspectorError(f"Uploads can be {megabytes} MB in all here. For a larger store, run the app yourself.")
    folder = tempfile.TemporaryDirectory(prefix="state-inspector-", ignore_cleanup_errors=True)
    try:
        stores, recorded = _save(files, Path(folder.name, "store")), _save(calls, Path(folder.name, "calls"))
        if len(stores) != 1:
            raise InspectorError("Upload one database file, and with it its -wal file if it has one.")
        sources = [source for each in recorded for source in open_calls(each.path, each.name)]
        source = open_file(stores[0].path, sources, stores[0].name)
    except InspectorError:
        folder.cleanup()
        raise
    has_no_calls = source.calls is not None and not source.calls.stamps()
    lacks_wal = stores[0].lacks_wal or (has_no_calls and any(each.lacks_wal for each in recorded))
    return Opened(source, _MISSING_WAL if lacks_wal else "", folder)


class _Saved(NamedTuple):
    path: str
    name: str  # the user's
    lacks_wal: bool


def _save(files: "list[UploadedFile]", stem: Path) -> list[_Saved]:
    """Under names of ours, each with its WAL."""
    others = [file for file in files if not file.getvalue().startswith(b"SQLite format")]
    logs = [file for file in others if re.search(r"-wal\b", file.name)]
    indexes = [file for file in others if re.search(r"-shm\b", file.name)]
    mains = [file for file in files if file not in logs + indexes]
    saved = []
    for number, main in enumerate(mains):
        own_logs = [log for log in logs if len(mains) == 1 or log.name.startswith(main.name)]
        if len(own_logs) > 1:
            raise InspectorError("Upload one database file, and with it its -wal file if it has one.")
        Path(f"{stem}{number}").write_bytes(data := main.getvalue())
        for log in own_logs:
            Path(f"{stem}{number}-wal").write_bytes(log.getvalue())
        saved.append(_Saved(f"{stem}{number}", main.name, is_wal_database(data) and not own_logs))
    return saved


def _keep(visitor: Visitor, opened: Opened) -> None:
    owner = visitor.workspace.owner
    close(owner)
    _opened.pop(owner, None)
    _opened[owner] = opened
    for oldest in list(_opened)[:-_MOST_OPEN]:
        close(oldest)
        _opened.pop(oldest, None)
    if visitor.is_shared and opened.folder:
        opened.expiry = threading.Timer(hosting.SHARED_UPLOAD_MINUTES * 60, close, [owner])
        opened.expiry.daemon = True
        opened.expiry.start()
