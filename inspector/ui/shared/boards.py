"""The five panels on a page, with the neighbouring steps sent ahead."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from inspector.render.ahead import Ahead, basis, others
from inspector.render.panels import Board, board_html
from inspector.ui.shared.widgets import View, asset, show

# Of the clock, so that a busy server draws less. What is left is drawn by the next run, or when it is clicked.
_SECONDS_A_RUN = 0.2


@contextmanager
def shown(board: Board, view: View) -> Iterator[None]:
    """Shows the board now. The other steps follow when the block has put the rest of the page up."""
    if view.ahead.basis != (current := basis(board)):
        view.ahead = Ahead(current)
    ahead = view.ahead
    show(board_html(board), "board", view, arrow_keys=True)
    yield
    deadline = time.monotonic() + _SECONDS_A_RUN
    for other in others(board):
        if other.selected.id not in ahead.boards and time.monotonic() < deadline:
            ahead.add(other)
    keep = st.components.v2.component("ahead", js=asset("ahead.js"))
    keep(key="drawn_ahead", data={"edition": ahead.edition, "pieces": list(ahead.pieces), "boards": ahead.boards})
