"""The state of the Your checkpoints page, and each move as a pure function. Nothing here imports Streamlit."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from inspector.core.display.overview import Overview
from inspector.core.doctor import Diagnosis
from inspector.core.errors import InspectorError
from inspector.core.selection import Selection, selection_from
from inspector.core.thread.history import History
from inspector.core.thread.turns import newest_step

ROWS_A_PAGE = 20
MOST_READ = 50_000  # threads, of which a few kilobytes each are kept
_SELECTING = ("since", "where", "limit")
SORT_KEYS: dict[str, Callable[["ThreadRow"], Any]] = {
    "Last activity": lambda row: row.overview.updated,
    "Turns": lambda row: row.overview.turns,
    "Tokens": lambda row: row.overview.tokens,
    "Findings": lambda row: len(row.faults),
    "First message": lambda row: row.overview.first_message.casefold(),
}


@dataclass(frozen=True, slots=True)
class ThreadRow:
    """What has been worked out about one thread."""

    stamp: object
    overview: Overview
    diagnosis: Diagnosis

    @property
    def faults(self) -> dict[str, str]:
        """The severity of each finding that is more than a note, by its code."""
        return {each.code: each.severity for each in self.diagnosis.findings if each.severity != "info"}

    @property
    def labels(self) -> list[str]:
        """What it can be filtered by."""
        return [*self.faults, *(f"{key} = {each}" for key, values in self.overview.values.items() for each in values)]


@dataclass(frozen=True, slots=True)
class TableState:
    """How the table of threads is searched, filtered and sorted."""

    search: str = ""
    filters: Sequence[str] = ()
    sort: str = "Last activity"
    is_descending: bool = True
    page: int = 0
    by: str = "part"  # of the chart
    # The selection, as it was typed:
    since: str = ""
    where: str = ""
    limit: str = ""

    @property
    def address(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in _SELECTING if getattr(self, name)}

    def selection(self, now: datetime) -> Selection:
        limit = self.limit.strip().replace(",", "")
        if limit and not (limit.isdecimal() and 0 < int(limit[:9]) <= MOST_READ):
            raise InspectorError(f"The limit must be a whole number from 1 to {MOST_READ:,}.")
        conditions = [each for each in re.split(r",(?=[^,=]+=)", self.where) if each.strip()]
        return selection_from(self.since.strip(), conditions, int(limit) if limit else None, now)


def sort_by(table: TableState, column: str) -> TableState:
    return replace(table, sort=column, is_descending=column != table.sort or not table.is_descending, page=0)


def _key_of(label: str) -> str:
    return label.partition(" = ")[0]


def listed(table: TableState, ids: Sequence[str], rows: Mapping[str, ThreadRow], holding: Collection[str]) -> list[str]:
    """The threads to show, in order. `holding` have the searched text. Those that are not read yet come last."""
    wanted = table.search.strip().casefold()
    filters = [" = ".join(part.strip() for part in each.split("=", 1)) for each in table.filters]  # some are typed
    filtered_keys = set(map(_key_of, filters))  # of several values for one key, any will do

    def is_shown(thread_id: str) -> bool:
        row = rows.get(thread_id)
        labels = row.labels if row and (table.filters or wanted) else []
        about = [thread_id, row.overview.first_message if row else "", *labels]
        is_found = not wanted or thread_id in holding or any(wanted in text.casefold() for text in about)
        return is_found and filtered_keys == {_key_of(each) for each in filters if each in labels}

    shown = list(filter(is_shown, ids))
    read = sorted(
        (key for key in shown if key in rows),
        key=lambda key: SORT_KEYS[table.sort](rows[key]),
        reverse=table.is_descending,
    )
    return read + [key for key in shown if key not in rows]


@dataclass(frozen=True, slots=True)
class StoreState:
    """All that one browser tab remembers about an open store."""

    store: str  # the key of the store that this is about
    thread_id: str | None = None  # None: the table of threads
    selected: str = ""  # the step on screen
    raw: str = ""  # the step whose raw JSON is open
    notice: str = ""
    table: TableState = TableState()

    @property
    def address(self) -> dict[str, str]:
        if self.thread_id is None:
            return self.table.address
        return {"thread": self.thread_id, "checkpoint": self.selected}


def follow_address(state: StoreState, address: Mapping[str, str]) -> StoreState:
    """After a link, a reload or Back."""
    if "thread" not in address:
        typed: dict[str, Any] = {name: address.get(name, "") for name in _SELECTING}
        state = replace(state, table=replace(state.table, **typed))
    return go_to(state, address.get("thread"), address.get("checkpoint", ""))


def go_to(state: StoreState, thread_id: str | None, step_id: str = "") -> StoreState:
    return replace(state, thread_id=thread_id, selected=step_id, raw="", notice="")


def select(state: StoreState, step_id: str) -> StoreState:
    return replace(state, selected=step_id, notice="")


def on_thread(state: StoreState, history: History) -> StoreState:
    """With the thread as it is now. Following it is up to the viewer."""
    if not state.selected:
        return replace(state, selected=newest_step(history))
    if state.selected not in history.position and state.selected not in history.call_position:
        stale = "The checkpoint in that link is not in this thread, so this is its newest turn."
        return replace(state, selected=newest_step(history), notice=stale)
    return state
