"""Runs graphs beside the page, so that a click or a reload neither stops a model call nor repeats it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from uuid import uuid4

import streamlit as st

from inspector.core.errors import InspectorError, StoppedError, logger
from inspector.models.choice import ModelChoice
from inspector.ui.shared.navigation import asset
from inspector.ui.shared.notices import notice

_KEPT_SECONDS = 600
_UNWATCHED_SECONDS = 15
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
    has_saved: bool = False  # whether it changed a thread, even if it then failed
    error: InspectorError | None = None
    watched: float = field(default_factory=time.monotonic)  # when a page last showed its progress

    def progress_if_watched(self, done: int, total: int) -> None:
        """For long work that should end when its tab is closed."""
        if time.monotonic() - self.watched > _UNWATCHED_SECONDS:
            self.stop.set()
        self.progress(done, total)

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


def pending(owner: str, name: str) -> bool:
    """Shows a running job's progress, or a finished one's error."""
    job, finished = collect(owner, name)
    if job:
        watch(job)
    elif finished and finished.error:
        notice(str(finished.error))
    return job is not None


@dataclass(frozen=True, slots=True)
class Offer:
    """Work that a page needs. It leaves its result where the page will look for it."""

    name: str
    label: str  # while it runs
    work: Callable[[Job], object]
    is_missing: Callable[[], bool]
    button: Callable[[], str]  # its words, which say what the work will cost
    is_free: bool
    basis: object  # free work starts by itself only once for the same basis, so a failure does not repeat


def offer(owner: str, wanted: Offer) -> bool:
    """Starts free work at once, and shows a button for any other. Gives whether the result is there."""
    tried = f"{wanted.name}.tried"
    with st.container():
        is_untried = st.session_state.get(tried) != (wanted.basis,)
        if wanted.is_free and is_untried and not running(owner, wanted.name) and wanted.is_missing():
            st.session_state[tried] = (wanted.basis,)
            start(owner, wanted.name, wanted.label, wanted.work, 3)
        if pending(owner, wanted.name):
            return False
        if not wanted.is_missing():
            st.session_state.pop(tried, None)
            return True
        if st.button(wanted.button(), type="primary", key=f"{wanted.name}.run"):
            start(owner, wanted.name, wanted.label, wanted.work, 1.5)
            st.rerun()
    return False


@st.fragment(run_every=0.25)
def watch(job: Job, question: str | None = None) -> None:
    """With a `question`, the page's viewer shows it and the reply so far."""
    if job.done.is_set():
        st.rerun()
    (done, total), job.watched = job.counts, time.monotonic()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Stop", on_click=job.stop.set, key=f"stop.{id(job)}")
        if total > 1:
            st.progress(min(done / total, 1), f"{job.label}: {done:,} of {total:,}")
        else:
            notice(f"{job.label}… {job.text[-160:] if question is None else ''}", "info")
        if question is not None and total <= 1:
            live = st.components.v2.component("live", js=asset("live.js"))
            live(key="live", data={"question": question, "reply": job.text})


def _run(job: Job, work: Callable[[Job], object]) -> None:
    try:
        work(job)
    except InspectorError as error:
        job.error = error
    except Exception:
        logger.exception("%s failed", job.label)
        job.error = InspectorError("Something went wrong that should not have. The server's log has the details.")
    finally:
        job.ended = time.monotonic()
        job.done.set()
