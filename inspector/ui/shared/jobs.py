"""Runs graphs beside the page, so that a click or a reload neither stops a model call nor repeats it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from uuid import uuid4

import streamlit as st

from inspector.core.errors import InspectorError, StoppedError, logger
from inspector.models.choice import ModelChoice
from inspector.ui.shared.notices import notice

_KEPT_SECONDS = 600
_jobs: dict[tuple[str, str], "Job"] = {}
_lock = threading.Lock()


@dataclass
class Job:
    """Work that runs in a thread of its own."""

    label: str
    stop: threading.Event = field(default_factory=threading.Event)
    done: threading.Event = field(default_factory=threading.Event)
    ended: float = 0
    counts: tuple[int, int] = (0, 0)
    text: str = ""
    result: object = None
    has_saved: bool = False  # whether it changed a thread, even if it then failed
    error: InspectorError | None = None

    def progress(self, done: int, total: int) -> None:
        if self.stop.is_set():
            raise StoppedError
        self.counts = (done, total)

    def stoppable(self, model: ModelChoice) -> ModelChoice:
        return replace(model, stop=self.stop)

    def stream(self, text: str) -> None:
        self.text = text


def start(owner: str, name: str, label: str, work: Callable[[Job], object], wait: float = 0.9) -> Job:
    """Quick work is waited for, so that the page is drawn once. `work` must not call Streamlit."""
    job = Job(label)
    with _lock:
        for key in [key for key, old in _jobs.items() if old.ended and time.monotonic() - old.ended > _KEPT_SECONDS]:
            del _jobs[key]
        if running(owner, name):
            raise InspectorError("That is still running, perhaps from another tab. Wait for it, then try again.")
        _jobs[owner, name] = job
    threading.Thread(target=_run, args=(job, work), daemon=True).start()
    job.done.wait(wait)
    return job


def for_this_tab(name: str) -> str:
    """A job's name when its result lives in one tab's session, so that no other tab collects it."""
    return f"{name}.{st.session_state.setdefault('tab', uuid4().hex)}"


def running(owner: str, name: str) -> Job | None:
    job = _jobs.get((owner, name))
    return job if job and not job.done.is_set() else None


def collect(owner: str, name: str) -> tuple[Job | None, Job | None]:
    """The job that is still running, or else the one that has finished; a finished one is given only once."""
    with _lock:
        job = running(owner, name)
        return (job, None) if job else (None, _jobs.pop((owner, name), None))


def pending(owner: str, name: str, keep_as: str = "") -> bool:
    """Shows a running job's progress, or a finished one's error. Its result goes into the session as `keep_as`."""
    job, finished = collect(owner, name)
    if job:
        watch(job)
    elif finished and finished.error:
        notice(str(finished.error))
    elif finished and keep_as:
        st.session_state[keep_as] = finished.result
    return job is not None


@st.fragment(run_every=0.25)
def watch(job: Job) -> None:
    if job.done.is_set():
        st.rerun()
    done, total = job.counts
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Stop", on_click=job.stop.set, key=f"stop.{id(job)}")
        if total > 1:
            st.progress(done / total, f"{job.label}: {done:,} of {total:,}")
        if job.text or total <= 1:
            notice(f"{job.label}… {job.text[-160:]}", "info")


def _run(job: Job, work: Callable[[Job], object]) -> None:
    try:
        job.result = work(job)
    except InspectorError as error:
        job.error = error
    except Exception:
        logger.exception("%s failed", job.label)
        job.error = InspectorError("Something went wrong that should not have. The server's log has the details.")
    finally:
        job.ended = time.monotonic()
        job.done.set()
