"""The panels, as HTML. Every page turns its source into a `Board` and draws it with these."""

import json
from collections import Counter as Tally
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from inspector.core.changes import align, diff_fields, diff_text
from inspector.core.costs import Counter
from inspector.core.facts import Trace
from inspector.core.headline import headline
from inspector.core.history import History, branch_name, subgraph_name
from inspector.core.lifelines import lifelines, living_messages
from inspector.core.pairs import broken_pairs
from inspector.core.prompt import STAND_IN, SUMMARY_ID
from inspector.core.records import Checkpoint, Message
from inspector.core.removals import default_earlier, name_steps, removal_in_view, removed_by, surviving_copies
from inspector.core.stored_vs_sent import (
    Status,
    StoredVsSent,
    compare_call,
    state_read,
    stored_statuses,
    unread_by_summarizer,
)
from inspector.core.summaries import is_summarizer, summary_versions
from inspector.core.truncation import truncation_notice
from inspector.render.html import Card, Page, Paging, render

ALL_PANELS = ("timeline", "stored", "sent", "summary", "removal")
_LIFELINE_STEPS = 24


@dataclass(frozen=True)
class Board:
    history: History
    selected: Checkpoint
    counter: Counter
    panels: tuple[str, ...] = ALL_PANELS
    paging: Paging = field(default_factory=Paging)
    rows: Sequence[Checkpoint] | None = None  # the timeline's page from get_state_history, where a graph gave it
    call_number: int = -1  # which of the row's calls
    earlier_id: str = ""
    editable: bool = False
    inspectable: bool = False  # has raw JSON behind it
    summary_switch: bool | None = None  # None: no switch
    preview: StoredVsSent | None = None  # shown instead of the row's call
    preview_note: str = ""
    marked: frozenset[str] = frozenset()  # message ids to point at
    drawn_rows: dict[tuple[str, bool], str] = field(default_factory=dict)  # shared by the copies made for other steps

    @cached_property
    def compared(self) -> StoredVsSent | None:
        calls = self.history.calls_at(self.selected)
        return self.preview or (
            compare_call(self.history, calls[min(self.call_number, len(calls) - 1)]) if calls else None
        )

    @cached_property
    def _stand_in_texts(self) -> set[str]:
        return {call.output.shown for call in self.history.calls if call.output and call.model == STAND_IN}

    def by_stand_in(self, message: Message) -> bool:
        if message.id == SUMMARY_ID or message.is_summary:
            return any(text and message.text.endswith(text) for text in self._stand_in_texts)
        return message.role == "ai" and message.shown in self._stand_in_texts

    def card(self, message: Message, status: str, stored: Message | None = None) -> Card:
        key, tokens = (stored or message).id, self.counter.one(message)
        return Card(
            message, status, self.history.numbers.get(key), tokens, self.by_stand_in(message), key in self.marked
        )


def timeline_page(history: History, selected: Checkpoint, paging: Paging) -> Page[Checkpoint]:
    # get_state_history rebuilds every message of every row, so a long conversation gets fewer rows a page.
    size = 40 if len(history.latest.messages) <= 400 else 12
    return paging.page("timeline", history.checkpoints, history.position[selected.id], size)


def board_html(board: Board) -> str:
    history, selected = board.history, board.selected
    drawn = {name: _PANELS[name](board) for name in board.panels}
    if board.preview:
        got = f"{len(board.preview.fates):,} of the {len(selected.messages):,} stored messages"
        lead, sentence = "Preview", f"The next call would get {got}. {board.preview_note} No model was called."
    else:
        noun = "Step" if board.inspectable else "Graph step"  # lessons and experiments number their own parts too
        lead, sentence = f"{noun} {history.label(selected)}", headline(history, selected, board.compared)
    return render("board", board=board, drawn=drawn, lead=lead, sentence=sentence)


def panel_html(board: Board, name: str) -> str:
    return _PANELS[name](board)


def _timeline(board: Board) -> str:
    history = board.history
    page = timeline_page(history, board.selected, board.paging)
    here = history.position[board.selected.id]
    return render(
        "timeline",
        board=board,
        history=history,
        page=page,
        rows=[_row(board, row) for row in board.rows or page.items],
        previous=history.checkpoints[here - 1] if here else None,
        following=next(iter(history.checkpoints[here + 1 : here + 2]), None),
    )


def _row(board: Board, row: Checkpoint) -> str:
    is_selected = row.id == board.selected.id
    if (row.id, is_selected) not in board.drawn_rows:
        names = {"branch_name": branch_name, "subgraph_name": subgraph_name}
        html = render("row", history=board.history, row=row, is_selected=is_selected, **names)
        board.drawn_rows[row.id, is_selected] = html
    return board.drawn_rows[row.id, is_selected]


def _stored(board: Board) -> str:
    history, selected, compared = board.history, board.selected, board.compared
    if board.preview:
        statuses = [board.preview.fate(message) for message in selected.messages]
    else:
        statuses = stored_statuses(history, selected, compared)
    page = board.paging.page("stored", selected.messages)
    before = history.before(selected)
    return render(
        "stored",
        board=board,
        page=page,
        cards=[board.card(message, statuses[i]) for i, message in enumerate(page.items, page.start)],
        tally=Tally(statuses),
        removed=0 if board.preview else len(history.changes[selected.id].removed),
        changes=[] if selected.problem else diff_fields(before.fields if before else {}, selected.fields),
    )


def _sent(board: Board) -> str:
    history, compared = board.history, board.compared
    if not compared:
        return render("no_call", board=board, nearest=history.nearest_call(board.selected))
    call = compared.call
    page = board.paging.page("sent", call.input)
    return render(
        "sent",
        board=board,
        call=call,
        page=page,
        cards=input_cards(board, compared, page),
        tokens=board.counter(call.input),
        calls=() if board.preview else history.calls_at(board.selected),
        is_summarizer=not board.preview and is_summarizer(history, call),
        tools=[_tool_name(tool) for tool in json.loads(call.tools or "[]")],
        truncation="" if board.preview else truncation_notice(history, call, board.counter),
        broken=broken_pairs(call.input)[:3],
    )


def input_cards(board: Board, compared: StoredVsSent, page: Page[Message]) -> list[Card]:
    return [board.card(m, compared.origins[i], compared.stored[i]) for i, m in enumerate(page.items, page.start)]


def _summary(board: Board) -> str:
    history, selected, compared = board.history, board.selected, board.compared
    versions = summary_versions(history, selected) if selected.summary else []
    previous = versions[-2].summary if len(versions) > 1 else None
    written = versions[-1] if versions else None
    unread = board.paging.page("unread", unread_by_summarizer(history, written) if written else [], 0)
    fresh = (
        written is selected and not board.preview and compared and state_read(history, compared.call) is not selected
    )
    return render(
        "summary",
        board=board,
        summary=selected.summary,
        written=written,
        previous=versions[-2] if previous else None,
        pieces=diff_text(previous.text, selected.summary.text) if previous and selected.summary else [],
        got=None if not compared or (fresh and is_summarizer(history, compared.call)) else compared.summary,
        by_stand_in=bool(written) and any(call.model == STAND_IN for call in history.calls_at(written or selected)),
        unread=unread,
        unread_cards=[board.card(message, Status.REMOVED) for message in unread.items],
    )


def _removal(board: Board) -> str:
    history, selected = board.history, board.selected
    latest = history.tip(selected)
    earlier = history.get(board.earlier_id) or default_earlier(history, selected)
    removal = removal_in_view(history, selected)
    pairs = align(earlier.messages, latest.messages)
    gone = [index for index, (_, new) in enumerate(pairs) if not new]
    page = board.paging.page("removal", pairs, gone[0] if gone else -1, 20)
    rows = []
    for old, new in page.items:
        status = Status.NEW if not old else Status.STORED if old == new else Status.EDITED
        by = removed_by(history, latest, old.id) if old and not new else None
        survives = name_steps(history, surviving_copies(history, old.id)) if old and not new else ""
        rows.append((old and board.card(old, Status.STORED), new and board.card(new, status), by, survives))
    here = len(history.ancestry(selected))  # the menu offers the steps around the selected one
    choices = {row.id: row for row in (earlier, *history.line(selected)[max(here - 30, 0) : here + 30])}
    return render(
        "removal",
        board=board,
        history=history,
        earlier=earlier,
        latest=latest,
        removal=removal,
        page=page,
        rows=rows,
        choices=[choices[key] for key in sorted(choices)],
    )


def _lifelines(board: Board) -> str:
    history = board.history
    line = history.line(board.selected)
    steps = board.paging.page("steps", line, len(history.ancestry(board.selected)) - 1, _LIFELINE_STEPS)
    page = board.paging.page("lives", living_messages(history, steps.items), size=24)
    rows = lifelines(history, steps.items, page.items)
    return render(
        "lifelines",
        board=board,
        history=history,
        steps=steps,
        page=page,
        rows=rows,
        any_by_stand_in=any(map(board.by_stand_in, page.items)),
    )


def unplaced_html(history: History, counter: Counter, paging: Paging) -> str:
    """The recorded calls that belong to no stored step."""
    page = paging.page("unplaced", history.unplaced_calls, size=10)
    return render("unplaced", page=page, counter=counter, paging=paging)


def traces_html(history: History, traces: Sequence[Trace], paging: Paging) -> str:
    return render("traces", history=history, traces=traces, paging=paging)


def _tool_name(tool: object) -> str:
    described = tool.get("function", tool) if isinstance(tool, dict) else {}
    return str(described.get("name") or described.get("type") or "tool") if isinstance(described, dict) else "tool"


_PANELS = {
    "timeline": _timeline,
    "stored": _stored,
    "sent": _sent,
    "summary": _summary,
    "removal": _removal,
    "lifelines": _lifelines,
}
