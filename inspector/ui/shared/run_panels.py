"""Runs from an experiment or a lesson step, drawn with the Inspect panels."""

from collections.abc import Sequence

from inspector.models import tokens
from inspector.render.html import render
from inspector.render.panels import Board, board_html, panel_html
from inspector.teaching.experiments.scratch import Run
from inspector.ui.shared.selection import steer
from inspector.ui.shared.widgets import show, view_of


def show_run(run: Run, panels: tuple[str, ...], key: str, *, arrow_keys: bool = False) -> Board:
    """One thread, whose steps can be clicked through."""
    view = view_of(key, (run.history.thread_id, run.history.latest.id, run.selected.id))
    selected, _ = steer(view, run.history, run.selected)
    board = Board(
        run.history,
        selected,
        tokens.counter(),
        panels,
        view.paging,
        call_number=view.call,
        earlier_id=view.earlier,
        marked=run.marked,
    )
    show(board_html(board), key, view, arrow_keys=arrow_keys)
    return board


def show_side_by_side(runs: Sequence[Run], panels: Sequence[str], key: str) -> None:
    view = view_of(key, [run.selected.id for run in runs])
    view.take()
    drawn = []
    for run in runs:
        board = Board(run.history, run.selected, tokens.counter(), paging=view.paging, marked=run.marked)
        drawn.append((run, [panel_html(board, name) for name in panels]))
    show(render("runs", runs=drawn, paging=view.paging), key, view)
