"""The Experiments page: each experiment's inputs, its run and what it shows."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import asdict, fields
from functools import cache, partial
from importlib.resources import files
from typing import Any, TypeVar

import streamlit as st

from inspector.core.errors import InspectorError
from inspector.core.thread.prompt import model_label
from inspector.core.thread.turns import landing
from inspector.core.words import counted
from inspector.models.choice import ModelChoice
from inspector.teaching.experiments import middleware, reducers, remembering, slicing, values
from inspector.teaching.experiments.scratch import Run, Table, calls_made
from inspector.ui.shared import jobs
from inspector.ui.shared.fragments import show_table
from inspector.ui.shared.model_menu import current_model
from inspector.ui.shared.notices import notice
from inspector.ui.shared.run_panels import ALL_PANELS, show_run, show_side_by_side
from inspector.ui.shared.visitor import Visitor
from inspector.ui.shared.widgets import literal, picker, session_cache

T = TypeVar("T")
_TEXT_LIMIT = 200
_MOST_TURNS = 40


@cache
def _notes() -> dict[str, dict[str, str]]:
    return tomllib.loads(files("inspector.teaching.experiments").joinpath("notes.toml").read_text("utf-8"))


def agent_context_page(visitor: Visitor) -> None:
    _EXPERIMENTS[_choose_experiment()](visitor)


def _choose_experiment() -> str:
    notes = _notes()
    name = wanted if (wanted := st.query_params.get("experiment", "")) in notes else next(iter(notes))
    with st.container(key="toolbar"):
        titles = {key: f"{number}\\. {note['title']}" for number, (key, note) in enumerate(notes.items(), 1)}
        picker("Experiment", titles, name, lambda picked: st.query_params.update(experiment=picked))
    st.markdown(notes[name]["look"])
    return name


def _result(visitor: Visitor, name: str, inputs: object, work: Callable[[ModelChoice], T]) -> T | None:
    """Runs once for these inputs: at once with the stand-in, on a click with a real model."""
    model, owner, slot = current_model(), visitor.workspace.owner, jobs.for_this_tab(name)
    wanted = (inputs, model)
    results: dict[str, tuple[object, T]] = st.session_state.setdefault("experiments", {})

    def run(job: jobs.Job) -> None:
        results[name] = (wanted, work(job.stoppable(model)))

    def is_missing() -> bool:
        return name not in results or results[name][0] != wanted

    price = partial(_price, slot, inputs, work, model)
    is_ready = jobs.offer(
        owner, jobs.Offer(slot, "Running the experiment", run, is_missing, price, not model.is_real, wanted)
    )
    if is_ready and model.is_real and st.button(price(), key=f"{slot}.again"):  # a real model can fail, or differ
        jobs.start(owner, slot, "Running the experiment", run, 2)
        st.rerun()
    return results[name][1] if is_ready else None


def _price(slot: str, inputs: object, work: Callable[[ModelChoice], object], model: ModelChoice) -> str:
    if not model.is_real:
        return "Run again"
    calls = session_cache(f"{slot}.calls", inputs, "Counting the calls with the stand-in…", lambda: calls_made(work))
    return f"Run: about {counted(calls, 'call')} to {literal(model.name)}"


def _kept(key: str) -> dict[str, Any]:
    """Arguments for a field that keeps its value while another experiment or page is shown."""
    return {"key": f"experiment.{key}", "persist_state": "session"}


def _tables(tables: Sequence[Table], key: str) -> None:
    for number, table in enumerate(tables):
        st.subheader(table.title, anchor=False)
        show_table(f"{key}{number}", table.heads, table.rows)


def _source(name: str, code: str) -> None:
    st.subheader("The code that causes it", anchor=False)
    st.markdown(f"**Where people trip.** {_notes()[name]['pitfall']}")
    st.code(code, "python", height=420 if code.count("\n") > 25 else "content")


def _remembering(visitor: Visitor) -> None:
    default = remembering.Inputs()
    _tables([session_cache("restarts", None, "Running…", remembering.restarts)], "restarts")
    st.subheader("What the follow-up's model call gets", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = st.text_input("First message", default.first, max_chars=_TEXT_LIMIT, **_kept("first"))
        follow_up = st.text_input("Follow-up", default.follow_up, max_chars=_TEXT_LIMIT, **_kept("follow_up"))
        restart = st.toggle(
            "Restart between the two", help="Builds the savers anew, as a new process would", **_kept("restart")
        )
    inputs = remembering.Inputs(first, follow_up, restart)
    if runs := _result(visitor, "remembering", inputs, lambda model: remembering.run(inputs, model)):
        show_side_by_side(runs, ["sent"], "ways")
    st.subheader("When the loop goes wrong", anchor=False)
    with st.container(horizontal=True):
        division = st.text_input(
            "A message that makes a tool fail", "Divide 8 by 0.", max_chars=_TEXT_LIMIT, **_kept("division")
        )
        limit = st.number_input("Recursion limit, for the first message", 1, 25, 2, **_kept("limit"))
    given = (first, division, limit)
    if runs := _result(visitor, "mishaps", given, lambda model: remembering.mishaps(*given, model)):
        show_side_by_side(runs, ["stored"], "mishaps")
    _source("remembering", remembering.SOURCE)


def _values(visitor: Visitor) -> None:
    places = {"city": "context", "membership": "context", "context_key": "context", "timezone": "config"}
    places |= {"api_key": "config", "language": "state", "nickname": "state"}
    given = asdict(values.Inputs())
    with st.container(horizontal=True):
        for field in fields(values.Inputs):
            label = f"{field.name} ({places[field.name]})" if field.name in places else field.name.capitalize()
            # The fake keys are fixed, so that nobody types a real one into a checkpoint.
            is_fixed = field.name.endswith("key")
            typed = st.text_input(label, given[field.name], max_chars=60, disabled=is_fixed, **_kept(field.name))
            given[field.name] = typed.strip() or field.default
    inputs, owner, model = values.Inputs(**given), visitor.workspace.owner, current_model()
    session = _result(visitor, "values", None, lambda model: values.opening(inputs, model))
    if session:
        with st.container(key="ask"):
            busy = jobs.pending(owner, jobs.for_this_tab("agent"))
            text = st.chat_input(
                "Try: What is my nickname? · Read my note. · What is my city?", max_chars=_TEXT_LIMIT, disabled=busy
            )
        if text:
            if session.turns >= _MOST_TURNS:
                raise InspectorError(f"This experiment takes {_MOST_TURNS} messages. Reload the page to start again.")
            jobs.start(
                owner,
                jobs.for_this_tab("agent"),
                "Answering",
                lambda job: session.say(text, inputs, job.stoppable(model)),
            )
            st.rerun()
        if not busy:
            _agent(session, inputs)
    _source("values", values.SOURCE)


def _agent(session: values.Session, inputs: values.Inputs) -> None:
    history = session.scratch.history(inputs.thread)
    if session.used.get(inputs.thread) != inputs:
        notice("Your changes take effect with the next message. Send one above.", "info")
    if history.calls:
        reply = history.calls[-1]
        notice(
            f"Last reply, from the {model_label(reply.model)}: {reply.output.shown if reply.output else reply.error}",
            "info",
        )
        _tables([session.table(inputs.thread)], "places")
        show_run(Run("", history, landing(history)), ("timeline", "stored", "sent"), "agent")
        _tables(
            [values.schema_table(history), session_cache("command", None, "Running…", values.command_table)], "tools"
        )


def _reducers(visitor: Visitor) -> None:
    default = reducers.Inputs()
    with st.container(horizontal=True):
        chosen = st.multiselect(
            "Writes, in order", list(reducers.writes("")), list(default.writes), wrap=True, **_kept("writes")
        )
        text = st.text_input("Text to append", default.text, max_chars=_TEXT_LIMIT, width=260, **_kept("appended"))
        key = st.text_input("An undeclared key", default.key, max_chars=40, width=200, **_kept("undeclared"))
    inputs = reducers.Inputs(tuple(chosen), text, key)
    if st.session_state.get("reducers", (None,))[0] != inputs:
        st.session_state["reducers"] = (inputs, *reducers.run(inputs))
    _, runs, tables = st.session_state["reducers"]
    show_side_by_side(runs, ["stored"], "reduced")
    _tables(tables, "writes")
    _source("reducers", reducers.SOURCE)


def _middleware(visitor: Visitor) -> None:
    default = middleware.Inputs()
    with st.container(horizontal=True):
        reads = st.slider(
            "Tokens that the summarizer may read", 10, 200, default.summarizer_reads, 10, **_kept("reads")
        )
        kept = st.slider("Tool results that are sent unchanged", 0, 2, default.results_kept, **_kept("results"))
    inputs = middleware.Inputs(reads, kept)
    runs = _result(visitor, "middleware", inputs, lambda model: middleware.run(inputs, model))
    for run, panels in zip(runs or (), (ALL_PANELS[:4], ALL_PANELS[:3]), strict=False):
        notice(f"{run.title}: {run.note}", "info")
        show_run(run, panels, run.title)
    _source("middleware", middleware.SOURCE)


def _slicing(visitor: Visitor) -> None:
    keep = st.slider("N: earlier messages to keep", 1, 10, slicing.Inputs().keep, width=420, **_kept("keep"))
    inputs = slicing.Inputs(keep)
    if runs := _result(visitor, "slicing", inputs, lambda model: slicing.run(inputs, model)):
        show_side_by_side(runs, ["stored", "sent"], "sliced")
    _source("slicing", slicing.SOURCE)


_EXPERIMENTS = {
    "remembering": _remembering,
    "values": _values,
    "reducers": _reducers,
    "middleware": _middleware,
    "slicing": _slicing,
}
